"""The survey's loops over a sample of a bracket, and over its pairs of frames."""

from typing import NamedTuple

import numpy as np

from bayes_color._native.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color._native.simd import quantile, quick_log
from bayes_color.hdr.tables import PackedBracket

FEWEST = 24
"""Values that a measurement needs."""
_F = np.float32


class Signals(NamedTuple):
    """(N, 3 pixels) values, shortest exposure first, and all the reds first.

    Attributes:
        steepness: The squared gradient.
        usable: Which are unclipped.
        clear: Which are also well above the noise.
    """

    codes: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    steepness: np.ndarray
    usable: np.ndarray
    clear: np.ndarray


@kernel
def sample_signals(frames: PackedBracket, pixels: np.ndarray, width: int) -> Signals:
    """The signals at some flat pixel indices."""
    narrow, wide, shape = frames.narrow, frames.wide, (len(frames.order), 3 * pixels.size)
    codes, flags = np.empty(shape, np.int32), np.empty((2, *shape), np.bool_)
    values, last = np.empty((5, *shape), np.float32), max(narrow.shape[1], wide.shape[1]) // 3 - 1
    mean, variance, steepness, beside, beside_weight = (
        values[0],
        values[1],
        values[2],
        values[3],
        values[4],
    )
    top = _F(-np.inf)
    for k in range(shape[0]):
        row, table = np.uint64(frames.order[k]), np.uint64(frames.table_numbers[k])
        for p, pixel in enumerate(pixels):
            for c in range(3):
                own, i = np.uint64(3 * pixel + c), np.uint64(c * pixels.size + p)
                right, below = (
                    np.uint64(3 * min(pixel + 1, last) + c),
                    np.uint64(3 * min(pixel + width, last) + c),
                )
                code = narrow[row, own] if narrow.size else wide[row, own]
                next_code = narrow[row, right] if narrow.size else wide[row, right]
                under = frames.signals[
                    table, c, narrow[row, below] if narrow.size else wide[row, below]
                ]
                signal, after = frames.signals[table, c, code], frames.signals[table, c, next_code]
                codes[k, i], mean[k, i], variance[k, i] = (
                    code,
                    signal,
                    frames.weights[table, c, code],
                )
                beside[k, i], beside_weight[k, i] = after, frames.weights[table, c, next_code]
                steepness[k, i], top = (
                    (after - signal) ** 2 + (under - signal) ** 2,
                    max(top, signal),
                )
    # The clip level is yet to be checked, so the ratios keep below the brightest value. Choosing
    # values by their own noise would bias the ratios, so the strict tests are of a neighbour.
    top, usable, clear = min(frames.clip, top), flags[0], flags[1]
    for k in range(shape[0]):
        for j in range(shape[1]):
            signal, weight, after = mean[k, j], variance[k, j], beside[k, j]
            is_usable = signal < _F(0.95) * top
            is_clear = is_usable & (signal * abs(signal) * weight > 16) & (after < _F(0.85) * top)
            is_clear &= after * abs(after) * beside_weight[k, j] > 64
            usable[k, j], clear[k, j], variance[k, j] = is_usable, is_clear, _F(1) / weight
    return Signals(codes, mean, variance, steepness, usable, clear)


@inlined_kernel
def _compare(signals: Signals, short: int, long: int, i: int, ratio: float) -> tuple:
    """A value less what a shorter frame predicts; its variance; whether both are unclipped."""
    return (
        signals.mean[long, i] - ratio * signals.mean[short, i],
        signals.variance[long, i] + ratio * ratio * signals.variance[short, i],
        signals.usable[long, i] & signals.usable[short, i],
    )


@inlined_kernel
def _agreement(difference: float, variance: float, usable: bool) -> np.float32:
    """From 1 down to 0 at about five deviations."""
    root = _F(1) - difference * difference / (_F(25) * variance)
    return root * root if usable & (root > 0) else _F(0)


@kernel
def measure_steps(signals: Signals, stated: np.ndarray) -> tuple:
    """The median ratio of each two neighbours, and the terms of one robust least-squares step.

    Returns:
        The counts of clear values, the ratios, the (steps, 3) precisions and gradients of the channels,
        and how much better all values agree with the ratio than with the stated one.
    """
    mean, variance, usable, pixels = (
        signals.mean,
        signals.variance,
        signals.usable,
        signals.mean.shape[1] // 3,
    )
    table, terms = np.zeros((3, len(stated))), np.zeros((2, len(stated), 3))
    counts, ratios, preference = table[0], table[1], table[2]
    scratch = np.empty((3, 3 * pixels), np.float32)
    clear, logs, whole = scratch[0], scratch[1], scratch[2, :pixels]
    for short in range(len(stated)):
        long, count = short + 1, _F(0)
        # A clipped channel disturbs the others.
        whole[:] = 1
        for c in range(3):
            for p in range(pixels):
                i = np.uint64(c * pixels + p)
                whole[p] *= usable[short, i] & usable[long, i]
        for c in range(3):
            for p in range(pixels):
                i = np.uint64(c * pixels + p)
                clear[i] = whole[p] * (signals.clear[short, i] & signals.clear[long, i])
                logs[i], count = quick_log(mean[long, i] / mean[short, i]), count + clear[i]
        ratio = _F(np.exp(quantile(logs, clear, 0.5))) if count >= FEWEST else stated[short]
        counts[short], ratios[short] = count, ratio
        for c in range(3):
            precision = gradient = lead = _F(0)
            for p in range(pixels):
                i = np.uint64(c * pixels + p)
                difference, joint, both = _compare(signals, short, long, i, ratio)
                agreement = _agreement(difference, joint, both)
                # Weighted by the best estimate of the signal.
                best = ratio * (mean[short, i] + difference * ratio * variance[short, i] / joint)
                weight = agreement * clear[i] * best / joint
                precision, gradient = precision + weight * best, gradient + weight * difference
                difference, joint, both = _compare(signals, short, long, i, stated[short])
                lead += agreement - _agreement(difference, joint, both)
            terms[0, short, c], terms[1, short, c] = precision, gradient
            preference[short] += lead
    return counts, ratios, terms[0], terms[1], preference


@kernel
def banded_residuals(
    signals: Signals, ratios: np.ndarray, is_telling: np.ndarray, edges: np.ndarray, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """The residuals of neighbours, in deviations, and the band between `edges` that each is in."""
    residuals, bands = (
        np.empty(signals.mean.size, np.float32),
        np.empty(signals.mean.size, np.uint8),
    )
    count = np.uint64(0)
    for short, ratio in enumerate(ratios):
        scale = _F(1) / np.sqrt(ratio)
        for i in range(
            np.uint64(0), np.uint64(signals.mean.shape[1] * is_telling[short]), np.uint64(stride)
        ):
            difference, joint, both = _compare(signals, short, short + 1, i, ratio)
            variance, band = signals.variance[short + 1, i], 0
            best = signals.mean[short + 1, i] - difference * variance / joint
            for edge in edges:
                band += best * scale > edge
            residuals[count], bands[count] = difference / np.sqrt(joint), band
            # Near black the cut-off hides noise, and what is left says little.
            count += np.uint64(both & (best * abs(best) > _F(9) * variance))
    return residuals[:count], bands[:count]


@borrowing_kernel
def edges_moved(signals: Signals, ratios: np.ndarray) -> bool:
    """At an edge, the change between frames over the gradient is how far it moved.

    The frames are as far apart as the number of their ratios implies.
    """
    for short, ratio in enumerate(ratios):
        long, edges, moved = short + len(signals.mean) - len(ratios), 0, 0
        for i in range(signals.mean.shape[1]):
            difference, variance, both = _compare(signals, short, long, np.uint64(i), ratio)
            steepness = signals.steepness[short, i] * ratio * ratio
            is_edge = both & (steepness > _F(100) * variance)
            edges, moved = (
                edges + is_edge,
                moved + (is_edge & (difference**2 > _F(0.35**2) * steepness)),
            )
        if edges >= FEWEST and moved > 0.4 * edges:
            return True
    return False
