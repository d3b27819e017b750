"""`evaluate --drivable`."""

import json

import numpy as np
import pytest

from bayes_color.io.formats.images import read_labels, write_image


@pytest.fixture
def labelled(tmp_path, day):
    for index, (view, photo) in enumerate(zip(day.views[:2], day.photos, strict=False)):
        write_image(tmp_path / f"set/images/{index}.png", photo)
        write_image(tmp_path / f"set/labels/{index}.png", np.roll(view.materials, 9, axis=0))
    (tmp_path / "set/classes.txt").write_text("vegetation\npavement\n")
    return tmp_path / "set"


def test_the_shares_agree_with_the_label_images(cli, day, labelled, tmp_path):
    said = cli("evaluate", labelled, *day.scene, "--drivable", "pavement", "-o", tmp_path / "r")
    cli("recognize", labelled / "images", *day.scene, "-o", tmp_path / "out")
    truth, given = (
        np.array([read_labels(folder / f"{index}.png") for index in range(2)])
        for folder in (labelled / "labels", tmp_path / "out/materials")
    )
    shares = json.loads((tmp_path / "r/metrics.json").read_text())["pooled"]["free_space"]
    assert shares["wrongly_marked"] == pytest.approx((given[truth == 2] != 2).mean())
    assert 0 < shares["wrongly_free"] <= (given[truth != 2] == 2).mean()
    assert "Drivable pixels marked" in said and "In range" not in said


def test_a_pose_from_the_parameter_file_adds_the_view_from_above(cli, day, labelled, tmp_path):
    (params := tmp_path / "robot.yaml").write_text(
        "/**:\n  ros__parameters: {drivable: [pavement], camera_height: 30, camera_pitch: 90}\n"
    )
    words = ["evaluate", labelled, *day.scene, "--params", params, "-o", tmp_path / "r"]
    assert "--focal-length" in cli(*words, status=1)
    assert "In range: obstacle pixels cleared" in cli(*words, "--focal-length", 300)
    assert "The ground from above" in (tmp_path / "r/index.html").read_text()
    assert "the scene has" in cli(*words, "--drivable", "road", status=1)
