"""Fragments: areas of blocks across which colour changes only gradually, and their contacts."""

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


def find_fragments(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Each block's fragment (-1 for none) and each fragment's sums, largest first."""
    areas = np.full(blocks.features.shape[:2], -1, np.int32)
    sums = np.empty((areas.size // 4 + 1, _COLUMNS))
    sums = sums[: _flood(blocks.features, blocks.variance, blocks.clipped, areas, sums)]
    order = np.argsort(-sums[:, COUNT], kind="stable")[:MAX_FRAGMENTS]
    numbers = np.full(len(sums) + 2, -1, np.int32)
    numbers[order] = np.arange(len(order))
    return numbers.take(areas), sums[order]


def find_contacts(
    blocks: Blocks, fragments: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2) pairs of neighbours, larger first, and (N, 4) counts of the lines between them."""
    index = np.zeros((len(sizes), len(sizes)), np.int32)
    contacts = np.zeros((24 * len(sizes) + 1, 6), np.int64)
    contacts = contacts[1 : _cross(fragments, blocks.features, sizes, index, contacts)]
    return contacts[:, 4:].copy(), contacts[:, :4].astype(float)


@inline_kernel
def _distance(features: np.ndarray, first: int, second: int) -> float:
    return (
        (features[first, 0] - features[second, 0]) ** 2
        + (features[first, 1] - features[second, 1]) ** 2
        + (features[first, 2] - features[second, 2]) ** 2
    )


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
        for column in range(_COLUMNS):
            sums[count, column] = 0
        for place in range(tail):
            here = queue[place]
            y = np.int64(here // np.uint32(width))
            u = here - y * width
            if u and y and not has_square:
                above = owner[here - width] == count and owner[here - width - 1] == count
                has_square = above and owner[here - 1] == count
            sums[count, X] += u
            sums[count, Y] += y
            sums[count, XX] += u * u
            sums[count, YY] += y * y
            sums[count, XY] += u * y
            sums[count, BORDER] += u == 0 or y == 0 or u == width - 1 or y == height - 1
            sums[count, TOTAL] += features[here, 4]
            scale = 1 / features[here, 4]
            for c in range(3):
                sums[count, CHROMA + c] += features[here, c] ** 2
                sums[count, NOISE + c] += variances[here, c] * scale * scale
                sums[count, CLIPPED + c] += bounds[here, c]
        sums[count, COUNT] = tail
        if has_square:
            count += 1
        else:
            for place in range(tail):
                owner[queue[place]] = -2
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
            first = owner[start]
            if first < 0:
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
                    second = owner[here]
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
                    darkest = min(darkest, features[here, 4])
                    brightest = max(brightest, features[here, 4])
    return count
