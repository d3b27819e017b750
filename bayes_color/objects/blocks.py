"""A frame as small square blocks, whose colours are far less noisy than its pixels'."""

import functools
from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color.radiance import Radiance
from bayes_color.simd import load_quad, store_quad
from bayes_color.threads import SharedJob

# Demosaicing and compression make neighbouring pixels' noise alike.
_CORRELATION = 2.0
# A clipped channel is only a lower bound. It gets this deviation, as a share of its value.
_CLIPPED_DEVIATION = np.float32(0.02)
# A block is a highlight when it clips and even its darkest channel reaches this share of that.
_WHITISH = np.float32(0.6)
_SHARED_PIXELS = 100_000

NOISE, BRIGHTNESS = 3, 4
"""Planes of `Blocks.features`: the variance of the three roots together, and R + G + B."""


class Blocks(NamedTuple):
    """Arrays of (rows, columns, ...) blocks.

    Attributes:
        step: A block's side, in pixels.
        mean: Linear RGB.
        variance: Of that mean.
        clipped: Which channels are only lower bounds.
        features: (5, rows, columns) the roots of r, g and b, in which photon noise is the same for
            every hue; then their `NOISE`, infinite in a highlight; then the `BRIGHTNESS`.
    """

    step: int
    mean: np.ndarray
    variance: np.ndarray
    clipped: np.ndarray
    features: np.ndarray


def block_step(shape: tuple[int, int]) -> int:
    """1 pixel at 160x120, 2 at 320x240, 3 at 640x480, 5 at 1920x1080."""
    return max(1, min(int(np.sqrt(np.sqrt(shape[0] * shape[1]) / 55)), *shape))


def to_blocks(radiance: Radiance, mask: np.ndarray | None = None) -> Blocks:
    """Average the frame in blocks. Those outside the mask get no trust."""
    step = block_step(radiance.shape)
    height, width = radiance.shape[0] // step, radiance.shape[1] // step
    mean, variance = np.empty((2, height, width, 3), np.float32)
    features = np.empty((5, height, width), np.float32)
    blocks = Blocks(step, mean, variance, np.empty(mean.shape, bool), features)
    job = functools.partial(_fill_rows, radiance.mean, radiance.variance, blocks)
    SharedJob(job, height, least=_SHARED_PIXELS // (width * step**2) + 1).finish()
    if mask is not None:
        features[NOISE][~mask[step // 2 :: step, step // 2 :: step][:height, :width]] = np.inf
    return blocks


@kernel
def _fill_rows(
    mean: np.ndarray, variance: np.ndarray, blocks: Blocks, start: int, stop: int
) -> None:
    step = blocks.step
    scratch = np.zeros((2, 3 * mean.shape[1] + 3 * step + 1), np.float32)
    share = np.float32(min(_CORRELATION / step**2, 1))
    for y in range(start, stop):
        means, variances = blocks.mean[y].reshape(-1), blocks.variance[y].reshape(-1)
        for pixels, result in ((mean, means), (variance, variances)):
            _average(pixels[y * step : (y + 1) * step].reshape(step, -1), scratch, result)
        _describe(means, variances, share, blocks.features, y)
        clipped = blocks.clipped[y].reshape(-1)
        for i in range(means.size):
            clipped[i], variances[i] = variances[i] == np.inf, _doubt(means[i], variances[i], share)


@borrowing_kernel
def _average(lines: np.ndarray, scratch: np.ndarray, means: np.ndarray) -> None:
    """Sum a block at every pixel, which vectorises, and keep those that are wanted."""
    (step, size), columns, squares = lines.shape, scratch[0], scratch[1]
    zero, scale = np.float32(0), np.float32(1 / step**2)
    for line in range(step):
        for i in range(size):
            columns[i] = scale * lines[line, i] + (columns[i] if line else zero)
    for shift in range(step):
        shifted = columns[3 * shift :]
        for i in range(size):
            squares[i] = shifted[i] + (squares[i] if shift else zero)
    for x in range(means.size // 3):
        store_quad(columns, 3 * x, load_quad(squares, 3 * x * step))
    for i in range(means.size):
        means[i] = columns[i]


@inlined_kernel
def _doubt(mean: float, variance: float, share: float) -> float | np.float32:
    """The variance of a block's mean, from the mean variance of its pixels."""
    return variance * share if variance < np.inf else (_CLIPPED_DEVIATION * mean) ** 2


@inlined_kernel
def _channel(mean: float, variance: float, darkest: float, scale: float, share: float) -> tuple:
    """A channel's root chromaticity, and the variance of that."""
    value = mean * scale if mean > 0 else np.float32(0)
    noise = (
        _doubt(mean, variance, share) * scale * scale / (np.float32(4) * value + np.float32(0.08))
    )
    is_highlight = (not variance < np.inf) & (darkest > _WHITISH * mean)
    return np.sqrt(value), np.float32(np.inf) if is_highlight else noise


@borrowing_kernel
def _describe(
    mean: np.ndarray, variance: np.ndarray, share: float, features: np.ndarray, y: int
) -> None:
    """The row is flat, and the channels spelled out, so that the loop vectorises."""
    zero = np.float32(0)
    for i in range(mean.size // 3):
        r, g, b = mean[3 * i], mean[3 * i + 1], mean[3 * i + 2]
        total = max(r, zero) + max(g, zero) + max(b, zero)
        darkest, scale = max(min(r, g, b), zero), np.float32(1) / total
        red = _channel(r, variance[3 * i], darkest, scale, share)
        green = _channel(g, variance[3 * i + 1], darkest, scale, share)
        blue = _channel(b, variance[3 * i + 2], darkest, scale, share)
        features[0, y, i], features[1, y, i], features[2, y, i] = red[0], green[0], blue[0]
        noise = red[1] + green[1] + blue[1]
        usable = (total > zero) & (total < np.inf) & (noise >= zero)
        features[NOISE, y, i] = noise if usable else np.float32(np.inf)
        features[BRIGHTNESS, y, i] = total
