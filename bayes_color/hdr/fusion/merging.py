"""The first pass of fusion: an inverse-variance mean, and whether the exposures agree on it.

With signals x and weights w = 1 / var(x) at exposures e, the radiance is
sum(w e x) / sum(w e**2), its variance is 1 / sum(w e**2), and the chi-square of the fit is
sum(w x**2) - radiance * sum(w e x). A table holds each code's terms side by side, so a value costs
one look-up and one SIMD instruction. A fourth sum gives the bound that the clipped frames set.
"""

import numpy as np

from bayes_color._native.kernels import borrowing_kernel, inlined_kernel
from bayes_color._native.simd import add_product, load_quad, store_quad
from bayes_color._native.threads import SharedJob
from bayes_color.hdr.tables import ALLOWANCE_FOR_PIXEL, PackedBracket

_RUN = 128
_ZERO, _ONE, _INFINITY = np.float32(0), np.float32(1), np.float32(np.inf)
# The exact likelihood of a censored sample is too slow. These ramps (a constant, then the factors
# of room and depth) were fitted to keep the worst error nearest to the Cramer-Rao bound, over
# mixes of noise before and after clipping. The lift, in deviations, is for what was cut off.
_TRUST = np.float32(0.42), np.float32(0.38), np.float32(0.85)
_SAVING = np.float32(-0.7), np.float32(1.5), np.float32(2)
_LIFT = np.float32(0.11)


class Merge(SharedJob):
    """The first pass over a bracket. Its results are ready after `finish`.

    Attributes:
        mean: flat radiance.
        variance: its flat variance.
        disputed: for each pixel, whether the frames disagree.
    """

    def __init__(self, frames: PackedBracket) -> None:
        exposures, shares = frames.exposures, _shares_of_bound(frames.exposures)
        # For each frame: its factors, then the sums of it and all longer frames if they clip.
        factors = np.zeros((len(exposures) + 1, 2, 4), np.float32)
        for column, factor in enumerate((exposures, exposures**2, 1, shares)):
            factors[:-1, 0, column] = factor
        factors[:-1, 1, 3] = np.cumsum(shares[::-1])[::-1]
        size = max(frames.narrow.shape[1], frames.wide.shape[1])
        # One block is large enough to get huge pages, which saves thousands of page faults.
        self.mean, self.variance = np.empty((2, size), np.float32)
        self.frames, self.disputed = frames, np.empty(size // 3, bool)
        results = self.mean, self.variance, self.disputed

        def job(start: int, stop: int) -> None:
            # The last row of indices is scratch space.
            indices = np.zeros((len(exposures) + 1, 3 * _RUN), np.uint32)
            work = np.empty((6, 3 * _RUN), np.float32)
            _merge_pixels(frames, factors, *results, indices, work, start, stop)

        super().__init__(job, size // 3, least=20_000)


def _shares_of_bound(exposures: np.ndarray) -> np.ndarray:
    """Numbers whose sum from any frame on is 1 / its exposure. Repeats of one share theirs."""
    groups, shares = np.zeros(len(exposures), int), 1 / exposures.astype(float)
    groups[1:] = (exposures[1:] > 1.05 * exposures[:-1]).cumsum()
    shares[:-1] -= shares[1:]
    return (np.bincount(groups, shares) / np.bincount(groups))[groups]


# Compiled apart, these three loops keep to narrow types, and so take many values at a time.
@borrowing_kernel
def _note_clipped(codes: np.ndarray, clip_code: int, tops: np.ndarray) -> tuple[int, int]:
    lowest = highest = codes[0]
    for i in range(codes.size):
        code, top = codes[i], tops[i]
        lowest, highest = min(code, lowest), max(code, highest)
        tops[i] = code if code >= clip_code else top
    return lowest, highest


@borrowing_kernel
def _fill_indices(codes: np.ndarray, table: int, indices: np.ndarray) -> None:
    for i in range(codes.size):
        indices[i] = table | np.uint32(codes[i] << 4)


@borrowing_kernel
def _mark_crosstalk(indices: np.ndarray, clipped: int, mark: int) -> None:
    for i in range(_RUN):
        red, green, blue = indices[3 * i], indices[3 * i + 1], indices[3 * i + 2]
        flag = mark if max(red, green, blue) >= clipped else np.uint32(0)
        indices[3 * i] = red | flag
        indices[3 * i + 1] = green | flag
        indices[3 * i + 2] = blue | flag


@inlined_kernel
def _index_run(
    frames: PackedBracket,
    stack: np.ndarray,
    start: int,
    size: int,
    indices: np.ndarray,
    tops: np.ndarray,
) -> int:
    """Find each value's terms and, in `tops`, its code in the shortest frame that is clipped.

    Returns how many frames precede those that are wholly clipped.
    """
    count, table_size = frames.order.size, np.uint32(16 * frames.signals.shape[2])
    clip_code, narrow_tops = stack.dtype.type(frames.clip_code), indices[-1].view(stack.dtype)
    for k in range(count - 1, -1, -1):
        codes, table = stack[frames.order[k], start : start + size], frames.term_starts[k]
        lowest, highest = _note_clipped(codes, clip_code, narrow_tops)
        if lowest >= clip_code and k == count - 1:
            count = k
        else:
            _fill_indices(codes, table, indices[k])
            if frames.crosstalk > _ONE and highest >= clip_code:
                _mark_crosstalk(indices[k], np.uint32(table + 16 * clip_code), table_size)
    for i in range(size):
        tops[i] = narrow_tops[i]
    return count


@inlined_kernel
def _sum_run(
    terms: np.ndarray, factors: np.ndarray, count: int, indices: np.ndarray, sums: np.ndarray
) -> None:
    # Two pixels at a time keep the processor busy while each sum waits for its last addition.
    for i in range(0, 3 * _RUN, 6):
        r1 = g1 = b1 = r2 = g2 = b2 = load_quad(factors, 8 * count + 4)
        for k in range(count):
            factor, row = load_quad(factors, 8 * k), indices[k, np.uint64(i) :]
            r1 = add_product(r1, factor, load_quad(terms, row[0]))
            g1 = add_product(g1, factor, load_quad(terms, row[1] + 4))
            b1 = add_product(b1, factor, load_quad(terms, row[2] + 8))
            r2 = add_product(r2, factor, load_quad(terms, row[3]))
            g2 = add_product(g2, factor, load_quad(terms, row[4] + 4))
            b2 = add_product(b2, factor, load_quad(terms, row[5] + 8))
        store_quad(sums, 4 * i, r1)
        store_quad(sums, 4 * i + 4, g1)
        store_quad(sums, 4 * i + 8, b1)
        store_quad(sums, 4 * i + 12, r2)
        store_quad(sums, 4 * i + 16, g2)
        store_quad(sums, 4 * i + 20, b2)


@inlined_kernel
def _finish_run(
    frames: PackedBracket,
    sums: np.ndarray,
    tops: np.ndarray,
    misfits: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    clip, white, clip_code = frames.clip, frames.white, np.float32(frames.clip_code)
    per_margin, unknown = _ONE / (white - clip) if white > clip else _ZERO, np.int32(0)
    for i in range(mean.size):
        total, precision, squares = sums[4 * i], sums[4 * i + 1], sums[4 * i + 2]
        doubt, share = _ONE / precision, sums[4 * i + 3]
        radiance = total * doubt
        shortfall = clip * share - radiance
        shortfall = shortfall if (shortfall > _ZERO) & (share > _ZERO) else _ZERO
        gain = _ONE / (frames.clip_variance * share * share + doubt)
        misfit = squares - total * radiance + shortfall * shortfall * gain
        misfits[i] = misfit if precision > _ZERO else _ZERO

        # Noise spreads clipped values below white, so the clip level also cuts off good codes.
        # The first of them is a censored sample. It counts as far as the other frames put it
        # under white (`room`, in deviations), and as far as it lies there itself (`depth`).
        top = clip + (tops[i] - clip_code) * frames.clip_slope
        top = top if top < white else white
        root = np.sqrt(gain)
        room, depth = (white * share - radiance) * root, (white - top) * per_margin
        trust = _TRUST[0] + _TRUST[1] * room + _TRUST[2] * depth
        saving = _SAVING[0] + _SAVING[1] * room + _SAVING[2] * depth
        saving = (saving if saving < _ONE else _ONE) * gain * doubt
        is_useful = (trust > _ZERO) & (share > _ZERO) & (precision > _ZERO)
        step = doubt * (gain * (top * share - radiance) + _LIFT * root)
        radiance += step * (trust if trust < _ONE else _ONE) if is_useful else _ZERO
        mean[i] = radiance if radiance > _ZERO else _ZERO
        variance[i] = doubt * (_ONE - saving) if is_useful & (saving > _ZERO) else doubt
        unknown = np.int32(unknown | (precision == _ZERO))
    for i in range(mean.size if unknown else 0):
        if variance[i] == _INFINITY:
            mean[i] = frames.signals[0, 0, np.uint32(tops[i])] / frames.exposures[0]


@borrowing_kernel
def _merge_pixels(
    frames: PackedBracket,
    factors: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    disputed: np.ndarray,
    indices: np.ndarray,
    work: np.ndarray,
    start: int,
    stop: int,
) -> None:
    limit = np.float32(ALLOWANCE_FOR_PIXEL) * frames.tolerance
    tops, misfits, sums = work[0], work[1], work.reshape(work.size)[6 * _RUN :]
    for first in range(start, stop, _RUN):
        marks = disputed[first : min(first + _RUN, stop)]
        at, size = 3 * first, 3 * marks.size
        if frames.narrow.size:
            count = _index_run(frames, frames.narrow, at, size, indices, tops)
        else:
            count = _index_run(frames, frames.wide, at, size, indices, tops)
        _sum_run(frames.terms, factors, count, indices, sums)
        _finish_run(frames, sums, tops, misfits, mean[at : at + size], variance[at : at + size])
        for i in range(marks.size):
            marks[i] = misfits[3 * i] + misfits[3 * i + 1] + misfits[3 * i + 2] > limit
