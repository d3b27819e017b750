"""A small copy of a frame, on which veils and covers are measured."""

import math

import cv2
import numpy as np

# About 128x96: kerbs and road paint survive, while sensor noise and a cloth's weave average out.
_CELLS = 12_288
# A smaller thumbnail is of a patch of one material, not of a view.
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


def _pool(mean: np.ndarray, size: int) -> np.ndarray:
    height, width = mean.shape[0] // size, mean.shape[1] // size
    # Rows are summed first, since OpenCV is slow on the areas of a whole frame.
    rows = mean[: height * size, : width * size].reshape(height, size, -1, 3).sum(axis=1)
    return np.maximum(cv2.resize(rows, (width, height), interpolation=cv2.INTER_AREA) / size, 0)
