import numpy as np
import pytest

from bayes_color.boxes import (
    FALSE,
    IGNORED,
    Boxes,
    corners_of,
    iou,
    match_boxes,
    moved_by,
    offsets_to,
    suppress,
)


def random_boxes(seed, count):
    return corners_of(np.random.default_rng(seed).integers((0, 0, 10, 10), 24, (count, 4)))


def test_iou_against_counted_pixels():
    boxes = random_boxes(0, 12)
    masks = np.zeros((len(boxes), 48, 48), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, boxes.astype(int), strict=True):
        mask[y0:y1, x0:x1] = True
    counted = (masks[:, None] & masks).sum(axis=(2, 3)) / (masks[:, None] | masks).sum(axis=(2, 3))
    assert iou(boxes, boxes) == pytest.approx(counted)


def test_offsets_lead_to_their_targets():
    boxes = random_boxes(1, 20)
    targets = boxes + np.random.default_rng(2).uniform(-2, 2, boxes.shape)
    assert moved_by(boxes, offsets_to(boxes, targets)) == pytest.approx(targets)


@pytest.mark.parametrize("seed", range(5))
def test_suppression_keeps_a_box_unless_a_better_kept_one_overlaps_it(seed):
    boxes = random_boxes(seed, 30)
    kept, overlaps = suppress(boxes, 0.401), iou(boxes, boxes)
    for index in range(len(boxes)):
        assert (index in kept) == (overlaps[index, kept[kept < index]] <= 0.401).all()


def test_each_true_box_is_matched_once_and_small_ones_count_neither_way():
    truth = Boxes(corners_of([(0, 0, 20, 20), (40, 0, 20, 20), (80, 0, 8, 8)]), [1, 2, 1])
    found = corners_of([(2, 0, 20, 20), (0, 0, 20, 20), (40, 0, 20, 20), (85, 5, 30, 30)])
    assert match_boxes(found, [1] * 4, truth).tolist() == [0, FALSE, FALSE, IGNORED]
