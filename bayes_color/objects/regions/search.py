"""Candidates for objects that are known by their colours alone, and so may have any shape."""

import functools
from collections.abc import Iterator

import numpy as np

from bayes_color.appearance.pyramid import Pyramid
from bayes_color.objects.attention.chroma_table import build_table
from bayes_color.objects.candidate import Candidate
from bayes_color.objects.illumination.estimate import LightModel
from bayes_color.objects.masks import region_mask
from bayes_color.objects.regions.assembly import RegionGraph, assemble
from bayes_color.objects.regions.growing import Regions, grow_regions

# Deviations along `Palette.axes`: of the ratio of two patches of one object, and the most by which
# a further piece of a patch differs, as beyond a highlight or the edge of a shadow.
_SIBLING_RATIO, _SAME_PATCH = np.array([0.3, 0.08, 0.035]), np.array([2.5, 1.0, 0.25])
# The density of the ratio of two unrelated neighbours' colours.
_CHANCE_RATIO = 0.15
# How often a patch's very paint turns up on some other thing, against on its own object.
_SAME_PAINT = 0.15
# Odds below which a patch is not worth assembling.
_HOPELESS = 1e-4
# A neighbour may be more of an object if its colour alone gives that this probability,
# and this share of its probability of being an object by itself.
_FURTHER_PIECE, _RIVALS = 1e-3, 0.2


class RegionSearch:
    """Grows regions from the chromatic table's most salient points, and assembles objects."""

    def __init__(self, lights: LightModel, is_wanted: np.ndarray) -> None:
        """`is_wanted` marks the database's objects that this search is responsible for."""
        self._lights, self._palette, self._count = lights, lights.palette, len(is_wanted)
        self._labels = self._palette.labels[: self._palette.object_rows]
        self._is_wanted = is_wanted[self._labels - 1]
        self._salience = build_table(self._palette, self._is_wanted)
        self._family = self._palette.siblings, np.log(self._palette.shares), self._palette.hidden
        self._ratio_variances = _SIBLING_RATIO**2 + lights.chroma_noise

    def candidates(
        self, pyramid: Pyramid, taken: np.ndarray, sought: int, force: bool
    ) -> Iterator[Candidate]:
        """Classify the regions one by one, in the order of attention.

        Args:
            taken: (H, W) not 0 where there is nothing left to find. The caller keeps it up to date.
            sought: The id of the one object to look for, or 0.
            force: Whether every region must be some object.
        """
        regions = grow_regions(pyramid, self._salience, taken == 0, self._palette)
        if not len(regions.sizes):
            return
        graph, rows = RegionGraph.of(regions, self._palette), len(self._labels)
        support = self._support_under_any_light(regions, graph)
        light = self._lights.estimate(graph.colours, regions.sizes, support)
        joint = light.joint[:, :rows] * regions.plausibility[:, None] * self._is_wanted
        other = light.joint[:, rows:].sum(axis=1)
        is_whole = self._palette.shares[:rows] > 0.8
        other += _SAME_PAINT * joint @ ~is_whole
        if force:
            joint, other = light.joint[:, :rows] * self._is_wanted, np.zeros(len(other))
        is_tried = joint > _HOPELESS * (other + joint.max(axis=1))[:, None]
        is_promising = is_tried[:, self._labels == sought] if sought else is_tried
        alone = light.joint[:, :rows] / (light.joint.sum(axis=1, keepdims=True) + 1e-300)
        least = np.maximum(_FURTHER_PIECE, _RIVALS * (alone @ is_whole))
        patches, (x, y) = (light.expected, *self._family), regions.points.T

        order = np.argsort(-regions.salience * regions.plausibility, kind="stable")
        for anchor in order[is_promising.any(axis=1)[order]].tolist():
            if taken[y[anchor], x[anchor]]:
                continue
            otherwise = np.where(taken[y, x], np.inf, light.background)
            supports, members = assemble(
                anchor, is_tried[anchor], graph, otherwise, patches, self._ratio_variances
            )
            weights = joint[anchor] * supports
            totals = np.bincount(self._labels - 1, weights, self._count)
            is_best = self._labels == totals.argmax() + 1
            joined = [
                anchor,
                *(m for m in members[(weights * is_best).argmax()].tolist() if m >= 0),
            ]
            boxes = regions.corners[joined]
            could_belong = (otherwise < np.inf) & (alone @ is_best > least)
            corners = np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))
            yield Candidate(
                (int(x[anchor]), int(y[anchor])),
                corners,
                totals / (totals.sum() + other[anchor] + 1e-300),
                functools.partial(_grow, pyramid, regions, graph, joined, could_belong),
            )

    def _support_under_any_light(self, regions: Regions, graph: RegionGraph) -> np.ndarray:
        """(regions, rows) what shape and neighbours say of each row, before the light is known."""
        rows, average = len(self._labels), self._lights.average
        support = np.ones((len(regions.sizes), len(average)))
        # The lights move a colour along the second axis, and hardly along the third.
        is_tried = np.abs(graph.colours[:, 2, None] - average[:rows, 2]) < 0.6
        chance, patches = np.full(len(support), _CHANCE_RATIO), (average, *self._family)
        for anchor, own in enumerate(is_tried):
            lent, _ = assemble(anchor, own, graph, chance, patches, 1.5 * self._ratio_variances)
            support[anchor, :rows] = lent * regions.plausibility[anchor]
        return support


def _grow(
    pyramid: Pyramid,
    regions: Regions,
    graph: RegionGraph,
    joined: list[int],
    could_belong: np.ndarray,
) -> tuple[int, int, np.ndarray]:
    """The pixels of an object's regions, and of any further pieces of its patches beside them."""
    is_member = np.zeros(len(could_belong), bool)
    is_member[joined] = True
    # Twice, since a highlight is a region between two pieces.
    for _ in range(2):
        for member in np.flatnonzero(is_member):
            squares = np.square((graph.colours - graph.colours[member]) / _SAME_PATCH).sum(axis=1)
            is_beside = could_belong & (graph.adjacency[member] > 0.1)
            is_member |= is_beside & (squares < 1) & (regions.sizes < 4 * regions.sizes[member])
    return region_mask(pyramid, regions, is_member)
