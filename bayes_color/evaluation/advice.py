"""What to label next."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2

from bayes_color.labels import UNKNOWN
from bayes_color.materials.training import TrainingReport
from bayes_color.objects.acquisition.report import Score
from bayes_color.recognition import ClassNames, Result, Validity

# A frame that was just edited is not offered again at once, since no stroke may raise its
# confidence. Each later edit gives back this share of its priority.
_RECOVERY = 0.1
_GOOD_ENOUGH = 0.95


class Quality(NamedTuple):
    """A model's figures on held-out labels, and what would improve them.

    Attributes:
        measure: What the `scores` are, in words.
        scores: From 0 to 1, by class.
    """

    measure: str
    scores: dict[str, float]
    advice: list[str]


def mean_confidence(result: Result, names: ClassNames, is_unknown_taught: bool) -> float | None:
    """From 0 to 1: the mean confidence, of pixels and of object decisions. None if it is blind.

    Until "none of these" has been painted, unknown pixels have a confidence of 0.
    """
    if result.validity is not Validity.OK:
        return None
    confidence = result.confidence * (is_unknown_taught | (result.materials != UNKNOWN))
    shares = [cv2.mean(confidence)[0] / 255] if names.materials else []
    chances = [d.probability for d in (*result.detections, *result.rejected) if d.label]
    if names.objects:
        shares.append(1 - sum(min(p, 1 - p) for p in chances) / max(len(chances), 1))
    return sum(shares) / len(shares)


def most_worth_labelling(sure: Mapping[str, float], edits_since: Mapping[str, int]) -> str | None:
    """The frame of least confidence, among those that have not been edited of late."""

    def priority(name: str) -> float:
        return (1.001 - sure[name]) * min(_RECOVERY * edits_since.get(name, 1000), 1)

    return max(sure, key=priority, default=None)


def material_quality(report: TrainingReport) -> Quality:
    """From `train`'s report."""
    where = "frames" if report.held_out == "frames" else "parts of the strokes"
    scores = report.ious or {name: 1 - error for name, error in report.class_errors.items()}
    measure = (
        f"IoU on held-out {where}."
        if report.ious
        else f"Painted pixels right, on held-out {where}. Whole frames do worse."
    )
    advice = [
        f"{one} and {other} get mixed up. Paint both where they meet, or merge them."
        for one, other, _ in report.inseparable
    ]
    if scores and scores[worst := min(scores, key=scores.__getitem__)] < _GOOD_ENOUGH:
        advice.append(f"Paint more {worst}, in frames that have none yet.")
    if report.held_out != "frames":
        advice.append("Paint in three frames or more.")
    return Quality(measure, scores, [*advice, *report.notes])


def object_quality(scores: Mapping[str, Score], notes: list[str]) -> Quality:
    """From `acquire`'s report."""
    tested = {name: score for name, score in scores.items() if any(score)}
    advice = []
    if tested and (worst := min(tested, key=lambda name: tested[name].f1)) and tested[worst].f1 < 1:
        _, missed, invented = tested[worst]
        advice.append(f"{worst}: {missed} missed and {invented} invented. Box it in more frames.")
    figures = {name: score.f1 for name, score in tested.items()}
    return Quality("F1 on held-out frames.", figures, [*advice, *notes])
