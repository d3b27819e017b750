"""Names the cause of each missed object and each false detection in a frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_color.boxes import FALSE, MIN_IOU, areas, intersections, iou
from bayes_color.evaluation.detections import Pairing
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.objects import Detection

CAUSES = {
    "missed": ("rejected", "wrong_name", "bad_box", "not_attended", "blind"),
    "false": ("duplicate", "wrong_name", "bad_box", "background"),
}
# Boxes that share less than this only graze each other, and one does not explain the other.
_LEAST_IOU = 0.1


class Mistake(NamedTuple):
    """A labelled object that was missed, or a detection that is false.

    Attributes:
        kind: ``missed`` or ``false``.
        cause: One of its kind's `CAUSES`.
        true_name: The labelled object's name; empty if there is none or the model lacks it.
        true_corners: Its box. None for a false detection on the background.
        candidate: The false detection, or the candidate on the missed object if there is one.
        iou: The overlap of the two boxes.
    """

    kind: str
    cause: str
    true_name: str = ""
    true_corners: tuple[float, ...] | None = None
    candidate: Detection | None = None
    iou: float = 0.0


def find_mistakes(pairing: Pairing, names: Sequence[str]) -> list[Mistake]:
    """The misses of a frame, then its false detections. `names` are those of labels 1, 2, ..."""
    truth, corners = pairing.truth, pairing.corners
    overlaps = iou(corners, truth.corners)
    is_inside = 2 * intersections(corners, truth.corners) >= areas(corners)[:, None]
    overlaps *= ((overlaps >= _LEAST_IOU) | is_inside) & (truth.labels != UNLABELLED)

    def mistake(kind: str, cause: str, candidate: int | None, box: int | None) -> Mistake:
        found = None if candidate is None else pairing.candidates[candidate]
        if box is None:
            return Mistake(kind, cause, candidate=found)
        name = "" if truth.labels[box] == UNKNOWN else names[truth.labels[box] - 1]
        overlap = 0.0 if candidate is None else float(overlaps[candidate, box])
        return Mistake(kind, cause, name, tuple(truth.corners[box].tolist()), found, overlap)

    mistakes = []
    for missed in np.flatnonzero(pairing.is_scored & ~pairing.is_found).tolist():
        cause, candidate = _why_missed(pairing, missed, overlaps[:, missed])
        mistakes.append(mistake("missed", cause, candidate, missed))
    for false in np.flatnonzero(pairing.matches[: pairing.reported] == FALSE).tolist():
        cause, box = _why_false(pairing, false, overlaps[false])
        mistakes.append(mistake("false", cause, false, box))
    return mistakes


def _why_missed(pairing: Pairing, box: int, overlaps: np.ndarray) -> tuple[str, int | None]:
    """The cause, and the index of the candidate that shows it."""
    is_rejected = np.arange(len(overlaps)) >= pairing.reported
    # First the candidate that a lower threshold would have made right.
    for scores in (pairing.matches == box, overlaps * is_rejected):
        if scores.any():
            return "rejected", int(scores.argmax())
    if overlaps.any():
        best = int(overlaps.argmax())
        has_name = pairing.candidates[best].label == pairing.truth.labels[box]
        return "bad_box" if has_name else "wrong_name", best
    return "blind" if pairing.is_blind else "not_attended", None


def _why_false(pairing: Pairing, candidate: int, overlaps: np.ndarray) -> tuple[str, int | None]:
    """The cause, and the index of the true box that shows it."""
    has_name = pairing.truth.labels == pairing.candidates[candidate].label
    fits = overlaps >= MIN_IOU
    for cause, applies in (
        ("duplicate", fits & has_name & pairing.is_found),
        ("wrong_name", fits & ~has_name),
        ("bad_box", has_name),
        ("wrong_name", ~has_name),
    ):
        if (scores := overlaps * applies).any():
            return cause, int(scores.argmax())
    return "background", None
