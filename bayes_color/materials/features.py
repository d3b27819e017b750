"""A frame as a grid of cells, each a few pixels, in log colour.

Cells are a (planes, h, w) float32 array, whose planes are named below.
"""

import functools
import math

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color._native.simd import load_quad, store_quad
from bayes_color._native.threads import parallel_for
from bayes_color.radiance import Radiance

COLOUR = slice(0, 3)
NOISE = slice(3, 6)
"""The sensor noise in log colour. Infinite where clipped: the colour is then a lower bound."""
ROUGHNESS, STRAIGHTNESS = 6, 7
TEXTURE = slice(6, 8)
SHADING = 8
"""Variance of log g that is peculiar to the cell."""
PLANES = 9

# Cells of 2x2 pixels halve the noise and quarter the work, but a smaller frame has none to spare.
_SMALL_FRAME = 40_000
# This bounds the time and the memory for a large frame.
_MOST_CELLS = 250_000
_PIXELS_WORTH_A_THREAD = 100_000
# In log brightness: the rounding of 8-bit codes, and the edge below which direction is noise.
_SMOOTHEST, _FAINTEST_EDGE = 0.004, 0.1
# The window must span several bricks or windows of a wall.
_STRAIGHT_CELLS = 25


def cell_size(shape: tuple[int, int], trained_shape: tuple[int, int]) -> int:
    """A cell's side in pixels. Smaller frames keep the training's, since they may be crops."""
    pixels, trained = math.prod(shape), math.prod(trained_shape)
    size = max(1 + (trained > _SMALL_FRAME), math.ceil(math.sqrt(trained / _MOST_CELLS)))
    return max(size, round(size * math.sqrt(pixels / trained)))


def extract_features(radiance: Radiance, size: int) -> np.ndarray:
    """Pool a frame into cells of `size` pixels a side. Returns (`PLANES`, h, w) float32."""
    height, width = radiance.shape
    cells = np.empty((PLANES, -(-height // size), -(-width // size)), np.float32)
    rows = radiance.mean.reshape(height, -1), radiance.variance.reshape(height, -1)
    least = 1 + _PIXELS_WORTH_A_THREAD // (width * size)
    parallel_for(functools.partial(_pool, *rows, size, cells), cells.shape[1], least)
    np.log(cells[COLOUR], out=cells[COLOUR])
    level = brightness(cells)
    cells[ROUGHNESS], cells[STRAIGHTNESS] = roughness(level), straightness(level)
    cells[SHADING] = 0
    return cells


def brightness(cells: np.ndarray) -> np.ndarray:
    """The mean of the three log colours."""
    total = cells[0] + cells[1]
    total += cells[2]
    total *= np.float32(1 / 3)
    return total


def roughness(log_brightness: np.ndarray) -> np.ndarray:
    """The log of the local spread of log brightness."""
    steps = cv2.absdiff(log_brightness, cv2.blur(log_brightness, (3, 3)))
    # The erosion keeps a lone edge from making its smooth neighbours look rough.
    spread = cv2.erode(cv2.blur(steps, (3, 3)), np.ones((3, 3), np.uint8))
    return np.log(spread + np.float32(_SMOOTHEST))


def straightness(log_brightness: np.ndarray) -> np.ndarray:
    """How far nearby edges are upright or level, as on walls and not on leaves: -1 to 1."""
    across, down = (cv2.Sobel(log_brightness, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    _fourfold_cosine(across.ravel(), down.ravel())
    return cv2.blur(across, (_STRAIGHT_CELLS, _STRAIGHT_CELLS))


@kernel
def _fourfold_cosine(across: np.ndarray, down: np.ndarray) -> None:
    """Overwrite `across` with the cosine of four times the edge's angle, faded where it is weak."""
    for i in range(across.size):
        x, y = across[i] * across[i], down[i] * down[i]
        faded = x + y + np.float32(_FAINTEST_EDGE**2)
        across[i] = ((x + y) * (x + y) - np.float32(8) * x * y) / (faded * faded)


def detail(log_brightness: np.ndarray, side: int) -> np.ndarray:
    """Fine structure at a contrast that is even over `side` cells, whatever the light."""
    steps = log_brightness - cv2.blur(log_brightness, (5, 5))
    return steps / (cv2.blur(np.abs(steps), (side, side)) + np.float32(_SMOOTHEST))


def typical(plane: np.ndarray) -> np.float32:
    """The median of a plane, from a sample."""
    sample = grid_sample(plane, 1200).ravel()
    middle = [(sample.size - 1) // 2, sample.size // 2]
    sample.partition(middle)
    return np.float32((sample[middle[0]] + sample[middle[1]]) / 2)


def grid_sample(planes: np.ndarray, count: int) -> np.ndarray:
    """About `count` cells on a regular grid over the last two axes."""
    height, width = planes.shape[-2:]
    step = max(1.0, math.sqrt(height * width / count))
    return sampled(planes, (max(1, round(height / step)), max(1, round(width / step))))


def sampled(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The cells on a regular grid of a given shape over the last two axes."""
    return planes.reshape(*planes.shape[:-2], -1).take(_grid(planes.shape[-2:], shape), axis=-1)


@functools.lru_cache(16)
def _grid(sides: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = (
        ((np.arange(count) + 0.5) * side / count).astype(int)
        for count, side in zip(shape, sides, strict=True)
    )
    return rows[:, None] * sides[1] + columns


def cell_labels(labels: np.ndarray, size: int) -> np.ndarray:
    """A label image on the grid of cells."""
    rows, columns = (np.minimum(np.arange(0, n, size) + size // 2, n - 1) for n in labels.shape)
    return labels[rows[:, None], columns]


@kernel
def _pool(
    mean: np.ndarray, variance: np.ndarray, size: int, cells: np.ndarray, top: int, bottom: int
) -> None:
    """Write each cell's linear colour and relative variance. Rows hold interleaved RGB."""
    height, length = mean.shape
    width = cells.shape[2]
    zero, one, largest = np.float32(0), np.float32(1), np.float32(1e15)
    # The sums of the values, of their variances and of the clipped ones: by column; along a
    # cell's width from each column; and by cell, with a spare fourth channel.
    columns = np.empty((3, (width + 1) * size * 3), np.float32)
    runs, sums = np.empty(width * size * 3 + 1, np.float32), np.empty((3, 4 * width), np.float32)
    for y in range(top, bottom):
        columns.fill(0)
        for row in range(y * size, min(y * size + size, height)):
            values, noises = mean[row], variance[row]
            for i in range(length):
                value, noise = values[i], noises[i]
                # NaN fails every comparison, and so counts as black.
                value = value if value > zero else zero
                columns[0, i] += value if value < largest else largest
                columns[1, i] += noise if (noise > zero) & (noise < largest * largest) else zero
                columns[2, i] += one if noise >= largest * largest else zero
        rows = min(size, height - y * size)
        for kind in range(3):
            for pixel in range(size):
                shifted = columns[kind, 3 * pixel :]
                for i in range(runs.size):
                    runs[i] = shifted[i] + (runs[i] if pixel else zero)
            for x in range(width):
                store_quad(sums, 4 * (kind * width + x), load_quad(runs, 3 * size * x))
        for i in range(4 * width):
            total, spread, clipped = sums[0, i], sums[1, i], sums[2, i]
            count = np.float32(np.int32(rows * min(size, length // 3 - (i >> 2) * size)))
            # The noise is the floor near black, where the logarithm would run away.
            square = total * total + spread + np.float32(1e-20)
            sums[0, i] = np.sqrt(square) / count
            sums[1, i] = np.float32(np.inf) if clipped + clipped > count else spread / square
        for plane in range(6):
            source, target = sums[plane // 3, plane % 3 :], cells[plane, y]
            for x in range(width):
                target[x] = source[4 * x]
