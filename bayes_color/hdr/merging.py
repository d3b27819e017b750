"""The per-pixel work of fusion: an inverse-variance mean of the exposures that agree.

With signals x and weights w = 1 / var(x) at exposures e, the radiance is
sum(w e x) / sum(w e**2), and its variance is 1 / sum(w e**2).

The kernels take a run of pixels at a time, look its codes up once, and then work along the run,
which vectorises. They count frames in order of exposure. `pixels` are rising uint32 flat indices,
and `rejected` holds a uint64 for each, whose bit k leaves out frame k of the stack. When merging
the whole image, it may be empty.
"""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import inline_kernel, kernel, parallel_kernel, prange

GHOST_DEVIATIONS = 5.0
"""How far a frame's pixel may lie from the others, over its three channels."""

# A run from 14 frames fits in the first-level cache.
_RUN = 128
_TASK = 32 * _RUN
_LIMIT = np.float32(GHOST_DEVIATIONS**2)
_HALF = np.uint64(32)
_ZERO, _ONE, _INFINITY = np.float32(0), np.float32(1), np.float32(np.inf)


class Frames(NamedTuple):
    """A bracket and its camera, as the kernels take them.

    Attributes:
        stack: (N, 3 H W) codes.
        order: (N,) the rows of the stack, shortest exposure first. The rest follow this order.
        tables: (gains, 3, codes) uint64, each a float32 signal and weight that load as one.
        table_numbers: (N,) the table of each frame.
        clip_code: the first code that may have been clipped.
        clip: the signal that only those codes reach.
        crosstalk: how much a clipped channel multiplies the variance of the other two.
    """

    stack: np.ndarray
    order: np.ndarray
    tables: np.ndarray
    table_numbers: np.ndarray
    clip_code: int
    clip: np.float32
    crosstalk: np.float32


@inline_kernel
def _signal(entry: int) -> float:
    return np.uint32(entry).view(np.float32)


@inline_kernel
def _weight(entry: int) -> float:
    return np.uint32(entry >> _HALF).view(np.float32)


@kernel
def look_up(frames: Frames, count: int, pixels: np.ndarray, entries: np.ndarray) -> None:
    """Fill in the (N, 3, pixels) table entries of the first `count` frames."""
    stack, tables = frames.stack, frames.tables
    first, last = np.int64(pixels[0]), np.int64(pixels[-1])
    for k in range(count):
        row, table = np.uint64(frames.order[k]), np.uint64(frames.table_numbers[k])
        if last - first + 1 == pixels.size:
            for i in range(pixels.size):
                for c in range(3):
                    entries[k, c, i] = tables[table, c, stack[row, np.uint64(3 * (first + i) + c)]]
        else:
            for i in range(pixels.size):
                for c in range(3):
                    entries[k, c, i] = tables[table, c, stack[row, 3 * np.int64(pixels[i]) + c]]


@kernel
def _leave_out(order: np.ndarray, rejected: np.ndarray, entries: np.ndarray) -> None:
    for k in range(order.size):
        bit = np.uint64(1) << np.uint64(order[k])
        for c in range(3):
            for i in range(rejected.size):
                entries[k, c, i] = np.uint64(0) if rejected[i] & bit else entries[k, c, i]


@inline_kernel
def _at_most(value: float, limit: float) -> float:
    return value if value < limit else limit


@kernel
def _frames_that_matter(frames: Frames, first: int, last: int) -> int:
    """How many frames are left without long ones that are as wholly clipped as the one before."""
    for k in range(frames.order.size - 1, -1, -1):
        codes = frames.stack[frames.order[k], 3 * first : 3 * last + 3]
        lowest = codes[0]
        for i in range(codes.size):
            lowest = min(lowest, codes[i])
        if lowest < frames.clip_code:
            return min(k + 2, frames.order.size)
    return 1


@kernel
def _discount_crosstalk(frames: Frames, count: int, entries: np.ndarray) -> None:
    """Lower the weights of values that share a pixel with a clipped one."""
    clip, discount = frames.clip, _ONE / frames.crosstalk
    for k in range(count):
        for i in range(entries.shape[2]):
            clipped = 0
            for c in range(3):
                clipped += _signal(entries[k, c, i]) >= clip
            for c in range(3):
                entry = entries[k, c, i]
                is_disturbed = (clipped > 0) & (_signal(entry) < clip)
                weight = np.float32(_weight(entry) * (discount if is_disturbed else _ONE))
                entries[k, c, i] = np.uint64(weight.view(np.uint32)) << _HALF | np.uint32(entry)


@kernel
def _average(
    entries: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Fill (3, run) means and variances. A value with no unclipped frame gets its lower bound."""
    size = means.shape[1]
    for c in range(3):
        totals, precisions = means[c], variances[c]
        for i in range(size):
            totals[i] = precisions[i] = _ZERO
        for k in range(exposures.size):
            exposure = exposures[k]
            for i in range(size):
                signal, total, precision = _signal(entries[k, c, i]), totals[i], precisions[i]
                # Noise can bring a clipped value under the clip level, where its weight would be
                # huge. The shorter exposures, by two deviations, tell that it must be clipped.
                excess = total * exposure - clip * precision
                must_clip = excess * abs(excess) > np.float32(4) * exposure * exposure * precision
                weight = _weight(entries[k, c, i]) * exposure
                weight = _ZERO if (signal >= clip) | must_clip else weight
                totals[i] = total + weight * signal
                precisions[i] = precision + weight * exposure
        unknown = 0
        for i in range(size):
            unknown += precisions[i] == _ZERO
            precisions[i] = _ONE / precisions[i] if precisions[i] > _ZERO else _INFINITY
            totals[i] = totals[i] * precisions[i] if totals[i] > _ZERO else _ZERO
        for k in range(exposures.size if unknown else 0):
            for i in range(size):
                bound = (
                    _signal(entries[k, c, i]) / exposures[k]
                    if precisions[i] == _INFINITY
                    else _ZERO
                )
                totals[i] = bound if bound > totals[i] else totals[i]


@kernel
def _worst_distances(
    entries: np.ndarray,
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
                signal, weight = _signal(entries[k, c, i]), _weight(entries[k, c, i])
                gap = _at_most(signal, clip) - _at_most(means[c, i] * exposure, clip)
                # A frame has drawn the mean towards itself by its share of the weight.
                share = _at_most(weight * exposure * exposure * variances[c, i], np.float32(0.8))
                distance += gap * gap * weight / (_ONE - (share if signal < clip else _ZERO))
            worst[i] = distance if distance > worst[i] else worst[i]


@kernel
def _merge_task(
    frames: Frames,
    exposures: np.ndarray,
    pixels: np.ndarray,
    rejected: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    disputed: np.ndarray,
) -> None:
    entries = np.zeros((exposures.size, 3, _RUN), np.uint64)
    means, variances = np.empty((3, _RUN), np.float32), np.empty((3, _RUN), np.float32)
    worst = np.empty(_RUN, np.float32)
    for start in range(0, pixels.size, _RUN):
        run = pixels[start : start + _RUN]
        first, last, count = np.int64(run[0]), np.int64(run[-1]), exposures.size
        if not rejected.size:
            count = _frames_that_matter(frames, first, last)
        look_up(frames, count, run, entries)
        _leave_out(frames.order, rejected[start : start + _RUN], entries)
        if frames.crosstalk > _ONE:
            _discount_crosstalk(frames, count, entries)
        _average(entries, exposures[:count], frames.clip, means, variances)
        _worst_distances(entries, exposures[:count], frames.clip, means, variances, worst)
        for i in range(run.size):
            pixel = run[i]
            disputed[pixel] = worst[i] > _LIMIT
            for c in range(3):
                mean[pixel, c], variance[pixel, c] = means[c, i], variances[c, i]


@parallel_kernel
def merge_pixels(
    frames: Frames,
    exposures: np.ndarray,
    pixels: np.ndarray,
    rejected: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    disputed: np.ndarray,
) -> None:
    """Fill (H W, 3) `mean` and `variance`, and mark in (H W,) `disputed` where frames disagree."""
    for task in prange((pixels.size + _TASK - 1) // _TASK):
        start, stop = task * _TASK, (task + 1) * _TASK
        _merge_task(
            frames, exposures, pixels[start:stop], rejected[start:stop], mean, variance, disputed
        )


@kernel
def _propose(
    entries: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    colours: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Each frame's own view of the radiance. A clipped channel borrows from a shorter exposure."""
    for k in range(exposures.size):
        before = max(k - 1, 0)
        for c in range(3):
            for i in range(colours.shape[2]):
                colour = _signal(entries[k, c, i]) / exposures[k]
                variance = _ONE / (_weight(entries[k, c, i]) * exposures[k] * exposures[k])
                borrows = (
                    (k > 0) & (_signal(entries[k, c, i]) >= clip) & (colours[before, c, i] > colour)
                )
                colours[k, c, i] = colours[before, c, i] if borrows else colour
                variances[k, c, i] = variances[before, c, i] if borrows else variance


@inline_kernel
def _squared_gap(signal: float, expected: float, clip: float) -> float:
    """A clipped signal agrees with any expectation above the clip level."""
    gap = _at_most(signal, clip) - _at_most(expected, _INFINITY if signal < clip else clip)
    return gap * gap


@kernel
def _objections(
    entries: np.ndarray,
    exposures: np.ndarray,
    clip: float,
    votes: np.ndarray,
    colours: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill in how much all the frames object to (3, run) colours."""
    for i in range(costs.size):
        costs[i] = _ZERO
    for k in range(exposures.size):
        exposure, say = exposures[k], votes[k]
        for i in range(costs.size):
            distance = _ZERO
            for c in range(3):
                entry = entries[k, c, i]
                distance += _squared_gap(_signal(entry), colours[c, i] * exposure, clip) * _weight(
                    entry
                )
            costs[i] += say * _at_most(distance, _LIMIT)


@kernel
def _vote_task(
    frames: Frames,
    exposures: np.ndarray,
    pixels: np.ndarray,
    rejected: np.ndarray,
    votes: np.ndarray,
) -> None:
    shape, clip = (exposures.size, 3, _RUN), frames.clip
    entries = np.zeros(shape, np.uint64)
    colours, variances = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    best, doubts = np.zeros((3, _RUN), np.float32), np.zeros((3, _RUN), np.float32)
    costs, least = np.empty(_RUN, np.float32), np.empty(_RUN, np.float32)
    for start in range(0, pixels.size, _RUN):
        masks = rejected[start : start + _RUN]
        look_up(frames, exposures.size, pixels[start : start + _RUN], entries)
        _leave_out(frames.order, masks, entries)
        _propose(entries, exposures, clip, colours, variances)
        for i in range(_RUN):
            least[i] = _INFINITY
        for j in range(exposures.size):
            _objections(entries, exposures, clip, votes, colours[j], costs)
            for i in range(_RUN):
                if (costs[i] < least[i]) & (entries[j, 0, i] != 0):
                    least[i] = costs[i]
                    for c in range(3):
                        best[c, i], doubts[c, i] = colours[j, c, i], variances[j, c, i]
        for k in range(exposures.size):
            exposure, bit = exposures[k], np.uint64(1) << np.uint64(frames.order[k])
            for i in range(masks.size):
                distance = _ZERO
                for c in range(3):
                    gap = _squared_gap(_signal(entries[k, c, i]), best[c, i] * exposure, clip)
                    weight = _weight(entries[k, c, i])
                    distance += gap * weight / (_ONE + weight * doubts[c, i] * exposure * exposure)
                masks[i] |= bit if distance > _LIMIT else np.uint64(0)


@parallel_kernel
def vote(
    frames: Frames,
    exposures: np.ndarray,
    pixels: np.ndarray,
    rejected: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Find the frame whose colour the others contradict least, and reject those that do.

    A frame's objection is its squared distance in deviations, capped, times its (N,) `votes`.
    """
    for task in prange((pixels.size + _TASK - 1) // _TASK):
        start, stop = task * _TASK, (task + 1) * _TASK
        _vote_task(frames, exposures, pixels[start:stop], rejected[start:stop], votes)
