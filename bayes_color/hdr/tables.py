"""Look-up tables from a frame's codes to what fusion needs of them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.camera_model import LEVELS, CameraModel, code_levels
from bayes_color.hdr.merging import Frames


class CodeTables(NamedTuple):
    """A camera at one gain. The arrays are shared, so leave them unchanged.

    Attributes:
        levels: (codes,) the level of each code.
        signals: (3, codes) float32, for each channel.
        weights: (3, codes) float32, one over the signal's variance.
        clip_code: the first code that may have been clipped.
        clip_signal: the signal at the clip level. Only clipped codes reach it.
    """

    levels: np.ndarray
    signals: np.ndarray
    weights: np.ndarray
    clip_code: int
    clip_signal: float


@functools.lru_cache(16)
def code_tables(camera: CameraModel, dtype: np.dtype, gain: float) -> CodeTables:
    """The tables for frames of this type and gain."""
    levels, top_code = code_levels(camera, dtype), camera.top_code(dtype)
    clip_code = int(np.searchsorted(levels, camera.clip_level))
    clip_signal = float(camera.signal(levels[clip_code]))
    variances = camera.variance(np.minimum(levels, camera.clip_level), gain, top_code)
    signals = camera.signal(levels) + _weighting_bias(camera, levels, gain, top_code)

    floor_code = int(np.searchsorted(levels, camera.floor_level + 1e-6)) - 1
    edge = float(camera.signal(camera.floor_level + 0.5 * 255 / top_code))
    for signal, variance in zip(signals, variances, strict=True):
        signal[: floor_code + 1], variance[: floor_code + 1] = _cut_off(edge, variance[floor_code])
    signals = np.minimum(signals, clip_signal * (1 - 1e-6))
    signals[:, clip_code:] = camera.signal(levels[clip_code:])
    # However vague a shoulder makes the highlights, they must still rule out a dark value.
    variances = variances.clip(None, (clip_signal / 10) ** 2)
    weights = (1 / variances).astype(np.float32)
    return CodeTables(levels, signals.astype(np.float32), weights, clip_code, clip_signal)


def _weighting_bias(camera: CameraModel, levels: np.ndarray, gain: float, top: int) -> np.ndarray:
    """What makes a mean unbiased although each weight is read at its own noisy code.

    A value that fell low gets too much weight. By Stein's lemma that costs d variance / d signal;
    the curve's bend gives back half its second derivative times the variance of the level.
    """
    variances, slope = camera.variance(LEVELS, gain, top), camera.slope(LEVELS)
    bias = np.gradient(variances, axis=1) / slope - np.gradient(slope) * variances / slope**2 / 2
    # The expansion holds only while the correction is small beside the noise.
    bias = bias.clip(-np.sqrt(variances) / 2, np.sqrt(variances) / 2)
    return np.array([np.interp(levels, LEVELS, channel) for channel in bias])


def _cut_off(edge: float, variance: float) -> tuple[float, float]:
    """The mean and variance that stand for a value known only to be below the signal `edge`."""
    deviation = math.sqrt(variance)
    # The mean of the cut-off tail of a faint signal; where blacks are crushed, half-way up.
    faint = max(edge / 2, deviation / 4)
    cut = max((edge - faint) / deviation, -5)
    density = math.exp(-(cut**2) / 2) / math.sqrt(2 * math.pi)
    mean = faint - deviation * density / (math.erfc(-cut / math.sqrt(2)) / 2)
    return mean, variance + max(edge, 0) ** 2 / 12


def kernel_frames(bracket: Bracket, camera: CameraModel) -> Frames:
    """The bracket with the camera's tables for its gains."""
    order, dtype = bracket.order, bracket.stack.dtype
    gains, table_numbers = np.unique(bracket.gains[order], return_inverse=True)
    tables = code_tables(camera, dtype, gains[0])
    return Frames(
        bracket.stack.reshape(len(bracket), -1),
        order,
        _packed_tables(camera, dtype, tuple(gains)),
        table_numbers,
        tables.clip_code,
        np.float32(tables.clip_signal),
        np.float32(camera.crosstalk),
    )


@functools.lru_cache(4)
def _packed_tables(camera: CameraModel, dtype: np.dtype, gains: tuple[float, ...]) -> np.ndarray:
    by_gain = [code_tables(camera, dtype, gain) for gain in gains]
    pairs = np.array([np.stack([tables.signals, tables.weights], axis=-1) for tables in by_gain])
    return pairs.view(np.uint64)[..., 0].copy()


def with_scaled_noise(frames: Frames, scales: np.ndarray) -> Frames:
    """The frames with the variance of each code multiplied by its scale."""
    tables = frames.tables.copy()
    tables.view(np.float32)[..., 1::2] /= scales
    return frames._replace(tables=tables)
