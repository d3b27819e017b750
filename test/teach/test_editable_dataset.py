"""The data set that the page edits, and what the commands read of it."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.io import Dataset
from bayes_color.io.editable_dataset import Box, EditableDataset
from bayes_color.progress import silent
from bayes_color.teach.importing import editable_folder

SHAPE = (150, 200)
STRIPES = np.resize(np.uint8([0, 1, 2, 3, 255]), SHAPE)


@pytest.fixture
def root(tmp_path, photos):
    shutil.copytree(photos, tmp_path / "set/images")
    return tmp_path / "set"


@pytest.fixture
def dataset(root):
    dataset = EditableDataset(root)
    for name in ("objects", "Straße", "<b>"):
        dataset.add_class("materials", name)
        dataset.add_class("objects", f"{name}'s")
    for frame in "01":
        dataset.write_labels(frame, STRIPES)
    dataset.write_boxes("0", SHAPE, [Box("<b>'s", (1, 2, 30, 40)), Box("unknown", (5, 5, 9, 9))])
    dataset.write_boxes("2", SHAPE, [])
    return dataset


def by_name(root):
    frames = Dataset(root)
    names = np.resize(["0", *frames.classes], 256)
    names[255] = "-"
    return [names[frames[index].labels[0, :5]].tolist() for index in range(2)]


def test_materials_and_objects_share_one_data_set(dataset, root):
    assert by_name(root)[0] == ["0", "objects", "Straße", "<b>", "-"]
    boxed = Dataset(root).for_objects()
    assert boxed.classes == dataset.names["objects"] and boxed[0].labels is None
    assert (boxed[0].boxes.corners[0].tolist(), boxed[0].boxes.labels.tolist()) == (
        [1, 2, 30, 40],
        [3, 0],
    )
    assert boxed[1].boxes is None and len(boxed[2].boxes) == 0
    assert editable_folder(root, None, silent) == root


def test_renaming_and_deleting_keep_the_other_labels(dataset, root):
    dataset.delete_class("materials", "Straße")
    dataset.rename_class("objects", "<b>'s", "cone")
    dataset.delete_class("objects", "objects's")
    assert by_name(root) == [["0", "objects", "-", "<b>", "-"]] * 2
    assert Dataset(root).for_objects()[0].boxes.labels.tolist() == [2, 0]
    assert len(list(root.glob(".teach/deleted/*/labels/*.png"))) == 2


@pytest.mark.parametrize("renames", range(8))
def test_a_kill_at_any_step_of_a_deletion_mixes_no_ids(dataset, root, monkeypatch, renames):
    before, real, left = by_name(root), Path.replace, iter(range(renames + 2))

    def replace(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return real(path, target)

    with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        dataset.delete_class("materials", "objects")
    after = [["0", "-", "Straße", "<b>", "-"]] * 2
    with contextlib.suppress(InputError):
        assert by_name(root) in (before, after)
    EditableDataset(root)
    assert by_name(root) in (before, after)


@pytest.mark.parametrize("name", ["", "a,b", "two\nlines", "#1", "unknown", "STRASSE", "x" * 61])
def test_a_name_that_a_list_cannot_hold_is_refused(dataset, name):
    with pytest.raises(InputError, match="name"):
        dataset.add_class("materials", name)


@pytest.mark.parametrize("tool", ["labelme", "yolo"])
def test_another_tools_labels_are_copied_and_left_as_they_are(root, tool, caplog):
    shape = {"label": "grass", "shape_type": "polygon", "points": [[0, 0], [90, 0], [0, 90]]}
    files = {
        "labelme": {"images/0.json": json.dumps({"shapes": [shape]})},
        "yolo": {"classes.txt": "cone\n", "labels/0.txt": "0 0.5 0.5 0.2 0.2\n"},
    }[tool]
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    before = Dataset(root)[0]
    copy = EditableDataset(editable_folder(root, None, silent))
    assert copy.root != root and editable_folder(root, None, silent) == copy.root
    after = Dataset(root).for_objects()[0]
    assert np.array_equal(before.labels, after.labels)
    assert tool != "yolo" or np.array_equal(before.boxes.corners, after.boxes.corners)
    copy.add_class("materials", "road")
    copy.write_labels("1", np.ones(SHAPE, np.uint8))
    assert Dataset(root)[1].labels.all() and "newer" not in caplog.text
    assert all((root / name).read_text() == text for name, text in files.items())
    os.utime(root / name, (2e9, 2e9))
    assert Dataset(root) and "newer than that copy" in caplog.text
