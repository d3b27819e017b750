"""The MAP decision on each candidate, and the record of those made so far in a frame."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bayes_color.boxes import areas, corners_of, intersections
from bayes_color.labels import UNLABELLED
from bayes_color.objects.candidate import Candidate
from bayes_color.objects.database import KnownObject
from bayes_color.objects.masks import pixel_box
from bayes_color.objects.search import Detection, FoundObjects, Search

# For an object with no threshold of its own. It is low because look-alikes share their probability.
_THRESHOLD = 0.25
# Less probable candidates would only clutter `--attention`, and more names a message.
_WORTH_SHOWING, _RUNNERS_UP = 0.01, 3
# Two boxes show one thing above this IoU. With one name, they also do if this share of the smaller
# lies in the larger: it is then a part.
_DUPLICATE, _PART = 0.45, 0.85


class Decisions:
    """Accepts or rejects a frame's candidates, one after another.

    Attributes:
        taken: (H, W) the paper's region mask: the ids found so far, and 255 outside the search.
        detections: The accepted candidates.
        is_done: Whether a stopping rule has ended the search.
    """

    def __init__(
        self, objects: Sequence[KnownObject], search: Search, shape: tuple[int, int]
    ) -> None:
        self._objects, self.search, self._mask = objects, search, search.mask_for(shape)
        self._shape, self.taken = shape, np.zeros(shape, np.uint8)
        if self._mask is not None:
            self.taken[~self._mask] = UNLABELLED
        self.detections: list[Detection] = []
        # Pixels that are searched and hold no detection have full confidence.
        self._confidence = ~self.taken
        self._boxes = np.empty((0, 4))
        self._rejected: list[Candidate] = []
        self._classified, self.is_done = 0, False
        self._deadline = time.perf_counter() + (search.time_budget or np.inf)

    def decide_in_turn(self, candidates: Iterable[Candidate]) -> None:
        """Decide on candidates until the search's `n_best` or `time_budget` ends it."""
        for candidate in () if self.is_done else candidates:
            self.decide(candidate)
            found = len(self.detections)
            if found and (found == self.search.n_best or time.perf_counter() > self._deadline):
                self.is_done = True
                return

    def decide(self, candidate: Candidate) -> None:
        """Give a candidate its most probable object, if that is probable enough and is sought."""
        self._classified += 1
        label, best = int(candidate.probabilities.argmax()) + 1, candidate.probabilities.max()
        known = self._objects[label - 1]
        if self.search.where not in (None, known.name) or not best > 0:
            return
        if not self._is_probable(known, candidate.probabilities):
            if best >= _WORTH_SHOWING:
                self._rejected.append(candidate)
            return
        labels = np.array([other.label for other in self.detections])
        if not is_duplicate(candidate.corners, self._boxes, labels == label):
            self._accept(candidate, known)

    def result(self) -> FoundObjects:
        """What was found."""
        boxes, labels, rejected = self._boxes, [d.label for d in self.detections], []
        for candidate in sorted(self._rejected, key=lambda other: -other.probabilities.max()):
            label = int(candidate.probabilities.argmax()) + 1
            if not is_duplicate(candidate.corners, boxes, np.array(labels) == label):
                boxes, labels = np.vstack([boxes, candidate.corners]), [*labels, label]
                x0, y0, x1, y1 = pixel_box(candidate.corners, self._shape)
                centre = (x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2
                rejected.append(self._describe(candidate, (x0, y0, x1 - x0, y1 - y0), centre))
        ids = self.taken if self._mask is None else self.taken * self._mask
        found = tuple(self.detections), tuple(rejected)
        return FoundObjects(ids, self._confidence, *found, self._mask, self._classified)

    def _is_probable(self, known: KnownObject, probabilities: np.ndarray) -> bool:
        floors = self.search.min_probability, known.threshold, _THRESHOLD
        floor = next(floor for floor in floors if floor is not None)
        # Unless its threshold says otherwise, a thing must be more likely known than not.
        is_known = known.threshold is not None or probabilities.sum() >= min(2 * floor, 0.5)
        return self.search.force or (probabilities.max() >= floor and is_known)

    def _accept(self, candidate: Candidate, known: KnownObject) -> None:
        left, top, mask = candidate.grow()
        window = np.s_[top : top + mask.shape[0], left : left + mask.shape[1]]
        if known.learned_as:
            self._free_pixels_behind(candidate.corners, left, top, mask)
        mask &= self.taken[window] == 0
        y, x = np.nonzero(mask)
        if not len(x):
            return
        centroid = left + x.mean().item(), top + y.mean().item()
        label = candidate.probabilities.argmax() + 1
        self.taken[window][mask] = label
        self._confidence[window][mask] = round(255 * candidate.probabilities.max())
        # A learned box is drawn as the teaching boxes were, which may be wider than the mask.
        if not known.learned_as:
            mask = mask[y[0] : y[-1] + 1, x.min() : x.max() + 1]
            left, top = left + x.min().item(), top + y[0].item()
        box = left, top, mask.shape[1], mask.shape[0]
        self.detections.append(self._describe(candidate, box, centroid, mask))
        self._boxes = np.vstack([self._boxes, corners_of(box)])

    def _free_pixels_behind(
        self, corners: np.ndarray, left: int, top: int, mask: np.ndarray
    ) -> None:
        """Take a mask out of the detections whose boxes hold its box, since it is in front."""
        is_inside = intersections(corners[None], self._boxes)[0] > _PART * areas(corners)
        for index in np.flatnonzero(is_inside).tolist():
            behind, (y, x) = self.detections[index], np.nonzero(mask)
            assert behind.mask is not None
            front = np.zeros(self._shape, bool)
            front[y + top, x + left] = True
            x0, y0, width, height = behind.box
            window = np.s_[y0 : y0 + height, x0 : x0 + width]
            if (rest := behind.mask & ~front[window]).any():
                self.taken[window][behind.mask & ~rest] = 0
                self.detections[index] = replace(behind, mask=rest, area=int(rest.sum()))

    def _describe(
        self,
        candidate: Candidate,
        box: tuple[int, int, int, int],
        centroid: tuple[float, float],
        mask: np.ndarray | None = None,
    ) -> Detection:
        ranked = np.argsort(-candidate.probabilities, kind="stable")[: 1 + _RUNNERS_UP].tolist()
        first, *others = ((self._objects[k].name, candidate.probabilities.item(k)) for k in ranked)
        return Detection(
            name=first[0],
            label=ranked[0] + 1,
            probability=first[1],
            runners_up=tuple(other for other in others if other[1] > 0),
            box=box,
            centroid=centroid,
            area=0 if mask is None else int(np.count_nonzero(mask)),
            attention_point=candidate.point,
            order=0 if mask is None else len(self.detections) + 1,
            mask=mask,
        )


def is_duplicate(corners: np.ndarray, earlier: np.ndarray, has_same_name: np.ndarray) -> bool:
    """Non-maximum suppression: whether a box shows the same thing as one of (n, 4) earlier ones."""
    shared, area, others = intersections(corners[None], earlier)[0], areas(corners), areas(earlier)
    is_part = has_same_name & (shared > _PART * np.minimum(area, others))
    return bool((is_part | (shared > _DUPLICATE * (area + others - shared))).any())
