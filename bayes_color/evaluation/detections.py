"""Matches a frame's detections with its labelled regions. Unlabelled pixels prove nothing."""

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.objects import Detection
from bayes_color.recognition import Result

_ENOUGH = 0.5
_FEWEST_PIXELS = 16
# A share of the frame. Smaller unknown regions are not reported, so they are not expected.
_SMALLEST_UNKNOWN = 4e-4

Matches = Counter[tuple[int, str]]
"""By label: detections that are ``right`` or ``false``, and regions ``found`` or ``missed``."""


class _Regions(NamedTuple):
    """The connected regions of a label image. Region 0 is all that is unlabelled."""

    numbers: np.ndarray
    labels: np.ndarray
    areas: np.ndarray

    def under(self, detection: Detection, mask: np.ndarray) -> np.ndarray:
        """How many of a detection's pixels lie on each region."""
        window = _window(detection)
        return np.bincount(self.numbers[window][mask[window]], minlength=len(self.areas))

    def can_judge(self, overlaps: np.ndarray) -> bool:
        """Whether a detection lies mostly on labels, or covers most of a labelled patch."""
        covers = (overlaps >= _ENOUGH * self.areas) & (self.areas >= _FEWEST_PIXELS)
        return bool(overlaps[0] < _ENOUGH * overlaps.sum() or covers[1:].any())


def match_objects(truth: np.ndarray, result: Result) -> Matches:
    """Pair each known object with one region of its name, at an IoU of a half or more."""
    regions, matches = _regions(truth), Matches()
    is_open = np.ones(len(regions.areas), bool)
    known = (detection for detection in result.detections if detection.label != UNKNOWN)
    for detection in sorted(known, key=lambda detection: -detection.probability):
        overlaps = regions.under(detection, result.objects == detection.label)
        unions = np.maximum(overlaps[1:].sum() + regions.areas - overlaps, 1)
        ious = overlaps / unions * (is_open & (regions.labels == detection.label))
        if ious.max() >= _ENOUGH:
            is_open[ious.argmax()] = False
            matches.update([(detection.label, "right"), (detection.label, "found")])
        elif regions.can_judge(overlaps):
            matches[detection.label, "false"] += 1
    missed = regions.labels[is_open & (regions.areas >= _FEWEST_PIXELS)].tolist()
    matches.update((label, "missed") for label in missed if label not in (UNKNOWN, UNLABELLED))
    return matches


def match_unknown_regions(truth: np.ndarray, result: Result) -> Matches:
    """Judge unknown regions by cover, since things that touch are reported as one."""
    regions, matches = _regions(truth), Matches()
    is_unknown, flagged = regions.labels == UNKNOWN, result.materials == UNKNOWN
    if result.scene_labels is not None and result.scene_labels.changed is not None:
        flagged |= result.scene_labels.changed
    boxed = np.zeros(truth.shape, bool)
    for detection in result.detections:
        boxed[_window(detection)] = True
        overlaps = regions.under(detection, flagged)
        if detection.label == UNKNOWN and regions.can_judge(overlaps):
            is_right = overlaps[is_unknown].sum() >= _ENOUGH * overlaps[1:].sum()
            matches[UNKNOWN, "right" if is_right else "false"] += 1
    covered = np.bincount(regions.numbers[boxed & flagged], minlength=len(regions.areas))
    is_expected = is_unknown & (regions.areas >= _SMALLEST_UNKNOWN * truth.size)
    for is_found in (covered >= _ENOUGH * regions.areas)[is_expected]:
        matches[UNKNOWN, "found" if is_found else "missed"] += 1
    return matches


def _regions(truth: np.ndarray) -> _Regions:
    numbers, labels = np.zeros(truth.shape, np.int32), [UNLABELLED]
    for label in np.flatnonzero(cv2.calcHist([truth], [0], None, [255], [0, 255])):
        mask = truth == label
        count, pieces = cv2.connectedComponents(mask.view(np.uint8))
        np.add(pieces, len(labels) - 1, out=numbers, where=mask)
        labels += [label] * (count - 1)
    return _Regions(numbers, np.array(labels), np.bincount(numbers.ravel()))


def _window(detection: Detection) -> tuple[slice, slice]:
    x, y, width, height = detection.box
    return slice(y, y + height), slice(x, x + width)
