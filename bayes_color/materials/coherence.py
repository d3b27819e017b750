"""Spatial coherence that keeps edges: evidence spreads along paths of similar colour."""

import cv2
import numpy as np

from bayes_color.kernels import kernel


class Neighbourhood:
    """Weighted sums in which a cell counts less for each step and each change on the way to it.

    Args:
        guide: (3, h, w) log colours.
        reach: The distance, in cells, over which the weight falls by e on even ground.
        edge: The change in log colour over which it falls by e.
    """

    def __init__(self, guide: np.ndarray, reach: float, edge: float) -> None:
        down, across = np.zeros((2, *guide.shape[1:]), np.float32)
        for plane in guide:
            down[1:] += np.abs(plane[1:] - plane[:-1])
            across[:, 1:] += np.abs(plane[:, 1:] - plane[:, :-1])
        slope, step = np.float32(-1 / (edge * len(guide))), np.float32(1 / reach)
        self._down = np.exp(down * slope - step)
        self._across = cv2.transpose(np.exp(across * slope - step))
        self._scale = 1 / self._sum(np.ones_like(down))

    def mean(self, plane: np.ndarray) -> np.ndarray:
        """The weighted mean of an (h, w) float32 plane around each cell."""
        return self._sum(plane) * self._scale

    def _sum(self, plane: np.ndarray) -> np.ndarray:
        return _spread(cv2.transpose(_spread(cv2.transpose(plane), self._across)), self._down)


@kernel
def _spread(plane: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Sum down and up each column. ``links[y]`` is the weight between rows y - 1 and y."""
    height, width = plane.shape
    out, below = np.empty_like(plane), np.zeros(width, np.float32)
    for x in range(width):
        out[0, x] = plane[0, x]
    for y in range(1, height):
        above, row = out[y - 1], out[y]
        for x in range(width):
            row[x] = plane[y, x] + links[y, x] * above[x]
    for y in range(height - 2, -1, -1):
        for x in range(width):
            below[x] = links[y + 1, x] * (plane[y + 1, x] + below[x])
            out[y, x] += below[x]
    return out
