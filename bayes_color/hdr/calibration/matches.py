"""Which level in one frame shows the same light as which level in another."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayes_color.hdr.camera_model import LEVELS, CameraModel
from bayes_color.hdr.samples import PixelSamples
from bayes_color.hdr.tables import code_tables

# A match is the mean of a band of levels, if that holds enough values.
_BINS, _FEWEST_IN_BIN = 64, 6
# Each frame is matched with the next two, so that one bad frame does not break the chain.
_REACH = 2


class Matches(NamedTuple):
    """Points on the curves that map one frame's levels to another's. Each field is (points,).

    Attributes:
        shorter: the frame with the shorter exposure, counting through all the brackets.
        longer: the other frame.
        low: the level in the shorter exposure.
        high: the level in the longer one.
        error: the point's standard error across the curve, in levels.
        channel: its colour channel; 0 if the three were pooled.
    """

    shorter: np.ndarray
    longer: np.ndarray
    low: np.ndarray
    high: np.ndarray
    error: np.ndarray
    channel: np.ndarray


def match_histograms(samples: Sequence[PixelSamples], camera: CameraModel) -> Matches:
    """Match levels of equal rank. This needs no response, but noise bends it a little."""
    points = []
    for bracket, a, b, offset in _all_pairs(samples):
        scale = 255 / camera.top_code(bracket.codes.dtype)
        low, high = (np.sort(bracket.codes[i], axis=None, kind="stable") * scale for i in (a, b))
        # The ranks of a blurred plateau match each other, which would pass for a steep shoulder.
        top = 0.95 * camera.clip_level
        cut_off = (low <= camera.floor_level) | (np.maximum(low, high) >= top)
        bins = _bins((low + high) / 2)
        means, counts = _bin_means(bins, np.ones(len(low)), low, high, cut_off)
        good = (counts >= _FEWEST_IN_BIN) & (means[2] < 0.05)
        error = np.sqrt(0.1 + 10 / counts[good])
        points.append(np.broadcast_arrays(a + offset, b + offset, *means[:2, good], error, 0))
    return Matches(*map(np.concatenate, zip(*points, strict=True)))


def match_pixels(
    samples: Sequence[PixelSamples], camera: CameraModel, by_channel: bool = False
) -> Matches:
    """Match the levels of the same pixels, given a rough model that sorts out moving ones."""
    points = []
    for bracket, a, b, offset in _all_pairs(samples):
        pair = compare_frames(bracket, a, b, camera)
        # Binning by the best estimate of the light is the one way that noise does not bias.
        bins = (
            _bins((pair.low + pair.high) / 2) + by_channel * _BINS * np.arange(3)[:, None]
        ).ravel()
        residual = (pair.difference / np.sqrt(pair.variance)).ravel()
        weights = 1 / (1 + residual**2 / 16)
        for _ in range(3):
            (centre,), _ = _bin_means(bins, weights, residual)
            weights = np.exp(-((residual - centre[bins]) ** 2) / 18)
        low, high = (
            bracket.codes[i].ravel() * (255 / camera.top_code(bracket.codes.dtype)) for i in (a, b)
        )
        means, counts = _bin_means(bins, weights, low, high)
        (at_floor, clipped), _ = _bin_means(
            bins, np.ones(len(low)), low <= camera.floor_level, ~pair.unclipped.ravel()
        )
        good = (counts >= _FEWEST_IN_BIN) & (at_floor < 0.1) & (clipped < 0.1)
        low, high = means[:, good]
        (variance,), _ = _bin_means(bins, weights, pair.variance.ravel())
        across = np.hypot(camera.slope(high), pair.ratio * camera.slope(low))
        error = np.sqrt(variance[good] * (1 / counts[good] + 1 / 2000)) / across
        points.append(
            np.broadcast_arrays(
                a + offset, b + offset, low, high, error, np.flatnonzero(good) // _BINS
            )
        )
    return Matches(*map(np.concatenate, zip(*points, strict=True)))


class FramePair(NamedTuple):
    """The same pixels in two frames. The arrays are (3, pixels).

    Attributes:
        ratio: the second exposure over the first.
        difference: the second signal, less what the first predicts.
        variance: that of the difference.
        low: the level expected in the first frame, from both.
        high: the same for the second.
        unclipped: whether both values are below the clip level.
    """

    ratio: float
    difference: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray
    unclipped: np.ndarray


def compare_frames(samples: PixelSamples, a: int, b: int, camera: CameraModel) -> FramePair:
    """Compare frames a and b through a camera model."""
    ratio = samples.exposures[b] / samples.exposures[a]
    (first, first_weight), (second, second_weight) = (
        signals_and_weights(samples, i, camera) for i in (a, b)
    )
    signal = (first * first_weight + ratio * second * second_weight) / (
        first_weight + ratio**2 * second_weight
    )
    clip_code = code_tables(camera, samples.codes.dtype, samples.gains[a]).clip_code
    return FramePair(
        ratio,
        second - ratio * first,
        1 / second_weight + ratio**2 / first_weight,
        _levels_of(signal, camera),
        _levels_of(signal * ratio, camera),
        np.maximum(samples.codes[a], samples.codes[b]) < clip_code,
    )


def signals_and_weights(
    samples: PixelSamples, frame: int, camera: CameraModel
) -> tuple[np.ndarray, np.ndarray]:
    """One frame's signals and their weights, each (3, pixels)."""
    tables = code_tables(camera, samples.codes.dtype, samples.gains[frame])
    entries = samples.codes[frame] + len(tables.levels) * np.arange(3)[:, None]
    return tables.signals.take(entries), tables.weights.take(entries)


def _levels_of(signals: np.ndarray, camera: CameraModel) -> np.ndarray:
    """The inverse of the response, to a fraction of a level. A search takes ten times as long."""
    lowest, table = camera.response[0], _inverse_table(camera.response)
    roots = np.sqrt(np.maximum(signals - lowest, 0) / (camera.response[-1] - lowest))
    return table.take((roots * (len(table) - 1) + 0.5).astype(np.intp), mode="clip")


@functools.lru_cache(1)
def _inverse_table(response: tuple[float, ...]) -> np.ndarray:
    """The level at each of many signals, which lie closer together near black."""
    signals = response[0] + np.linspace(0, 1, 1 << 15) ** 2 * (response[-1] - response[0])
    return np.interp(signals, response, LEVELS)


def _all_pairs(samples: Sequence[PixelSamples]) -> Iterator[tuple[PixelSamples, int, int, int]]:
    offset = 0
    for bracket in samples:
        for a, b in bracket.pairs(_REACH):
            yield bracket, a, b, offset
        offset += len(bracket.codes)


def _bins(levels: np.ndarray) -> np.ndarray:
    """Bins that are narrow at both ends, where a response bends most."""
    return (np.arcsin(np.sqrt(levels / 256)) * (2 / np.pi * _BINS)).astype(int)


def _bin_means(
    bins: np.ndarray, weights: np.ndarray, *values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(bins, weights, 3 * _BINS)
    sums = np.array([np.bincount(bins, weights * value, 3 * _BINS) for value in values])
    return sums / np.maximum(counts, 1e-300), counts
