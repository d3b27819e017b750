"""A frame at halving resolutions, and crops of one size around any boxes in it."""

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.radiance import Radiance

_SMALLEST_SIDE = 8
_TINY, _HUGE = np.float32(1e-20), np.float32(1e15)


class Pyramid:
    """A frame's linear RGB. Crops and coarser levels are positive and finite, whatever it holds.

    Attributes:
        levels: (h, w, 3) float32, from the frame itself down. There are at least two.
        mean_colour: (3,) the frame's mean, which stands for its light by the grey-world assumption.
    """

    def __init__(self, radiance: Radiance) -> None:
        self.radiance, self.shape = radiance, radiance.shape
        self.levels = [radiance.mean, _halve(radiance.mean)]
        while min(self.levels[-1].shape[:2]) >= 2 * _SMALLEST_SIDE:
            self.levels.append(_halve(self.levels[-1]))
        self.mean_colour = self.levels[-1].reshape(-1, 3).mean(axis=0)

    def crops(
        self, corners: np.ndarray, size: int, context: float = 1.0, finest: np.ndarray | int = 0
    ) -> np.ndarray:
        """Resample boxes to squares. Returns (n, 3, size, size); the frame's edge is repeated.

        `context` is the side of a crop, in sides of its box. A `finest` level above 0 blurs it.
        """
        crops = np.empty((len(corners), 3, size, size), np.float32)
        sides = np.subtract(corners[:, 2:], corners[:, :2], dtype=float)
        levels = np.rint(np.log2(sides.prod(axis=1) * (context / size) ** 2) / 2)
        levels = np.minimum(np.maximum(levels, finest), len(self.levels) - 1).astype(int)
        windows = (corners + np.c_[-sides, sides] * (context - 1) / 2) / 2.0 ** levels[:, None]
        for level in set(levels.tolist()):
            _resample(self.levels[level], np.ascontiguousarray(windows), levels == level, crops)
        return crops


def _halve(image: np.ndarray) -> np.ndarray:
    """The means of 2x2 pixels."""
    height, width = (max(side // 2, 1) for side in image.shape[:2])
    half = cv2.resize(image[: 2 * height, : 2 * width], (width, height))
    return np.fmin(np.fmax(half, _TINY, out=half), _HUGE, out=half)


@kernel
def _resample(
    image: np.ndarray, windows: np.ndarray, is_chosen: np.ndarray, crops: np.ndarray
) -> None:
    """Fill the chosen crops by bilinear interpolation."""
    size, flat, pitch = crops.shape[2], image.reshape(-1), 3 * image.shape[1]
    # For x and for y: the offsets of the two nearest pixels, and the weight of the second.
    offsets, weights = np.empty((2, 2, size), np.uint64), np.empty((2, size), np.float32)
    for crop in range(len(crops)):
        if not is_chosen[crop]:
            continue
        for axis in range(2):
            start, last = windows[crop, axis], image.shape[1 - axis] - 1
            step, stride = (windows[crop, axis + 2] - start) / size, pitch if axis else 3
            for i in range(size):
                place = min(max(start + (i + 0.5) * step - 0.5, 0), last)
                offsets[axis, 0, i] = int(place) * stride
                offsets[axis, 1, i] = min(int(place) + 1, last) * stride
                weights[axis, i] = place - int(place)
        for y in range(size):
            top, bottom, down = offsets[1, 0, y], offsets[1, 1, y], weights[1, y]
            for x in range(size):
                across = weights[0, x]
                for c in range(3):
                    left, right = offsets[0, 0, x] + np.uint64(c), offsets[0, 1, x] + np.uint64(c)
                    upper = flat[top + left] + across * (flat[top + right] - flat[top + left])
                    lower = flat[bottom + left]
                    lower += across * (flat[bottom + right] - lower)
                    value = upper + down * (lower - upper)
                    crops[crop, c, y, x] = min(value if value > _TINY else _TINY, _HUGE)
