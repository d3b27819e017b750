from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from bayes_color.recognition.unknown_regions import unknown_regions


def boxes(is_unknown, has_site_map=False):
    labels = SimpleNamespace(
        materials=(is_unknown == 0).astype(np.uint8),
        confidence=np.full(is_unknown.shape, 250, np.uint8),
        changed=is_unknown > 0 if has_site_map else None,
    )
    return [detection.box for detection in unknown_regions(labels)]


def drawn(*rectangles):
    mask = np.zeros((360, 480), np.uint8)
    for rectangle in rectangles:
        cv2.rectangle(mask, rectangle, 1, cv2.FILLED)
    return mask


def houses():
    """Both sides of a street, in perspective."""
    corners = [(0, 0), (240, 160), (479, 0), (479, 240), (240, 190), (0, 240)]
    return cv2.fillPoly(drawn(), [np.array(corners)], 1)


@pytest.mark.parametrize(
    "scenery",
    [
        houses(),
        houses() & drawn((0, 0, 220, 360)),
        drawn((0, 0, 480, 360)),
        drawn((0, 150, 480, 40)),
        drawn((340, 170, 140, 20)),
        cv2.line(drawn(), (40, 330), (220, 220), 1, 8),
    ],
    ids=["houses", "one side", "everything", "shore", "headland", "kerb"],
)
def test_scenery_is_no_detection(scenery):
    assert boxes(scenery) == []


@pytest.mark.parametrize(
    "thing", [(200, 260, 60, 50), (300, 240, 12, 90), (150, 250, 200, 110), (0, 270, 110, 60)]
)
def test_a_thing_on_the_road_is_a_detection(thing):
    assert boxes(houses() | drawn(thing)) == [thing]


@pytest.mark.parametrize("thing", [(190, 150, 110, 100), (330, 130, 30, 150), (80, 180, 90, 90)])
def test_a_thing_in_front_of_the_houses_is_found_by_its_foot(thing):
    ((x, y, width, height),) = boxes(houses() | drawn(thing))
    assert (x, width, y + height) == (thing[0], thing[2], thing[1] + thing[3])


def test_with_a_site_map_a_row_of_cars_is_one_detection():
    assert boxes(drawn((0, 100, 480, 50)), has_site_map=True) == [(0, 100, 480, 50)]


def test_with_a_site_map_no_box_covers_most_of_the_frame():
    row = cv2.line(drawn(), (0, 0), (479, 359), 1, 40)
    found = boxes(row, has_site_map=True)
    assert all(width * height <= row.size / 2 for _, _, width, height in found)
    assert drawn(*found)[row > 0].mean() > 0.99
    assert boxes(drawn((10, 10, 440, 320)), has_site_map=True) == []
