"""The pixels that calibration looks at, and the pairs of frames that it compares."""

import functools
from typing import NamedTuple

import numpy as np

from bayes_color.hdr.bracket import Bracket

# Rare brightnesses are found among this many pixels, in this many bands.
_CANDIDATES, _STRATA = 120_000, 48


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


def pixels_of_every_brightness(bracket: Bracket, allowed: np.ndarray, count: int) -> np.ndarray:
    """About `count` flat indices within an (H, W) mask, favouring rare brightnesses."""
    pixels = spread_pixels(allowed.shape[0], allowed.shape[1], _CANDIDATES)
    pixels = pixels[allowed.ravel()[pixels]]
    if len(pixels) <= count:
        return pixels
    # Choosing a pixel by its own codes would choose by its noise, so a neighbour stands in.
    brightness = take_samples(bracket, np.maximum(pixels - 1, 0)).codes.sum(axis=(0, 1))
    strata = (brightness * (_STRATA / (brightness.max() + 1))).astype(int)
    chance = 1 / np.bincount(strata)[strata]
    priority = np.random.default_rng(0).random(len(pixels)) / chance
    return np.sort(pixels[np.argpartition(priority, count)[:count]])
