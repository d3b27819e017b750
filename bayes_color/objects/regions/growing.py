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

# Along `Palette.axes`: the change over two cells that stops growth. Shading moves the first most.
_EDGE = np.array([0.7, 0.26, 0.17])
# How far a cell may be from its region's mean, in edges, so that a soft edge stops growth too.
_DRIFT = 1.4
# Smaller regions are noise; one of the second size is half as likely to be a patch as a large one.
_FEWEST_CELLS, _SPECK = 4, 12
# The most cells between two regions that touch across an edge, and between two that are near.
_TOUCHING, _NEAR = 2, 6
# A smaller frame has no pixels to spare.
_SMALL_FRAME = 40_000
_SUM = np.ones((1, 3))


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


def median_brightness(pyramid: Pyramid) -> float:
    """The unit of a patch's brightness."""
    image = pyramid.levels[min(3, len(pyramid.levels) - 1)]
    return float(np.median(image.reshape(-1, 3) @ np.full(3, 1 / 3, np.float32)))


def cell_colours(pyramid: Pyramid, step: int) -> np.ndarray:
    """(rows, columns, 3) positive and finite linear RGB, in cells of `step` pixels."""
    return pyramid.levels[1] if step == 2 else np.fmin(np.fmax(pyramid.levels[0], 1e-20), 1e15)


def grow_regions(
    pyramid: Pyramid, table: np.ndarray, is_free: np.ndarray, palette: Palette
) -> Regions:
    """Grow regions over the frame's free pixels, given the table of `build_table`."""
    step, unit = 1 + (is_free.size > _SMALL_FRAME), median_brightness(pyramid)
    image = cell_colours(pyramid, step)
    salience = look_up(table, image)
    # The second term keeps noise in the blacks from looking like edges.
    logs = cv2.transform(image, np.c_[np.eye(3) + FLARE / 3, np.full(3, 0.02 * unit)])
    features = cv2.transform(np.log(logs, out=logs), palette.axes / _EDGE[:, None])
    rows, columns = salience.shape
    noise = _relative_noise(image, pyramid.radiance.variance, 0.06 * unit)
    # An edge must stand above the noise, and a cell that is mostly noise has no colour.
    is_open = (_squared_gradient(features) < 1 + 50 * noise) & (noise < 0.25)
    is_open &= is_free[::step, ::step][:rows, :columns]
    # Sixteen steps of salience keep the sort linear, and the seeds of one step in reading order.
    free = np.flatnonzero(is_open)
    steps = (16 * (1 - np.sqrt(np.minimum(salience.take(free), 1)))).astype(np.uint8)
    cells, seeds = _grow(features, is_open, free[np.argsort(steps, kind="stable")])
    sizes = np.bincount(cells.ravel() + 1, minlength=len(seeds) + 1)[1:]
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MAX_REGIONS])
    numbers = np.full(len(seeds) + 1, -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    cells, sizes = numbers.take(cells), sizes[kept].astype(float)
    sums, corners, borders = _measure(cells, len(kept), image)
    return Regions(
        step,
        cells,
        step * np.c_[seeds[kept] % columns, seeds[kept] // columns],
        salience.flat[seeds[kept]],
        sizes,
        sums[:, :3] / sizes[:, None] / unit,
        step * corners,
        _plausibility(sizes, *sums[:, 3:].T / sizes),
        *(borders + borders.swapaxes(1, 2)),
    )


def _relative_noise(image: np.ndarray, variance: np.ndarray, floor: float) -> np.ndarray:
    """The variance of a log channel at each cell. A clipped channel adds none."""
    sampled = cv2.resize(variance, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    sampled[sampled == np.inf] = 0
    return 3 * cv2.transform(sampled, _SUM) / np.square(cv2.transform(image, _SUM) + floor)


def _squared_gradient(features: np.ndarray) -> np.ndarray:
    options = {"ksize": 1, "borderType": cv2.BORDER_REPLICATE}
    across, down = (cv2.Sobel(features, -1, *order, **options) for order in ((1, 0), (0, 1)))
    return cv2.transform(across * across + down * down, _SUM)


def _plausibility(sizes: np.ndarray, *moments: np.ndarray) -> np.ndarray:
    """Low for a speck, for a ragged region, and for one that runs along the frame's edge."""
    x, y, xx, yy, xy, at_border = moments
    spread = (xx - x * x + 1 / 12) * (yy - y * y + 1 / 12)
    # 1 for an ellipse.
    compactness = sizes / (4 * np.pi * np.sqrt(spread - (xy - x * y) ** 2))
    shape = np.clip((compactness / 0.75) ** 4, 0.1, 1) * np.exp(-(at_border**2) * sizes / 2)
    return shape / (1 + (_SPECK / sizes) ** 2)


@kernel
def _grow(features: np.ndarray, is_open: np.ndarray, order: np.ndarray) -> tuple:
    """Flood from each seed that is still open. Returns each cell's region, and each one's seed."""
    rows, columns = is_open.shape
    values, is_left = features.reshape(-1, 3), is_open.copy().reshape(-1)
    cells, queue = np.full(is_left.size, -1, np.int32), np.empty(is_left.size, np.int64)
    seeds, count = np.empty(is_left.size // _FEWEST_CELLS + 1, np.int64), 0
    for seed in order:
        if not is_left[seed]:
            continue
        is_left[seed], queue[0], done, size = False, seed, 0, 1
        a, b, c = values[seed, 0], values[seed, 1], values[seed, 2]
        while done < size:
            here, x, done = queue[done], queue[done] % columns, done + 1
            for there in (here - (x > 0), here + (x < columns - 1), here - columns, here + columns):
                if there < 0 or there >= is_left.size or not is_left[there]:
                    continue
                u, v, w = values[there, 0] - a, values[there, 1] - b, values[there, 2] - c
                if u * u + v * v + w * w < _DRIFT**2:
                    is_left[there], queue[size], size = False, there, size + 1
                    share = np.float32(1 / size)
                    a, b, c = a + share * u, b + share * v, c + share * w
        if size >= _FEWEST_CELLS:
            for cell in queue[:size]:
                cells[cell] = count
            seeds[count], count = seed, count + 1
    return cells.reshape(rows, columns), seeds[:count]


@kernel
def _measure(cells: np.ndarray, count: int, image: np.ndarray) -> tuple:
    """Measure each region in one pass.

    Returns:
        (n, 9) sums of RGB and of the moments that `_plausibility` takes; (n, 4) corners in cells;
        and (2, n, n) how often one region follows another that it touches, or that is near.
    """
    rows, columns = cells.shape
    sums, corners = np.zeros((count, 9)), np.zeros((count, 4))
    corners[:, :2] = max(rows, columns)
    borders = np.zeros((2, count, count))
    above, above_at = np.full(columns, -1, np.int64), np.zeros(columns, np.int64)
    for y in range(rows):
        left, left_at = np.int64(-1), 0
        for x in range(columns):
            own = np.int64(cells[y, x])
            if own < 0:
                continue
            at_border = int(y == 0 or y == rows - 1) + int(x == 0 or x == columns - 1)
            for i, moment in enumerate((x, y, x * x, y * y, x * y, at_border)):
                sums[own, 3 + i] += moment
            for c in range(3):
                sums[own, c] += image[y, x, c]
            corners[own, 0], corners[own, 1] = min(corners[own, 0], x), min(corners[own, 1], y)
            corners[own, 2], corners[own, 3] = max(corners[own, 2], x + 1), y + 1
            for other, between in ((left, x - left_at - 1), (above[x], y - above_at[x] - 1)):
                if other != own and other >= 0:
                    borders[0, own, other] += between <= _TOUCHING
                    borders[1, own, other] += between <= _NEAR
            left, left_at, above[x], above_at[x] = own, x, own, y
    return sums, corners, borders
