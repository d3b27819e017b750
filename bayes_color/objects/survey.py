"""A first look at a frame: its regions of one paint, and which of them are neighbours."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color.objects import fragments as frag
from bayes_color.objects.blocks import BRIGHTNESS
from bayes_color.objects.borders import Fragments
from bayes_color.objects.merging import Looks, difference, fullness, group, looks_of

# How far in root chromaticity a block twice as bright as its region may lie, and still count.
_GLARE_DISTANCE = 0.01
_AROUND = np.exp(1j * np.linspace(0, 2 * np.pi, 16, endpoint=False))
_ALIKE_COLOUR, _ALIKE_BRIGHTNESS = 0.06, 2.5


class Survey(NamedTuple):
    """The regions of a frame.

    Attributes:
        regions: (rows, columns) each block's region; -1 for none.
        sizes: In blocks.
        boxes: (regions, 4) top, bottom, left and right, as slices of the blocks take them.
        places: (regions, 2) x and y, from -1 to 1 across the frame.
        colours: (regions, 3) log RGB, without highlights.
        noise: (regions, 3) the variance of those, from the sensor and from clipping.
        roughness: (regions, 3) each channel's multiple of the frame's variance in colour.
        fullness: See `merging.fullness`.
        cropped: The length of the frame's edge that it touches, in its own widths.
        camouflage: The share of its surroundings that look like it.
        neighbours: The region that each link leads to. A contact is a link each way.
        starts: Where each region's links begin, and where the last one's end.
        crossings: (links, 4) see `Fragments`.
        differences: For each link, see `merging.difference`.
    """

    regions: np.ndarray
    sizes: np.ndarray
    boxes: np.ndarray
    places: np.ndarray
    colours: np.ndarray
    noise: np.ndarray
    roughness: np.ndarray
    fullness: np.ndarray
    cropped: np.ndarray
    camouflage: np.ndarray
    neighbours: np.ndarray
    starts: np.ndarray
    crossings: np.ndarray
    differences: np.ndarray


def survey_fragments(found: Fragments, light_axes: np.ndarray) -> Survey | None:
    """Group fragments into regions. None if there are none."""
    if not len(found.sums):
        return None
    groups, sums = group(found, light_axes)
    sizes, places, *shapes = _measure(found.blocks.mean, sums)
    regions, boxes = _renumber(found.numbers, groups, found.blocks.features, sums)
    looks = looks_of(sums, light_axes)
    links = _link(groups[found.pairs], found.crossings, looks)
    return Survey(regions, sizes, boxes, places, *looks[:3], *shapes, *links)


@kernel
def _measure(mean: np.ndarray, sums: np.ndarray) -> tuple:
    """The sizes, places, fullness, cropping and camouflage."""
    table, places = np.empty((4, len(sums))), np.empty((len(sums), 2))
    for region in range(len(sums)):
        own, size = sums[region], sums[region, frag.COUNT]
        places[region, 0] = (2 * own[frag.X] / size + 1) / mean.shape[1] - 1
        places[region, 1] = (2 * own[frag.Y] / size + 1) / mean.shape[0] - 1
        table[0, region], table[1, region] = size, fullness(own)
        table[2, region], table[3, region] = (
            own[frag.BORDER] / np.sqrt(size),
            _camouflage(mean, own),
        )
    return table[0], places, table[1], table[2], table[3]


@borrowing_kernel
def _centre(sums: np.ndarray) -> tuple:
    """A region's mean root chromaticity and brightness."""
    scale = 1 / sums[frag.COUNT]
    return (
        np.float32(np.sqrt(scale * sums[frag.CHROMA])),
        np.float32(np.sqrt(scale * sums[frag.CHROMA + 1])),
        np.float32(np.sqrt(scale * sums[frag.CHROMA + 2])),
        np.float32(scale * sums[frag.TOTAL]),
    )


@borrowing_kernel
def _camouflage(mean: np.ndarray, sums: np.ndarray) -> float:
    """Compare a region's mean features with 3x3 squares of blocks on an ellipse around it."""
    bottom, right, centre, alike = mean.shape[0] - 1, mean.shape[1] - 1, _centre(sums), 0
    count, least = sums[frag.COUNT], np.float32(1e-30)
    x, y = sums[frag.X] / count, sums[frag.Y] / count
    across = 2.8 * np.sqrt(abs(sums[frag.XX] / count - x * x)) + 2
    down = 2.8 * np.sqrt(abs(sums[frag.YY] / count - y * y)) + 2
    for direction in _AROUND:
        column = int(min(max(x + across * direction.real + 0.5, 0), right))
        row = int(min(max(y + down * direction.imag + 0.5, 0), bottom))
        red = green = blue = np.float32(0)
        for dy in range(-1, 2):
            # Mirrored at the frame's edges.
            line = mean[np.uint64(abs(bottom - abs(bottom - abs(row + dy))))]
            for dx in range(-1, 2):
                u = np.uint64(abs(right - abs(right - abs(column + dx))))
                red, green, blue = red + line[u, 0], green + line[u, 1], blue + line[u, 2]
        around = max(red, least), max(green, least), max(blue, least)
        total, distance = around[0] + around[1] + around[2], np.float32(0)
        for c in range(3):
            distance += (np.sqrt(around[c] / total) - centre[c]) ** 2
        ratio = total / 9 / centre[3]
        is_as_bright = (ratio > 1 / _ALIKE_BRIGHTNESS) & (ratio < _ALIKE_BRIGHTNESS)
        alike += (distance < _ALIKE_COLOUR**2) & is_as_bright
    return alike / len(_AROUND)


@kernel
def _renumber(
    fragments: np.ndarray, groups: np.ndarray, features: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's group, and each group's box. Its paint is summed again, without the glare."""
    height, width = fragments.shape
    regions, boxes = np.empty_like(fragments), np.empty((len(sums), 4), np.int64)
    centres, bodies = np.empty((len(sums), 4), np.float32), np.zeros((len(sums), 5))
    for region in range(len(sums)):
        for column, value in enumerate(_centre(sums[region])):
            centres[region, column], boxes[region, column] = value, (height, 0, width, 0)[column]
    for y in range(height):
        x = 0
        while x < width:
            left, fragment = x, fragments[y, np.uint64(x)]
            region = groups[fragment] if fragment >= 0 else -1
            while x < width and fragments[y, np.uint64(x)] == fragment:
                regions[y, np.uint64(x)] = region
                x += 1
            if region >= 0:
                boxes[region, 0], boxes[region, 1] = min(boxes[region, 0], y), y + 1
                boxes[region, 2] = min(boxes[region, 2], left)
                boxes[region, 3] = max(boxes[region, 3], x)
                _sum_without_glare(
                    features, y, np.int64(left), np.int64(x), centres[region], bodies[region]
                )
    for region in range(len(sums)):
        scale = sums[region, frag.COUNT] / bodies[region, 0]
        for column in range(4):
            sums[region, frag.TOTAL + column] = scale * bodies[region, 1 + column]
    return regions, boxes


@inlined_kernel
def _sum_without_glare(
    features: np.ndarray, y: int, start: int, stop: int, centre: np.ndarray, sums: np.ndarray
) -> None:
    """Sum weight, brightness and chromaticity. A brighter block of another colour weighs little."""
    zero, one = np.float32(0), np.float32(1)
    weights = brightness = red = green = blue = zero
    for x in range(np.uint64(start), np.uint64(stop)):
        r, g, b = features[0, y, x], features[1, y, x], features[2, y, x]
        distance = (r - centre[0]) ** 2 + (g - centre[1]) ** 2 + (b - centre[2]) ** 2
        excess = features[BRIGHTNESS, y, x] / centre[3] - one
        glare = excess * distance * np.float32(_GLARE_DISTANCE**-2) if excess > zero else zero
        weight = one / (one + glare) ** 2
        weights, brightness = weights + weight, brightness + weight * features[BRIGHTNESS, y, x]
        red, green, blue = red + weight * r**2, green + weight * g**2, blue + weight * b**2
    for column, value in enumerate((weights, brightness, red, green, blue)):
        sums[column] += value


@kernel
def _link(pairs: np.ndarray, crossings: np.ndarray, looks: Looks) -> tuple:
    """The neighbours, starts, crossings and differences, from the regions of fragments' pairs."""
    count, ends = len(looks.colours), pairs.reshape(-1)
    # Each region's ends of pairs, as a linked list; and its latest link to each other region.
    heads, nexts = np.empty(count, np.int64), np.empty(ends.size, np.int64)
    latest, starts = np.empty(count, np.int64), np.empty(count + 1, np.int64)
    heads[:], latest[:] = -1, -1
    for end in range(ends.size):
        if ends[end] != ends[end ^ 1]:
            nexts[end], heads[ends[end]] = heads[ends[end]], end
    neighbours, lines = np.empty(ends.size, np.int64), np.zeros((ends.size, 4))
    differences, links = np.empty(ends.size), 0
    for region in range(count):
        starts[region], end = links, heads[region]
        while end >= 0:
            other = ends[end ^ 1]
            if latest[other] < starts[region]:
                latest[other], neighbours[links], links = links, other, links + 1
            for kind in range(4):
                lines[latest[other], kind] += crossings[end // 2, kind]
            end = nexts[end]
        for link in range(starts[region], links):
            differences[link] = difference(region, neighbours[link], lines[link], looks)
    starts[count] = links
    return neighbours[:links], starts, lines[:links], differences[:links]
