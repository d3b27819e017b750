"""Data sets with splits, in each tool's layout."""

import json
import logging

import numpy as np
import pytest

from bayes_color.cli.outputs import check_outside_datasets
from bayes_color.errors import InputError
from bayes_color.io import Dataset, write_image
from bayes_color.io.annotations import Annotations

SIZE = (20, 40)
ROW = "1 .5 .5 .5 .5\n"
OBJECT = (
    "<object><name>buoy</name>"
    "<bndbox><xmin>10</xmin><ymin>5</ymin><xmax>30</xmax><ymax>15</ymax></bndbox></object>"
)
BOX = '<box label="buoy" xtl="10" ytl="5" xbr="30" ybr="15"/>'


def coco(name, count):
    entry = {"image_id": 0, "category_id": 1, "bbox": [10, 5, 20, 10]}
    images, categories = [{"id": 0, "file_name": name}], [{"id": 1, "name": "buoy"}]
    return json.dumps({"images": images, "categories": categories, "annotations": [entry] * count})


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            write_image(root / name, np.full((*SIZE, 3), 99, np.uint8))
        else:
            (root / name).write_text(text)
    return root


# The training frame a has one box, and the validation frame b has two.
ULTRALYTICS = {"images/train/a.png": None, "images/val/b.png": None}
ULTRALYTICS |= {"labels/train/a.txt": ROW, "labels/val/b.txt": ROW * 2}
ROBOFLOW = {"train/images/a.png": None, "valid/images/b.png": None}
ROBOFLOW |= {"train/labels/a.txt": ROW, "valid/labels/b.txt": ROW * 2}
FLAT = {"images/a.png": None, "images/b.png": None}
NAMES = "names: [cone, buoy]\n"
LAYOUTS = {
    "ultralytics": ULTRALYTICS
    | {
        "data.yaml": "path: ../datasets/x\ntrain: images/train\nval: images/val\ntest:\n"
        "names:\n  0: cone\n  1: buoy"
    },
    "moved": ULTRALYTICS
    | {"my.yaml": NAMES + "train: /content/x/images/train\nval: C:\\x\\images\\val"},
    "no config": ULTRALYTICS | {"classes.txt": "cone\nbuoy"},
    "roboflow": ROBOFLOW | {"data.yaml": NAMES + "train: ../train/images\nval: ../valid/images"},
    "lists": FLAT
    | {"labels/a.txt": ROW, "labels/b.txt": ROW * 2}
    | {"t.txt": "./images/a.png\n", "v.txt": "data/images/b.png\n"}
    | {"data.yaml": NAMES + "train: t.txt\nval: [v.txt]"},
    "darknet": {"obj.names": "cone\nbuoy", "train.txt": "data/obj_train_data/a.png"}
    | {"obj_train_data/a.png": None, "obj_train_data/a.txt": ROW}
    | {"obj_Validation_data/b.png": None, "obj_Validation_data/b.txt": ROW * 2},
    "roboflow coco": {"train/a.png": None, "train/_annotations.coco.json": coco("a.png", 1)}
    | {"valid/b.png": None, "valid/_annotations.coco.json": coco("b.png", 2)},
    "coco": {"train2017/a.png": None, "annotations/instances_train2017.json": coco("a.png", 1)}
    | {"val2017/b.png": None, "annotations/instances_val2017.json": coco("b.png", 2)},
    "coco, one folder": FLAT | {"train.json": coco("a.png", 1), "val.json": coco("b.png", 2)},
    "voc": {"JPEGImages/a.png": None, "Annotations/a.xml": f"<annotation>{OBJECT}</annotation>"}
    | {"JPEGImages/b.png": None, "Annotations/b.xml": f"<annotation>{OBJECT * 2}</annotation>"}
    | {"ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": "b\n"},
    "cvat project": {"images/Train/a.png": None, "images/Validation/b.png": None}
    | {
        "annotations.xml": f'<annotations><image name="a.png" subset="Train">{BOX}</image>'
        f'<image name="b.png" subset="Validation">{BOX * 2}</image></annotations>'
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_teaching_reads_the_training_split_and_scoring_any(tmp_path, caplog, layout):
    with caplog.at_level(logging.INFO):
        dataset = Dataset(make(tmp_path, LAYOUTS[layout]))
    (frame,) = dataset
    assert (frame.name, frame.boxes.corners.tolist()) == ("a", [[10, 5, 30, 15]])
    assert dataset.classes[frame.boxes.labels[0] - 1] == "buoy"
    assert "using train" in caplog.text
    truth = Annotations(tmp_path)
    assert {name: len(truth.boxes(name, SIZE)) for name in truth.frame_names()} == {"a": 1, "b": 2}
    assert all(record.levelno < logging.WARNING for record in caplog.records)


@pytest.mark.parametrize(
    ("layout", "part"),
    [
        ("ultralytics", "images/val"),
        ("ultralytics", "labels/val"),
        ("roboflow", "valid"),
        ("roboflow", "valid/images"),
        ("darknet", "obj_Validation_data"),
        ("coco", "val2017"),
        ("coco", "annotations/instances_val2017.json"),
        ("cvat project", "images/Validation"),
    ],
)
def test_a_split_opens_alone_with_its_parents_names(tmp_path, monkeypatch, layout, part):
    monkeypatch.chdir(make(tmp_path, LAYOUTS[layout]))
    dataset = Dataset(part)
    assert [(frame.name, len(frame.boxes)) for frame in dataset] == [("b", 2)]
    assert dataset.classes[-1] == "buoy"


def test_the_inputs_decide_between_splits_that_share_a_name(tmp_path, caplog):
    make(tmp_path, LAYOUTS["roboflow"] | {"valid/images/a.png": None, "valid/labels/a.txt": ""})
    assert len(Annotations(tmp_path, [tmp_path / "train/images"]).boxes("a", SIZE)) == 1
    assert not caplog.records
    assert len(Annotations(tmp_path).boxes("a", SIZE)) == 0
    assert "1 frames of the split train are named as those of another" in caplog.text


@pytest.mark.parametrize(("layout", "is_empty"), [("ultralytics", True), ("no config", False)])
def test_an_image_without_a_file_is_background_only_for_a_trainer(tmp_path, layout, is_empty):
    dataset = Dataset(make(tmp_path, LAYOUTS[layout] | {"images/train/c.png": None}))
    assert dataset.has_labels("c") == is_empty
    assert (dataset[1].boxes is not None) == is_empty


def test_splits_with_none_for_training_are_listed(tmp_path):
    files = {name.replace("train", "test"): text for name, text in LAYOUTS["no config"].items()}
    with pytest.raises(InputError, match="splits test, val, and none is train"):
        Dataset(make(tmp_path, files))


@pytest.mark.parametrize(
    ("layout", "path"),
    [
        ("ultralytics", "images/train/out.png"),
        ("darknet", "obj_train_data/out.png"),
        ("roboflow coco", "train/results"),
        ("voc", "Annotations/out.png"),
    ],
)
def test_nothing_is_written_among_boxed_photos(tmp_path, layout, path):
    check_outside_datasets(make(tmp_path, LAYOUTS[layout]) / "out.png")
    with pytest.raises(InputError, match="among the files of a data set"):
        check_outside_datasets(tmp_path / path)
