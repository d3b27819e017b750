"""Bounding boxes: labelled ones, their overlap, and how found ones are matched with them.

Corners are x0, y0, x1, y1 on pixel edges, so the top left pixel is 0, 0, 1, 1.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.errors import InputError

MIN_IOU = 0.5
"""The overlap at which a found box is right."""
MIN_SCORED_HEIGHT = 16
"""People box only some of the things that are lower than this, so those count neither way."""
FALSE, IGNORED = -1, -2
"""What `match_boxes` gives for a found box that has no true one."""


@dataclass(frozen=True, eq=False)
class Boxes:
    """The labelled objects of one frame. Each box is one instance.

    Attributes:
        corners: (n, 4) float.
        labels: (n,) class ids from 1. 0 is none of the classes, and 255 an area to ignore, such as
            a crowd.
        outlines: Empty, or for each box its (k, 2) polygon of x and y, or None if it has none.
    """

    corners: np.ndarray
    labels: np.ndarray
    outlines: tuple[np.ndarray | None, ...] = ()

    def __post_init__(self) -> None:
        corners, labels = np.asarray(self.corners, float), np.asarray(self.labels, int)
        if labels.ndim != 1 or (corners.shape != (len(labels), 4) and corners.size + labels.size):
            raise InputError(f"{labels.size} labels need corners of ({labels.size}, 4)")
        corners = corners.reshape(-1, 4)
        if not (np.isfinite(corners).all() and (corners[:, 2:] > corners[:, :2]).all()):
            raise InputError("a box's corners are x0, y0, x1, y1, with x1 > x0 and y1 > y0")
        object.__setattr__(self, "corners", corners)
        object.__setattr__(self, "labels", labels)

    def __len__(self) -> int:
        return len(self.labels)


def corners_of(boxes: object) -> np.ndarray:
    """(n, 4) corners of boxes that are given as left, top, width and height."""
    corners = np.array(boxes, float).reshape(-1, 4)
    corners[:, 2:] += corners[:, :2]
    return corners


def centred_at(centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """(n, 4) corners, from (n, 2) centres and (n, 2) widths and heights."""
    return np.concatenate([centres - sides / 2, centres + sides / 2], axis=1)


def centres_and_sides(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `centred_at`."""
    return (corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]


def scaled(corners: np.ndarray, factor: float) -> np.ndarray:
    """Boxes enlarged about their centres."""
    centres, sides = centres_and_sides(corners)
    return centred_at(centres, factor * sides)


def offsets_to(corners: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(n, 4) regression targets as in R-CNN: shifts in sides of the box, and log scale factors."""
    (centres, sides), (to_centres, to_sides) = map(centres_and_sides, (corners, targets))
    return np.concatenate([(to_centres - centres) / sides, np.log(to_sides / sides)], axis=1)


def moved_by(corners: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The inverse of `offsets_to`, for offsets up to 1."""
    (centres, sides), offsets = centres_and_sides(corners), np.clip(offsets, -1, 1)
    return centred_at(centres + offsets[:, :2] * sides, sides * np.exp(offsets[:, 2:]))


def areas(corners: np.ndarray) -> np.ndarray:
    """The area of each (..., 4) box."""
    return (corners[..., 2] - corners[..., 0]) * (corners[..., 3] - corners[..., 1])


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (n, m) areas that n boxes share with m others."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:])
    sides = np.maximum(sides - np.maximum(first[:, None, :2], second[:, :2]), 0)
    return sides[..., 0] * sides[..., 1]


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (n, m) intersection over union of n boxes with m others."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)


def suppress(corners: np.ndarray, max_iou: float) -> np.ndarray:
    """Non-maximum suppression of boxes that come best first. Returns the indices of those kept."""
    boxes = np.concatenate([corners[:, :2], corners[:, 2:] - corners[:, :2]], axis=1)
    kept = cv2.dnn.NMSBoxes(boxes, np.arange(len(boxes), 0, -1, np.float32), 0, max_iou)
    return np.array(kept, int).ravel()


def is_scored(truth: Boxes, min_height: float = MIN_SCORED_HEIGHT) -> np.ndarray:
    """Which true boxes have to be found."""
    return (truth.labels > 0) & ~_is_ignored(truth, min_height)


def match_boxes(
    corners: np.ndarray, labels: np.ndarray, truth: Boxes, min_height: float = MIN_SCORED_HEIGHT
) -> np.ndarray:
    """For found boxes, most probable first: the index of each one's true box, `FALSE` or `IGNORED`.

    A true box is matched once, by a box with its label and `MIN_IOU`. A box with no match is
    ignored if it touches an area to ignore, or a true box under `min_height`.
    """
    overlaps = iou(corners, truth.corners)
    touches = (overlaps[:, _is_ignored(truth, min_height)] > 0).any(axis=1)
    matches = np.where(touches, IGNORED, FALSE)
    overlaps *= (np.asarray(labels)[:, None] == truth.labels) & is_scored(truth, min_height)
    for index in np.flatnonzero((overlaps >= MIN_IOU).any(axis=1)):
        best = overlaps[index].argmax()
        if overlaps[index, best] >= MIN_IOU:
            matches[index], overlaps[:, best] = best, 0
    return matches


def _is_ignored(truth: Boxes, min_height: float) -> np.ndarray:
    heights = truth.corners[:, 3] - truth.corners[:, 1]
    # Files round their coordinates, so a box of exactly the least height may read a little lower.
    return (truth.labels == 255) | ((truth.labels > 0) & (heights < min_height - 0.01))
