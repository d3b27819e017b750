"""A frame at halving resolutions, and crops of one size around any boxes in it."""

from functools import cached_property

import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
from bayes_color.radiance import Radiance

# A smaller level holds less than any crop needs.
_SMALLEST_SIDE = 8
# Bounds within which logs and squares stay finite in float32.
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

    @cached_property
    def median_brightness(self) -> float:
        """The unit in which a patch's brightness is given."""
        image = self.levels[min(3, len(self.levels) - 1)]
        return float(np.median(image.reshape(-1, 3) @ np.full(3, 1 / 3, np.float32)))

    def crops(self, corners: np.ndarray, size: int, context: float = 1.0) -> np.ndarray:
        """Resample boxes to squares. Returns (n, 3, size, size); the frame's edge is repeated.

        Args:
            context: The side of a crop, in sides of its box.
        """
        crops = np.empty((len(corners), 3, size, size), np.float32)
        windows, levels = _place(
            np.array(corners, float, order="C"), context, size, len(self.levels)
        )
        for level in set(levels.tolist()):
            _resample(self.levels[level], windows, levels == level, crops)
        return crops


@kernel
def _place(corners: np.ndarray, context: float, size: int, count: int) -> tuple:
    """Each box's window in the pixels of the level that is nearest to its crop, and that level."""
    windows, levels = np.empty((len(corners), 4)), np.empty(len(corners), np.int64)
    for i in range(len(corners)):
        area = (corners[i, 2] - corners[i, 0]) * (corners[i, 3] - corners[i, 1])
        nearest = np.rint(np.log2(area * (context / size) ** 2) / 2)
        levels[i] = min(max(nearest, 0), count - 1)
        for side in range(4):
            own, opposite = corners[i, side], corners[i, side ^ 2]
            windows[i, side] = (own + (context - 1) * (own - opposite) / 2) / 2.0 ** levels[i]
    return windows, levels


@inlined_kernel
def _bounded(value: np.float32) -> np.float32:
    value = value if value > _TINY else _TINY
    return value if value < _HUGE else _HUGE


@kernel
def _halve(image: np.ndarray) -> np.ndarray:
    """The means of 2x2 pixels."""
    height, width, _ = image.shape
    half = np.empty((max(height // 2, 1), max(width // 2, 1), 3), np.float32)
    sums = np.empty(3 * max(width, 2), np.float32)
    for y in range(len(half)):
        upper, lower = image[2 * y].reshape(-1), image[min(2 * y + 1, height - 1)].reshape(-1)
        for i in range(upper.size):
            sums[i] = _bounded(np.float32(0.25) * (upper[i] + lower[i]))
        for i in range(upper.size, sums.size):
            sums[i] = sums[i - 3]
        row = half[y].reshape(-1)
        for x in range(half.shape[1]):
            for c in range(3):
                row[3 * x + c] = sums[6 * x + c] + sums[6 * x + 3 + c]
    return half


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
                    crops[crop, c, y, x] = _bounded(upper + down * (lower - upper))
