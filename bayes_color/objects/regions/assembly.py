"""Putting neighbouring regions together as the patches of one object."""

from typing import NamedTuple

import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.objects.colour.likelihood import student
from bayes_color.objects.colour.palette import Palette
from bayes_color.objects.database import MAX_PIECES
from bayes_color.objects.regions.growing import Regions

# Deviations of the log ratio of two areas: of siblings about their taught one, and of distractors.
_SIBLING_AREAS, _DISTRACTOR_AREAS = 0.7, 1.6
# A region has about this many neighbours that could have been a sibling by chance.
_CHANCE_NEIGHBOURS = 2.0
# What it costs an object to be fused to a patch that it does not explain.
_FUSED = 0.02


class RegionGraph(NamedTuple):
    """Regions and their neighbours.

    Attributes:
        colours: (n, 3) `Palette.coordinates`.
        adjacency: (n, n) from 0 to 1, as far as two share enough border to be siblings.
        costs: (n, n) the factor for leaving the second out of an object that holds the first.
    """

    colours: np.ndarray
    log_sizes: np.ndarray
    adjacency: np.ndarray
    costs: np.ndarray

    @classmethod
    def of(cls, regions: Regions, palette: Palette) -> "RegionGraph":
        """The graph of a frame's regions."""
        sizes, widths = regions.sizes, np.sqrt(regions.sizes)
        adjacency = np.minimum(regions.near / np.minimum(widths[:, None], widths), 1) ** 2
        fused = np.minimum(regions.touching / (2 * widths[:, None]), 1) ** 2
        fused *= regions.plausibility * np.minimum(3 * sizes / sizes[:, None], 1)
        costs = np.exp(np.log(_FUSED) * fused)
        return cls(palette.coordinates(regions.colours), np.log(sizes), adjacency, costs)


@kernel
def assemble(
    anchor: int,
    is_tried: np.ndarray,
    graph: RegionGraph,
    otherwise: np.ndarray,
    patches: tuple,
    variances: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """(regions, rows) the likelihood ratio of each patch, from the region's neighbours.

    From the anchor outwards, each other patch of the object takes the neighbour that best matches
    its ratio of colours to the anchor's. That ratio hardly depends on the light.

    Args:
        is_tried: Which rows to assemble. The others get a ratio of 0.
        otherwise: Each region's density as something else; infinite if it is taken.
        patches: The rows' expected colours, siblings, log shares and chances of being hidden.
        variances: Of a ratio of colours.

    Returns:
        The ratios, and for each row the regions that were joined, followed by -1.
    """
    expected, siblings, shares, hidden = patches
    supports, members = np.zeros(len(is_tried)), np.full((len(is_tried), MAX_PIECES), -1)
    determinant = variances[0] * variances[1] * variances[2]
    # The neighbours of the object so far: each one's adjacency, which is -1 once it has joined.
    frontier, links = np.empty(len(otherwise), np.int64), np.zeros(len(otherwise))
    costs = np.ones(len(otherwise))
    for row in np.flatnonzero(is_tried):
        first, stop = siblings[row]
        support, placed, joined, reached, newest = 1.0, 1 << (row - first), 0, 1, anchor
        frontier[0] = anchor
        for other in range(first, stop):
            support *= hidden[other] if other != row else 1.0
        while True:
            links[newest] = -1
            for region in range(len(links)):
                if graph.adjacency[newest, region] > 0 and links[region] >= 0:
                    if links[region] == 0:
                        frontier[reached], reached = region, reached + 1
                    links[region] = max(links[region], graph.adjacency[newest, region])
                    costs[region] = min(costs[region], graph.costs[newest, region])
            best, patch = 1.0, -1
            for region in frontier[:reached]:
                area = graph.log_sizes[region] - graph.log_sizes[anchor]
                prior = links[region] / (_CHANCE_NEIGHBOURS * otherwise[region])
                prior *= (
                    (1 + (area / _DISTRACTOR_AREAS) ** 2 / 4) * _DISTRACTOR_AREAS / _SIBLING_AREAS
                )
                for other in range(first, stop):
                    if prior <= 0 or placed >> (other - first) & 1:
                        continue
                    squares = 0.0
                    for c in range(3):
                        ratio = graph.colours[region, c] - graph.colours[anchor, c]
                        squares += (ratio - expected[other, c] + expected[row, c]) ** 2 / variances[
                            c
                        ]
                    tail = 1 + ((area - shares[other] + shares[row]) / _SIBLING_AREAS) ** 2 / 4
                    gain = prior * student(squares, determinant) * (1 / hidden[other] - 1)
                    gain /= tail * tail * np.sqrt(tail)
                    if gain > best:
                        best, patch, newest = gain, other, region
            if patch < 0:
                break
            support, placed = support * best, placed | 1 << (patch - first)
            members[row, joined], joined = newest, joined + 1
        for region in frontier[:reached]:
            if links[region] > 0 and otherwise[region] < np.inf:
                support *= costs[region]
            links[region], costs[region] = 0, 1
        supports[row] = support
    return supports, members
