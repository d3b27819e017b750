"""Runs docs/recordings.md on the car park's frames, made into bags of every kind."""

import json
import os
import re
import shutil
import sys
from collections import defaultdict
from datetime import datetime

import cv2
import pytest

from bayes_color.io import read_labels, read_photo

KINDS = ("ros1", "sqlite3", "mcap+storage", "mcap", "ros1+lz4", "sqlite3+file")
SIZE = (640, 360)

# Stands in for the person at LabelMe: saves shapes for up to three frames that have none.
LABELME = """#!{python}
import json, pathlib, sys
shapes = json.loads(pathlib.Path({shapes!r}).read_text())
images = sorted(pathlib.Path(sys.argv[1]).glob("*.png"))
for image in [i for i in images if not i.with_suffix(".json").exists()][::2][:3]:
    content = dict(shapes=shapes[image.stem.split("__")[2][:10]], imagePath=image.name)
    image.with_suffix(".json").write_text(json.dumps(content))
"""


def polygons(file):
    labels = cv2.resize(read_labels(file), SIZE, interpolation=cv2.INTER_NEAREST)
    return [
        {"label": name, "shape_type": "polygon", "points": outline[:, 0].tolist()}
        for label, name in enumerate(("unknown", "vegetation", "pavement"))
        for outline in cv2.findContours((labels == label).view("u1"), cv2.RETR_EXTERNAL, 2)[0]
        if len(outline) > 2
    ]


@pytest.fixture
def folder(real_data, tmp_path, write_bag, monkeypatch):
    days, shapes = defaultdict(dict), {}
    for part, name in (("train", "teach"), ("test", "check")):
        root = real_data / "carpark" / part
        for image in sorted((root / "images").iterdir())[::2]:
            seconds = int(datetime.strptime(image.stem, "%Y-%m-%d_%H_%M_%S").timestamp())
            photo = cv2.resize(read_photo(image), SIZE, interpolation=cv2.INTER_AREA)
            jpeg = cv2.imencode(".jpg", photo[..., ::-1])[1].tobytes()
            days[f"{name}/{image.stem[:10]}"][seconds * 10**9] = jpeg if name == "teach" else photo
            own = root / "labels" / f"{image.stem}.png"
            shapes[seconds] = polygons(own if own.exists() else root / "labels.png")
    for (name, frames), kind in zip(days.items(), KINDS, strict=True):
        write_bag(tmp_path / "bags" / name, frames.values(), kind, stamps=list(frames))
    (tmp_path / "shapes.json").write_text(json.dumps(shapes))
    (labelme := tmp_path / "bin/labelme").parent.mkdir()
    labelme.write_text(LABELME.format(python=sys.executable, shapes=str(tmp_path / "shapes.json")))
    labelme.chmod(0o755)
    monkeypatch.setenv("PATH", f"{labelme.parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pytest.mark.slow
def test_from_bags_to_a_report(folder, tutorial):
    tutorial("docs/recordings.md", folder)
    metrics = json.loads((folder / "report/metrics.json").read_text())
    pooled = metrics["pooled"]
    assert [run["failure"] for run in metrics["recordings"]] == [None] * 6
    assert (pooled["frames"], pooled["scored_frames"]) == (44, 3)
    assert pooled["trained_on_frames"] == len(list(folder.glob("site/images/*.png"))) > 8
    assert max(pooled["error"], metrics["compared"]["pooled"]["error"]) < 0.2
    assert len(list(folder.glob("results/materials/*.png"))) == 23
    for name in ("first_overlays", "report/index.html", "result_bag/result_bag.mcap", "sim/day"):
        assert (folder / name).exists()


@pytest.mark.parametrize("page", ["docs/recordings.md", "docs/evaluation.md"])
def test_the_python_examples(page, code_blocks, tmp_path, monkeypatch, cli, day, capsys):
    monkeypatch.chdir(tmp_path)
    cli("simulate", "--format", "sqlite3", "--frames", 1, "--width", 320, "-o", "sim")
    shutil.move("sim/day", "bags/check/day")
    shutil.move("sim/truth", "truth")
    shutil.copy(day.scene[1], "scene.npz")
    (example,) = code_blocks(page, "python")
    exec(example, {})
    assert re.fullmatch(r"day__image_raw__\S+ ok \d+\n|0\.\d+\n", capsys.readouterr().out)
