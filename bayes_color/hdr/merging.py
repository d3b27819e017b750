"""The per-pixel work of fusion: an inverse-variance mean of the exposures that agree.

With signals x and weights w = 1 / var(x) at exposures e, the radiance is
sum(w e x) / sum(w e**2), and its variance is 1 / sum(w e**2).

The kernels take a run of pixels at a time, look its codes up once, and then work along the run,
which vectorises. They share these arguments:

- stack: (N, 3 H W) codes.
- order: (N,) the frames of the stack, shortest exposure first. The rest follow this order.
- tables: (gains, 3, codes, 2) float32, the signal and weight of each code.
- table_numbers: (N,) the table of each frame.
- exposures: (N,) float32.
- clip: the signal that only clipped codes reach.
- crosstalk: how much a clipped channel multiplies the variance of the other two.
- pixels: uint32 flat indices, the pixels to work on.
- rejected: (H W,) uint64; a pixel's bit k leaves out frame k of the stack.
"""

import numpy as np

from bayes_color.kernels import inline_kernel, kernel, parallel_kernel, prange

GHOST_DEVIATIONS = 4.5
"""How far a frame's pixel may lie from the others, over its three channels."""

# A run from 14 frames fits in the first-level cache.
_RUN = 96
_RUNS_PER_TASK = 32
_LIMIT = np.float32(GHOST_DEVIATIONS**2)
_ZERO, _ONE, _INFINITY = np.float32(0), np.float32(1), np.float32(np.inf)
_BIT = np.uint64(1)


@kernel
def _look_up(
    stack: np.ndarray,
    order: np.ndarray,
    tables: np.ndarray,
    table_numbers: np.ndarray,
    clip: float,
    crosstalk: float,
    run: np.ndarray,
    rejected: np.ndarray,
    signals: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Fill (N, 3, run) signals and weights. Rejected frames weigh nothing."""
    any_rejected = np.uint64(0)
    for i in range(run.size):
        any_rejected |= rejected[run[i]]
    for k in range(order.size):
        codes, table = stack[order[k]], tables[table_numbers[k]]
        for i in range(run.size):
            first = np.uint64(3) * run[i]
            for c in range(3):
                code = codes[first + np.uint64(c)]
                signals[k, c, i] = table[c, code, 0]
                weights[k, c, i] = table[c, code, 1]
        if crosstalk > _ONE:
            for i in range(run.size):
                brightest = max(signals[k, 0, i], signals[k, 1, i], signals[k, 2, i])
                for c in range(3):
                    is_disturbed = (brightest >= clip) & (signals[k, c, i] < clip)
                    weights[k, c, i] *= _ONE / crosstalk if is_disturbed else _ONE
        bit = _BIT << np.uint64(order[k])
        if any_rejected & bit:
            for i in range(run.size):
                if rejected[run[i]] & bit:
                    signals[k, 0, i] = signals[k, 1, i] = signals[k, 2, i] = _ZERO
                    weights[k, 0, i] = weights[k, 1, i] = weights[k, 2, i] = _ZERO


@inline_kernel
def _gap(signal: float, expected: float, clip: float) -> float:
    """The squared difference of two signals, where all clipped ones are alike."""
    difference = (signal if signal < clip else clip) - (expected if expected < clip else clip)
    return difference * difference


@kernel
def _average(
    signals: np.ndarray,
    weights: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    means: np.ndarray,
    variances: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Fill flat (3 run,) means and variances from flat (N, 3 run) signals and weights."""
    for i in range(means.size):
        means[i] = variances[i] = bounds[i] = _ZERO
    for k in range(exposures.size):
        exposure = exposures[k]
        for i in range(means.size):
            signal, total, precision = signals[k, i], means[i], variances[i]
            # Noise can bring a clipped value under the clip level, where its weight would be
            # huge. The shorter exposures, by two deviations, tell that it must be clipped.
            excess = total * exposure - clip * precision
            must_clip = excess * abs(excess) > np.float32(4) * exposure * exposure * precision
            weight = _ZERO if (signal >= clip) | must_clip else weights[k, i] * exposure
            means[i] = total + weight * signal
            variances[i] = precision + weight * exposure
            bound = signal / exposure
            bounds[i] = bound if bound > bounds[i] else bounds[i]
    for i in range(means.size):
        is_known = variances[i] > _ZERO
        variances[i] = _ONE / variances[i] if is_known else _INFINITY
        means[i] = means[i] * variances[i] if is_known else bounds[i]


@kernel
def _worst_distances(
    signals: np.ndarray,
    weights: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    means: np.ndarray,
    variances: np.ndarray,
    worst: np.ndarray,
) -> None:
    """Fill in each pixel's largest squared distance, in deviations, of a frame from the mean."""
    for i in range(worst.size):
        worst[i] = _ZERO
    for k in range(exposures.size):
        exposure = exposures[k]
        for i in range(worst.size):
            distance = _ZERO
            for c in range(3):
                weight = weights[k, c, i]
                # A frame has drawn the mean towards itself by its share of the weight.
                share = weight * exposure * exposure * variances[c, i]
                left = _ONE - share if share < np.float32(0.8) else np.float32(0.2)
                left = left if signals[k, c, i] < clip else _ONE
                distance += _gap(signals[k, c, i], means[c, i] * exposure, clip) * weight / left
            worst[i] = distance if distance > worst[i] else worst[i]


@kernel
def _merge_task(
    stack: np.ndarray,
    order: np.ndarray,
    tables: np.ndarray,
    table_numbers: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    crosstalk: float,
    pixels: np.ndarray,
    rejected: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    disputed: np.ndarray,
) -> None:
    count = order.size
    signals, weights = (
        np.zeros((count, 3, _RUN), np.float32),
        np.zeros((count, 3, _RUN), np.float32),
    )
    means, variances = np.empty((3, _RUN), np.float32), np.empty((3, _RUN), np.float32)
    bounds, worst = np.empty(3 * _RUN, np.float32), np.empty(_RUN, np.float32)
    flat_signals, flat_weights = signals.reshape(count, 3 * _RUN), weights.reshape(count, 3 * _RUN)
    flat_means, flat_variances = means.reshape(3 * _RUN), variances.reshape(3 * _RUN)
    for start in range(0, pixels.size, _RUN):
        run = pixels[start : start + _RUN]
        _look_up(
            stack, order, tables, table_numbers, clip, crosstalk, run, rejected, signals, weights
        )
        _average(flat_signals, flat_weights, exposures, clip, flat_means, flat_variances, bounds)
        _worst_distances(signals, weights, exposures, clip, means, variances, worst)
        for i in range(run.size):
            disputed[run[i]] = worst[i] > _LIMIT
            for c in range(3):
                mean[run[i], c] = means[c, i] if means[c, i] > _ZERO else _ZERO
                variance[run[i], c] = variances[c, i]


@parallel_kernel
def merge_pixels(
    stack: np.ndarray,
    order: np.ndarray,
    tables: np.ndarray,
    table_numbers: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    crosstalk: float,
    pixels: np.ndarray,
    rejected: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    disputed: np.ndarray,
) -> None:
    """Fill (H W, 3) `mean` and `variance`, and mark in (H W,) `disputed` where frames disagree."""
    size = _RUN * _RUNS_PER_TASK
    for task in prange((pixels.size + size - 1) // size):
        own = pixels[task * size : (task + 1) * size]
        _merge_task(
            stack,
            order,
            tables,
            table_numbers,
            exposures,
            clip,
            crosstalk,
            own,
            rejected,
            mean,
            variance,
            disputed,
        )


@kernel
def _propose(
    signals: np.ndarray,
    weights: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    colours: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Each frame's own view of the radiance. A clipped channel borrows from a shorter exposure."""
    for k in range(exposures.size):
        for c in range(3):
            for i in range(_RUN):
                colour = signals[k, c, i] / exposures[k]
                variance = _ONE / (weights[k, c, i] * exposures[k] * exposures[k])
                if k > 0 and signals[k, c, i] >= clip and colours[k - 1, c, i] > colour:
                    colour, variance = colours[k - 1, c, i], variances[k - 1, c, i]
                colours[k, c, i], variances[k, c, i] = colour, variance


@kernel
def vote(
    stack: np.ndarray,
    order: np.ndarray,
    tables: np.ndarray,
    table_numbers: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    crosstalk: float,
    pixels: np.ndarray,
    rejected: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Find the frame whose colour the others contradict least, and reject those that do.

    A frame's objection is its squared distance in deviations, capped, times its (N,) `votes`.
    """
    count = order.size
    shape = (count, 3, _RUN)
    signals, weights = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    colours, variances = np.empty(shape, np.float32), np.empty(shape, np.float32)
    costs = np.empty((count, _RUN), np.float32)
    for start in range(0, pixels.size, _RUN):
        run = pixels[start : start + _RUN]
        _look_up(
            stack, order, tables, table_numbers, clip, crosstalk, run, rejected, signals, weights
        )
        _propose(signals, weights, exposures, clip, colours, variances)
        for j in range(count):
            for i in range(_RUN):
                costs[j, i] = _ZERO if weights[j, 0, i] > _ZERO else _INFINITY
            for k in range(count):
                exposure, say = exposures[k], votes[k]
                for i in range(costs.shape[1]):
                    distance = _ZERO
                    for c in range(3):
                        gap = _gap(signals[k, c, i], colours[j, c, i] * exposure, clip)
                        distance += gap * weights[k, c, i]
                    costs[j, i] += say * (distance if distance < _LIMIT else _LIMIT)
        for i in range(run.size):
            best = 0
            for j in range(count):
                best = j if costs[j, i] < costs[best, i] else best
            for k in range(count):
                distance = _ZERO
                for c in range(3):
                    gap = _gap(signals[k, c, i], colours[best, c, i] * exposures[k], clip)
                    doubt = variances[best, c, i] * exposures[k] * exposures[k]
                    distance += gap / (_ONE / weights[k, c, i] + doubt)
                if distance > _LIMIT:
                    rejected[run[i]] |= _BIT << np.uint64(order[k])
