"""Spatial coherence that keeps edges: evidence spreads along paths of similar colour."""

import cv2
import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
from bayes_color._native.threads import parallel_for

_CELLS_WORTH_A_THREAD = 100_000
# Smaller weights would be denormal numbers, which are slow.
_LEAST_LOG_WEIGHT = -80


class Neighbourhood:
    """Weighted sums in which a cell counts less for each step and each change on the way to it.

    Args:
        guide: (3, h, w) log colours.
        reach: The distance, in cells, over which the weight falls by e on even ground.
        edge: The change in log colour over which it falls by e.
    """

    def __init__(self, guide: np.ndarray, reach: float, edge: float) -> None:
        self._down, across = np.zeros((2, *guide.shape[1:]), np.float32)
        for links, stride in ((self._down.ravel(), guide.shape[2]), (across.ravel(), 1)):
            # Each link joins a cell to the one `stride` before it.
            for plane in guide.reshape(3, -1):
                links[stride:] += np.abs(plane[stride:] - plane[:-stride])
            np.exp(np.maximum(links * (-1 / (3 * edge)) - 1 / reach, _LEAST_LOG_WEIGHT), out=links)
        self._across = cv2.transpose(across)

    def mean(self, plane: np.ndarray) -> np.ndarray:
        """The weighted mean of an (h, w) float32 plane around each cell."""
        sums = self._sum([plane, np.ones_like(plane)])
        return sums[0] / sums[1]

    def make_coherent(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of each material, given that it is known, and of the unknown.

        Args:
            probabilities: (labels, h, w) float32, the unknown first. They are overwritten.
        """
        own, totals = probabilities.reshape(len(probabilities), -1), np.empty_like(self._down)
        _normalise(own[1:], totals.reshape(-1))
        sums = self._sum(probabilities)
        _weigh(own, sums.reshape(own.shape), totals.reshape(-1))
        return sums[1:], sums[0]

    def _sum(self, planes: np.ndarray | list[np.ndarray]) -> np.ndarray:
        sums = np.empty((len(planes), *self._down.shape), np.float32)

        def spread(start: int, stop: int) -> None:
            turned, carried = np.empty_like(self._across), np.empty(max(sums.shape), np.float32)
            for plane, total in zip(planes[start:stop], sums[start:stop], strict=True):
                _spread(cv2.transpose(plane), self._across, carried, turned)
                _spread(cv2.transpose(turned), self._down, carried, total)

        parallel_for(spread, len(planes), least=1 + _CELLS_WORTH_A_THREAD // self._down.size)
        return sums


@kernel
def _spread(plane: np.ndarray, links: np.ndarray, below: np.ndarray, out: np.ndarray) -> None:
    """Sum down and up each column. ``links[y]`` is the weight between rows y - 1 and y."""
    height, width = plane.shape
    for x in range(width):
        out[0, x], below[x] = plane[0, x], 0
    for y in range(1, height):
        above, row = out[y - 1], out[y]
        for x in range(width):
            row[x] = plane[y, x] + links[y, x] * above[x]
    for y in range(height - 2, -1, -1):
        for x in range(width):
            below[x] = links[y + 1, x] * (plane[y + 1, x] + below[x])
            out[y, x] += below[x]


@kernel
def _add_planes(planes: np.ndarray, totals: np.ndarray) -> None:
    totals[:] = 0
    for plane in range(len(planes)):
        for i in range(totals.size):
            totals[i] += planes[plane, i]


@kernel
def _normalise(planes: np.ndarray, totals: np.ndarray) -> None:
    _add_planes(planes, totals)
    for plane in range(len(planes)):
        for i in range(totals.size):
            planes[plane, i] /= totals[i]


@inlined_kernel
def _tempered(probability: np.float32) -> np.float32:
    """The fourth root: a cell's own evidence counts for a quarter against its neighbourhood.

    That keeps a thin road mark, which is plain to see, and drops a speck that is merely odd.
    """
    return np.sqrt(np.sqrt(abs(probability) + np.float32(1e-6)))


@kernel
def _weigh(own: np.ndarray, sums: np.ndarray, totals: np.ndarray) -> None:
    """Turn the sums around each cell into its probabilities."""
    # The materials' shares add up to 1, so their sums add up to the weights.
    _add_planes(sums[1:], totals)
    for i in range(totals.size):
        known = abs(totals[i] - sums[0, i]) * _tempered(np.float32(1) - own[0, i])
        unknown = sums[0, i] * _tempered(own[0, i])
        sums[0, i] = unknown / (known + unknown)
    for label in range(1, len(own)):
        for i in range(totals.size):
            sums[label, i] *= _tempered(own[label, i])
    _normalise(sums[1:], totals)
