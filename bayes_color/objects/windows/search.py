"""Candidates for objects that were taught from boxes, and so have a known shape and look."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayes_color.appearance.pyramid import Pyramid
from bayes_color.boxes import centres_and_sides, iou, moved_by
from bayes_color.objects.attention.ranking import SAME_PLACE, rank_windows, salient_pages
from bayes_color.objects.candidate import Candidate
from bayes_color.objects.illumination.estimate import LightModel
from bayes_color.objects.masks import box_mask
from bayes_color.objects.windows.colour import ColourEvidence
from bayes_color.objects.windows.evidence import Windows
from bayes_color.objects.windows.model import WindowModel

# Salient windows to rank: at least, for each pixel, and for each object of a crowded frame.
_WINDOWS, _WINDOWS_A_PIXEL, _WINDOWS_AN_OBJECT = 500, 1 / 1500, 20
# The backbone runs faster on batches. A small first one serves `n_best`.
_FIRST_BATCH, _BATCH = 4, 12
# A window is classified again at its corrected box if its probability is between these, and the
# correction leaves less than this IoU.
_UNDECIDED, _SETTLED_IOU = (0.1, 0.8), 0.85
# The search ends when this many windows in a row are less probable than this.
_PATIENCE, _PROMISING = 8, 0.2
# The ranking for one object is surer, so its search can end sooner.
_PATIENCE_FOR_ONE = 5


class ClassifiedWindows(NamedTuple):
    """Windows that have been classified.

    Attributes:
        points: (n, 2) the centres that attention gave.
        corners: (n, 4) the boxes, as corrected.
        evidence: (n, classes, sources) log likelihoods, in the order of `SOURCES`.
    """

    points: np.ndarray
    corners: np.ndarray
    evidence: np.ndarray


class WindowSearch:
    """Proposes windows from the contrast table, ranks them, and classifies them best first."""

    def __init__(self, model: WindowModel, lights: LightModel | None, classes: np.ndarray) -> None:
        """`classes` has each object's class in the model, or 0 if this search is not for it."""
        self._model = model
        # (classes, objects): which class is which object.
        self._objects = np.arange(1, model.classes + 1)[:, None] == classes
        self._colour = lights and ColourEvidence(lights, self._objects)

    def candidates(
        self, pyramid: Pyramid, taken: np.ndarray, sought: int, force: bool
    ) -> Iterator[Candidate]:
        """As `RegionSearch.candidates`."""
        for windows in self.classify(pyramid, taken, sought):
            yield from self._candidates(pyramid, windows, force)

    def candidates_at(self, pyramid: Pyramid, corners: np.ndarray) -> Iterator[Candidate]:
        """The candidates at the first few of (n, 4) boxes that come from elsewhere."""
        windows, _ = self._classify_batch(pyramid, corners[:_BATCH], self._objects.any(axis=1))
        return self._candidates(pyramid, windows, force=False)

    def classify(
        self, pyramid: Pyramid, taken: np.ndarray, sought: int = 0
    ) -> Iterator[ClassifiedWindows]:
        """Classify windows in the order of attention, until a batch holds no likely object."""
        model, table = self._model, self._model.table
        wanted = self._objects[:, sought - 1] if sought else self._objects.any(axis=1)
        if not wanted.any():
            return
        count = max(_WINDOWS, _WINDOWS_A_PIXEL * taken.size, _WINDOWS_AN_OBJECT * model.most_boxes)
        count = int(count * max(wanted.mean(), 1 / 2))
        patience = _PATIENCE_FOR_ONE if sought else _PATIENCE
        size, later = (patience, patience) if sought else (_FIRST_BATCH, _BATCH)
        seen, found = np.empty((0, 4)), 0
        for page in salient_pages(pyramid, table.salience(wanted), table.aspects, count, taken):
            corners = rank_windows(Windows(pyramid, page), model.layout, wanted)
            corners, in_vain = corners[iou(corners, seen).max(axis=1, initial=0) < SAME_PLACE], 0
            while len(corners) and in_vain < patience:
                batch, corners, size = corners[:size], corners[size:], later
                windows, chances = self._classify_batch(pyramid, batch, wanted)
                yield windows
                found, seen = found + (chances > _PROMISING).sum(), np.r_[seen, batch]
                for chance in chances:
                    in_vain = 0 if chance > _PROMISING else in_vain + 1
            # More windows are ranked only if a crowd may have filled this page.
            if found * _WINDOWS_AN_OBJECT < 2 * len(page):
                return

    def _candidates(
        self, pyramid: Pyramid, windows: ClassifiedWindows, force: bool
    ) -> Iterator[Candidate]:
        points, corners, evidence = windows
        chances = self._model.calibration.posterior(evidence) @ self._objects
        order = np.argsort(-chances.max(axis=1), kind="stable")
        if force:
            chances /= chances.sum(axis=1, keepdims=True) + 1e-300
        points = np.clip(points, 0, np.array(pyramid.shape[::-1]) - 1).astype(int)
        for index in order.tolist():
            grow = functools.partial(box_mask, pyramid, corners[index])
            yield Candidate(tuple(points[index].tolist()), corners[index], chances[index], grow)

    def _classify_batch(
        self, pyramid: Pyramid, corners: np.ndarray, wanted: np.ndarray
    ) -> tuple[ClassifiedWindows, np.ndarray]:
        """The classified windows, and each one's probability of being a wanted class."""
        colour = np.zeros((len(corners), 1))
        if self._colour:
            colour = self._colour.log_likelihoods(Windows(pyramid, corners))
        boxes, evidence = self._evaluate(pyramid, corners, colour)
        chances = self._model.calibration.posterior(evidence)[:, wanted].max(axis=1)
        again = (chances > _UNDECIDED[0]) & (chances < _UNDECIDED[1])
        again &= iou(boxes, corners).diagonal() < _SETTLED_IOU
        if again.any():
            boxes[again], evidence[again] = self._evaluate(pyramid, boxes[again], colour[again])
        return ClassifiedWindows(centres_and_sides(corners)[0], boxes, evidence), chances

    def _evaluate(
        self, pyramid: Pyramid, corners: np.ndarray, colour: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The corrected boxes and the evidence of some windows."""
        model = self._model
        windows = Windows(pyramid, corners, model.backbone)
        boxes = moved_by(corners, model.appearance.offsets(windows))
        return boxes, model.log_likelihoods(windows, colour)
