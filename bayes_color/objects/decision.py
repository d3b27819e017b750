"""The MAP decision on each candidate, and the record of those made so far in a frame."""

from collections.abc import Sequence

import numpy as np

from bayes_color.boxes import areas, corners_of, intersections
from bayes_color.labels import UNLABELLED
from bayes_color.objects.candidate import Candidate
from bayes_color.objects.database import KnownObject
from bayes_color.objects.masks import pixel_box
from bayes_color.objects.search import Detection, FoundObjects, Search

# For an object with no threshold of its own. It is low because look-alikes share their probability.
_THRESHOLD = 0.25
_WORTH_SHOWING = 0.01
_RUNNERS_UP = 3
# A box is a duplicate or a part of another above this IoU, or with this share inside it.
_DUPLICATE, _PART = 0.45, 0.85


class Decisions:
    """Accepts or rejects a frame's candidates, one after another.

    Attributes:
        taken: (H, W) the paper's region mask: the ids found so far, and 255 outside the search.
        detections: The accepted candidates.
    """

    def __init__(
        self, objects: Sequence[KnownObject], search: Search, shape: tuple[int, int]
    ) -> None:
        self._objects, self._search, self._mask = objects, search, search.mask_for(shape)
        self._shape, self.taken = shape, np.zeros(shape, np.uint8)
        if self._mask is not None:
            self.taken[~self._mask] = UNLABELLED
        self.detections: list[Detection] = []
        self._confidence = ~self.taken
        self._boxes = np.empty((0, 4))
        self._rejected: list[Candidate] = []
        self._judged = 0

    def decide(self, candidate: Candidate) -> None:
        """Give a candidate its most probable object, if that is probable enough and is sought."""
        self._judged += 1
        known = self._objects[int(candidate.probabilities.argmax())]
        best = candidate.probabilities.max()
        if self._search.where not in (None, known.name) or not best > 0:
            return
        if not self._is_probable(known, candidate.probabilities):
            if best >= _WORTH_SHOWING:
                self._rejected.append(candidate)
            return
        # Regions share no pixels, so one may well lie within the box of another kind of object.
        rivals = [bool(known.learned_as) or other.name == known.name for other in self.detections]
        if not repeats(candidate.corners, self._boxes[rivals]):
            self._accept(candidate, known)

    def result(self) -> FoundObjects:
        """What was found."""
        boxes, rejected = self._boxes, []
        for candidate in sorted(self._rejected, key=lambda other: -other.probabilities.max()):
            if not repeats(candidate.corners, boxes):
                boxes = np.vstack([boxes, candidate.corners])
                x0, y0, x1, y1 = pixel_box(candidate.corners, self._shape)
                centre = (x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2
                rejected.append(self._describe(candidate, (x0, y0, x1 - x0, y1 - y0), centre))
        labels = self.taken if self._mask is None else self.taken * self._mask
        found = tuple(self.detections), tuple(rejected)
        return FoundObjects(labels, self._confidence, *found, self._mask, self._judged)

    def _is_probable(self, known: KnownObject, probabilities: np.ndarray) -> bool:
        floors = self._search.min_probability, known.threshold, _THRESHOLD
        floor = next(floor for floor in floors if floor is not None)
        # Unless its threshold says otherwise, a thing must be more likely known than not.
        is_known = known.threshold is not None or probabilities.sum() >= min(2 * floor, 0.5)
        return self._search.force or (probabilities.max() >= floor and is_known)

    def _accept(self, candidate: Candidate, known: KnownObject) -> None:
        left, top, mask = candidate.grow()
        window = np.s_[top : top + mask.shape[0], left : left + mask.shape[1]]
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


def repeats(corners: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether a box shows the same thing as one of (n, 4) earlier ones, or a part of it."""
    shared, own, others = intersections(corners[None], earlier)[0], areas(corners), areas(earlier)
    is_part = shared > _PART * np.minimum(own, others)
    return bool((is_part | (shared > _DUPLICATE * (own + others - shared))).any())
