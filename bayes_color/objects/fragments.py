"""Fragments: areas of blocks across which colour changes only gradually, and their contacts."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import inline_kernel, kernel
from bayes_color.objects.blocks import Blocks

MAX_FRAGMENTS = 1000
COUNT, X, Y, XX, YY, XY, BORDER, TOTAL, CHROMA, NOISE, CLIPPED = *range(8), 8, 11, 14
"""Columns of the sums over a fragment's blocks; the last three are for each channel."""
_COLUMNS = 17
TOUCH, GLARE, CREASE, NEAR = range(4)
"""What a line between two fragments crosses: nothing, a bright ridge, a dark one, or else."""

# Distances in root chromaticity: from block to block, and from a block to its fragment's mean.
_STEP, _DRIFT = 0.012, 0.06
_NOISE_VARIANCES = 5.0
_BRIGHTNESS_STEP = 1.25
_UNUSABLE_NOISE = 0.04**2
# In blocks: of a seam that another fragment took, of an edge, and of a highlight or a crease.
_WIDEST_SEAM, _WIDEST_GAP, _WIDEST_RIDGE = 2, 3, 9
_VALLEY, _RIDGE = 0.7, 1.12


class Fragments(NamedTuple):
    """A frame's fragments, largest first.

    Attributes:
        numbers: Each block's fragment; -1 for none.
        sums: Over each fragment's blocks.
        pairs: (N, 2) neighbours, the larger first.
        crossings: (N, 4) counts of the lines between them, by what they cross.
    """

    blocks: Blocks
    numbers: np.ndarray
    sums: np.ndarray
    pairs: np.ndarray
    crossings: np.ndarray


def find_fragments(blocks: Blocks) -> Fragments:
    """Split the blocks whose colours can be trusted."""
    numbers, sums = _number(blocks)
    return Fragments(blocks, numbers, sums, *_contacts(blocks, numbers, sums[:, COUNT].copy()))


def _number(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    areas = np.full(blocks.features.shape[:2], -1, np.int32)
    sums = np.empty((areas.size // 4 + 1, _COLUMNS))
    sums = sums[: _flood(blocks.features, blocks.variance, blocks.clipped, areas, sums)]
    order = np.argsort(-sums[:, COUNT], kind="stable")[:MAX_FRAGMENTS]
    numbers = np.full(len(sums) + 2, -1, np.int32)
    numbers[order] = np.arange(len(order))
    return numbers.take(areas), sums[order]


def _contacts(
    blocks: Blocks, fragments: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    index = np.zeros((len(sizes), len(sizes)), np.int32)
    contacts = np.zeros((24 * len(sizes) + 1, 6), np.int64)
    contacts = contacts[1 : _cross(fragments, blocks.features, sizes, index, contacts)]
    return contacts[:, 4:].copy(), contacts[:, :4].astype(float)


@inline_kernel
def _distance(features: np.ndarray, one: int, other: int) -> float:
    first, second = np.uint32(one), np.uint32(other)
    return (
        (features[first, 0] - features[second, 0]) ** 2
        + (features[first, 1] - features[second, 1]) ** 2
        + (features[first, 2] - features[second, 2]) ** 2
    )


@inline_kernel
def _add(sums: tuple, first: float, second: float, third: float) -> tuple:
    return sums[0] + first, sums[1] + second, sums[2] + third


@kernel
def _flood(
    grid: np.ndarray, variance: np.ndarray, clipped: np.ndarray, areas: np.ndarray, sums: np.ndarray
) -> int:
    """Number the areas from 0, with -2 for blocks in none, and sum each one's blocks."""
    height, width = areas.shape
    features, owner = grid.reshape(-1, 5), areas.reshape(-1)
    variances, bounds = variance.reshape(-1, 3), clipped.reshape(-1, 3)
    # Unsigned, so that indexing need not allow for negative numbers.
    queue = np.empty(owner.size, np.uint32)
    count = 0
    for seed in range(owner.size):
        if owner[seed] != -1 or not features[seed, 3] < _UNUSABLE_NOISE:
            continue
        owner[seed], queue[0], head, tail = count, seed, 0, 1
        red, green, blue = features[seed, 0], features[seed, 1], features[seed, 2]
        while head < tail:
            here = queue[head]
            head += 1
            x = np.uint32(here % np.uint32(width))
            for side in (here - (x > 0), here + (x < width - 1), here - width, here + width):
                there = np.uint32(side)
                if there >= owner.size or owner[there] != -1:
                    continue
                noise = _NOISE_VARIANCES * (features[here, 3] + features[there, 3])
                ratio = features[there, 4] / features[here, 4]
                drift = (features[there, 0] - red) ** 2 + (features[there, 1] - green) ** 2
                if (
                    features[there, 3] < _UNUSABLE_NOISE
                    and 1 / _BRIGHTNESS_STEP < ratio < _BRIGHTNESS_STEP
                    and _distance(features, here, there) < _STEP**2 + noise
                    and drift + (features[there, 2] - blue) ** 2 < _DRIFT**2 + noise
                ):
                    owner[there], queue[tail] = count, there
                    tail += 1
                    weight = np.float32(1) / np.float32(tail)
                    red += weight * (features[there, 0] - red)
                    green += weight * (features[there, 1] - green)
                    blue += weight * (features[there, 2] - blue)

        # An edge is a line of blocks, so a fragment must hold a square of four.
        has_square = False
        for place in range(tail):
            here = queue[place]
            if here > width and here % np.uint32(width) and owner[here - 1] == count:
                has_square = owner[here - width] == count and owner[here - width - 1] == count
                if has_square:
                    break
        if not has_square:
            for place in range(tail):
                owner[queue[place]] = -2
            continue

        # Tuples stay in registers, while sums in an array would wait for each other.
        first = second = chroma = noises = bounded = (0.0, 0.0, 0.0)
        total = 0.0
        for place in range(tail):
            here = queue[place]
            y = np.int64(here // np.uint32(width))
            u = here - y * width
            first = _add(first, u, y, u == 0 or y == 0 or u == width - 1 or y == height - 1)
            second = _add(second, u * u, y * y, u * y)
            total += features[here, 4]
            scale = (1 / features[here, 4]) ** 2
            r, g, b = features[here, 0], features[here, 1], features[here, 2]
            chroma = _add(chroma, r**2, g**2, b**2)
            r, g, b = variances[here, 0], variances[here, 1], variances[here, 2]
            noises = _add(noises, r * scale, g * scale, b * scale)
            bounded = _add(bounded, bounds[here, 0], bounds[here, 1], bounds[here, 2])
        sums[count, COUNT], sums[count, TOTAL] = tail, total
        sums[count, X], sums[count, Y], sums[count, BORDER] = first
        sums[count, XX], sums[count, YY], sums[count, XY] = second
        for column, value in enumerate(chroma + noises + bounded):
            sums[count, CHROMA + column] = value
        count += 1
    return count


@kernel
def _cross(
    fragments: np.ndarray,
    grid: np.ndarray,
    sizes: np.ndarray,
    index: np.ndarray,
    contacts: np.ndarray,
) -> int:
    """Leave each fragment in four directions, and judge the way to each one that is reached."""
    height, width = fragments.shape
    features, owner = grid.reshape(-1, 5), fragments.reshape(-1)
    count = 1
    for y in range(height - 1):
        for x in range(1, width - 1):
            start = y * width + x
            first = fragments[y, x]
            differs = (fragments[y, x + 1] ^ first) | (fragments[y + 1, x - 1] ^ first)
            differs |= (fragments[y + 1, x] ^ first) | (fragments[y + 1, x + 1] ^ first)
            if first < 0 or not differs:
                continue
            for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
                stride = down * width + across
                if owner[start + stride] == first:
                    continue
                darkest, brightest, largest, last = np.inf, 0.0, 0.0, -1
                for gap in range(_WIDEST_RIDGE):
                    here = start + (gap + 1) * stride
                    if here >= owner.size or not 0 <= x + (gap + 1) * across < width:
                        break
                    second = owner[np.uint32(here)]
                    if second == first:
                        break
                    if second >= 0 and second != last:
                        low = min(features[start, 4], features[here, 4])
                        high = max(features[start, 4], features[here, 4])
                        kind = TOUCH if last < 0 and gap <= _WIDEST_GAP else -1
                        # Two paints may blur into the floor's own colour.
                        kind = NEAR if last >= 0 and gap <= _WIDEST_SEAM else kind
                        if largest < 2 * max(sizes[first], sizes[second]):
                            if brightest > _RIDGE * high and darkest > low / _RIDGE:
                                kind = GLARE
                            elif darkest < _VALLEY * low and brightest < _RIDGE * high:
                                kind = CREASE
                        if kind >= 0 and kind != GLARE:
                            apart = 1.2 * _distance(features, start, here) + _DRIFT**2
                            for between in range(start + stride, here, stride):
                                away = max(
                                    _distance(features, between, start),
                                    _distance(features, between, here),
                                )
                                if away > apart + 4 * _NOISE_VARIANCES * features[between, 3]:
                                    kind = NEAR if gap <= _WIDEST_GAP + 1 else -1
                        larger, smaller = min(first, second), max(first, second)
                        if kind >= 0 and index[larger, smaller] == 0 and count < len(contacts):
                            index[larger, smaller] = count
                            contacts[count, 4], contacts[count, 5] = larger, smaller
                            count += 1
                        if kind >= 0:
                            contacts[index[larger, smaller], kind] += 1
                        last, largest = second, max(largest, sizes[second])
                    total = features[np.uint32(here), 4]
                    darkest, brightest = min(darkest, total), max(brightest, total)
    return count
