"""How good a database is, on frames that were held out while it was taught."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayes_color.boxes import FALSE, Boxes, corners_of, is_scored, match_boxes
from bayes_color.objects.acquisition.instances import Tile
from bayes_color.objects.search import Detection


class HeldOutFrame(NamedTuple):
    """A frame's labels, and what a model that had not seen it found there."""

    position: int
    name: str
    truth: Boxes
    detections: tuple[Detection, ...]
    rejected: tuple[Detection, ...]


class Score(NamedTuple):
    """Labelled objects that were found and missed, and finds that were invented."""

    found: int
    missed: int
    invented: int

    @property
    def f1(self) -> float:
        """2 found / (2 found + missed + invented)."""
        return 2 * self.found / max(2 * self.found + self.missed + self.invented, 1)


@dataclass(frozen=True, eq=False)
class Report:
    """What `acquire` measured.

    Attributes:
        held_out: Empty if there were too few frames to hold any out.
        notes: What the user should know.
        tiles: Each frame's pictures of its objects, from which the patches were taken.
    """

    classes: Sequence[str]
    held_out: Sequence[HeldOutFrame]
    notes: Sequence[str] = ()
    tiles: Sequence[Sequence[Tile]] = ()

    @property
    def scores(self) -> dict[str, Score]:
        """By object. A find is right with the right name at an IoU of 0.5."""
        counts = np.zeros((256, 3), int)
        for frame in self.held_out:
            ranked = sorted(frame.detections, key=lambda detection: -detection.probability)
            labels = np.array([detection.label for detection in ranked], int)
            matches = match_boxes(corners_of([d.box for d in ranked]), labels, frame.truth, 0)
            wanted = frame.truth.labels[is_scored(frame.truth, 0)]
            for column, own in enumerate((labels[matches >= 0], wanted, labels[matches == FALSE])):
                counts[:, column] += np.bincount(own, minlength=256)
        counts[:, 1] -= counts[:, 0]
        return {name: Score(*counts[k].tolist()) for k, name in enumerate(self.classes, start=1)}

    @property
    def total(self) -> Score:
        """Pooled over the objects."""
        return Score(*map(sum, zip(*self.scores.values(), strict=True)))
