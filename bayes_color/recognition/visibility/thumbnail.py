"""A small copy of a frame, on which veils and covers are measured."""

import math

import cv2
import numpy as np

from bayes_color._native.kernels import kernel

# About 128x96: kerbs and road paint survive, while sensor noise and a cloth's weave average out.
_CELLS = 12_288
_LEAST_SIDE = 48


class Thumbnail:
    """The means of square cells of pixels.

    Attributes:
        colour: (h, w, 3) linear RGB.
        grey: (h, w) the mean of the channels.
        bright: The grey level that a twentieth of the frame reaches.
        log_grey: (h, w) log grey, levelled off near black.
    """

    def __init__(self, mean: np.ndarray) -> None:
        size = max(round(math.sqrt(mean.shape[0] * mean.shape[1] / _CELLS)), 1)
        self.colour = _pool(mean, max(min(size, min(mean.shape[:2]) // 2), 1))
        self.grey = cv2.transform(self.colour, np.full((1, 3), 1 / 3))
        self.bright = max(percentile(self.grey[::3, ::3], 95), 1e-30)
        self.log_grey = cv2.log(self.grey + np.float32(1e-3 * self.bright))

    @property
    def is_measurable(self) -> bool:
        """Whether the frame is large enough to be a view, and not a patch of one material."""
        return min(self.grey.shape) >= _LEAST_SIDE


def percentile(values: np.ndarray, percent: float) -> float:
    """The nearest-rank percentile, at a tenth of the cost of NumPy's."""
    rank = int(percent / 100 * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


@kernel
def _pool(mean: np.ndarray, size: int) -> np.ndarray:
    height, width = mean.shape[0] // size, mean.shape[1] // size
    cells, rows = np.empty((height, width, 3), np.float32), mean.reshape(mean.shape[0], -1)
    sums, weight = np.empty(rows.shape[1], np.float32), np.float32(1 / size**2)
    zero, one, two = np.float32(0), np.uint64(1), np.uint64(2)
    for y in range(height):
        sums[:] = 0
        for index in range(y * size, (y + 1) * size):
            row = rows[index]
            for i in range(sums.size):
                sums[i] += weight * row[i]
        for x in range(width):
            r = g = b = zero
            for pixel in range(x * size, (x + 1) * size):
                at = np.uint64(3 * pixel)
                r, g, b = r + sums[at], g + sums[at + one], b + sums[at + two]
            cells[y, x, 0], cells[y, x, 1], cells[y, x, 2] = (
                max(r, zero),
                max(g, zero),
                max(b, zero),
            )
    return cells
