"""The linear system of a Gauss-Newton step in the light's parameters.

A system's rows are the precision of the parameters, then in one more column the gradient. Its
width is rounded up, so that loops along a row vectorise whole.
"""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel
from bayes_color.objects.light_field import SHADED, Paints, fill_slopes
from bayes_color.objects.scorer import PRECISION, PULL, Scorer

_LANES, _SPARE = 16, 7
# Where each row of a 3x3 matrix lies among its six entries.
_ROWS = ((0, 3, 4), (3, 1, 5), (4, 5, 2))


class Linearised(NamedTuple):
    """What some regions say of the light.

    Attributes:
        slopes: (regions, 3, width) see `fill_slopes`; for each region's best candidate.
        weights: Of each region's moments.
        system: (parameters + 6, width) room for a system, and for one region's colours below it.
        scratch: (3, width).
    """

    slopes: np.ndarray
    weights: np.ndarray
    system: np.ndarray
    scratch: np.ndarray

    @classmethod
    def of(cls, regions: int, parameters: int) -> "Linearised":
        """Room for some regions."""
        width = -(-(parameters + _SPARE) // _LANES) * _LANES
        system, scratch = np.zeros((parameters + 6, width)), np.empty((3, width))
        return cls(np.zeros((regions, 3, width)), np.empty(regions), system, scratch)


@borrowing_kernel
def linearise(scorer: Scorer, paints: Paints, joint: np.ndarray, slopes: np.ndarray) -> None:
    """Fill in the slopes of each region's best candidate."""
    evidence, strengths = scorer.evidence, scorer.lighting.strengths
    for region in range(len(joint)):
        row, best = evidence.candidates[region, 0], -1.0
        for place in range(joint.shape[1]):
            if joint[region, place] > best:
                row, best = evidence.candidates[region, place], joint[region, place]
        fill_slopes(row, evidence.places[region], strengths[region], paints, slopes[region])


@borrowing_kernel
def add_regions(
    linear: Linearised, moments: np.ndarray, weights: np.ndarray, system: np.ndarray
) -> None:
    """Add each region's terms to a system, with these weights on their moments."""
    size, width, weighted = len(linear.system) - 6, system.shape[1], linear.scratch
    shadow = size - 4
    for region in range(len(weights)):
        weight, slopes = weights[region], linear.slopes[region]
        if weight == 0:
            continue
        # The states differ only in the shadow's gains, whose rows are done with the first state.
        for c in range(3):
            for j in range(width):
                weighted[c, j] = 0
            for state in range(SHADED, -1, -1):
                sums, row = moments[region, state], _ROWS[c]
                r, g = weight * sums[PRECISION + row[0]], weight * sums[PRECISION + row[1]]
                b = weight * sums[PRECISION + row[2]]
                for j in range(width):
                    weighted[c, j] += r * slopes[0, j] + g * slopes[1, j] + b * slopes[2, j]
                weighted[c, size] += weight * sums[PULL + c]
                if state == SHADED:
                    weighted[c, shadow], weighted[c, shadow + 1], weighted[c, shadow + 2] = r, g, b
                    for j in range(width):
                        system[shadow + c, j] += weighted[c, j]
        for i in range(size):
            r, g, b = slopes[0, i], slopes[1, i], slopes[2, i]
            for j in range(width):
                system[i, j] += r * weighted[0, j] + g * weighted[1, j] + b * weighted[2, j]


@borrowing_kernel
def eliminate(system: np.ndarray, size: int, scaled: np.ndarray) -> None:
    """Turn [A B; C D] into [I inv(A) B; 0 D - C inv(A) B], for a positive definite A of `size`."""
    for pivot in range(size):
        scale = 1 / system[pivot, pivot]
        for column in range(system.shape[1]):
            scaled[column] = scale * system[pivot, column]
        for row in range(len(system)):
            factor = system[row, pivot] - (row == pivot)
            for column in range(system.shape[1]):
                system[row, column] -= factor * scaled[column]
