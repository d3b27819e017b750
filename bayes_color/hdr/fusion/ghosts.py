"""The second pass of fusion: where frames disagree, the mean of those that see the same thing.

Each frame proposes a colour. The one that the others contradict least wins, and frames count for
less, then nothing, as they lie further from it than noise allows. The kernels take a run of
pixels at a time and loop along it, which vectorises. Arrays are (frames, 3, run) or (3, run).
"""

import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
from bayes_color._native.threads import parallel_for
from bayes_color.hdr.tables import PackedBracket

# With fewer frames a majority means little, and would cut moving things to pieces.
_FEWEST_TO_OUTVOTE = 5
# Squared deviations over a pixel's three channels: full weight, the cap on a cost, and no weight.
_AGREES, _MOST_COST, _IS_GHOST = np.float32(16), np.float32(25), np.float32(36)
# A frame with less weight than this would only add a faint ghost.
_LEAST_TRUST = np.float32(0.05)
# The pixels that are resolved at a time, whose planes fit the first-level cache.
_RUN = 64
_ZERO, _ONE, _INFINITY = np.float32(0), np.float32(1), np.float32(np.inf)


def remove_ghosts(
    frames: PackedBracket,
    reference: int,
    disputed: np.ndarray,
    uncovered: np.ndarray | None,
    mean: np.ndarray,
    variance: np.ndarray,
) -> float:
    """Merge again, in place, where frames disagree or are missing. Returns the disputed share.

    Args:
        reference: the row of the stack that settles ties.
        uncovered: for each pixel, a uint64 whose bit k leaves out row k of the stack.
    """
    pixels = np.flatnonzero(disputed if uncovered is None else disputed | (uncovered.ravel() != 0))
    missing = np.zeros(len(pixels), np.uint64) if uncovered is None else uncovered.take(pixels)
    count, place = len(frames.order), np.flatnonzero(frames.order == reference)[0]
    votes = 1 - 0.01 * np.abs(np.arange(count) - place)
    if count < _FEWEST_TO_OUTVOTE:
        votes[place] = count
    votes = votes.astype(np.float32)

    def job(start: int, stop: int) -> None:
        _resolve(frames, votes, pixels[start:stop], missing[start:stop], mean, variance)

    parallel_for(job, len(pixels), least=2000)
    return np.count_nonzero(missing == 0) / disputed.size


@inlined_kernel
def _at_most(value: float, limit: float) -> float:
    return value if value < limit else limit


@inlined_kernel
def _squared_gap(signal: float, expected: float, clip: float) -> float:
    """The squared residual. It is 0 if a clipped signal was expected above the clip level."""
    gap = _at_most(signal, clip) - _at_most(expected, _INFINITY if signal < clip else clip)
    return gap * gap


@inlined_kernel
def _look_up(
    frames: PackedBracket,
    pixels: np.ndarray,
    missing: np.ndarray,
    signals: np.ndarray,
    weights: np.ndarray,
) -> None:
    narrow, wide = frames.narrow, frames.wide
    clip, usual = frames.clip, _ONE / frames.tolerance
    discount = usual / frames.crosstalk
    for k in range(frames.order.size):
        row, table = np.uint64(frames.order[k]), frames.table_numbers[k]
        for c in range(3):
            signal, weight = signals[k, c], weights[k, c]
            signal_of, weight_of = frames.signals[table, c], frames.weights[table, c]
            for i in range(pixels.size):
                at = np.uint64(3 * pixels[i] + c)
                code = narrow[row, at] if narrow.size else wide[row, at]
                signal[i], weight[i] = signal_of[code], weight_of[code]
        bit = np.uint64(1) << row
        for c in range(3):
            for i in range(pixels.size):
                is_beside = (
                    (signals[k, 0, i] >= clip)
                    | (signals[k, 1, i] >= clip)
                    | (signals[k, 2, i] >= clip)
                )
                factor = discount if is_beside & (signals[k, c, i] < clip) else usual
                weights[k, c, i] *= _ZERO if missing[i] & bit else factor


@inlined_kernel
def _propose(
    frames: PackedBracket,
    signals: np.ndarray,
    weights: np.ndarray,
    colours: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Each frame's own radiance and variance. A clipped channel borrows from a shorter frame."""
    for k in range(frames.exposures.size):
        scale, before = _ONE / frames.exposures[k], max(k - 1, 0)
        for c in range(3):
            for i in range(_RUN):
                colours[k, c, i] = signals[k, c, i] * scale
                variances[k, c, i] = scale * scale / weights[k, c, i]
            for i in range(_RUN if k else 0):
                colour, own = colours[before, c, i], variances[before, c, i]
                borrows = (signals[k, c, i] >= frames.clip) & (colour > colours[k, c, i])
                borrows &= own < _INFINITY
                colours[k, c, i] = colour if borrows else colours[k, c, i]
                variances[k, c, i] = own if borrows else variances[k, c, i]


@inlined_kernel
def _count_costs(
    frames: PackedBracket,
    votes: np.ndarray,
    signals: np.ndarray,
    weights: np.ndarray,
    colours: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill in the (frames, run) costs of each proposal: the frames' truncated distances."""
    for j in range(votes.size):
        for i in range(_RUN):
            costs[j, i] = _ZERO if weights[j, 0, i] > _ZERO else _INFINITY
        for k in range(votes.size):
            exposure, vote = frames.exposures[k], votes[k]
            for i in range(_RUN):
                distance = _ZERO
                for c in range(3):
                    gap = _squared_gap(signals[k, c, i], colours[j, c, i] * exposure, frames.clip)
                    distance += gap * weights[k, c, i]
                costs[j, i] += vote * _at_most(distance, _MOST_COST)


@inlined_kernel
def _elect(colours: np.ndarray, variances: np.ndarray, costs: np.ndarray, work: np.ndarray) -> None:
    """Fill `work` with the colour of least cost, and its variance."""
    best, best_variances, least = work[0], work[1], work[2, 0]
    least[:] = _INFINITY
    for j in range(len(costs)):
        for c in range(3):
            for i in range(_RUN):
                wins = costs[j, i] < least[i]
                best[c, i] = colours[j, c, i] if wins else best[c, i]
                best_variances[c, i] = variances[j, c, i] if wins else best_variances[c, i]
        for i in range(_RUN):
            least[i] = _at_most(costs[j, i], least[i])


@inlined_kernel
def _average(
    frames: PackedBracket, signals: np.ndarray, weights: np.ndarray, work: np.ndarray
) -> None:
    """Replace the winning colour and its variance with those of all the frames that agree."""
    clip, best, variances = frames.clip, work[0], work[1]
    totals, precisions, squares, trusts = work[2], work[3], work[4], work[5, 0]
    for c in range(3):
        for i in range(_RUN):
            totals[c, i] = precisions[c, i] = squares[c, i] = _ZERO
    for k in range(frames.exposures.size):
        exposure = frames.exposures[k]
        for i in range(_RUN):
            distance = _ZERO
            for c in range(3):
                gap = _squared_gap(signals[k, c, i], best[c, i] * exposure, clip)
                weight, own = weights[k, c, i], variances[c, i]
                distance += gap * weight / (_ONE + weight * own * exposure * exposure)
            trust = _at_most((_IS_GHOST - distance) / (_IS_GHOST - _AGREES), _ONE)
            trusts[i] = trust if trust > _LEAST_TRUST else _ZERO
        for c in range(3):
            for i in range(_RUN):
                signal, trust = signals[k, c, i], trusts[i]
                weight = weights[k, c, i] * (trust * exposure if signal < clip else _ZERO)
                totals[c, i] += weight * signal
                precisions[c, i] += weight * exposure
                squares[c, i] += weight * exposure * trust
    for c in range(3):
        for i in range(_RUN):
            is_known, scale = precisions[c, i] > _ZERO, _ONE / precisions[c, i]
            radiance = totals[c, i] * scale if is_known else best[c, i]
            best[c, i] = radiance if radiance > _ZERO else _ZERO
            own = squares[c, i] / precisions[c, i] * scale / frames.tolerance
            variances[c, i] = own if is_known else _INFINITY


@kernel
def _resolve(
    frames: PackedBracket,
    votes: np.ndarray,
    pixels: np.ndarray,
    missing: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    planes = np.zeros((4 * votes.size + 6, 3, _RUN), np.float32)
    count, costs = votes.size, np.empty((votes.size, _RUN), np.float32)
    signals, weights = planes[:count], planes[count : 2 * count]
    colours, variances = planes[2 * count : 3 * count], planes[3 * count : 4 * count]
    work = planes[4 * count :]
    for start in range(0, pixels.size, _RUN):
        run = pixels[start : start + _RUN]
        _look_up(frames, run, missing[start : start + _RUN], signals, weights)
        _propose(frames, signals, weights, colours, variances)
        _count_costs(frames, votes, signals, weights, colours, costs)
        _elect(colours, variances, costs, work)
        _average(frames, signals, weights, work)
        for i in range(run.size):
            for c in range(3):
                at = np.uint64(3 * run[i] + c)
                mean[at], variance[at] = work[0, c, i], work[1, c, i]
