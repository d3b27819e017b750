import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from bayes_color.errors import InputError
from bayes_color.io import Dataset, read_photo, write_image

PHOTO = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
EXPECTED = np.full((40, 60), 255, np.uint8)
EXPECTED[5:16, 5:21], EXPECTED[20:31, 30:51] = 1, 2
INDICES = np.where(EXPECTED == 255, 0, EXPECTED).astype(np.uint8)
COLOURS = np.array([(0, 0, 0), (0, 128, 0), (128, 64, 128)], np.uint8)
GRASS = {"label": "grass", "points": [[20, 15], [5, 5]], "shape_type": "rectangle"}
ROAD = {
    "label": "road",
    "points": [[30, 20], [50, 20], [50, 30], [30, 30]],
    "shape_type": "polygon",
}


@pytest.fixture
def folder(tmp_path):
    write_image(tmp_path / "images/a.png", PHOTO)
    (tmp_path / "labels").mkdir()
    return tmp_path


def draw(path, *shapes, size=(40, 60)):
    content = {"version": "5.5.0", "shapes": shapes, "imageHeight": size[0], "imageWidth": size[1]}
    path.write_text(json.dumps(content))


def save_palette(path, indices, colours=COLOURS):
    path.parent.mkdir(exist_ok=True)
    image = Image.fromarray(indices)
    image.putpalette(colours.ravel().tolist())
    image.save(path)


def read(folder):
    dataset = Dataset(folder)
    return dataset.classes, dataset[0].labels


def assert_expected(folder):
    classes, labels = read(folder)
    assert classes == ("grass", "road") and np.array_equal(labels, EXPECTED)


@pytest.mark.parametrize("place", ["images/a.json", "labels/A.JSON", "labels.json"])
def test_labelme_shapes_need_no_class_list(folder, place):
    draw(folder / place, ROAD, GRASS)
    assert_expected(folder)


def test_labelme_names_follow_the_class_list(folder):
    (folder / "classes.txt").write_text("__ignore__\n_background_\nRoad\nGrass\n")
    car = {"label": "unknown", "points": [[0, 35], [3, 39]], "shape_type": "rectangle"}
    draw(folder / "images/a.json", GRASS, ROAD, car)
    assert read(folder)[1][[10, 25, 37, 0], [10, 40, 1, 0]].tolist() == [2, 1, 0, 255]


def test_labelme_circles_lines_and_masks(folder):
    patch = io.BytesIO()
    Image.fromarray(np.eye(4, dtype=np.uint8)).save(patch, "png")
    mask = base64.b64encode(patch.getvalue()).decode()
    draw(
        folder / "images/a.json",
        {"label": "a", "points": [[15, 15], [15, 25]], "shape_type": "circle"},
        {"label": "b", "points": [[30, 10], [49, 10]], "shape_type": "line"},
        {"label": "c", "points": [[40, 30], [43, 33]], "shape_type": "mask", "mask": mask},
    )
    labels = read(folder)[1]
    assert np.sum(labels == 1) == pytest.approx(np.pi * 10.5**2, rel=0.05)
    assert np.sum(labels == 2) == pytest.approx(200, rel=0.1)
    assert np.argwhere(labels == 3).tolist() == [[30 + k, 40 + k] for k in range(4)]


@pytest.mark.parametrize(
    ("shapes", "size", "cause"),
    [
        ([{**GRASS, "label": "gras"}], (40, 60), "'gras', which is none of grass, road"),
        ([GRASS], (20, 30), "30x20, but its image is 60x40"),
        ([{**ROAD, "points": [[1, 1]]}], (40, 60), "too few points"),
        ([{**ROAD, "points": "none"}], (40, 60), "shapes.0.points"),
    ],
)
def test_faults_in_labelme_files_are_named(folder, shapes, size, cause):
    (folder / "classes.txt").write_text("grass\nroad\n")
    draw(folder / "images/a.json", *shapes, size=size)
    with pytest.raises(InputError, match=cause):
        read(folder)


def test_a_palette_mask_s_black_canvas_is_unlabelled(folder):
    (folder / "classes.txt").write_text("grass\nroad\n")
    save_palette(folder / "labels/a.png", INDICES)
    assert_expected(folder)


def test_labelme_s_export_is_read_through_its_own_list(folder):
    (folder / "classes.txt").write_text("grass\nroad\n")
    save_palette(folder / "images/a_json/label.png", np.array([0, 2, 1], np.uint8)[INDICES])
    (folder / "images/a_json/label_names.txt").write_text("_background_\nroad\ngrass\n")
    assert_expected(folder)


def test_cvat_s_colour_masks(folder):
    write_image(folder / "SegmentationClass/a.png", COLOURS[INDICES])
    (folder / "labelmap.txt").write_text(
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\ngrass:0,128,0::\nroad:128,64,128::\n"
    )
    assert_expected(folder)


def test_a_paint_program_s_layer_with_soft_edges(folder):
    layer = np.dstack([COLOURS[INDICES] + 2, np.where(INDICES, 255, 0).astype(np.uint8)])
    layer[4, 5:21], layer[19, 30:51] = (0, 128, 0, 90), (64, 96, 64, 255)
    Image.fromarray(layer).save(folder / "labels/a.png")
    (folder / "labelmap.txt").write_text("grass: 0, 128, 0\nroad:128,64,128\n")
    assert_expected(folder)
    (folder / "labelmap.txt").write_text("grass:0,128,0\n")
    with pytest.raises(InputError, match="no name: 130,66,130"):
        read(folder)


def test_two_label_files_for_one_frame_are_refused(folder):
    draw(folder / "images/a.json", GRASS)
    write_image(folder / "labels/a.png", EXPECTED)
    with pytest.raises(InputError, match="label the same frame"):
        read(folder)


def test_one_labelled_frame_trains_and_is_drawn(tmp_path, cli, day, taught_site):
    for index in range(2):
        write_image(tmp_path / f"set/images/{index}.png", day.photos[index])
    save_palette(
        tmp_path / "set/labels/0.png", day.views[0].materials, np.arange(30, dtype=np.uint8) * 8
    )
    (tmp_path / "set/classes.txt").write_text("\n".join(taught_site.site.materials))
    cli("train", tmp_path / "set", "-o", tmp_path / "scene.npz")
    overlays = sorted((tmp_path / "scene_overlays").iterdir())
    assert [read_photo(file).shape[1] for file in overlays] == [640, 320]
