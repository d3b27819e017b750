"""The measures of the materials benchmarks, pooled over frames."""

from collections.abc import Sequence

import numpy as np
from peers import near_boundary

from bayes_color.evaluation.measures import Confusion
from bayes_color.labels import UNKNOWN, UNLABELLED, LabelledFrame, lit_or_shadow


def percent(share: float) -> float | str:
    """A table's cell; empty if the labels cannot give the figure."""
    return "" if np.isnan(share) else 100 * share


class Scores:
    """One method's results on one set."""

    COLUMNS = ("Material", "Near a boundary", "Unknown", "Lit against shadow", "Calibration")

    def __init__(self) -> None:
        self.whole, self.boundary, self.unknown, self.lights = (Confusion() for _ in range(4))
        self._surplus, self._pixels = np.zeros(256), 0

    def add(
        self,
        truth: LabelledFrame,
        forced: np.ndarray,
        materials: np.ndarray,
        confidence: np.ndarray,
        lights: np.ndarray,
        light_names: Sequence[str],
    ) -> None:
        """Count a frame. `forced` holds the materials when none may be unknown."""
        edge, labelled = near_boundary(truth.labels), truth.labels != UNLABELLED
        self.whole.add(truth.labels, forced)
        self.boundary.add(truth.labels[edge], forced[edge])
        self.unknown.add(truth.labels, materials)
        if truth.lights is not None:
            self.lights.add(truth.lights, lit_or_shadow(lights, light_names))
        claimed, is_right = confidence[labelled], (materials == truth.labels)[labelled]
        self._surplus += np.bincount(claimed // 17, claimed / 255 - is_right, 256)
        self._pixels += len(claimed)

    def row(self) -> tuple:
        """The figures under `COLUMNS`. The calibration error is the expected one, over 16 bins."""
        whole, boundary, lights = (
            confusion.error() if confusion.class_errors() else np.nan
            for confusion in (self.whole, self.boundary, self.lights)
        )
        unknown = self.unknown.unknown_error() if self.unknown.counts[UNKNOWN].any() else np.nan
        calibration = np.abs(self._surplus).sum() / self._pixels
        return tuple(map(percent, (whole, boundary, unknown, lights, calibration)))
