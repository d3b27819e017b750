"""Look-up tables from a frame's codes to what fusion needs of them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.camera_model import LEVELS, CameraModel, by_depth, code_levels, factor_levels

NOISE_LEVELS = factor_levels(13)[1::2]
"""The middles of the bands in which a bracket's noise is compared with the model's."""
AS_MODELLED = (1.0,) * len(NOISE_LEVELS)
ALLOWANCE_FOR_VALUE, ALLOWANCE_FOR_PIXEL = 1.5, 18.0
"""The chi-square at which frames disagree. Gaussian noise passes it at 1 pixel in 10,000."""


class CodeTables(NamedTuple):
    """A camera at one gain. The arrays are shared, so leave them unchanged.

    Attributes:
        levels: (codes,) the level of each code.
        signals: (3, codes) float32, for each channel.
        weights: (3, codes) float32, one over the signal's variance.
        biases: (3, codes) what to add to each signal in a mean with those weights.
        clip_code: the first code that may have been clipped.
        clip_signal: the signal at the clip level. Only clipped codes reach it.
    """

    levels: np.ndarray
    signals: np.ndarray
    weights: np.ndarray
    biases: np.ndarray
    clip_code: int
    clip_signal: float


@functools.lru_cache(16)
def code_tables(camera: CameraModel, dtype: np.dtype, gain: float) -> CodeTables:
    """The tables for frames of this type and gain."""
    levels, top_code = code_levels(camera, dtype), camera.top_code(dtype)
    clip_code = int(np.searchsorted(levels, camera.clip_level))
    clip_signal = float(camera.signal(levels[clip_code]))
    variances = camera.variance(np.minimum(levels, camera.clip_level), gain, top_code)
    signals = camera.channel_signals(levels)
    signals[:, clip_code:] = camera.signal(levels[clip_code:])

    floor_code = int(np.searchsorted(levels, camera.floor_level + 1e-6)) - 1
    edges = camera.channel_signals(np.array([camera.floor_level + 0.5 * 255 / top_code]))[:, 0]
    for signal, variance, edge in zip(signals, variances, edges, strict=True):
        signal[: floor_code + 1], variance[: floor_code + 1] = _cut_off(edge, variance[floor_code])
    biases = _weighting_bias(camera, levels, gain, top_code)
    biases = np.minimum(biases, clip_signal * (1 - 1e-6) - signals)
    biases[:, : floor_code + 1] = biases[:, clip_code:] = 0
    # However vague a shoulder makes the highlights, they must still rule out a dark value.
    variances = variances.clip(None, (clip_signal / 10) ** 2)
    weights = (1 / variances).astype(np.float32)
    return CodeTables(levels, signals.astype(np.float32), weights, biases, clip_code, clip_signal)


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


class PackedBracket(NamedTuple):
    """A bracket and its camera, as the kernels take them.

    Attributes:
        narrow: (N, 3 H W) uint8 codes, or empty.
        wide: the same for uint16. With both here, each kernel compiles once.
        order: (N,) the rows of the codes, shortest exposure first. The next three follow it.
        exposures: (N,) relative exposures.
        table_numbers: (N,) the tables of each frame's gain.
        term_starts: (N,) uint32, the flat index of those in `terms`.
        signals: (gains, 3, codes) x.
        weights: (gains, 3, codes) w, one over the variance of x.
        terms: (gains, 2, codes, 4, 4) for each channel w x, w, w x**2 less an allowance, and 0; or
            0, 0, 0 and 1 if clipped. The second table is for values beside a clipped channel.
            A fourth channel pads each code to a power of two.
        clip_code: the first code that may have been clipped.
        clip: the signal that only those codes reach.
        clip_variance: the variance of that signal.
        white: the signal of the white level, which a clipped value has reached at least.
        crosstalk: how much a clipped channel multiplies the variance of the other two.
        tolerance: how many times the variance is allowed before a ghost is suspected.
    """

    narrow: np.ndarray
    wide: np.ndarray
    order: np.ndarray
    exposures: np.ndarray
    table_numbers: np.ndarray
    term_starts: np.ndarray
    signals: np.ndarray
    weights: np.ndarray
    terms: np.ndarray
    clip_code: int
    clip: np.float32
    clip_variance: np.float32
    white: np.float32
    crosstalk: np.float32
    tolerance: np.float32


def pack_bracket(
    bracket: Bracket, camera: CameraModel, noise_scales: tuple[float, ...] = AS_MODELLED
) -> PackedBracket:
    """The bracket with the camera's tables, their variances multiplied at `NOISE_LEVELS`."""
    order = bracket.order
    gains = sorted(set(bracket.gains.tolist()))
    table_numbers = np.searchsorted(gains, bracket.gains[order])
    return PackedBracket(
        *by_depth(bracket.stack.reshape(len(bracket), -1)),
        order,
        bracket.exposures[order].astype(np.float32),
        table_numbers,
        (table_numbers * 32 * 256**bracket.stack.itemsize).astype(np.uint32),
        *_kernel_tables(camera, bracket.stack.dtype, tuple(gains), noise_scales),
    )


@functools.lru_cache(4)
def _kernel_tables(
    camera: CameraModel, dtype: np.dtype, gains: tuple[float, ...], noise_scales: tuple[float, ...]
) -> tuple:
    """The fields of `PackedBracket` from `signals` on."""
    by_gain = [code_tables(camera, dtype, gain) for gain in gains]
    levels, *_, clip_code, clip = by_gain[0]
    signals = np.array([tables.signals + tables.biases for tables in by_gain], np.float32)
    weights = np.array([tables.weights for tables in by_gain])
    weights /= np.interp(levels, NOISE_LEVELS, noise_scales)
    terms = np.zeros((len(gains), 2, len(levels), 4, 4), np.float32)
    squares = weights * signals**2 - ALLOWANCE_FOR_VALUE * camera.tolerance
    for term, values in enumerate((weights * signals, weights, squares)):
        terms[:, 0, :, :3, term] = values.transpose(0, 2, 1)
    terms[:, 1] = terms[:, 0] / np.float32(camera.crosstalk)
    terms[:, :, clip_code:] = 0, 0, 0, 1
    white = max(float(camera.signal(camera.white_level)), clip)
    numbers = clip, 1 / weights[..., clip_code].min(), white, camera.crosstalk, camera.tolerance
    return signals, weights, terms, clip_code, *map(np.float32, numbers)
