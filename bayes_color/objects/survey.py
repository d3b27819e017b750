"""A first look at a frame: its regions of one paint, and which of them are neighbours."""

from dataclasses import dataclass

import numpy as np

from bayes_color.kernels import kernel
from bayes_color.objects import fragments as frag
from bayes_color.objects.chroma import log_colour
from bayes_color.objects.merging import Looks, fullness

_CLIPPED_DEVIATION = 0.15
# Beyond this many blocks, more of them do not make a region's colour any surer.
_INDEPENDENT_BLOCKS = 25
# How far in root chromaticity a block twice as bright as its region may lie, and still count.
_GLARE_DISTANCE = 0.01
_AROUND = np.exp(1j * np.linspace(0, 2 * np.pi, 16, endpoint=False))
_ALIKE_COLOUR, _ALIKE_BRIGHTNESS = 0.06, 2.5


@dataclass(frozen=True, eq=False)
class Survey:
    """The regions of a frame.

    Attributes:
        regions: (rows, columns) each block's region; -1 for none.
        sizes: In blocks.
        boxes: (regions, 4) top, bottom, left and right, as slices of the blocks take them.
        places: (regions, 2) x and y, from -1 to 1 across the frame.
        colours: (regions, 3) log RGB, without highlights.
        noise: (regions, 3) the variance of those, from the sensor and from clipping.
        fullness: See `merging.fullness`.
        cropped: The length of the frame's edge that it touches, in its own widths.
        camouflage: The share of its surroundings that look like it.
        owners, neighbours: The two regions of each link, sorted. A contact is a link each way.
        starts: Where each region's links begin, and where the last one's end.
        crossings: (links, 4) see `Fragments`.
        differences: For each link, see `Looks.differences`.
    """

    regions: np.ndarray
    sizes: np.ndarray
    boxes: np.ndarray
    places: np.ndarray
    colours: np.ndarray
    noise: np.ndarray
    fullness: np.ndarray
    cropped: np.ndarray
    camouflage: np.ndarray
    owners: np.ndarray
    neighbours: np.ndarray
    starts: np.ndarray
    crossings: np.ndarray
    differences: np.ndarray


def survey_fragments(found: frag.Fragments, light_axes: np.ndarray) -> Survey | None:
    """Group fragments into regions. None if there are none."""
    blocks, fragments, sums, pairs, crossings = found
    if not len(sums):
        return None
    sizes = sums[:, frag.COUNT].copy()
    groups = Looks(*_colours(sums), sizes, light_axes).group(pairs, crossings, sums, fragments.size)
    sums = _add_rows(groups, sums)
    count, sizes = len(sums), sums[:, frag.COUNT].copy()
    regions, boxes = np.empty_like(fragments), np.full((count, 4), (fragments.size, 0) * 2)
    _renumber(fragments, groups, regions, boxes)

    paint = sums[:, frag.TOTAL : frag.CHROMA + 3]
    body = np.zeros((count, 5))
    centres = np.hstack([np.sqrt(paint[:, 1:] / sizes[:, None]), paint[:, :1] / sizes[:, None]])
    _sum_without_glare(regions.reshape(-1), blocks.features.reshape(-1, 5), centres, body)
    paint[:] = body[:, 1:] * (sizes / body[:, 0])[:, None]
    colours, noise = _colours(sums)

    pairs = groups[pairs]
    apart = pairs[:, 0] != pairs[:, 1]
    keys = np.concatenate([pairs[apart] @ (count, 1), pairs[apart] @ (1, count)])
    keys, links = np.unique(keys, return_inverse=True)
    crossings = _add_rows(links, np.tile(crossings[apart], (2, 1)))
    owners, neighbours = np.divmod(keys, count)
    looks = Looks(colours, noise, sizes, light_axes)
    return Survey(
        regions=regions,
        sizes=sizes,
        boxes=boxes,
        places=(2 * sums[:, frag.X : frag.Y + 1] / sizes[:, None] + 1) / regions.shape[::-1] - 1,
        colours=colours,
        noise=noise,
        fullness=fullness(sums.T),
        cropped=sums[:, frag.BORDER] / np.sqrt(sizes),
        camouflage=_camouflage(blocks.mean, sums, centres),
        owners=owners,
        neighbours=neighbours,
        starts=np.searchsorted(owners, np.arange(count + 1)),
        crossings=crossings,
        differences=looks.differences(np.stack([owners, neighbours], axis=1), crossings),
    )


@kernel
def _camouflage(mean: np.ndarray, sums: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Compare each region's mean features with 3x3 squares of blocks on an ellipse around it."""
    bottom, right = mean.shape[0] - 1, mean.shape[1] - 1
    shares = np.zeros(len(sums))
    for region in range(len(sums)):
        count = sums[region, frag.COUNT]
        x, y = sums[region, frag.X] / count, sums[region, frag.Y] / count
        across = 2.8 * np.sqrt(abs(sums[region, frag.XX] / count - x * x)) + 2
        down = 2.8 * np.sqrt(abs(sums[region, frag.YY] / count - y * y)) + 2
        for direction in _AROUND:
            column = int(min(max(x + across * direction.real + 0.5, 0), right))
            row = int(min(max(y + down * direction.imag + 0.5, 0), bottom))
            red = green = blue = 0.0
            for cell in range(9):
                # Mirrored at the frame's edges.
                v = bottom - abs(bottom - abs(row + cell // 3 - 1))
                u = right - abs(right - abs(column + cell % 3 - 1))
                red, green, blue = red + mean[v, u, 0], green + mean[v, u, 1], blue + mean[v, u, 2]
            around = max(red, 1e-30), max(green, 1e-30), max(blue, 1e-30)
            total, distance = around[0] + around[1] + around[2], 0.0
            for c in range(3):
                distance += (np.sqrt(around[c] / total) - centres[region, c]) ** 2
            ratio = total / 9 / centres[region, 3]
            if distance < _ALIKE_COLOUR**2 and 1 / _ALIKE_BRIGHTNESS < ratio < _ALIKE_BRIGHTNESS:
                shares[region] += 1 / len(_AROUND)
    return shares


def _add_rows(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    width = rows.shape[1]
    cells = groups[:, None] * width + np.arange(width)
    return np.bincount(cells.ravel(), rows.ravel()).astype(float).reshape(-1, width)


def _colours(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log colours and their variances."""
    sizes = sums[:, frag.COUNT, None]
    means = sums / sizes
    chroma = log_colour(means[:, frag.CHROMA : frag.CHROMA + 3])
    noise = means[:, frag.NOISE : frag.NOISE + 3] / np.exp(2 * chroma)
    noise /= np.minimum(sizes, _INDEPENDENT_BLOCKS)
    clipping = (_CLIPPED_DEVIATION * means[:, frag.CLIPPED : frag.CLIPPED + 3]) ** 2
    return chroma + np.log(means[:, frag.TOTAL, None]), noise + clipping


@kernel
def _renumber(
    fragments: np.ndarray, groups: np.ndarray, regions: np.ndarray, boxes: np.ndarray
) -> None:
    """Give each block its fragment's group, and stretch that group's box over it."""
    height, width = fragments.shape
    for y in range(height):
        x = 0
        while x < width:
            left, fragment = x, fragments[y, x]
            region = groups[fragment] if fragment >= 0 else -1
            while x < width and fragments[y, x] == fragment:
                regions[y, x] = region
                x += 1
            if region >= 0:
                boxes[region, 0], boxes[region, 1] = min(boxes[region, 0], y), y + 1
                boxes[region, 2] = min(boxes[region, 2], left)
                boxes[region, 3] = max(boxes[region, 3], x)


@kernel
def _sum_without_glare(
    regions: np.ndarray, features: np.ndarray, centres: np.ndarray, sums: np.ndarray
) -> None:
    """Sum weight, brightness and chromaticity. A brighter block of another colour weighs little."""
    end = 0
    while end < regions.size:
        start, region = end, regions[end]
        while end < regions.size and regions[end] == region:
            end += 1
        if region < 0:
            continue
        # A run at a time, so that the sums stay in registers.
        weights = brightness = red = green = blue = 0.0
        run, centre = features[start:end], centres[region]
        for block in range(len(run)):
            r, g, b, total = run[block, 0], run[block, 1], run[block, 2], run[block, 4]
            distance = (r - centre[0]) ** 2 + (g - centre[1]) ** 2 + (b - centre[2]) ** 2
            excess = max(total / centre[3] - 1, 0)
            weight = 1 / (1 + excess * distance / _GLARE_DISTANCE**2) ** 2
            weights, brightness = weights + weight, brightness + weight * total
            red, green, blue = red + weight * r**2, green + weight * g**2, blue + weight * b**2
        for column, value in enumerate((weights, brightness, red, green, blue)):
            sums[region, column] += value
