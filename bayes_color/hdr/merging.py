"""The first pass of fusion: an inverse-variance mean, and whether the exposures agree on it.

With signals x and weights w = 1 / var(x) at exposures e, the radiance is
sum(w e x) / sum(w e**2), its variance is 1 / sum(w e**2), and the chi-square of the fit is
sum(w x**2) - radiance * sum(w e x). A table holds each code's terms side by side, so a value costs
one look-up and one SIMD instruction. A fourth sum gives the bound that the clipped frames set.
"""

import functools

import numpy as np

from bayes_color.hdr.quads import add_product, load_quad, store_quad
from bayes_color.hdr.tables import Frames
from bayes_color.hdr.threads import in_slices
from bayes_color.kernels import inline_kernel, kernel

# Beyond the allowance for each value that is in the table. Noise passes it at 1 pixel in 10,000.
_MOST_MISFIT = np.float32(18)
_RUN = 128
_ZERO, _ONE, _INFINITY = np.float32(0), np.float32(1), np.float32(np.inf)


def merge(frames: Frames, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Fill the flat `mean` and `variance`. Returns, for each pixel, whether the frames disagree."""
    exposures = frames.exposures
    shares = _shares_of_bound(exposures)
    # For each frame: its factors, then the sums of it and all longer frames if they are clipped.
    factors = np.zeros((len(exposures) + 1, 2, 4), np.float32)
    factors[:-1, 0] = np.column_stack([exposures, exposures**2, np.ones_like(shares), shares])
    factors[:-1, 1, 3] = np.cumsum(shares[::-1])[::-1]
    disputed = np.empty(mean.size // 3, bool)
    job = functools.partial(_merge_pixels, frames, factors, mean, variance, disputed)
    in_slices(job, len(disputed), least=20_000)
    return disputed


def _shares_of_bound(exposures: np.ndarray) -> np.ndarray:
    """Numbers whose sum from any frame on is 1 / its exposure. Repeats of one share theirs."""
    groups = np.append(0, np.cumsum(exposures[1:] > 1.05 * exposures[:-1]))
    shares = -np.diff(1 / exposures, append=0)
    return (np.bincount(groups, shares) / np.bincount(groups))[groups]


@inline_kernel
def _index_run(
    frames: Frames, stack: np.ndarray, start: int, size: int, indices: np.ndarray
) -> int:
    """Find each value's terms. Returns how many frames precede those that are wholly clipped."""
    count, table_size = frames.order.size, 16 * frames.signals.shape[2]
    while count:
        codes = stack[frames.order[count - 1], start:]
        lowest = codes[0]
        for i in range(size):
            lowest = codes[i] if codes[i] < lowest else lowest
        if lowest < frames.clip_code:
            break
        count -= 1
    for k in range(count):
        codes, row = stack[frames.order[k], start:], indices[k]
        table = np.uint32(2 * table_size * frames.table_numbers[k])
        for i in range(size):
            row[i] = table | np.uint32(codes[i] << 4)
        highest = codes[0]
        for i in range(size if frames.crosstalk > _ONE else 0):
            highest = codes[i] if codes[i] > highest else highest
        if frames.crosstalk > _ONE and highest >= frames.clip_code:
            clipped, discounted = np.uint32(table + 16 * frames.clip_code), np.uint32(table_size)
            for i in range(size // 3):
                red, green, blue = row[3 * i], row[3 * i + 1], row[3 * i + 2]
                flag = discounted if max(red, green, blue) >= clipped else np.uint32(0)
                row[3 * i], row[3 * i + 1], row[3 * i + 2] = red | flag, green | flag, blue | flag
    return count


@inline_kernel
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


@inline_kernel
def _finish_run(
    frames: Frames,
    first: int,
    sums: np.ndarray,
    misfits: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    disputed: np.ndarray,
) -> None:
    unknown = np.int32(0)
    for i in range(mean.size):
        total, precision, squares, share = (
            sums[4 * i],
            sums[4 * i + 1],
            sums[4 * i + 2],
            sums[4 * i + 3],
        )
        doubt = _ONE / precision
        radiance = total * doubt
        shortfall = frames.clip * share - radiance
        shortfall = shortfall if (shortfall > _ZERO) & (share > _ZERO) else _ZERO
        allowed = frames.clip_variance * share * share + doubt
        misfit = squares - total * radiance + shortfall * shortfall / allowed
        misfits[i] = misfit if precision > _ZERO else _ZERO
        mean[i], variance[i] = radiance if radiance > _ZERO else _ZERO, doubt
        unknown = np.int32(unknown | (precision == _ZERO))
    for i in range(disputed.size):
        disputed[i] = misfits[3 * i] + misfits[3 * i + 1] + misfits[3 * i + 2] > _MOST_MISFIT
    for i in range(mean.size if unknown else 0):
        if variance[i] == _INFINITY:
            row, at = frames.order[0], 3 * first + i
            code = frames.narrow[row, at] if frames.narrow.size else frames.wide[row, at]
            mean[i] = frames.signals[0, 0, code] / frames.exposures[0]


@kernel
def _merge_pixels(
    frames: Frames,
    factors: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    disputed: np.ndarray,
    start: int,
    stop: int,
) -> None:
    indices = np.zeros((frames.order.size, 3 * _RUN), np.uint32)
    sums, misfits = np.empty(12 * _RUN, np.float32), np.empty(3 * _RUN, np.float32)
    for first in range(start, stop, _RUN):
        last = min(first + _RUN, stop)
        values = slice(3 * first, 3 * last)
        if frames.narrow.size:
            count = _index_run(frames, frames.narrow, 3 * first, 3 * (last - first), indices)
        else:
            count = _index_run(frames, frames.wide, 3 * first, 3 * (last - first), indices)
        _sum_run(frames.terms, factors, count, indices, sums)
        _finish_run(
            frames, first, sums, misfits, mean[values], variance[values], disputed[first:last]
        )
