"""Each tool's files give the same boxes, and their faults are named."""

import contextlib
import json
import logging

import numpy as np
import pytest
from PIL import Image

from bayes_color.errors import InputError
from bayes_color.io import Dataset, read_photo, write_image
from bayes_color.io.annotations import Annotations

PHOTO = np.random.default_rng(0).integers(0, 256, (50, 100, 3), np.uint8)
TOUCHING = [("cone", 10, 10, 30, 40), ("cone", 30, 10, 50, 40), ("buoy", 60, 5, 80, 25)]
TURNED = [("cone", 25, 10, 35, 30)]


def yolo(boxes):
    return "".join(
        f"{int(n == 'buoy')} {(a + c) / 200} {(b + d) / 100} {(c - a) / 100} {(d - b) / 50}\n"
        for n, a, b, c, d in boxes
    )


def coco(boxes, file_name="a.png", size=(100, 50), **extra):
    categories = [
        {"id": 0, "name": "things", "supercategory": "none"},
        {"id": 3, "name": "cone", "supercategory": "things"},
        {"id": 7, "name": "buoy", "supercategory": "things"},
    ]
    entries = [
        {"image_id": 1, "category_id": 3 if n == "cone" else 7, "bbox": [a, b, c - a, d - b]}
        | extra
        for n, a, b, c, d in boxes
    ]
    images = [{"id": 1, "file_name": file_name, "width": size[0], "height": size[1]}]
    return json.dumps({"images": images, "categories": categories, "annotations": entries})


def voc(boxes, database="Unknown", low=0, high=0, extra=""):
    objects = "".join(
        f"<object><name>{n}</name>{extra}<bndbox><xmin>{a + low}</xmin><ymin>{b + low}</ymin>"
        f"<xmax>{c + high}</xmax><ymax>{d + high}</ymax></bndbox></object>"
        for n, a, b, c, d in boxes
    )
    return (
        f"<annotation><filename>old.jpg</filename><source><database>{database}</database></source>"
        f"<size><width>100</width><height>50</height></size>{objects}</annotation>"
    )


def cvat(boxes, name="a.png", extra=""):
    shapes = "".join(
        f'<box label="{n}" xtl="{a}" ytl="{b}" xbr="{c}" ybr="{d}"/>' for n, a, b, c, d in boxes
    )
    image = f'<image id="0" name="{name}" width="100" height="50">{shapes}{extra}</image>'
    return f"<annotations><version>1.1</version>{image}</annotations>"


SIZE = {"original_width": 100, "original_height": 50}


def regions(boxes):
    return [
        {"x": a, "y": 2 * b, "width": c - a, "height": 2 * (d - b), "rectanglelabels": [n]}
        for n, a, b, c, d in boxes
    ]


def studio(values, image="/data/upload/3/8f2a1b3c-a.png", **extra):
    result = [{"id": f"r{i}", "value": value} | SIZE for i, value in enumerate(values)]
    return {"id": 1, "data": {"image": image}, "annotations": [{"result": result} | extra]}


def labelme(boxes, *others):
    shapes = [
        {"label": n, "shape_type": "rectangle", "points": [[c, d], [a, b]]}
        for n, a, b, c, d in boxes
    ]
    return json.dumps({"shapes": [*shapes, *others], "imageWidth": 100, "imageHeight": 50})


def make(root, photo, files):
    write_image(root / photo, PHOTO)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text if isinstance(text, str) else json.dumps(text))
    return root


def named(root):
    dataset = Dataset(root)
    boxes, names = dataset[0].boxes, {255: "ignored"} | dict(enumerate(dataset.classes, 1))
    return [(names[n], *box) for n, box in zip(boxes.labels, boxes.corners.round(3), strict=True)]


NAMES = {"classes.txt": "cone\nbuoy\n"}
MINIMAL = {"image": "/data/upload/1/8f2a1b3c-a.png", "annotation_id": 4}
EXPORTS = {
    "yolo": ("images/a.png", NAMES | {"labels/a.txt": yolo(TOUCHING)}),
    "labelimg yolo": ("a.png", NAMES | {"a.txt": yolo(TOUCHING)}),
    "label studio yolo": ("images/a.png", NAMES | {"labels/8f2a1b3c-a.txt": yolo(TOUCHING)}),
    "roboflow coco": ("a.png", {"_annotations.coco.json": coco(TOUCHING)}),
    "cvat coco": ("images/default/a.png", {"annotations/instances_default.json": coco(TOUCHING)}),
    "label studio coco": (
        "images/a.png",
        {"result.json": coco(TOUCHING, "images\\8f2a1b3c-a.png")},
    ),
    "labelimg voc": ("a.png", {"a.xml": voc(TOUCHING)}),
    "voc": ("JPEGImages/a.png", {"Annotations/a.xml": voc(TOUCHING, "The VOC2007 Database", 1)}),
    "roboflow voc": ("a.png", {"a.xml": voc(TOUCHING, "roboflow.ai", 1, 1)}),
    "cvat": ("images/day/a.png", {"annotations.xml": cvat(TOUCHING, "day/a.png")}),
    "label studio": ("images/a.png", {"project-1.json": [studio(regions(TOUCHING))]}),
    "label studio, local files": (
        "a b.png",
        {"p.json": [studio(regions(TOUCHING), "/data/local-files/?d=day/a%20b.png")]},
    ),
    "label studio, renamed upload": (
        "a (1).png",
        {"p.json": [studio(regions(TOUCHING), "/data/upload/1/8f2a1b3c-a_1.png")]},
    ),
    "json-min": ("a.png", {"p.json": [MINIMAL | {"label": [r | SIZE for r in regions(TOUCHING)]}]}),
    "labelme": ("a.png", {"a.json": labelme(TOUCHING)}),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_every_tool_gives_the_same_boxes(tmp_path, caplog, tool):
    assert named(make(tmp_path, *EXPORTS[tool])) == TOUCHING
    assert sorted(Dataset(tmp_path).classes) == ["buoy", "cone"]
    assert (Dataset(tmp_path)[0].labels is None) == (tool != "labelme")
    assert not caplog.records


@pytest.mark.parametrize("tool", ["roboflow coco", "cvat coco", "cvat", "label studio"])
def test_the_file_may_stand_for_its_data_set(tmp_path, tool):
    photo, files = EXPORTS[tool]
    assert named(make(tmp_path, photo, files) / next(iter(files))) == TOUCHING


ANGLE = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
LYING = [("cone", 20, 15, 40, 25)]
BOX_XML = '<box label="cone" xtl="20" ytl="15" xbr="40" ybr="25" rotation="90"/>'


@pytest.mark.parametrize(
    "files",
    [
        NAMES | {"a.txt": "0 .35 .2 .35 .6 .25 .6 .25 .2"},
        {"c.json": coco(LYING, attributes={"rotation": 90})},
        {"c.json": coco(LYING, bbox=[], segmentation=[[35, 10, 35, 30, 25, 30, 25, 10]])},
        {"a.xml": voc(LYING, extra=ANGLE)},
        {"c.xml": cvat([], extra=BOX_XML)},
        {"c.xml": cvat([], extra='<polygon label="cone" points="35,10;35,30;25,30;25,10"/>')},
        {"p.json": [studio([regions([("cone", 35, 10, 55, 20)])[0] | {"rotation": 90}])]},
    ],
)
def test_turned_boxes_and_polygons_keep_their_outline(tmp_path, files):
    assert named(make(tmp_path, "a.png", files)) == TURNED
    (outline,) = Dataset(tmp_path)[0].boxes.outlines
    assert np.allclose(outline, [[35, 10], [35, 30], [25, 30], [25, 10]])


@pytest.mark.parametrize(
    ("rest", "config"),
    [("0.87", ""), (".3 .3 2", ""), (".3 .3 2 0 0 0", ""), (".3 .3 .9 .9", "kpt_shape: [2, 2]")],
)
def test_what_follows_a_yolo_box_is_no_polygon(tmp_path, rest, config):
    files = {"a.txt": f"0 .3 .4 .1 .4 {rest}", "data.yaml": f"names: [cone]\n{config}"}
    assert named(make(tmp_path, "a.png", files)) == TURNED


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"c.json": coco(TURNED, iscrowd=1)}, "ignored"),
        ({"a.xml": voc(TURNED, extra="<difficult>1</difficult>")}, "ignored"),
        ({"c.json": coco(TURNED, iscrowd=1, segmentation={"counts": []}, attributes={})}, "cone"),
    ],
)
def test_crowds_and_difficult_objects_are_ignored_but_not_cvats_brush(tmp_path, files, name):
    assert named(make(tmp_path, "a.png", files)) == [(name, 25, 10, 35, 30)]


def test_cvats_tracks_give_a_box_until_they_are_outside(tmp_path):
    box = '<box frame="{}" outside="{}" xtl="25" ytl="10" xbr="35" ybr="30"/>'
    track = f'<annotations><track label="cone">{box.format(3, 0)}{box.format(4, 1)}</track>'
    write_image(tmp_path / "images/frame_000004.PNG", PHOTO)
    make(tmp_path, "images/frame_000003.PNG", {"annotations.xml": f"{track}</annotations>"})
    assert [len(frame.boxes) for frame in Dataset(tmp_path)] == [1, 0]


def test_a_cancelled_task_is_unlabelled_and_an_empty_one_has_no_object(tmp_path, caplog):
    tasks = [studio(regions(TURNED)), studio([], "b.png", was_cancelled=True), studio([], "c.png")]
    for name in "abc":
        make(tmp_path, f"{name}.png", {"p.json": tasks})
    with caplog.at_level(logging.INFO):
        first, second, third = Dataset(tmp_path)
    assert (len(first.boxes), second.boxes, len(third.boxes)) == (1, None, 0)
    assert "1 with boxes, 1 with no annotation (left unlabelled), 1 with no object" in caplog.text


def test_labelme_polygons_are_objects_only_beside_rectangles(tmp_path):
    polygon = {"label": "buoy", "shape_type": "polygon", "points": [[1, 1], [9, 1], [5, 8]]}
    assert not Dataset(make(tmp_path, "a.png", {"a.json": labelme([], polygon)})).has_boxes
    make(tmp_path, "a.png", {"a.json": labelme(TURNED, polygon)})
    assert named(tmp_path) == [*TURNED, ("buoy", 1, 1, 9, 8)]


def test_boxes_are_clipped_and_those_outside_are_named_once(tmp_path, caplog):
    make(tmp_path, "a.png", {"a.xml": voc([("cone", -5, 40, 10, 60), ("cone", 100, 0, 110, 9)])})
    dataset = Dataset(tmp_path)
    assert [dataset[0].boxes.corners.tolist() for _ in range(2)] == [[[0, 40, 10, 50]]] * 2
    assert caplog.text.count("a.xml: a 'cone' has no area") == 1


def test_boxes_follow_a_resized_image(tmp_path, caplog):
    make(tmp_path, "a.png", {"c.json": coco([("cone", 50, 20, 70, 60)], size=(200, 100))})
    assert named(tmp_path) == TURNED
    assert "200x100, but it is 100x50" in caplog.text


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_on_stored_pixels_turn_with_the_photo(tmp_path, orientation):
    stored, exif = np.zeros_like(PHOTO), Image.Exif()
    stored[10:30, 25:35], exif[0x0112] = 200, orientation
    Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif, quality=100)
    (tmp_path / "a.xml").write_text(voc(TURNED))
    rows, columns = np.nonzero(read_photo(tmp_path / "a.jpg")[..., 1] > 100)
    assert named(tmp_path) == [("cone", min(columns), min(rows), max(columns) + 1, max(rows) + 1)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            NAMES | {"labels/a.txt": "\n2 .5 .5 .1 .1"},
            r"a.txt, line 2: class 2 is not in .*classes",
        ),
        (NAMES | {"labels/a.txt": "0 50 25 10 10"}, "line 1: 50 is not from 0 to 1"),
        (NAMES | {"labels/a.txt": "0 0,5 0,5 0,1 0,1"}, "line 1: '0,5' is not a number"),
        (NAMES | {"labels/a.txt": "0 .5 .5 .1"}, "line 1: it has 4 values"),
        (NAMES | {"labels/a.txt": "0 .5 nan .1 .1"}, "line 1: nan is not"),
        (NAMES | {"labels/b.txt": yolo(TURNED)}, "no label file is named as an image is"),
        ({"labels/a.txt": yolo(TURNED)}, "no classes.txt, data.yaml or obj.names"),
        ({"c.json": coco(TURNED, category_id=9)}, "annotations.0: no category has the id 9"),
        ({"c.json": coco(TURNED, size=(50, 100))}, "as 50x100, but the image is 100x50"),
        ({"c.json": coco(TURNED), "classes.txt": "buoy"}, "c.json uses the name 'cone'"),
        ({"images/a.xml": voc(TURNED).replace("25", "2,5")}, "a.xml, object 1: xmin is '2,5'"),
    ],
)
def test_faults_are_named(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        named(make(tmp_path, "images/a.png", files))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("_annotations.csv", "filename,xmin"),
        ("createml.json", '[{"image": "a.png", "annotations": []}]'),
        ("result.json", coco(TURNED)[:-9]),
        ("images/a.txt", "Taken at noon"),
    ],
)
def test_a_file_that_is_not_understood_is_named(tmp_path, caplog, name, text):
    is_refused = name in ("_annotations.csv", "createml.json", "result.json")
    refusal = pytest.raises(InputError, match=f"{name} looks like labels")
    with refusal if is_refused else contextlib.nullcontext():
        assert not Dataset(make(tmp_path, "images/a.png", {name: text})).is_labelled
    assert name.removeprefix("images/") in caplog.text


def test_a_photo_that_labelme_only_opened_stays_unlabelled(tmp_path):
    assert not Dataset(make(tmp_path, "images/a.png", {"images/a.json": labelme([])})).is_labelled


def test_masks_are_read_whatever_lies_among_them(tmp_path, caplog):
    make(tmp_path, "images/a.png", NAMES | {"labels/a.txt": "to do"})
    write_image(tmp_path / "labels/a.png", np.ones((50, 100), np.uint8))
    annotations = Annotations(tmp_path)
    assert annotations.labels("a", (50, 100)).all() and not annotations.has_boxes
    assert "a.txt, line 1" in caplog.text
