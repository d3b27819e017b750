import numpy as np

from bayes_color.evaluation.detections import match_objects, match_unknown_regions
from bayes_color.objects import Detection
from bayes_color.recognition import Result


def painted(background, *boxes):
    image = np.full((100, 100), background, np.uint8)
    for label, x, y, width, height in boxes:
        image[y : y + height, x : x + width] = label
    return image


def result(*boxes):
    detections = tuple(
        Detection("name", label, 0.9, (), tuple(box), (0, 0), 1, (0, 0), 1) for label, *box in boxes
    )
    materials = painted(1, *((0, *box) for _, *box in boxes))
    return Result(materials, materials, painted(0, *boxes), materials, detections)


def test_an_object_needs_its_name_and_an_iou_of_a_half():
    truth = painted(0, (1, 0, 0, 20, 20), (1, 40, 0, 20, 20), (2, 0, 40, 20, 20))
    # IoU 14/26, IoU 13/27, and the wrong name.
    found = result((1, 6, 0, 20, 20), (1, 47, 0, 20, 20), (3, 0, 40, 20, 20))
    assert match_objects(truth, found) == dict.fromkeys(
        [(1, "right"), (1, "found"), (1, "false"), (1, "missed"), (2, "missed"), (3, "false")], 1
    )


def test_a_second_detection_of_one_object_is_false():
    found = result((1, 0, 0, 10, 20), (1, 10, 0, 10, 20))
    matches = match_objects(painted(0, (1, 0, 0, 20, 20)), found)
    assert matches == {(1, "right"): 1, (1, "found"): 1, (1, "false"): 1}


def test_with_sparse_labels_only_what_is_labelled_counts():
    truth = painted(255, (1, 10, 10, 6, 6), (0, 50, 10, 6, 6))
    found = result((1, 0, 0, 30, 30), (2, 40, 0, 30, 30), (3, 0, 60, 30, 30))
    assert match_objects(truth, found) == {(1, "right"): 1, (1, "found"): 1, (2, "false"): 1}


def test_one_unknown_region_may_cover_two_things():
    truth = painted(1, (0, 0, 0, 20, 20), (0, 22, 0, 20, 20), (0, 70, 70, 20, 20), (0, 99, 0, 1, 1))
    matches = match_unknown_regions(truth, result((0, 0, 0, 42, 20), (0, 0, 50, 10, 10)))
    assert matches == {(0, "right"): 1, (0, "false"): 1, (0, "found"): 2, (0, "missed"): 1}
