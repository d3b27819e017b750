"""The image quality check of a frame. Only ratios count, since radiance has no absolute scale."""

from typing import NamedTuple

import cv2
import numpy as np

from bayes_color._native.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color._native.simd import quantile, quick_log
from bayes_color.errors import InputError
from bayes_color.radiance import Radiance
from bayes_color.recognition.validity import Validity

# The frame is judged on about this many blocks, each the mean of 4x4 sampled pixels.
_BLOCKS = 3072
_BLOCK = 4
_LIT_SIGNAL_TO_NOISE, _BLACK_SIGNAL_TO_NOISE = 6.0, 3.0
_MOST_CLIPPED = 0.95
_STRONGEST = 0.995
# In log units. Crops of plain asphalt have about twice these.
_LEAST_CONTRAST = 0.025
_LEAST_COLOUR = 0.02
_PLAIN_RANGE = 1.5
# What noise alone gives, with a margin, in units of its relative size in a channel or in grey.
_CONTRAST_OF_NOISE, _COLOUR_OF_NOISE, _CONTRAST_OF_SPECKLE = 0.3, 0.25, 0.38

_FINDINGS = (
    Validity.OK,
    Validity.OVEREXPOSED,
    Validity.DARK,
    Validity.COVERED,
    Validity.MONOCHROME,
)
_OK, _OVEREXPOSED, _DARK, _COVERED, _MONOCHROME, _BAD_MEAN, _BAD_VARIANCE = range(7)
# Planes of the blocks, after their red, green and blue. The last two count clipped pixels.
_GREY, _SQUARED_GREY, _DEVIATION, _PARTLY_CLIPPED, _WHITE = range(3, 8)
_ZERO, _THIRD = np.float32(0), np.float32(1 / 3)


class ImageQuality(NamedTuple):
    """Whether the camera can see, and which blocks of the frame show nothing but noise."""

    validity: Validity
    is_black: np.ndarray

    def black_areas(self, shape: tuple[int, int]) -> np.ndarray | None:
        """The mask of the black areas in a frame of this height and width, if there are any."""
        # Smaller ones are creases in something that can be seen.
        square = np.ones((3, 3), np.uint8)
        areas = cv2.dilate(cv2.erode(self.is_black, square), square, iterations=2)
        if not cv2.countNonZero(areas):
            return None
        return cv2.resize(areas, shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)


def check_quality(radiance: Radiance) -> ImageQuality:
    """Check whether a frame is usable. Raises `InputError` for NaN or a negative variance."""
    finding, is_black = _measure(radiance.mean, radiance.variance)
    if finding == _BAD_MEAN:
        raise InputError("the radiance holds NaN or infinite values")
    if finding == _BAD_VARIANCE:
        raise InputError("the variance holds NaN or negative values")
    return ImageQuality(_FINDINGS[finding], is_black)


@kernel
def _measure(mean: np.ndarray, variance: np.ndarray) -> tuple[np.int64, np.ndarray]:
    shrink = max(np.sqrt(mean.shape[0] * mean.shape[1] / _BLOCKS), _BLOCK)
    height, width = max(int(mean.shape[0] / shrink), 1), max(int(mean.shape[1] / shrink), 1)
    blocks, work = (
        np.zeros((8, height, width), np.float32),
        np.zeros((9, height * width), np.float32),
    )
    columns, is_black = np.empty(_BLOCK * width, np.uint64), np.empty((height, width), np.uint8)
    for x in range(columns.size):
        columns[x] = 3 * (x * mean.shape[1] // columns.size)
    flat = mean.reshape(-1), variance.reshape(-1)
    finding = _check(flat[0], flat[1])
    if finding != _OK:
        return np.int64(finding), is_black
    for y in range(_BLOCK * height):
        start = 3 * mean.shape[1] * (y * mean.shape[0] // (_BLOCK * height))
        _add_row(flat[0][start:], flat[1][start:], columns, blocks, y // _BLOCK)
    planes, black = blocks.reshape(8, -1), is_black.reshape(-1)
    for i in range(black.size):
        planes[_DEVIATION, i] = np.sqrt(planes[_DEVIATION, i])
        black[i] = planes[_GREY, i] <= _BLACK_SIGNAL_TO_NOISE * planes[_DEVIATION, i]
    return np.int64(_diagnose(planes, width, work)), is_black


@borrowing_kernel
def _check(mean: np.ndarray, variance: np.ndarray) -> int:
    # Tested as bits, which vectorise as narrow integers. Both have their sign in the top bit.
    means, variances, infinity = mean.view(np.uint32), variance.view(np.uint32), 0x7F800000
    largest = worst = np.uint32(0)
    for i in range(means.size):
        largest = max(largest, np.uint32(means[i] & np.uint32(0x7FFFFFFF)))
        worst = max(worst, np.uint32(0) if variances[i] == np.uint32(1 << 31) else variances[i])
    return _BAD_MEAN if largest >= infinity else _BAD_VARIANCE if worst > infinity else _OK


@borrowing_kernel
def _add_row(
    mean: np.ndarray, variance: np.ndarray, columns: np.ndarray, blocks: np.ndarray, y: int
) -> None:
    weight, one, two = np.float32(_BLOCK**-2.0), np.uint64(1), np.uint64(2)
    for x in range(blocks.shape[2]):
        red = green = blue = squares = noise = _ZERO
        partly = white = 0
        for i in range(_BLOCK):
            at = columns[_BLOCK * x + i]
            r, g, b = mean[at], mean[at + one], mean[at + two]
            red, green, blue, squares = red + r, green + g, blue + b, squares + (r + g + b) ** 2
            variances = variance[at], variance[at + one], variance[at + two]
            total = variances[0] + variances[1] + variances[2]
            if total == np.inf:
                total, count = _ZERO, 0
                for c in range(3):
                    count += variances[c] == np.inf
                    total += _ZERO if variances[c] == np.inf else variances[c]
                partly, white = partly + 1, white + (count == 3)
            noise += total
        grey = _THIRD * (red + green + blue)
        for plane, value in enumerate(
            (red, green, blue, grey, _THIRD**2 * squares, _THIRD * noise)
        ):
            blocks[plane, y, x] += weight * value
        if partly:
            blocks[_PARTLY_CLIPPED, y, x] += partly
            blocks[_WHITE, y, x] += white


@borrowing_kernel
def _diagnose(blocks: np.ndarray, width: int, work: np.ndarray) -> int:
    size, white, brightest, lit, usable = blocks.shape[1], _ZERO, _ZERO, 0, 0
    logs, grey, noise, is_lit, is_usable = work[:3], work[3], work[4], work[5], work[6]
    for i in range(size):
        white, brightest = white + blocks[_WHITE, i], max(brightest, blocks[_GREY, i])
        is_lit[i] = blocks[_GREY, i] > _LIT_SIGNAL_TO_NOISE * blocks[_DEVIATION, i]
        is_usable[i] = is_lit[i] if blocks[_PARTLY_CLIPPED, i] == 0 else _ZERO
        lit, usable = lit + (is_lit[i] > 0), usable + (is_usable[i] > 0)
    if white > _MOST_CLIPPED * size * _BLOCK**2:
        return _OVEREXPOSED
    if lit < 0.1 * size:
        return _DARK
    floor = max(np.float32(1e-3) * brightest, np.float32(1e-37))
    for c in range(3):
        for i in range(size):
            logs[c, i] = quick_log(max(blocks[c, i], floor))
            grey[i] += _THIRD * logs[c, i]
    for i in range(size):
        noise[i] = blocks[_DEVIATION, i] / max(blocks[_GREY, i], floor)
    if min(width, size // width) >= 8 and not _has_detail(
        blocks, width, grey, noise, is_lit, work[7]
    ):
        return _COVERED
    if usable >= 0.1 * size and not _has_colour(logs, width, grey, noise, is_usable, work[7:]):
        return _MONOCHROME
    return _OK


@borrowing_kernel
def _has_detail(
    blocks: np.ndarray,
    width: int,
    grey: np.ndarray,
    noise: np.ndarray,
    is_lit: np.ndarray,
    speckles: np.ndarray,
) -> bool:
    """A covered lens still shows noise and smooth shading, but no detail."""
    # Behind a cover the camera raises its gain, and is far noisier than its model says.
    for i in range(grey.size):
        speckles[i] = blocks[_SQUARED_GREY, i] / blocks[_GREY, i] ** 2 - np.float32(1)
    speckle = np.sqrt(max(quantile(speckles, is_lit, 0.5), 0))
    least = max(_LEAST_CONTRAST, _CONTRAST_OF_SPECKLE * speckle)
    least = max(least, _CONTRAST_OF_NOISE * quantile(noise, is_lit, 0.5))
    height = grey.size // width
    wanted = _at_or_above(_STRONGEST, (height - 4) * (width - 4))
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            detail = _sum_square(grey, width, y - 1, x - 1, np.int64(2)) / 4
            detail -= _sum_square(grey, width, y - 2, x - 2, np.int64(4)) / 16
            wanted -= abs(detail) * is_lit[y * width + x] >= least
            if wanted == 0:
                return True
    return False


@borrowing_kernel
def _has_colour(
    logs: np.ndarray,
    width: int,
    grey: np.ndarray,
    noise: np.ndarray,
    is_usable: np.ndarray,
    work: np.ndarray,
) -> bool:
    height, is_inner, three, count = grey.size // width, work[1], np.int64(3), 0
    for y in range(1, height - 1):
        above, row, below = (
            is_usable[(y - 1) * width :],
            is_usable[y * width :],
            is_usable[(y + 1) * width :],
        )
        inner = is_inner[y * width + 1 :]
        for x in range(width - 2):
            value = np.float32(1)
            for dx in range(3):
                value *= above[x + dx] * row[x + dx] * below[x + dx]
            inner[x], count = value, count + int(value > 0)
    if not count:
        return True
    # Infrared pictures are often tinted. But so is a plain surface, whose brightness varies little.
    is_varied = quantile(grey, is_inner, 0.95) - quantile(grey, is_inner, 0.05) > _PLAIN_RANGE
    wanted = _at_or_above(_STRONGEST, 3 * count)
    for c in range(3):
        chroma, tint = logs[c], _ZERO
        for i in range(grey.size):
            chroma[i] -= grey[i]
            tint += chroma[i] * is_inner[i]
        for i in range(grey.size):
            if is_inner[i]:
                y, x = divmod(i - width - 1, width)
                own = _sum_square(chroma, width, y, x, three) / 9 - is_varied * tint / count
                spread = _COLOUR_OF_NOISE * _sum_square(noise, width, y, x, three) / 9
                wanted -= abs(own) - spread >= _LEAST_COLOUR
                if wanted == 0:
                    return True
    return False


@inlined_kernel
def _sum_square(plane: np.ndarray, width: int, top: int, left: int, side: int) -> np.float32:
    total = _ZERO
    for y in range(side):
        for x in range(side):
            total += plane[np.uint64((top + y) * width + left + x)]
    return total


@inlined_kernel
def _at_or_above(share: float, count: int) -> int:
    """How many of some values reach their quantile."""
    return count - int(share * count)
