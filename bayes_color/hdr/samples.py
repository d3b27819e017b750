"""The pixels that calibration looks at, and the pairs of frames that it compares."""

import functools
from typing import NamedTuple

import numpy as np

from bayes_color.hdr.bracket import Bracket


class PixelSamples(NamedTuple):
    """Some pixels of a bracket.

    Attributes:
        codes: (N, 3, pixels), by frame, shortest exposure first, and channel.
        exposures: (N,) relative exposures.
        gains: (N,) amplifier gains.
    """

    codes: np.ndarray
    exposures: np.ndarray
    gains: np.ndarray

    def pairs(self, reach: int = 1) -> list[tuple[int, int]]:
        """Frames that are at most `reach` apart, the shorter exposure first."""
        count = len(self.codes)
        return [(a, b) for a in range(count) for b in range(a + 1, min(a + reach + 1, count))]


@functools.lru_cache(8)
def spread_pixels(height: int, width: int, count: int) -> np.ndarray:
    """The flat indices of about `count` pixels, spread evenly and in step with no pattern.

    The array is shared, so leave it unchanged.
    """
    if height * width <= count:
        return np.arange(height * width)
    steps = np.arange(count)
    golden = (steps * 0.6180339887498949) % 1
    return steps * height // count * width + (golden * width).astype(int)


def take_samples(bracket: Bracket, pixels: np.ndarray) -> PixelSamples:
    """The samples at flat pixel indices of a bracket."""
    order = bracket.order
    codes = bracket.stack.reshape(len(bracket), -1, 3).take(pixels, axis=1)
    codes = np.ascontiguousarray(codes[order].transpose(0, 2, 1))
    return PixelSamples(codes, bracket.exposures[order], bracket.gains[order])
