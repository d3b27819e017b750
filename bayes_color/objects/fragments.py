"""Fragments: areas of blocks across which colour changes only gradually."""

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color.objects.blocks import BRIGHTNESS, NOISE, Blocks

MAX_FRAGMENTS = 1000
COUNT, X, Y, XX, YY, XY, BORDER, TOTAL, CHROMA, VARIANCE, CLIPPED = *range(8), 8, 11, 14
"""Columns of the sums over a fragment's blocks; the last three are for each channel."""
_COLUMNS = 17

DRIFT, NOISE_VARIANCES = np.float32(0.085), np.float32(5)
"""How far in root chromaticity a block may lie from its fragment's mean, beyond so much noise."""
# The same from block to block, and the ratio of brightness.
_STEP, _BRIGHTNESS_STEP = np.float32(0.012), np.float32(1.25)
_UNUSABLE_NOISE = np.float32(0.04**2)
_FREE, _NONE = -1, -2


def find_fragments(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Each block's fragment, or -1, and each fragment's sums. The largest come first."""
    numbers, sums = _flood(blocks)
    order = np.argsort(-sums[:, COUNT], kind="stable")[:MAX_FRAGMENTS]
    _rank(numbers.reshape(-1), order, len(sums))
    return numbers, sums[order]


@inlined_kernel
def distance(features: np.ndarray, one: int, other: int) -> float:
    """The squared distance in root chromaticity between two blocks of flat `Blocks.features`."""
    first, second = np.uint64(one), np.uint64(other)
    return (
        (features[0, first] - features[0, second]) ** 2
        + (features[1, first] - features[1, second]) ** 2
        + (features[2, first] - features[2, second]) ** 2
    )


@kernel
def _rank(numbers: np.ndarray, order: np.ndarray, count: int) -> None:
    ranks = np.empty(count - _NONE, np.int32)
    ranks[:] = -1
    for rank in range(len(order)):
        ranks[order[rank] - _NONE] = rank
    for i in range(numbers.size):
        numbers[i] = ranks[np.uint32(numbers[i] - _NONE)]


@borrowing_kernel
def _link(features: np.ndarray, stride: int, links: np.ndarray) -> None:
    """Whether each block is of a piece with the one `stride` further on."""
    for here in range(links.size - stride):
        there = np.uint64(here + stride)
        own, other = features[NOISE, here], features[NOISE, there]
        first, second = features[BRIGHTNESS, here], features[BRIGHTNESS, there]
        links[here] = (
            (own < _UNUSABLE_NOISE)
            & (other < _UNUSABLE_NOISE)
            & (first < _BRIGHTNESS_STEP * second)
            & (second < _BRIGHTNESS_STEP * first)
            & (distance(features, here, here + stride) < _STEP**2 + NOISE_VARIANCES * (own + other))
        )


@inlined_kernel
def _joins(features: np.ndarray, owner: np.ndarray, block: int, mean: tuple) -> bool:
    here = np.uint64(block)
    drift = (features[0, here] - mean[0]) ** 2 + (features[1, here] - mean[1]) ** 2
    drift += (features[2, here] - mean[2]) ** 2
    allowed = DRIFT**2 + np.float32(2) * NOISE_VARIANCES * features[NOISE, here]
    return (owner[here] == _FREE) & (drift < allowed)


@kernel
def _flood(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Number the areas from 0, a run along a row at a time, and sum each one's blocks."""
    height, width = blocks.features.shape[1:]
    size, features = height * width, blocks.features.reshape(5, -1)
    # With a spare row in front, for what lies before the first block.
    links = np.zeros((2, width + size), np.bool_)
    left, right, up, down = links[0, width - 1 :], links[0, width:], links[1], links[1, width:]
    _link(features, np.int64(1), right)
    _link(features, width, down)
    right[width - 1 :: width] = False
    owner, queue = np.empty(size, np.int32), np.empty(2 * size + 1, np.uint32)
    runs, sums = np.empty((size, 2), np.int32), np.empty((size // 4 + 1, _COLUMNS))
    for i in range(size):
        owner[i] = _FREE if left[i] | right[i] | up[i] | down[i] else _NONE

    count = 0
    for seed in range(size):
        if owner[seed] != _FREE:
            continue
        queue[0], head, tail, run_count, area = seed, 0, 1, 0, np.int64(0)
        mean = features[0, seed], features[1, seed], features[2, seed]
        red = green = blue = np.float64(0)
        while head < tail:
            start, head = np.int64(queue[head]), head + 1
            if not _joins(features, owner, start, mean):
                continue
            stop = start + 1
            while left[np.uint64(start)] and _joins(features, owner, start - 1, mean):
                start -= 1
            while left[np.uint64(stop)] and _joins(features, owner, stop, mean):
                stop += 1
            runs[run_count, 0], runs[run_count, 1], run_count = start, stop, run_count + 1
            r = g = b = np.float32(0)
            for here in range(np.uint64(start), np.uint64(stop)):
                owner[here] = count
                r, g, b = r + features[0, here], g + features[1, here], b + features[2, here]
            area, red, green, blue = area + stop - start, red + r, green + g, blue + b
            mean = np.float32(red / area), np.float32(green / area), np.float32(blue / area)
            for offset, linked in ((-width, up), (width, down)):
                if 0 <= start + offset < size:
                    # One block is enough for each run beside this one.
                    is_queued = False
                    for block in range(start, stop):
                        there = np.uint64(block + offset)
                        is_open = linked[np.uint64(block)] & _joins(
                            features, owner, block + offset, mean
                        )
                        is_queued &= left[there]
                        queue[np.uint64(tail)] = there
                        tail += is_open & (not is_queued)
                        is_queued |= is_open
        if _has_square(owner, runs[:run_count], width):
            _sum_runs(blocks, runs[:run_count], sums[count])
            count += 1
        else:
            for run in range(run_count):
                owner[runs[run, 0] : runs[run, 1]] = _NONE
    return owner.reshape(height, width), sums[:count]


@inlined_kernel
def _has_square(owner: np.ndarray, runs: np.ndarray, width: int) -> bool:
    """An edge is a line of blocks, so a fragment must hold a square of four."""
    for run in range(len(runs)):
        start, stop = runs[run, 0], runs[run, 1]
        for above in range(max(start - width, 0), stop - width - 1):
            if owner[above] == owner[start] and owner[above + 1] == owner[start]:
                return True
    return False


@inlined_kernel
def _add(sums: tuple, first: float, second: float, third: float) -> tuple:
    return sums[0] + first, sums[1] + second, sums[2] + third


@borrowing_kernel
def _sum_runs(blocks: Blocks, runs: np.ndarray, sums: np.ndarray) -> None:
    (_, height, width), features = blocks.features.shape, blocks.features
    sums[:] = 0
    for run in range(len(runs)):
        y, length = (
            np.int64(np.uint32(runs[run, 0]) // np.uint32(width)),
            runs[run, 1] - runs[run, 0],
        )
        first = runs[run, 0] - y * width
        # Tuples stay in registers, while sums in an array would wait for each other.
        total = zero = np.float32(0)
        chroma = noises = bounded = (zero, zero, zero)
        variance, clipped = blocks.variance[y], blocks.clipped[y]
        for x in range(np.uint64(first), np.uint64(first + length)):
            total += features[BRIGHTNESS, y, x]
            scale = (np.float32(1) / features[BRIGHTNESS, y, x]) ** 2
            r, g, b = features[0, y, x], features[1, y, x], features[2, y, x]
            chroma = _add(chroma, r * r, g * g, b * b)
            r, g, b = variance[x, 0], variance[x, 1], variance[x, 2]
            noises = _add(noises, r * scale, g * scale, b * scale)
            r, g = np.float32(clipped[x, 0]), np.float32(clipped[x, 1])
            bounded = _add(bounded, r, g, np.float32(clipped[x, 2]))
        middle, ends = first + (length - 1) / 2, (first == 0) + (first + length == width)
        sums[COUNT] += length
        sums[X] += length * middle
        sums[Y] += length * y
        sums[XX] += length * (middle**2 + (length**2 - 1) / 12)
        sums[YY] += length * y * y
        sums[XY] += length * middle * y
        sums[BORDER] += length if y == 0 or y == height - 1 else ends
        for column, value in enumerate((total,) + chroma + noises + bounded):  # noqa: RUF005
            sums[TOTAL + column] += value
