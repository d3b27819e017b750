"""Region growing: areas of one colour, each from the most salient point that is still free.

It works on cells of 2x2 pixels, or of one pixel in a small frame.
"""

from typing import NamedTuple

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.appearance.normalisation import FLARE
from bayes_color.appearance.pyramid import Pyramid
from bayes_color.objects.attention.chroma_table import look_up
from bayes_color.objects.colour.palette import Palette

MAX_REGIONS = 512
"""Of a frame's regions, only this many of the largest are kept."""

# Along `Palette.axes`: the change over two cells that stops growth, and the most by which
# neighbouring regions may differ and still be one paint, as across a crease.
_EDGE, _SAME_PAINT = np.array([0.7, 0.26, 0.17]), np.array([0.7, 0.12, 0.05])
# How far a cell may be from its region's mean, in edges.
_DRIFT = 1.4
# Smaller regions are noise; one of the second size is half as likely to be a patch as a large one.
_FEWEST_CELLS, _SPECK = 4, 12
# The most cells between two regions that touch, and between two that are near.
_TOUCHING, _NEAR = 2, 6
# A smaller frame has no pixels to spare.
_SMALL_FRAME = 40_000
# The columns of `_measure`.
_COUNT, _RED, _X, _Y, _XX, _YY, _XY, _BORDER, _SUMS = 0, 1, 4, 5, 6, 7, 8, 9, 10


class Regions(NamedTuple):
    """A frame's regions.

    Attributes:
        step: A cell's side in pixels.
        cells: (rows, columns) each cell's region; -1 for none.
        points: (n, 2) x and y of the pixel that each was grown from.
        salience: The table's entry there.
        sizes: In cells.
        colours: (n, 3) linear RGB, with the frame's median brightness as 1.
        corners: (n, 4) in pixels.
        plausibility: How much it is shaped like a patch of an object, up to 1.
        touching, near: (n, n) the length of the border that two share, in cells.
    """

    step: int
    cells: np.ndarray
    points: np.ndarray
    salience: np.ndarray
    sizes: np.ndarray
    colours: np.ndarray
    corners: np.ndarray
    plausibility: np.ndarray
    touching: np.ndarray
    near: np.ndarray


def cell_colours(pyramid: Pyramid, step: int) -> np.ndarray:
    """(rows, columns, 3) positive and finite linear RGB, in cells of `step` pixels."""
    return pyramid.levels[1] if step == 2 else np.fmin(np.fmax(pyramid.levels[0], 1e-20), 1e15)


def grow_regions(
    pyramid: Pyramid, table: np.ndarray, is_free: np.ndarray, palette: Palette
) -> Regions:
    """Grow regions over the frame's free pixels, given the table of `build_table`."""
    step, unit = 1 + (is_free.size > _SMALL_FRAME), pyramid.median_brightness
    image = cell_colours(pyramid, step)
    salience = look_up(table, image)
    # The second term keeps noise in the blacks from looking like edges.
    logs = cv2.transform(image, np.c_[np.eye(3) + FLARE / 3, np.full(3, 0.02 * unit)])
    features = cv2.transform(np.log(logs, out=logs), palette.axes / _EDGE[:, None])
    noise = _relative_noise(image, pyramid.radiance.variance, step, np.float32(0.06 * unit))
    rows, columns = noise.shape
    is_open = _is_flat(features, noise) & is_free[::step, ::step][:rows, :columns]
    # Sixteen steps of salience keep the sort linear.
    free = np.flatnonzero(is_open)
    steps = (16 * (1 - np.sqrt(np.minimum(salience.take(free), 1)))).astype(np.uint8)
    cells, seeds = _grow(features, is_open, free[np.argsort(steps, kind="stable")])

    sums, corners = _measure(cells, len(seeds), image)
    colours = sums[:, _RED:_X] / sums[:, :1]
    pairs, lengths = np.unique(_contacts(cells, _NEAR), return_counts=True)
    pairs = np.c_[pairs >> 32, pairs & 0xFFFFFFFF]
    pairs = pairs[lengths >= 0.7 * np.sqrt(sums[pairs, _COUNT].min(axis=1))]
    paints = palette.coordinates(colours) / _SAME_PAINT
    distances = np.square(paints[pairs[:, 0]] - paints[pairs[:, 1]]).sum(axis=1)
    groups = _merge(pairs[np.argsort(distances, kind="stable")], paints, sums[:, _COUNT].copy())
    sizes = np.bincount(groups, sums[:, _COUNT], len(seeds))
    kept = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MAX_REGIONS)])
    numbers = np.full(len(seeds), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    cells = np.append(numbers[groups], np.int32(-1))[cells]

    sums, corners = _measure(cells, len(kept), image)
    sizes, means = sums[:, _COUNT].copy(), sums / sums[:, :1]
    return Regions(
        step,
        cells,
        step * np.c_[seeds[kept] % columns, seeds[kept] // columns],
        salience.flat[seeds[kept]],
        sizes,
        means[:, _RED:_X] / unit,
        step * corners,
        _plausibility(sizes, means),
        *(_border_lengths(_contacts(cells, gap), len(kept)) for gap in (_TOUCHING, _NEAR)),
    )


def _plausibility(sizes: np.ndarray, means: np.ndarray) -> np.ndarray:
    """A prior on being a patch: low for a speck, a ragged region, or one along the frame's edge."""
    x, y = means[:, _X], means[:, _Y]
    spread = (means[:, _XX] - x * x + 1 / 12) * (means[:, _YY] - y * y + 1 / 12)
    # 1 for an ellipse.
    compactness = sizes / (4 * np.pi * np.sqrt(spread - (means[:, _XY] - x * y) ** 2))
    cropping = means[:, _BORDER] * np.sqrt(sizes)
    shape = np.clip((compactness / 0.75) ** 4, 0.1, 1) * np.exp(-(cropping**2) / 2)
    return shape / (1 + (_SPECK / sizes) ** 2)


def _border_lengths(contacts: np.ndarray, count: int) -> np.ndarray:
    places = (contacts >> 32) * count + (contacts & 0xFFFFFFFF)
    lengths = np.bincount(places, minlength=count**2).reshape(count, count)
    return lengths + lengths.T


@kernel
def _relative_noise(
    image: np.ndarray, variance: np.ndarray, step: int, floor: np.float32
) -> np.ndarray:
    """The variance of a log channel at each cell. A clipped channel adds none."""
    noise = np.empty(image.shape[:2], np.float32)
    for y in range(len(noise)):
        for x in range(noise.shape[1]):
            total, brightness = np.float32(0), floor
            for c in range(3):
                own = variance[step * y, step * x, c]
                total += own if own < np.inf else np.float32(0)
                brightness += image[y, x, c]
            noise[y, x] = np.float32(3) * total / (brightness * brightness)
    return noise


@kernel
def _is_flat(features: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The cells that are on no edge, as far as noise can tell, and that have a colour at all."""
    rows, columns, _ = features.shape
    is_flat = np.empty((rows, columns), np.bool_)
    for y in range(rows):
        above, here, below = features[max(y - 1, 0)], features[y], features[min(y + 1, rows - 1)]
        for x in range(columns):
            left, right, squares = max(x - 1, 0), min(x + 1, columns - 1), np.float32(0)
            for c in range(3):
                squares += (here[right, c] - here[left, c]) ** 2 + (below[x, c] - above[x, c]) ** 2
            is_flat[y, x] = (squares < 1 + 50 * noise[y, x]) & (noise[y, x] < 0.25)
    return is_flat


@kernel
def _grow(features: np.ndarray, is_open: np.ndarray, order: np.ndarray) -> tuple:
    """Flood from each seed that is still open. Returns each cell's region, and each one's seed."""
    rows, columns = is_open.shape
    values, is_left = features.reshape(-1, 3), is_open.copy().reshape(-1)
    cells, queue = np.full(is_left.size, -1, np.int32), np.empty(is_left.size, np.int32)
    seeds, count = np.empty(is_left.size // _FEWEST_CELLS + 1, np.int64), 0
    for seed in order:
        if not is_left[seed]:
            continue
        is_left[seed], queue[0], done, size = False, seed, 0, 1
        a, b, c = values[seed, 0], values[seed, 1], values[seed, 2]
        while done < size:
            here, share, done = np.int64(queue[done]), np.float32(1 / size), done + 1
            mean, x = (a * share, b * share, c * share), here % columns
            for there in (here - (x > 0), here + (x < columns - 1), here - columns, here + columns):
                if there < 0 or there >= is_left.size or not is_left[np.uint64(there)]:
                    continue
                at = np.uint64(there)
                u, v, w = values[at, 0], values[at, 1], values[at, 2]
                if (u - mean[0]) ** 2 + (v - mean[1]) ** 2 + (w - mean[2]) ** 2 < _DRIFT**2:
                    is_left[at], queue[size], size = False, there, size + 1
                    a, b, c = a + u, b + v, c + w
        if size >= _FEWEST_CELLS:
            for cell in queue[:size]:
                cells[cell] = count
            seeds[count], count = seed, count + 1
    return cells.reshape(rows, columns), seeds[:count]


@kernel
def _measure(cells: np.ndarray, count: int, image: np.ndarray) -> tuple:
    """Each region's sums, and its corners in cells."""
    rows, columns = cells.shape
    sums, corners = np.zeros((count, _SUMS)), np.zeros((count, 4))
    corners[:, :2] = max(rows, columns)
    for y in range(rows):
        x = 0
        while x < columns:
            start, region = x, cells[y, x]
            r = g = b = np.float32(0)
            while x < columns and cells[y, x] == region:
                r, g, b, x = r + image[y, x, 0], g + image[y, x, 1], b + image[y, x, 2], x + 1
            if region < 0:
                continue
            n, middle, row = float(x - start), (start + x - 1) / 2, float(y)
            border = n * (y == 0 or y == rows - 1) + (start == 0) + (x == columns)
            moments = middle, row, middle**2 + (n * n - 1) / 12, row * row, middle * row
            for index, moment in enumerate(moments):
                sums[region, _X + index] += n * moment
            for index, total in enumerate((r, g, b)):
                sums[region, _RED + index] += total
            sums[region, _COUNT] += n
            sums[region, _BORDER] += border
            box = corners[region]
            box[0], box[1] = min(box[0], start), min(box[1], y)
            box[2], box[3] = max(box[2], x), y + 1
    return sums, corners


@kernel
def _contacts(cells: np.ndarray, gap: int) -> np.ndarray:
    """Each place where two regions follow each other in a row or a column: low << 32 | high."""
    rows, columns = cells.shape
    found, count = np.empty(2 * cells.size, np.int64), 0
    above, above_at = np.full(columns, -1, np.int64), np.zeros(columns, np.int64)
    for y in range(rows):
        left, left_at = np.int64(-1), 0
        for x in range(columns):
            here = np.int64(cells[y, x])
            if here < 0:
                continue
            for other, between in ((left, x - left_at - 1), (above[x], y - above_at[x] - 1)):
                if other != here and other >= 0 and between <= gap:
                    found[count], count = min(here, other) << 32 | max(here, other), count + 1
            left, left_at, above[x], above_at[x] = here, x, here, y
    return found[:count]


@kernel
def _merge(pairs: np.ndarray, paints: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Join pairs in turn while their means are within 1. Each region gets its group's first."""
    groups = np.arange(len(sizes))
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        while groups[a] != a:
            a = groups[a]
        while groups[b] != b:
            b = groups[b]
        a, b, squares = min(a, b), max(a, b), 0.0
        for c in range(3):
            squares += (paints[a, c] - paints[b, c]) ** 2
        if a != b and squares < 1:
            groups[b], sizes[a] = a, sizes[a] + sizes[b]
            for c in range(3):
                paints[a, c] += (paints[b, c] - paints[a, c]) * sizes[b] / sizes[a]
    for region in range(len(groups)):
        groups[region] = groups[groups[region]]
    return groups
