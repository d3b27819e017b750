"""A coarse survey of a frame: its areas of even colour, and which of them are neighbours."""

from dataclasses import dataclass

import numpy as np

from bayes_color.kernels import inline_kernel, kernel
from bayes_color.objects.blocks import Blocks
from bayes_color.objects.chroma import log_colour

NEAR, CREASE, TOUCHING = 1, 2, 3
"""What lies between two regions: something else, a dark line or a highlight, or nothing."""

MAX_REGIONS = 1500
# Distances in root chromaticity: from block to block, and from a block to its region's mean.
_STEP, _DRIFT = 0.016, 0.06
_NOISE_VARIANCES = 5.0
_BRIGHTNESS_STEP = 1.25
_UNUSABLE_NOISE = 0.04**2
# An edge is a line of blocks, so a region must hold some squares of four.
_FEWEST_SQUARES = 3
_WIDEST_GAP = 4
_VALLEY = 0.65
# Columns of the sums over a region's blocks.
_COUNT, _X, _Y, _LOG_TOTAL, _SQUARES, _CHROMA, _NOISE, _CLIPPED, _COLUMNS = (
    0,
    1,
    2,
    3,
    4,
    5,
    8,
    11,
    14,
)


@dataclass(frozen=True, eq=False)
class Survey:
    """Regions are numbered from 0, largest first.

    Attributes:
        regions: (rows, columns) each block's region; -1 for none.
        sizes: In blocks.
        places: (regions, 2) x and y, from -1 to 1 across the frame.
        colours: (regions, 3) log RGB.
        noise: (regions, 3) the variance of those, from the sensor and from clipping.
        contacts: (regions, regions) 0, `NEAR`, `CREASE` or `TOUCHING`.
        neighbours: The regions in contact with each, one list after another.
        starts: Where each region's list begins, and where the last one ends.
    """

    regions: np.ndarray
    sizes: np.ndarray
    places: np.ndarray
    colours: np.ndarray
    noise: np.ndarray
    contacts: np.ndarray
    neighbours: np.ndarray
    starts: np.ndarray


def survey_blocks(blocks: Blocks) -> Survey:
    """Group the blocks whose colours can be trusted into regions."""
    height, width = blocks.features.shape[:2]
    areas = np.full((height, width), -1, np.int32)
    sums = np.empty((height * width // 6 + 1, _COLUMNS))
    sums = sums[: _flood(blocks.features, blocks.variance, blocks.clipped, areas, sums)]
    order = np.argsort(-sums[:, _COUNT], kind="stable")[:MAX_REGIONS]
    numbers = np.full(len(sums) + 2, -1, np.int32)
    numbers[order] = np.arange(len(order))
    regions = numbers.take(areas)

    sizes = sums[order, _COUNT]
    means = sums[order] / sizes[:, None]
    chroma = log_colour(means[:, _CHROMA : _CHROMA + 3])
    noise = means[:, _NOISE : _NOISE + 3] / np.exp(2 * chroma) / np.minimum(sizes, 25)[:, None]
    contacts = np.zeros((len(order), len(order)), np.uint8)
    for down in (False, True):
        _find_contacts(regions, blocks.features, down, contacts)
    first, neighbours = np.nonzero(contacts)
    return Survey(
        regions=regions,
        sizes=sizes,
        places=(2 * means[:, _X : _Y + 1] + 1) / (width, height) - 1,
        colours=chroma + means[:, _LOG_TOTAL, None],
        noise=noise + (0.15 * means[:, _CLIPPED : _CLIPPED + 3]) ** 2,
        contacts=contacts,
        neighbours=np.ascontiguousarray(neighbours),
        starts=np.searchsorted(first, np.arange(len(order) + 1)),
    )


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
    width = areas.shape[1]
    features, owner = grid.reshape(-1, 5), areas.reshape(-1)
    variances, bounds = variance.reshape(-1, 3), clipped.reshape(-1, 3)
    queue = np.empty(owner.size, np.int32)
    count = 0
    for seed in range(owner.size):
        if owner[seed] != -1 or not features[seed, 3] < _UNUSABLE_NOISE:
            continue
        owner[seed], queue[0], head, tail = count, seed, 0, 1
        red, green, blue = features[seed, 0], features[seed, 1], features[seed, 2]
        while head < tail:
            here = queue[head]
            head += 1
            x = here % np.int32(width)
            for there in (here - 1, here + 1, here - width, here + width):
                beyond = (there == here - 1 and x == 0) or (there == here + 1 and x == width - 1)
                if beyond or there < 0 or there >= owner.size or owner[there] != -1:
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

        total = sums[count]
        for column in range(_COLUMNS):
            total[column] = 0
        for here in queue[:tail]:
            y, x = divmod(here, np.int32(width))
            if x and y:
                above = owner[here - width] == count and owner[here - width - 1] == count
                total[_SQUARES] += above and owner[here - 1] == count
            total[_COUNT] += 1
            total[_X] += x
            total[_Y] += y
            total[_LOG_TOTAL] += np.log(features[here, 4])
            scale = 1 / features[here, 4]
            for c in range(3):
                total[_CHROMA + c] += features[here, c] ** 2
                total[_NOISE + c] += variances[here, c] * scale * scale
                total[_CLIPPED + c] += bounds[here, c]
        if total[_SQUARES] >= _FEWEST_SQUARES:
            count += 1
        else:
            for here in queue[:tail]:
                owner[here] = -2
    return count


@kernel
def _find_contacts(regions: np.ndarray, grid: np.ndarray, down: bool, contacts: np.ndarray) -> None:
    """Walk each row or column, and judge each short gap between two regions."""
    height, width = regions.shape
    features, owner = grid.reshape(-1, 5), regions.reshape(-1)
    stride = width if down else 1
    for line in range(width if down else height):
        last, gap = -1, 0.0
        start = line if down else line * width
        for here in range(start, start + stride * (height if down else width), stride):
            if owner[here] < 0:
                # A crease or a highlight hides what is there, so it may be wider.
                gap += 1 if features[here, 3] < _UNUSABLE_NOISE else 0.5
                continue
            if last >= 0 and owner[last] != owner[here] and gap <= _WIDEST_GAP:
                contact, apart = TOUCHING, 1.2 * _distance(features, last, here) + _DRIFT**2
                darkest = _VALLEY * min(features[last, 4], features[here, 4])
                for between in range(last + stride, here, stride):
                    away = max(
                        _distance(features, between, last), _distance(features, between, here)
                    )
                    if features[between, 4] < darkest or features[between, 3] > _UNUSABLE_NOISE:
                        contact = min(contact, CREASE)
                    if away > apart + 4 * _NOISE_VARIANCES * features[between, 3]:
                        contact = NEAR
                first, second = owner[last], owner[here]
                contacts[first, second] = contacts[second, first] = max(
                    contacts[first, second], contact
                )
            last, gap = here, 0.0
