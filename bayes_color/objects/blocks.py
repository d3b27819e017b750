"""A frame as small square blocks, whose colours are far less noisy than its pixels'."""

from dataclasses import dataclass

import numpy as np

from bayes_color.kernels import kernel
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
    _describe(mean.reshape(-1, 3), variance.reshape(-1, 3), share, features.reshape(-1, 5))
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


@kernel
def _describe(mean: np.ndarray, variance: np.ndarray, share: float, features: np.ndarray) -> None:
    zero = np.float32(0)
    for i in range(len(mean)):
        red, green, blue = max(mean[i, 0], zero), max(mean[i, 1], zero), max(mean[i, 2], zero)
        total = red + green + blue
        scale = np.float32(1) / total
        noise = zero
        for c in range(3):
            value = mean[i, c] * scale if mean[i, c] > zero else zero
            if variance[i, c] < np.inf:
                variance[i, c] *= share
            else:
                variance[i, c] = (np.float32(_CLIPPED_DEVIATION) * mean[i, c]) ** 2
                if min(red, green, blue) > _WHITISH * mean[i, c]:
                    noise = np.float32(np.inf)
            features[i, c] = np.sqrt(value)
            noise += variance[i, c] * scale * scale / (np.float32(4) * value + np.float32(0.08))
        usable = zero < total < np.inf and noise >= zero
        features[i, 3] = noise if usable else np.inf
        features[i, 4] = total
