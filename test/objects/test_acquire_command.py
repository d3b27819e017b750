import json
import re
import shlex

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from bayes_color.cli.main import app
from bayes_color.errors import InputError
from bayes_color.evaluation.measures import Confusion
from bayes_color.io import load_objects, save_objects
from bayes_color.io.dataset import Dataset
from bayes_color.io.formats.images import read_labels, write_image


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).output


@pytest.fixture
def shots(studio, tmp_path):
    for light in ("noon", "sky"):
        for name in ("flag", "lime", "table"):
            things = [] if name == "table" else [(name, (100, 80, 90, 60))]
            write_image(
                tmp_path / f"{name}_{light}.png", studio.photo(studio.albedo(things), light)
            )


def lesson(name, light, out="objects.yaml"):
    return (
        f"acquire {name}_{light}.png --background table_{light}.png --illuminant {light} -o {out}"
    )


def test_teach_inspect_and_find(run, shots, tmp_path):
    run(lesson("flag", "noon") + " --name '[flag] $1$'")
    run(lesson("flag", "sky") + " --name '[flag] $1$'")
    said = run(lesson("lime", "noon") + " --name 007")
    assert "[flag] $1$: 2 patches" in said and "007: 1 patch; predicted under sky" in said
    assert cv2.imread(str(tmp_path / "objects_acquired.png")).std() > 10
    database = load_objects(tmp_path / "objects.yaml")
    assert database.names == ("[flag] $1$", "007") and len(database.trained_on) == 3

    run(lesson("lime", "noon") + " --name twin")
    assert "007 and twin" in run("inspect objects.yaml -o polygons.png")
    assert cv2.imread(str(tmp_path / "polygons.png")).std() > 10
    for folder, options in (("plain", ""), ("drawn", "--attention")):
        run(f"recognize flag_sky.png --objects objects.yaml -o {folder} {options}")
    (detection,) = json.loads((tmp_path / "drawn/detections.jsonl").read_text())["detections"]
    assert detection["name"] == "[flag] $1$"
    plain, drawn = (cv2.imread(f"{folder}/overlay/flag_sky.png") for folder in ("plain", "drawn"))
    y, x = np.nonzero((plain != drawn).any(axis=2))
    assert (x.mean(), y.mean()) == pytest.approx(detection["attention_point"], abs=3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("acquire -o objects.yaml", "give a data set"),
        ("acquire lime_noon.png -o objects.yaml", "add --background"),
        (lesson("lime", "noon"), "--name"),
        (lesson("table", "noon") + " --name x", "no object was found"),
        (lesson("lime", "noon", "lime_sky.png") + " --name x", r"\.yaml"),
        (lesson("lime", "noon") + " --name x --picture table_noon.png", "overwrite"),
        (lesson("lime", "noon", "notes.yaml") + " --name x", "notes.yaml"),
        ("acquire . -o notes.yaml", "notes.yaml"),
    ],
)
def test_a_refusal_changes_no_file(run, shots, database, tmp_path, line, message):
    save_objects(tmp_path / "objects.yaml", database)
    (tmp_path / "notes.yaml").write_text("mine: 1\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        run(line)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_data_set_does_not_replace_objects_that_it_lacks(run, studio, database, tmp_path):
    save_objects(tmp_path / "objects.yaml", database)
    labels = np.zeros((240, 320), np.uint8)
    labels[80:140, 100:190] = 1
    write_image(tmp_path / "set/labels/noon.png", labels)
    write_image(
        tmp_path / "set/images/noon.png", studio.photo(studio.albedo([("lime", (100, 80, 90, 60))]))
    )
    (tmp_path / "set/classes.txt").write_text("lime\n")
    with pytest.raises(InputError, match="tomato"):
        run("acquire set -o objects.yaml")
    assert load_objects(tmp_path / "objects.yaml") == database
    for _ in range(2):
        run("acquire set -o new.yaml")
    assert load_objects(tmp_path / "new.yaml").names == ("lime",)
    assert (tmp_path / "new_previous.yaml").read_bytes() == (tmp_path / "new.yaml").read_bytes()


def test_the_colour_chart(run, real_data, tmp_path):
    chart = real_data / "chart"
    run(f"acquire {chart}/train -o objects.yaml")
    assert len(load_objects(tmp_path / "objects.yaml").trained_on) == 5
    confusions = {"forced": Confusion(), "default": Confusion()}
    run(f"recognize {chart}/test/images --objects objects.yaml -o forced --no-unknown")
    run(f"recognize {chart}/test/images --objects objects.yaml -o default")
    for frame in Dataset(chart / "test"):
        for folder, confusion in confusions.items():
            confusion.add(frame.labels, read_labels(f"{folder}/objects/{frame.name}.png"))
    assert confusions["forced"].error() < 0.055
    assert confusions["default"].error() < 0.1
    assert confusions["default"].unknown_missed() < 0.05


def test_boxes_to_a_report_and_rejected_candidates(run, yard, tmp_path):
    yard.write(tmp_path / "train", range(6))
    yard.write(tmp_path / "test", [100])
    said = run("acquire train -o objects.yaml --backbone none")
    assert "no backbone" in said and "no backbone" in run("inspect objects.yaml")
    found, missed, _ = map(int, re.search(r"All +(\d+) +(\d+) +(\d+)", said).groups())
    assert found + missed == 24 and found > 16
    assert cv2.imread("objects_acquired.png").std() > 10

    run("evaluate test/images --truth test --objects objects.yaml -o report --min-height 0")
    assert '"f1": 1.0' in (tmp_path / "report/metrics.json").read_text()
    for folder, options in (("plain", ""), ("drawn", "--attention")):
        options += " --min-probability 1"
        run(f"recognize test/images --objects objects.yaml -o {folder} {options}")
    plain, drawn = (cv2.imread(f"{folder}/overlay/0100.png") for folder in ("plain", "drawn"))
    for x0, y0, x1, y1 in yard.frame(100)[1].boxes.corners.astype(int):
        assert (plain != drawn)[y0 - 3 : y1 + 3, x0 - 3 : x1 + 3].any()

    with pytest.raises(InputError, match="use `acquire`"):
        run("train train -o scene.npz")
    with pytest.raises(InputError, match="nowhere"):
        run("acquire train -o objects.yaml --backbone nowhere")


def test_the_manuals_teaching_call(code_blocks, yard, backbone, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    yard.write(tmp_path / "train", range(3))
    exec(code_blocks("docs/objects.md", "python")[1], {})
    assert "cone" in capsys.readouterr().out
    assert len(load_objects("objects.yaml").trained_on) == 3
