"""A frame as small square blocks, whose colours are far less noisy than its pixels'."""

from dataclasses import dataclass

import numpy as np

from bayes_color.kernels import called_kernel, kernel
from bayes_color.radiance import Radiance

# Demosaicing and compression make neighbouring pixels' noise alike.
_CORRELATION = 2.0
# A clipped channel is only a lower bound. It gets this deviation, as a share of its value.
_CLIPPED_DEVIATION = 0.02
# A block is a highlight when it clips and even its darkest channel reaches this share of that.
_WHITISH = 0.6


@dataclass(frozen=True, eq=False)
class Blocks:
    """Arrays of (rows, columns, ...) blocks.

    Attributes:
        step: A block's side, in pixels.
        mean: Linear RGB.
        variance: Of that mean.
        clipped: Which channels are only lower bounds.
        features: The roots of r, g and b, in which photon noise is the same for every hue; then
            the variance of those three together, infinite in a highlight; then R + G + B.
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
    for source, target in ((radiance.mean, mean), (radiance.variance, variance)):
        _average(source.reshape(len(source), -1), step, target.reshape(height, -1))
    clipped = np.isinf(variance)
    features = np.empty((height, width, 5), np.float32)
    share = np.float32(min(_CORRELATION / step**2, 1))
    _describe(mean.reshape(-1), variance.reshape(-1), share, features.reshape(-1))
    if mask is not None:
        features[~mask[step // 2 :: step, step // 2 :: step][:height, :width], 3] = np.inf
    return Blocks(step, mean, variance, clipped, features)


@kernel
def _average(rows: np.ndarray, step: int, means: np.ndarray) -> None:
    sums = np.empty(means.shape[1] * step, np.float32)
    scale = np.float32(1 / step**2)
    for y in range(means.shape[0]):
        for i in range(sums.size):
            sums[i] = 0
        for line in range(y * step, (y + 1) * step):
            for i in range(sums.size):
                sums[i] += rows[line, i]
        at = np.uint64(0)
        for x in range(means.shape[1] // 3):
            red = green = blue = np.float32(0)
            for _ in range(step):
                red += sums[at]
                green += sums[at + np.uint64(1)]
                blue += sums[at + np.uint64(2)]
                at += np.uint64(3)
            means[y, 3 * x] = red * scale
            means[y, 3 * x + 1] = green * scale
            means[y, 3 * x + 2] = blue * scale


@called_kernel
def _channel(mean: float, variance: float, darkest: float, scale: float, share: float) -> tuple:
    """A channel's root chromaticity, the variance of its mean, and that of the root."""
    value = mean * scale if mean > 0 else np.float32(0)
    is_clipped = not variance < np.inf
    doubt = (np.float32(_CLIPPED_DEVIATION) * mean) ** 2 if is_clipped else variance * share
    noise = doubt * scale * scale / (np.float32(4) * value + np.float32(0.08))
    is_highlight = is_clipped & (darkest > _WHITISH * mean)
    return np.sqrt(value), doubt, np.float32(np.inf) if is_highlight else noise


@kernel
def _describe(mean: np.ndarray, variance: np.ndarray, share: float, features: np.ndarray) -> None:
    """The arrays are flat, and the channels spelled out, so that the loop vectorises."""
    zero = np.float32(0)
    for i in range(mean.size // 3):
        r, g, b = mean[3 * i], mean[3 * i + 1], mean[3 * i + 2]
        total = max(r, zero) + max(g, zero) + max(b, zero)
        darkest, scale = max(min(r, g, b), zero), np.float32(1) / total
        red = _channel(r, variance[3 * i], darkest, scale, share)
        green = _channel(g, variance[3 * i + 1], darkest, scale, share)
        blue = _channel(b, variance[3 * i + 2], darkest, scale, share)
        variance[3 * i], variance[3 * i + 1], variance[3 * i + 2] = red[1], green[1], blue[1]
        features[5 * i], features[5 * i + 1], features[5 * i + 2] = red[0], green[0], blue[0]
        noise = red[2] + green[2] + blue[2]
        usable = (total > zero) & (total < np.inf) & (noise >= zero)
        features[5 * i + 3] = noise if usable else np.float32(np.inf)
        features[5 * i + 4] = total
