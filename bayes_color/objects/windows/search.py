"""Candidates for objects that were taught from boxes, and so have a known shape and look."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayes_color.appearance.evidence import Evidence
from bayes_color.appearance.pyramid import Pyramid
from bayes_color.boxes import centres_and_sides, iou, moved_by
from bayes_color.objects.attention.ranking import SAME_PLACE, rank_windows, salient_pages
from bayes_color.objects.candidate import Candidate
from bayes_color.objects.illumination.estimate import LightModel
from bayes_color.objects.masks import box_mask
from bayes_color.objects.windows.evidence import ColourEvidence, Windows
from bayes_color.objects.windows.model import SOURCES, WindowModel

# Salient windows to rank: at least, for each pixel, and for each object of a crowded frame.
_WINDOWS, _WINDOWS_A_PIXEL, _WINDOWS_AN_OBJECT = 500, 1 / 1500, 20
# Windows are classified in batches, which the backbone runs faster. A small first one serves `n_best`.
_FIRST_BATCH, _BATCH = 4, 12
# A window gets a second look at its corrected box if its probability is between these, and the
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
    """Ranks windows by the colour tables and their layout, and judges them best first."""

    def __init__(self, model: WindowModel, lights: LightModel | None, classes: np.ndarray) -> None:
        """`classes` has each object's class in the model, or 0 if this search is not for it."""
        self._model, self._colour = model, None
        # (classes, objects): which class is which object.
        self._objects = np.arange(1, model.classes + 1)[:, None] == classes
        if lights is not None:
            rows = slice(lights.palette.object_rows)
            shares = lights.palette.shares[rows] * self._objects[:, lights.palette.labels[rows] - 1]
            self._colour = ColourEvidence(lights, shares.T)
        self._attention = functools.lru_cache(16)(self._build_attention)

    def candidates(
        self, pyramid: Pyramid, taken: np.ndarray, sought: int, force: bool
    ) -> Iterator[Candidate]:
        """As `RegionSearch.candidates`."""
        for classified in self.classify(pyramid, taken, sought):
            yield from self._candidates(pyramid, classified, force)

    def candidates_at(self, pyramid: Pyramid, corners: np.ndarray) -> Iterator[Candidate]:
        """The candidates at the first few of (n, 4) boxes that come from elsewhere."""
        if len(corners := corners[:_BATCH]):
            colour = self._colour_evidence(Windows(pyramid, corners))
            classified, _ = self._classify_batch(
                pyramid, corners, colour, self._objects.any(axis=1)
            )
            yield from self._candidates(pyramid, classified, force=False)

    def classify(
        self, pyramid: Pyramid, taken: np.ndarray, sought: int = 0
    ) -> Iterator[ClassifiedWindows]:
        """Batches of windows in the order of attention, until they hold nothing promising."""
        model, (wanted, salience) = self._model, self._attention(sought)
        if not wanted.any():
            return
        count = max(_WINDOWS, _WINDOWS_A_PIXEL * taken.size, _WINDOWS_AN_OBJECT * model.most_boxes)
        count = int(count * max(wanted.mean(), 1 / 2))
        pages = salient_pages(pyramid, salience, model.table.aspects, count, taken)
        patience = _PATIENCE_FOR_ONE if sought else _PATIENCE
        size, later = (patience, patience) if sought else (_FIRST_BATCH, _BATCH)
        # The light is estimated from three batches at a time.
        light_samples, seen, found = size + 2 * later, np.empty((0, 4)), 0
        for page in pages:
            corners = rank_windows(Windows(pyramid, page), model.layout, wanted)
            corners = corners[iou(corners, seen).max(axis=1, initial=0) < SAME_PLACE]
            start, in_vain, colour = 0, 0, np.empty((0, model.classes))
            while len(batch := corners[start : start + size]):
                if len(colour) < start + len(batch):
                    more = Windows(pyramid, corners[len(colour) :][:light_samples])
                    colour = np.concatenate([colour, self._colour_evidence(more)])
                classified, chances = self._classify_batch(
                    pyramid, batch, colour[start:][:size], wanted
                )
                yield classified
                found, seen = found + (chances > _PROMISING).sum(), np.r_[seen, batch]
                for chance in chances:
                    in_vain = 0 if chance > _PROMISING else in_vain + 1
                if in_vain >= patience:
                    break
                start, size = start + size, later
            # Only a crowd can have filled a page.
            if found * _WINDOWS_AN_OBJECT < 2 * len(page):
                return

    def _candidates(
        self, pyramid: Pyramid, classified: ClassifiedWindows, force: bool
    ) -> Iterator[Candidate]:
        points, corners, evidence = classified
        chances = self._model.calibration.posterior(evidence) @ self._objects
        order = np.argsort(-chances.max(axis=1), kind="stable")
        if force:
            chances /= chances.sum(axis=1, keepdims=True) + 1e-300
        points = np.clip(points, 0, np.array(pyramid.shape[::-1]) - 1).astype(int)
        for index in order.tolist():
            grow = functools.partial(box_mask, pyramid, corners[index])
            yield Candidate(tuple(points[index].tolist()), corners[index], chances[index], grow)

    def _classify_batch(
        self, pyramid: Pyramid, corners: np.ndarray, colour: np.ndarray, wanted: np.ndarray
    ) -> tuple[ClassifiedWindows, np.ndarray]:
        """The windows as classified, and each one's first probability of being a wanted class."""
        boxes, evidence = self._look(pyramid, corners, colour)
        chances = self._model.calibration.posterior(evidence)[:, wanted].max(axis=1)
        again = (chances > _UNDECIDED[0]) & (chances < _UNDECIDED[1])
        again &= iou(boxes, corners).diagonal() < _SETTLED_IOU
        if again.any():
            boxes[again], evidence[again] = self._look(pyramid, boxes[again], colour[again])
        return ClassifiedWindows(centres_and_sides(corners)[0], boxes, evidence), chances

    def _colour_evidence(self, windows: Windows) -> np.ndarray:
        if self._colour is None:
            return np.zeros((len(windows.corners), self._model.classes))
        return self._colour.log_likelihoods(windows)

    def _look(
        self, pyramid: Pyramid, corners: np.ndarray, colour: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The corrected boxes and the evidence of some windows."""
        model = self._model
        windows = Windows(pyramid, corners, model.backbone)
        sources: dict[str, Evidence[Windows]] = {
            "appearance": model.appearance,
            "colour layout": model.layout,
            "size": model.size,
        }
        evidence = np.empty((*colour.shape, len(SOURCES)))
        for index, name in enumerate(SOURCES):
            source = sources.get(name)
            evidence[..., index] = source.log_likelihoods(windows) if source else colour
        return moved_by(corners, model.appearance.offsets(windows)), evidence

    def _build_attention(self, sought: int) -> tuple[np.ndarray, np.ndarray]:
        wanted = self._objects[:, sought - 1] if sought else self._objects.any(axis=1)
        return wanted, self._model.table.salience(wanted) if wanted.any() else np.empty(0)
