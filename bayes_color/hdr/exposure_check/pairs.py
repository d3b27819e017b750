"""The exposure check's loops over a sample of a bracket, and over its pairs of frames."""

from typing import NamedTuple

import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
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


def sample_signals(frames: PackedBracket, pixels: np.ndarray, width: int) -> Signals:
    """The signals at some flat pixel indices."""
    stack = frames.narrow if frames.narrow.size else frames.wide
    # Each pixel, the one to its right and the one below.
    places = np.minimum(pixels + np.array([[0], [1], [width]]), stack.shape[1] // 3 - 1)
    codes = stack.take(3 * places[:, None] + np.arange(3)[:, None], axis=1)[frames.order]
    rows = 3 * frames.table_numbers[:, None, None, None] + np.arange(3)[:, None]
    entries = (codes + rows * frames.signals.shape[2]).reshape(len(codes), 3, -1).swapaxes(0, 1)
    (mean, right, below), weights = frames.signals.take(entries), frames.weights.take(entries[:2])
    # The clip level is yet to be checked, so the ratios keep below the brightest value. Choosing
    # values by their own noise would bias the ratios, so the strict tests are of a neighbour.
    top = min(frames.clip, mean.max())
    usable = mean < 0.95 * top
    clear = usable & (mean * abs(mean) * weights[0] > 16)
    clear &= (right < 0.85 * top) & (right * abs(right) * weights[1] > 64)
    steepness = np.square(right - mean) + np.square(below - mean)
    return Signals(codes[:, 0].reshape(mean.shape), mean, 1 / weights[0], steepness, usable, clear)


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
    """A robust weight for residuals, from 1 down to 0 at about five deviations."""
    root = _F(1) - difference * difference / (_F(25) * variance)
    return root * root if usable & (root > 0) else _F(0)


def measure_steps(signals: Signals, stated: np.ndarray) -> tuple:
    """The median ratio of each two neighbours, and the terms of one robust least-squares step.

    Returns:
        The counts of clear values, the ratios, the channels' (steps, 3) precisions and gradients,
        and how much better all values agree with the ratio than with the stated one.
    """
    # A clipped channel disturbs the others.
    whole = np.tile(signals.usable.reshape(len(signals.mean), 3, -1).all(axis=1), 3) & signals.clear
    clear = whole[:-1] & whole[1:]
    counts, ratios = np.count_nonzero(clear, axis=1), stated.copy()
    for step in np.flatnonzero(counts >= FEWEST):
        own = signals.mean[step + 1, clear[step]] / signals.mean[step, clear[step]]
        ratios[step] = np.partition(own, len(own) // 2)[len(own) // 2]
    return counts, ratios, *_least_squares_terms(signals, clear, ratios, stated)


@kernel
def _least_squares_terms(
    signals: Signals, clear: np.ndarray, ratios: np.ndarray, stated: np.ndarray
) -> tuple:
    mean, variance, pixels = signals.mean, signals.variance, signals.mean.shape[1] // 3
    terms, preference = np.zeros((2, len(stated), 3)), np.zeros(len(stated))
    for short, ratio in enumerate(ratios):
        long = short + 1
        for c in range(3):
            precision = gradient = lead = _F(0)
            for p in range(pixels):
                i = np.uint64(c * pixels + p)
                difference, joint, both = _compare(signals, short, long, i, ratio)
                agreement = _agreement(difference, joint, both)
                # Weighted by the best estimate of the signal.
                best = ratio * (mean[short, i] + difference * ratio * variance[short, i] / joint)
                weight = agreement * clear[short, i] * best / joint
                precision, gradient = precision + weight * best, gradient + weight * difference
                difference, joint, both = _compare(signals, short, long, i, stated[short])
                lead += agreement - _agreement(difference, joint, both)
            terms[0, short, c], terms[1, short, c] = precision, gradient
            preference[short] += lead
    return terms[0], terms[1], preference


@kernel
def banded_residuals(
    signals: Signals, ratios: np.ndarray, is_telling: np.ndarray, edges: np.ndarray, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """The residuals of neighbours, in deviations, and the band between `edges` that each is in."""
    size, count = signals.mean.size, np.uint64(0)
    residuals, bands = np.empty(size, np.float32), np.empty(size, np.uint8)
    for short, ratio in enumerate(ratios):
        scale = _F(1) / np.sqrt(ratio)
        for i in range(0, signals.mean.shape[1] * is_telling[short], stride):
            difference, joint, both = _compare(signals, short, short + 1, i, ratio)
            variance, band = signals.variance[short + 1, i], 0
            best = signals.mean[short + 1, i] - difference * variance / joint
            for edge in edges:
                band += best * scale > edge
            residuals[count], bands[count] = difference / np.sqrt(joint), band
            # Near black the cut-off hides noise, and what is left says little.
            count += np.uint64(both & (best * abs(best) > _F(9) * variance))
    return residuals[:count], bands[:count]


@kernel
def edges_moved(signals: Signals, ratios: np.ndarray) -> bool:
    """Whether many edges moved by a third of a pixel: their change, over their gradient.

    The frames are as far apart as the number of their ratios implies.
    """
    for short, ratio in enumerate(ratios):
        long, edges, moved = short + len(signals.mean) - len(ratios), 0, 0
        for i in range(signals.mean.shape[1]):
            difference, variance, both = _compare(signals, short, long, np.uint64(i), ratio)
            steepness = signals.steepness[short, i] * ratio * ratio
            is_edge = both & (steepness > _F(100) * variance)
            edges += is_edge
            moved += is_edge & (difference**2 > _F(0.35**2) * steepness)
        if edges >= FEWEST and moved > 0.4 * edges:
            return True
    return False
