"""Which fragments are neighbours, and what lies between them."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import inlined_kernel, kernel
from bayes_color.objects.blocks import BRIGHTNESS, NOISE, Blocks
from bayes_color.objects.fragments import COUNT, DRIFT, NOISE_VARIANCES, distance, find_fragments

TOUCH, GLARE, CREASE, NEAR = range(4)
"""What a line between two fragments crosses: nothing, a bright ridge, a dark one, or else."""

# In blocks: of a seam that another fragment took, of an edge, and of a highlight or a crease.
_WIDEST_SEAM, _WIDEST_GAP, _WIDEST_RIDGE = 2, 3, 9
_VALLEY, _RIDGE = np.float32(0.7), np.float32(1.12)
_MOST_NEIGHBOURS = 24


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


def split_blocks(blocks: Blocks) -> Fragments:
    """Split the blocks whose colours can be trusted."""
    numbers, sums = find_fragments(blocks)
    return Fragments(blocks, numbers, sums, *_cross(numbers, blocks.features, sums))


@kernel
def _cross(numbers: np.ndarray, grid: np.ndarray, sums: np.ndarray) -> tuple:
    """Leave each fragment in four directions, and judge the way to each one that is reached."""
    height, width = numbers.shape
    features, owner = grid.reshape(5, -1), numbers.reshape(-1)
    index = np.zeros((len(sums), len(sums)), np.uint16)
    pairs = np.empty((_MOST_NEIGHBOURS * len(sums) + 1, 2), np.int64)
    crossings, exits, count = np.zeros((len(pairs), 4)), np.empty(width, np.uint32), 1
    for y in range(height - 1):
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            stride = down * width + across
            for x in exits[: _find_exits(owner[y * width :], owner[y * width + stride :], exits)]:
                start, room = y * width + x, width - 1 - x if across > 0 else x
                steps = min(
                    _WIDEST_RIDGE, room if across else height, height - 1 - y if down else width
                )
                first, own = owner[np.uint64(start)], features[BRIGHTNESS, np.uint64(start)]
                darkest, brightest, largest, last = np.float32(np.inf), np.float32(0), 0.0, -1
                for gap in range(steps):
                    here = np.uint64(start + (gap + 1) * stride)
                    second, total = owner[here], features[BRIGHTNESS, here]
                    if second == first:
                        break
                    if (second >= 0) & (second != last):
                        larger, smaller = (
                            np.uint32(min(first, second)),
                            np.uint32(max(first, second)),
                        )
                        low, high = min(own, total), max(own, total)
                        kind = TOUCH if (last < 0) & (gap <= _WIDEST_GAP) else -1
                        # Two paints may blur into the floor's own colour.
                        kind = NEAR if (last >= 0) & (gap <= _WIDEST_SEAM) else kind
                        is_thin = largest < 2 * sums[larger, COUNT]
                        if is_thin & (brightest > _RIDGE * high) & (darkest * _RIDGE > low):
                            kind = GLARE
                        elif is_thin & (darkest < _VALLEY * low) & (brightest < _RIDGE * high):
                            kind = CREASE
                        is_direct = (kind == TOUCH) | (kind == CREASE)
                        if is_direct and _passes_another_colour(features, start, stride, gap):
                            kind = NEAR if gap <= _WIDEST_GAP + 1 else -1
                        if kind >= 0:
                            if index[larger, smaller] == 0 and count < len(pairs):
                                pairs[count, 0], pairs[count, 1] = larger, smaller
                                index[larger, smaller], count = count, count + 1
                            crossings[index[larger, smaller], np.uint32(kind)] += 1
                        last, largest = second, max(largest, sums[np.uint32(second), COUNT])
                    darkest, brightest = min(darkest, total), max(brightest, total)
    return pairs[1:count], crossings[1:count]


@inlined_kernel
def _find_exits(row: np.ndarray, beside: np.ndarray, exits: np.ndarray) -> np.int64:
    """List the blocks of a row whose fragment ends there, without a branch that could be missed."""
    count = np.uint64(0)
    for x in range(1, len(exits) - 1):
        exits[count] = x
        count += np.uint64((row[x] >= 0) & (row[x] != beside[x]))
    return np.int64(count)


@inlined_kernel
def _passes_another_colour(features: np.ndarray, start: int, stride: int, gap: int) -> bool:
    end, passes = start + (gap + 1) * stride, False
    apart = np.float32(1.2) * distance(features, start, end) + DRIFT**2
    for step in range(gap):
        between = start + (step + 1) * stride
        away = max(distance(features, between, start), distance(features, between, end))
        passes |= (
            away > apart + np.float32(4) * NOISE_VARIANCES * features[NOISE, np.uint64(between)]
        )
    return passes
