"""The installed command, from simulation to labels, with nothing of ROS."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest

from bayes_color.cli.main import main
from bayes_color.evaluation.measures import Confusion
from bayes_color.io import read_labels, write_image


@pytest.fixture
def run(tmp_path):
    def run(line, status=0):
        words = ["bayes-color", *map(str, line.split() if isinstance(line, str) else line)]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run


def error(truth, given):
    confusion = Confusion()
    for path in truth.iterdir():
        confusion.add(read_labels(path), read_labels(given / path.name))
    return confusion.error()


def test_simulate_train_acquire_and_recognize(run, tmp_path):
    run("simulate -o site --width 160")
    run("train site/train -o scene.npz")
    run("acquire site/objects -o objects.yaml")
    run("recognize site/test/images --scene scene.npz --objects objects.yaml --no-unknown -o out")
    assert error(tmp_path / "site/test/labels", tmp_path / "out/materials") < 0.03
    assert error(tmp_path / "site/test/objects", tmp_path / "out/objects") < 0.3
    classes = json.loads((tmp_path / "out/classes.json").read_text())
    assert classes["materials"] == {"1": "vegetation", "2": "pavement"}
    assert len((tmp_path / "out/detections.jsonl").read_text().splitlines()) == 5
    run("recognize site/test/images/day7_1300 --scene scene.npz -o one")
    assert [path.name for path in (tmp_path / "one/materials").iterdir()] == ["day7_1300.png"]
    assert "vegetation" in run("inspect scene.npz")
    assert "not empty" in run("simulate -o site", status=1)


@pytest.mark.slow
def test_a_real_car_park(run, tmp_path, real_data):
    train, test = real_data / "carpark/train", real_data / "carpark/test"
    run(["train", train, "-o", "scene.npz"])
    run(["recognize", test / "images", "--scene", "scene.npz", "--no-unknown", "-o", "out"])
    assert error(test / "labels", tmp_path / "out/materials") < 0.02


def test_slips_in_an_edited_file_are_named(run, tmp_path):
    head = "format: bayes_color/objects\nversion: 1\n"
    (tmp_path / "twice.yaml").write_text(f"{head}objects: []\nobjects: []\n")
    assert "line 4 repeats 'objects'" in run("inspect twice.yaml", status=1)
    (tmp_path / "slip.yaml").write_text(f"{head}objects: [{{name: mug, patches: 3}}]\n")
    assert "objects.mug.patches" in run("inspect slip.yaml", status=1)


def test_a_foreign_file_is_refused_in_one_line(run, tmp_path):
    np.savez(tmp_path / "other.npz", weights=np.ones(3))
    assert "other.npz" in run("inspect other.npz", status=1)


@pytest.mark.parametrize(
    "line",
    [
        "calibrate set/images/noon -o objects.yaml",
        "probe --emulate -o objects.yaml",
        "fuse set/images/noon -o scene.npz",
        "fuse set/images/noon -o set/images/dawn.png",
        "train set -o radiance.npz",
        "acquire set -o params.yaml",
        "acquire set -o new.yaml --picture set/labels/dawn.png",
        "recognize set --scene scene.npz -o set/images",
        "recognize out/overlay/dawn.png --scene scene.npz -o out",
        "inspect scene.npz -o set/labels.png",
        "inspect scene.npz -o set/images/noon/1.png",
    ],
)
def test_no_command_overwrites_labels_photos_or_another_kind_of_file(
    line, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for name in ("images/dawn.png", "images/noon/1.png", "labels/dawn.png", "labels.png"):
        write_image(tmp_path / "set" / name, np.ones((8, 8, 3), np.uint8))
    np.savez("scene.npz", header="{}")
    np.savez("radiance.npz", radiance=np.ones(3))
    (tmp_path / "objects.yaml").write_text("format: bayes_color/objects")
    (tmp_path / "params.yaml").write_text("scene: scene.npz")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    monkeypatch.setattr(sys, "argv", ["bayes-color", *line.split()])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert re.search(r"exists\s+and|lies\s+among|would\s+mix", capsys.readouterr().err)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_help_imports_no_numerical_library(tmp_path):
    code = "import sys, bayes_color.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"numpy", "cv2", "numba", "rclpy", "pydantic"} & set(modules)
