"""Matches a frame's detections with its labelled boxes or regions."""

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np

from bayes_color.boxes import (
    FALSE,
    IGNORED,
    MIN_IOU,
    MIN_SCORED_HEIGHT,
    Boxes,
    corners_of,
    iou,
    is_scored,
    match_boxes,
)
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.objects import Detection
from bayes_color.recognition import Result, Validity

_ENOUGH = 0.5
_FEWEST_PIXELS = 16
# A share of the frame. Smaller unknown regions are not reported, so they are not expected.
_SMALLEST_UNKNOWN = 4e-4

Matches = Counter[tuple[int, str]]
"""By label: detections that are ``right`` or ``false``, and labelled things that are
``found``, ``missed`` or ``left_out``."""


class Pairing(NamedTuple):
    """A frame's candidates for known objects, each paired with a labelled object or with none.

    Attributes:
        truth: The labelled objects, in the model's ids.
        is_scored: Which of them have to be found.
        candidates: The detections, then the rejected candidates; each most probable first.
        reported: How many of the candidates are detections.
        matches: For each candidate, the index of its labelled object, `FALSE` or `IGNORED`.
    """

    truth: Boxes
    is_scored: np.ndarray
    candidates: list[Detection]
    reported: int
    matches: np.ndarray
    is_blind: bool

    @property
    def corners(self) -> np.ndarray:
        """The candidates' (n, 4) boxes."""
        return corners_of([candidate.box for candidate in self.candidates])

    @property
    def is_found(self) -> np.ndarray:
        """Which labelled objects have a detection."""
        return np.isin(np.arange(len(self.truth)), self.matches[: self.reported])

    def counts(self) -> Matches:
        """The detections and the labelled objects, by label and by what became of them."""
        counts = Matches(
            (detection.label, "false" if match == FALSE else "right")
            for detection, match in zip(
                self.candidates, self.matches[: self.reported], strict=False
            )
            if match != IGNORED
        )
        fates = np.where(self.is_scored, np.where(self.is_found, "found", "missed"), "left_out")
        labelled = zip(self.truth.labels.tolist(), fates.tolist(), strict=True)
        counts.update(pair for pair in labelled if pair[0] not in (UNKNOWN, UNLABELLED))
        return counts


class _LabelledRegions(NamedTuple):
    """The connected regions of a label image. Region 0 is all that is unlabelled."""

    numbers: np.ndarray
    labels: np.ndarray
    areas: np.ndarray
    corners: np.ndarray

    def under(self, detection: Detection, mask: np.ndarray) -> np.ndarray:
        """How many of a detection's pixels lie on each region."""
        window = _window(detection)
        return np.bincount(self.numbers[window][mask[window]], minlength=len(self.areas))

    def can_be_scored(self, overlaps: np.ndarray) -> bool:
        """Whether a detection lies mostly on labels, or covers most of a labelled patch."""
        covers = (overlaps >= _ENOUGH * self.areas) & (self.areas >= _FEWEST_PIXELS)
        return bool(overlaps[0] < _ENOUGH * overlaps.sum() or covers[1:].any())


def pair_with_boxes(truth: Boxes, result: Result, min_height: float = MIN_SCORED_HEIGHT) -> Pairing:
    """Pair candidates with true boxes. Those under `min_height` count neither way."""
    candidates, reported = _candidates(result)
    corners = corners_of([candidate.box for candidate in candidates])
    labels = np.array([candidate.label for candidate in candidates], int)
    matches = match_boxes(corners, labels, truth, min_height)
    is_blind = result.validity is not Validity.OK
    return Pairing(truth, is_scored(truth, min_height), candidates, reported, matches, is_blind)


def pair_with_regions(truth: np.ndarray, result: Result) -> Pairing:
    """Pair candidates with the connected regions of a label image, by the IoU of their pixels.

    Unlabelled pixels prove nothing. A rejected candidate has no pixels, so it is right if its box
    fits the region's box or, filled, the region itself.
    """
    regions, (candidates, reported) = _regions(truth), _candidates(result)
    is_open, whole_frame = np.ones(len(regions.areas), bool), np.broadcast_to(True, truth.shape)
    matches = np.full(len(candidates), IGNORED)
    for index, candidate in enumerate(candidates):
        pixels = result.objects == candidate.label if index < reported else whole_frame
        overlaps = regions.under(candidate, pixels)
        ious = overlaps / np.maximum(overlaps[1:].sum() + regions.areas - overlaps, 1)
        if index >= reported:
            ious = np.maximum(ious, iou(corners_of(candidate.box), regions.corners)[0])
        ious *= is_open & (regions.labels == candidate.label)
        if ious.max() >= MIN_IOU:
            matches[index], is_open[ious.argmax()] = ious.argmax(), False
        elif regions.can_be_scored(overlaps):
            matches[index] = FALSE
    # A speck is an object only if it was detected.
    is_kept = ~np.isin(regions.labels, (UNKNOWN, UNLABELLED)) & (regions.areas >= _FEWEST_PIXELS)
    is_kept |= np.isin(np.arange(len(is_kept)), matches[:reported])
    is_paired = matches >= 0
    matches[is_paired] = np.where(is_kept, is_kept.cumsum() - 1, IGNORED)[matches[is_paired]]
    objects = Boxes(regions.corners[is_kept], regions.labels[is_kept])
    is_blind = result.validity is not Validity.OK
    return Pairing(objects, np.ones(len(objects), bool), candidates, reported, matches, is_blind)


def match_objects(truth: np.ndarray, result: Result) -> Matches:
    """Pair each known object with one region of its name, at an IoU of a half or more."""
    return pair_with_regions(truth, result).counts()


def match_unknown_regions(truth: np.ndarray, result: Result) -> Matches:
    """Score unknown regions by covered area, since things that touch are reported as one."""
    regions, matches = _regions(truth), Matches()
    is_unknown, flagged = regions.labels == UNKNOWN, result.materials == UNKNOWN
    if result.scene_labels is not None and result.scene_labels.changed is not None:
        flagged |= result.scene_labels.changed
    boxed = np.zeros(truth.shape, bool)
    for detection in result.detections:
        boxed[_window(detection)] = True
        overlaps = regions.under(detection, flagged)
        if detection.label == UNKNOWN and regions.can_be_scored(overlaps):
            is_right = overlaps[is_unknown].sum() >= _ENOUGH * overlaps[1:].sum()
            matches[UNKNOWN, "right" if is_right else "false"] += 1
    covered = np.bincount(regions.numbers[boxed & flagged], minlength=len(regions.areas))
    is_expected = is_unknown & (regions.areas >= _SMALLEST_UNKNOWN * truth.size)
    for is_found in (covered >= _ENOUGH * regions.areas)[is_expected]:
        matches[UNKNOWN, "found" if is_found else "missed"] += 1
    return matches


def _candidates(result: Result) -> tuple[list[Detection], int]:
    """The candidates in a `Pairing`'s order, and how many are detections.

    Detections choose first, so that F1 does not depend on what was rejected.
    """
    detections, rejected = (
        sorted((c for c in group if c.label != UNKNOWN), key=lambda c: -c.probability)
        for group in (result.detections, result.rejected)
    )
    return detections + rejected, len(detections)


def _regions(truth: np.ndarray) -> _LabelledRegions:
    numbers, labels = np.zeros(truth.shape, np.int32), [UNLABELLED]
    boxes = [[0, 0, *truth.shape[::-1]]]
    for label in np.flatnonzero(cv2.calcHist([truth], [0], None, [255], [0, 255])):
        mask = truth == label
        count, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        np.add(pieces, len(labels) - 1, out=numbers, where=mask)
        labels += [label] * (count - 1)
        boxes += stats[1:, :4].tolist()
    return _LabelledRegions(
        numbers, np.array(labels), np.bincount(numbers.ravel()), corners_of(boxes)
    )


def _window(detection: Detection) -> tuple[slice, slice]:
    x, y, width, height = detection.box
    return slice(max(y, 0), max(y + height, 0)), slice(max(x, 0), max(x + width, 0))
