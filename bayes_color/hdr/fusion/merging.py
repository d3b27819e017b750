"""The first pass of fusion: an inverse-variance mean, and whether the exposures agree on it.

With signals x and weights w = 1 / var(x) at exposures e, the radiance is
sum(w e x) / sum(w e**2), its variance is 1 / sum(w e**2), and the chi-square of the fit is
sum(w x**2) - radiance * sum(w e x). A table holds each code's terms side by side, so a value costs
one look-up and one SIMD instruction. A fourth sum gives the bound that the clipped frames set.
"""

import functools

import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
from bayes_color._native.simd import add_product, load_quad, store_quad
from bayes_color._native.threads import parallel_for
from bayes_color.hdr.tables import ALLOWANCE_FOR_PIXEL, PackedBracket

# The pixels that are merged at a time, whose indices fit the first-level cache.
_RUN = 128
_ZERO, _ONE = np.float32(0), np.float32(1)


def merge(frames: PackedBracket) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat radiance, its flat variance, and for each pixel whether the frames disagree."""
    exposures, shares = frames.exposures, _shares_of_bound(frames.exposures)
    # For each frame: its factors, then the sums of it and all longer frames if they clip.
    factors = np.zeros((len(exposures) + 1, 2, 4), np.float32)
    for column, factor in enumerate((exposures, exposures**2, 1, shares)):
        factors[:-1, 0, column] = factor
    factors[:-1, 1, 3] = np.cumsum(shares[::-1])[::-1]
    size = max(frames.narrow.shape[1], frames.wide.shape[1])
    # One block is large enough to get huge pages, which saves thousands of page faults.
    (mean, variance), disputed = np.empty((2, size), np.float32), np.empty(size // 3, bool)
    job = functools.partial(_merge_pixels, frames, factors, mean, variance, disputed)
    parallel_for(job, size // 3, least=20_000)
    return mean, variance, disputed


def _shares_of_bound(exposures: np.ndarray) -> np.ndarray:
    """Each frame's term in the bound from clipping. From a frame on they sum to 1 / its time."""
    groups, shares = np.zeros(len(exposures), int), 1 / exposures.astype(float)
    groups[1:] = (exposures[1:] > 1.05 * exposures[:-1]).cumsum()
    shares[:-1] -= shares[1:]
    return (np.bincount(groups, shares) / np.bincount(groups))[groups]


# Compiled apart, these two loops keep to narrow types, and so take many values at a time.
@kernel
def _fill_indices(codes: np.ndarray, table: int, indices: np.ndarray) -> tuple[int, int]:
    lowest = highest = codes[0]
    for i in range(codes.size):
        lowest, highest = min(codes[i], lowest), max(codes[i], highest)
        indices[i] = table | np.uint32(codes[i] << 4)
    return lowest, highest


@kernel
def _mark_crosstalk(indices: np.ndarray, clipped: int, mark: int) -> None:
    for i in range(_RUN):
        red, green, blue = indices[3 * i], indices[3 * i + 1], indices[3 * i + 2]
        flag = mark if max(red, green, blue) >= clipped else np.uint32(0)
        indices[3 * i] = red | flag
        indices[3 * i + 1] = green | flag
        indices[3 * i + 2] = blue | flag


@inlined_kernel
def _index_run(
    frames: PackedBracket, stack: np.ndarray, start: int, size: int, indices: np.ndarray
) -> int:
    """Find each value's terms. Returns how many frames precede those that are wholly clipped."""
    count, table_size = frames.order.size, np.uint32(16 * frames.signals.shape[2])
    for k in range(count - 1, -1, -1):
        codes, table = stack[frames.order[k], start : start + size], frames.term_starts[k]
        lowest, highest = _fill_indices(codes, table, indices[k])
        if lowest >= frames.clip_code and k == count - 1:
            count = k
        elif frames.crosstalk > _ONE and highest >= frames.clip_code:
            _mark_crosstalk(indices[k], np.uint32(table + 16 * frames.clip_code), table_size)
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
    misfits: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    for i in range(mean.size):
        total, precision, squares = sums[4 * i], sums[4 * i + 1], sums[4 * i + 2]
        variance[i], share = _ONE / precision, sums[4 * i + 3]
        # A value that is clipped in every frame is given its lower bound.
        radiance = total / precision if precision > _ZERO else frames.white * share
        mean[i] = radiance if radiance > _ZERO else _ZERO
        shortfall = frames.clip * share - radiance
        shortfall = shortfall if (shortfall > _ZERO) & (share > _ZERO) else _ZERO
        bound_variance = frames.clip_variance * share * share + _ONE / precision
        misfit = squares - total * radiance + shortfall * shortfall / bound_variance
        misfits[i] = misfit if precision > _ZERO else _ZERO


@kernel
def _merge_pixels(
    frames: PackedBracket,
    factors: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    disputed: np.ndarray,
    start: int,
    stop: int,
) -> None:
    limit = np.float32(ALLOWANCE_FOR_PIXEL) * frames.tolerance
    indices = np.zeros((frames.order.size, 3 * _RUN), np.uint32)
    misfits, sums = np.empty(3 * _RUN, np.float32), np.empty(12 * _RUN, np.float32)
    for first in range(start, stop, _RUN):
        marks = disputed[first : min(first + _RUN, stop)]
        at, size = 3 * first, 3 * marks.size
        if frames.narrow.size:
            count = _index_run(frames, frames.narrow, at, size, indices)
        else:
            count = _index_run(frames, frames.wide, at, size, indices)
        _sum_run(frames.terms, factors, count, indices, sums)
        _finish_run(frames, sums, misfits, mean[at : at + size], variance[at : at + size])
        for i in range(marks.size):
            marks[i] = misfits[3 * i] + misfits[3 * i + 1] + misfits[3 * i + 2] > limit
