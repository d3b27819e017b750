"""Growing an object's surveyed regions to its exact pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.kernels import kernel
from bayes_color.objects.blocks import Blocks
from bayes_color.objects.survey import Survey
from bayes_color.radiance import Radiance

# How far growth may go beyond the surveyed blocks, and the widest crease to bridge, in blocks.
_REACH, _WIDEST_CREASE = 3, 4
# In root chromaticity, and in variances of a pixel's noise.
_TOLERANCE, _NOISE_VARIANCES = 0.055, 4.0
_BRIGHTNESS_RANGE = 2.5
_SMALL_HOLE = 0.1
_UNTRUSTED = 0.05


@dataclass(frozen=True, eq=False)
class Growth:
    """An object's pixels: `mask` is uint8 over `window`. `examined` pixels were tested for it."""

    window: tuple[slice, slice]
    mask: np.ndarray
    examined: int


def grow_object(
    radiance: Radiance, blocks: Blocks, survey: Survey, members: list[int], labels: np.ndarray
) -> Growth:
    """Grow outwards from an object's regions, over pixels whose `labels` are still 0."""
    regions, is_member = survey.regions, np.zeros(len(survey.sizes) + 1, np.uint8)
    is_member[members] = 1
    own = is_member.take(regions)
    step = blocks.step
    x, y, width, height = cv2.boundingRect(own)
    left, top = max(x - _REACH, 0) * step, max(y - _REACH, 0) * step
    window = np.s_[top : (y + height + _REACH) * step, left : (x + width + _REACH) * step]
    free = labels[window] == 0
    mask = np.zeros(free.shape, np.uint8)
    pixels = radiance.mean, radiance.variance
    examined = _grow(pixels, blocks.features, regions, own, step, left, top, free, mask)

    # Pixels between two patches mix their colours.
    mask = _close(mask, step)
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes, area = np.zeros_like(mask), cv2.countNonZero(mask)
    for outline, (_, _, _, parent) in zip(outlines, nesting[0] if outlines else (), strict=True):
        if parent >= 0:
            is_small = cv2.contourArea(outline) < _SMALL_HOLE * area
            cv2.fillPoly(mask if is_small else holes, [outline], 1)
    # A pixel too dark or too bright to have a colour belongs to whatever surrounds it.
    narrow = _close(mask, _WIDEST_CREASE * step // 2)
    gaps = np.divmod(np.flatnonzero((narrow | holes) > mask), mask.shape[1])
    totals, noise = (values[window][gaps].sum(axis=1) for values in pixels)
    darkest = np.exp(survey.colours[members]).sum(axis=1).min()
    is_crease = narrow[gaps] & (totals < darkest / 2)
    mask[gaps] = is_crease | ~(noise < np.square(_UNTRUSTED * totals))
    mask &= free
    return Growth(window, mask, examined + len(noise))


def _close(mask: np.ndarray, radius: int) -> np.ndarray:
    padded = cv2.copyMakeBorder(mask, radius, radius, radius, radius, cv2.BORDER_CONSTANT)
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, square)[radius:-radius, radius:-radius].copy()


@kernel
def _grow(
    pixels: tuple,
    features: np.ndarray,
    regions: np.ndarray,
    own: np.ndarray,
    step: int,
    left: int,
    top: int,
    free: np.ndarray,
    mask: np.ndarray,
) -> int:
    """Breadth first. Each pixel is compared with the block that its growth set out from."""
    mean, variance = pixels
    height, width = mask.shape
    rows, columns = own.shape
    queue = np.empty((mask.size, 4), np.int32)
    head = tail = examined = 0
    for row in range(top // step, min((top + height) // step, rows)):
        for column in range(left // step, min((left + width) // step, columns)):
            if not own[row, column]:
                continue
            inside = 0 < row < rows - 1 and 0 < column < columns - 1
            inside = inside and own[row - 1, column] & own[row + 1, column] != 0
            inside = inside and own[row, column - 1] & own[row, column + 1] != 0
            for y in range(row * step - top, (row + 1) * step - top):
                for x in range(column * step - left, (column + 1) * step - left):
                    mask[y, x] = 1
                    examined += 1
                    if not inside:
                        queue[tail, 0], queue[tail, 1] = y, x
                        queue[tail, 2], queue[tail, 3] = row, column
                        tail += 1
    while head < tail:
        row, column = queue[head, 2], queue[head, 3]
        for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            y, x = queue[head, 0] + down, queue[head, 1] + across
            if not (0 <= y < height and 0 <= x < width) or mask[y, x] or not free[y, x]:
                continue
            v, u = y + top, x + left
            block_row, block_column = min(v // step, rows - 1), min(u // step, columns - 1)
            if max(abs(block_row - row), abs(block_column - column)) > _REACH:
                continue
            if regions[block_row, block_column] >= 0 and not own[block_row, block_column]:
                continue
            examined += 1
            total = mean[v, u, 0] + mean[v, u, 1] + mean[v, u, 2]
            distance = noise = 0.0
            for c in range(3):
                share = max(mean[v, u, c] / total, 0)
                distance += (np.sqrt(share) - features[row, column, c]) ** 2
                if variance[v, u, c] < np.inf:
                    noise += variance[v, u, c] / ((4 * share + 0.08) * total * total)
            alike = distance < _TOLERANCE**2 + _NOISE_VARIANCES * noise
            if (
                alike
                and 1 / _BRIGHTNESS_RANGE < total / features[row, column, 4] < _BRIGHTNESS_RANGE
            ):
                mask[y, x] = 1
                queue[tail, 0], queue[tail, 1], queue[tail, 2], queue[tail, 3] = y, x, row, column
                tail += 1
        head += 1
    return examined
