"""The second pass of fusion: where frames disagree, the mean of those that see the same thing.

Each frame proposes a colour. The one that the others contradict least wins, and frames count for
less, then nothing, as they lie further from it than noise allows. The kernels take a run of
pixels at a time and loop along it, which vectorises. Arrays are (frames, 3, run) or (3, run).
"""

import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
from bayes_color._native.threads import SharedJob
from bayes_color.hdr.tables import PackedBracket

# With fewer frames a majority means little, and would cut moving things to pieces.
_FEWEST_TO_OUTVOTE = 5
# Squared deviations over a pixel's three channels.
_AGREES, _OBJECTS, _IS_GHOST = np.float32(16), np.float32(25), np.float32(36)
_LEAST_TRUST = np.float32(0.05)
# A proposal is a rival if it costs little more than the winner, and differs from it by this share.
_RIVAL_COST, _MOST_DRIFT = np.float32(40), np.float32(0.4)
# Where most frames contradict even the winner, as on leaves in the wind, a rival may differ more.
_MOST_FLUTTER = np.float32(1.2)
_RUN = 64
_ZERO, _ONE, _INFINITY = np.float32(0), np.float32(1), np.float32(np.inf)


def merge_without_ghosts(
    frames: PackedBracket,
    reference: int,
    pixels: np.ndarray,
    missing: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Replace the flat `mean` and `variance` at some pixels.

    Args:
        reference: the row of the stack that settles ties.
        missing: for each of the pixels, a uint64 whose bit k leaves out row k of the stack.
    """
    count, place = len(frames.order), np.flatnonzero(frames.order == reference)[0]
    votes = 1 - 0.01 * np.abs(np.arange(count) - place)
    if count < _FEWEST_TO_OUTVOTE:
        votes[place] = count
    votes = votes.astype(np.float32)

    def job(start: int, stop: int) -> None:
        _resolve(frames, votes, pixels[start:stop], missing[start:stop], mean, variance)

    SharedJob(job, len(pixels), least=2000).finish()


@inlined_kernel
def _at_most(value: float, limit: float) -> float:
    return value if value < limit else limit


@inlined_kernel
def _squared_gap(signal: float, expected: float, clip: float) -> float:
    """A clipped signal agrees with any expectation above the clip level."""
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
    """Each frame's own view, and its variance. A clipped channel borrows from a shorter frame."""
    for k in range(frames.exposures.size):
        scale, before = _ONE / frames.exposures[k], max(k - 1, 0)
        for c in range(3):
            for i in range(_RUN):
                colours[k, c, i] = signals[k, c, i] * scale
                variances[k, c, i] = scale * scale / weights[k, c, i]
            for i in range(_RUN if k else 0):
                colour, doubt = colours[before, c, i], variances[before, c, i]
                borrows = (signals[k, c, i] >= frames.clip) & (colour > colours[k, c, i])
                borrows &= doubt < _INFINITY
                colours[k, c, i] = colour if borrows else colours[k, c, i]
                variances[k, c, i] = doubt if borrows else variances[k, c, i]


@inlined_kernel
def _object(
    frames: PackedBracket,
    votes: np.ndarray,
    signals: np.ndarray,
    weights: np.ndarray,
    colours: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill in the (frames, run) sums of all frames' objections to each proposal."""
    for j in range(votes.size):
        for i in range(_RUN):
            costs[j, i] = _ZERO if weights[j, 0, i] > _ZERO else _INFINITY
        for k in range(votes.size):
            exposure, say = frames.exposures[k], votes[k]
            for i in range(_RUN):
                distance = _ZERO
                for c in range(3):
                    gap = _squared_gap(signals[k, c, i], colours[j, c, i] * exposure, frames.clip)
                    distance += gap * weights[k, c, i]
                costs[j, i] += say * _at_most(distance, _OBJECTS)


@inlined_kernel
def _elect(
    colours: np.ndarray, variances: np.ndarray, costs: np.ndarray, say: float, work: np.ndarray
) -> None:
    """Fill `work` with the winning colour, its variance, and that of its close rivals about it.

    Under drifting light no frame is right, and choosing one at each pixel would speckle the image.
    `say` is the sum of the frames' votes.
    """
    best, best_variances, spreads, least, rivalry = (
        work[0],
        work[1],
        work[2],
        work[3, 0],
        work[3, 1],
    )
    consensus = _OBJECTS * np.float32(0.55) * say
    for i in range(_RUN):
        least[i] = _INFINITY
        spreads[0, i] = spreads[1, i] = spreads[2, i] = _ZERO
    for j in range(len(costs)):
        for c in range(3):
            for i in range(_RUN):
                wins = costs[j, i] < least[i]
                best[c, i] = colours[j, c, i] if wins else best[c, i]
                best_variances[c, i] = variances[j, c, i] if wins else best_variances[c, i]
        for i in range(_RUN):
            least[i] = _at_most(costs[j, i], least[i])
    for j in range(len(costs)):
        for i in range(_RUN):
            gap = size = _ZERO
            for c in range(3):
                gap += abs(colours[j, c, i] - best[c, i])
                size += abs(colours[j, c, i] + best[c, i])
            closeness = _ONE - _at_most((costs[j, i] - least[i]) / _RIVAL_COST, _ONE)
            reach = _MOST_DRIFT if least[i] < consensus else _MOST_FLUTTER
            rivalry[i] = closeness if np.float32(2) * gap < reach * size else _ZERO
        for c in range(3):
            for i in range(_RUN):
                gap = colours[j, c, i] - best[c, i]
                excess = gap * gap - np.float32(4) * (variances[j, c, i] + best_variances[c, i])
                spread = rivalry[i] * excess / np.float32(2)
                spreads[c, i] = spread if spread > spreads[c, i] else spreads[c, i]


@inlined_kernel
def _average(
    frames: PackedBracket, signals: np.ndarray, weights: np.ndarray, work: np.ndarray
) -> None:
    """Replace the winning colour and its variance with those of all the frames that agree."""
    clip, best, variances, spreads = frames.clip, work[0], work[1], work[2]
    totals, precisions, squares, trusts = work[3], work[4], work[5], work[6, 0]
    for c in range(3):
        for i in range(_RUN):
            totals[c, i] = precisions[c, i] = squares[c, i] = _ZERO
    for k in range(frames.exposures.size):
        exposure = frames.exposures[k]
        for i in range(_RUN):
            distance = _ZERO
            for c in range(3):
                gap = _squared_gap(signals[k, c, i], best[c, i] * exposure, clip)
                weight, doubt = weights[k, c, i], variances[c, i] + spreads[c, i]
                distance += gap * weight / (_ONE + weight * doubt * exposure * exposure)
            trust = _at_most((_IS_GHOST - distance) / (_IS_GHOST - _AGREES), _ONE)
            trusts[i] = trust if trust > _LEAST_TRUST else _ZERO
        for c in range(3):
            for i in range(_RUN):
                # What the scene itself varies by is the same in every frame, and evens the weights.
                signal, drift = signals[k, c, i], spreads[c, i] * exposure * exposure
                trust = trusts[i] / (_ONE + weights[k, c, i] * drift)
                weight = weights[k, c, i] * (trust * exposure if signal < clip else _ZERO)
                totals[c, i] += weight * signal
                precisions[c, i] += weight * exposure
                squares[c, i] += weight * exposure * trust
    for c in range(3):
        for i in range(_RUN):
            is_known, scale = precisions[c, i] > _ZERO, _ONE / precisions[c, i]
            radiance = totals[c, i] * scale if is_known else best[c, i]
            best[c, i] = radiance if radiance > _ZERO else _ZERO
            doubt = squares[c, i] / precisions[c, i] * scale / frames.tolerance + spreads[c, i]
            variances[c, i] = doubt if is_known else _INFINITY


@kernel
def _resolve(
    frames: PackedBracket,
    votes: np.ndarray,
    pixels: np.ndarray,
    missing: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    planes = np.zeros((4 * votes.size + 7, 3, _RUN), np.float32)
    count, costs = votes.size, np.empty((votes.size, _RUN), np.float32)
    signals, weights = planes[:count], planes[count : 2 * count]
    colours, variances = planes[2 * count : 3 * count], planes[3 * count : 4 * count]
    work, say = planes[4 * count :], _ZERO
    for vote in votes:
        say += vote
    for start in range(0, pixels.size, _RUN):
        run = pixels[start : start + _RUN]
        _look_up(frames, run, missing[start : start + _RUN], signals, weights)
        _propose(frames, signals, weights, colours, variances)
        _object(frames, votes, signals, weights, colours, costs)
        _elect(colours, variances, costs, say, work)
        _average(frames, signals, weights, work)
        for i in range(run.size):
            for c in range(3):
                at = np.uint64(3 * run[i] + c)
                mean[at], variance[at] = work[0, c, i], work[1, c, i]
