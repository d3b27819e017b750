"""Attention for objects that were taught from boxes: tables of colour and of colour contrast.

A window of any size is 3x3 cells. Its colour is that of its middle, relative to the frame's mean,
and its contrast is that colour less the one of the 5x5 cells around it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
from bayes_color.appearance.normalisation import FLARE, OPPONENT
from bayes_color.appearance.pyramid import Pyramid

BINS = 24
"""Along each of a table's three axes."""
LOWEST = 13.5
"""The height of the lowest window, in pixels. It serves objects from 12 pixels up."""

# A window is this many cells wide: a centre, with a ring of surround outside it.
_CELLS = 3
# Any box then has a window within a fifth of its size.
_SIZE_STEP = 2**0.5
# Half of the bins cover values within this of 0: for contrast, and for colour.
_CONTRAST_RANGE, _COLOUR_RANGE = np.float32(0.11), np.float32(1.0)
# The weights of a window's cells. Its corners are mostly background.
_MIDDLE = np.outer([0, 1, 2, 1, 0], [0, 1, 2, 1, 0]) / 16
# Densities below these, as shares of the uniform one, are unknown rather than zero.
_OBJECT_FLOOR, _BACKGROUND_FLOOR = 0.02, 0.2
# Colour counts for half, since it depends on what else the frame shows.
_TABLE_WEIGHTS = np.array([[1.0], [0.5]], np.float32)


@dataclass(frozen=True, eq=False)
class ContrastTable:
    """Densities over the bins, first of contrast and then of colour. The uniform density is 1.

    Attributes:
        objects: (classes, 2, BINS ** 3).
        background: (2, BINS ** 3).
        aspects: The widths of the windows to try, over their heights.
    """

    objects: np.ndarray
    background: np.ndarray
    aspects: np.ndarray

    @classmethod
    def fit(
        cls, samples: Sequence[np.ndarray], background: np.ndarray, aspects: np.ndarray
    ) -> "ContrastTable":
        """From each class's `window_colours`, and the sum of the frames' `count_bins`."""
        rng = np.random.default_rng(0)
        objects = [_density(_count(_under_other_lights(own, rng))) for own in samples]
        return cls(np.array(objects), _density(background), aspects)

    def salience(self, wanted: np.ndarray) -> np.ndarray:
        """(2, BINS ** 3) log P(bin | the likeliest wanted class) / P(bin | background)."""
        best = self.objects[wanted].max(axis=0)
        ratio = (best + _OBJECT_FLOOR) / (self.background + _BACKGROUND_FLOOR)
        return _TABLE_WEIGHTS * np.log(ratio)


def salient_windows(
    pyramid: Pyramid, salience: np.ndarray, aspects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The windows at which salience peaks, at every size. Returns (n, 4) corners, and log odds."""
    height, width = pyramid.shape
    image, found = _log_opponent(pyramid), [np.empty((0, 5))]
    for aspect in aspects.tolist():
        for size, cells in _grids(image, pyramid.shape, aspect):
            scores = cv2.GaussianBlur(_look_up(_bins(cells), salience), (3, 3), 0.7)
            steps = width / cells.shape[1], height / cells.shape[0]
            # Large windows are few, so each has a higher prior.
            found.append(_peaks(scores, *steps, aspect * size / 2, size / 2, np.log(size)))
    windows = np.concatenate(found)
    return windows[:, :4], windows[:, 4]


def window_colours(pyramid: Pyramid, corners: np.ndarray) -> np.ndarray:
    """(n, 2, 3) the contrast and the colour of some windows, as log opponent colours."""
    crops = pyramid.crops(corners, 10, 5 / _CELLS).transpose(0, 2, 3, 1)
    flare = FLARE * pyramid.mean_colour.mean()
    logs = np.log((crops + flare) / (pyramid.mean_colour + flare)) @ OPPONENT.T
    cells = logs.reshape(-1, 5, 2, 5, 2, 3).mean(axis=(2, 4))
    middle = np.einsum("nyxc,yx->nc", cells, _MIDDLE)
    return np.stack([middle - cells.mean(axis=(1, 2)), middle], axis=1)


def count_bins(pyramid: Pyramid) -> np.ndarray:
    """(2, BINS ** 3) the shares of a frame's square windows in each bin, summed over sizes."""
    counts = np.zeros((2, BINS**3), np.float32)
    for _, cells in _grids(_log_opponent(pyramid), pyramid.shape, 1.0):
        for total, bins in zip(counts, _bins(cells).reshape(2, -1), strict=True):
            # A size with few windows says little.
            total += np.bincount(bins, minlength=BINS**3) / (len(bins) + 500)
    return counts


def _log_opponent(pyramid: Pyramid) -> np.ndarray:
    flare = FLARE * pyramid.mean_colour.mean()
    logs = pyramid.levels[1] + flare
    shift = -OPPONENT @ np.log(pyramid.mean_colour + flare)
    return cv2.transform(np.log(logs, out=logs), np.c_[OPPONENT, shift])


def _grids(
    image: np.ndarray, shape: tuple[int, int], aspect: float
) -> Iterator[tuple[float, np.ndarray]]:
    """Each window height that fits the frame, with the image resampled to its cells."""
    size = LOWEST
    while size < 1.2 * shape[0] and aspect * size < 1.2 * shape[1]:
        columns, rows = shape[1] * _CELLS / (aspect * size), shape[0] * _CELLS / size
        image = cv2.resize(image, (round(columns), round(rows)))
        yield size, image
        size *= _SIZE_STEP


def _under_other_lights(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Many copies of (n, 2, 3) samples: with more or less haze, and under a light of their own."""
    contrast, colour = np.resize(samples, (8000 if len(samples) else 0, 2, 3)).transpose(1, 2, 0)
    around, shape = colour - contrast, contrast.shape
    contrast = contrast * np.exp(rng.normal(-0.15, 0.4, shape[1]) + rng.normal(0, 0.15, shape))
    contrast += rng.normal(0, [[0.24], [0.12], [0.12]], shape) * np.linalg.norm(contrast, axis=0)
    around += rng.normal(0, [[0.5], [0.1], [0.1]], shape)
    return np.array([contrast, around + contrast])


def _count(values: np.ndarray) -> np.ndarray:
    """The (2, BINS ** 3) histograms of (2, 3, n) contrasts and colours."""
    steps = _step(values, np.array([_CONTRAST_RANGE, _COLOUR_RANGE])[:, None, None]).astype(int)
    return np.array([np.bincount([BINS**2, BINS, 1] @ own, minlength=BINS**3) for own in steps])


def _density(counts: np.ndarray) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    cubes = counts.astype(np.float32).reshape(2, BINS, BINS, BINS)
    smooth = gaussian_filter(cubes, (0, 0.8, 0.8, 0.8)).reshape(2, -1)
    # Rounded, so that the many empty bins take no room in a file.
    return (smooth / (smooth.mean(axis=1, keepdims=True) + 1e-20)).round(3)


def _step(value: np.ndarray, half_range: np.ndarray) -> np.ndarray:
    """Any value as a place from 0 to just under `BINS`, with finer steps near zero."""
    return (value / (abs(value) + half_range) + np.float32(1)) * np.float32(BINS / 2 - 1e-3)


_step_of = inlined_kernel(_step)


@kernel
def _bins(cells: np.ndarray) -> np.ndarray:
    """(2, rows, columns) the bins of contrast and of colour, for the window around each cell."""
    rows, columns, _ = cells.shape
    size, bins = 3 * columns, np.empty((2, rows, columns), np.int32)
    wide, narrow = np.empty(size + 12, np.float32), np.empty(size + 12, np.float32)
    contrasts, colours = np.empty(size, np.int32), np.empty(size, np.int32)
    flat = cells.reshape(rows, size)
    for y in range(rows):
        top, above, here = flat[max(y - 2, 0)], flat[max(y - 1, 0)], flat[y]
        below, bottom = flat[min(y + 1, rows - 1)], flat[min(y + 2, rows - 1)]
        for i in range(size):
            three = above[i] + here[i] + below[i]
            wide[i + 6], narrow[i + 6] = three + top[i] + bottom[i], three + here[i]
        for i in range(6):
            for sums in (wide, narrow):
                sums[i], sums[size + 6 + i] = sums[6 + i % 3], sums[size + 3 + i % 3]
        for i in range(size):
            middle = narrow[i + 3] + narrow[i + 9] + narrow[i + 6] + narrow[i + 6]
            middle /= np.float32(16)
            around = wide[i] + wide[i + 3] + wide[i + 6] + wide[i + 9] + wide[i + 12]
            contrasts[i] = np.int32(_step_of(middle - around / np.float32(25), _CONTRAST_RANGE))
            colours[i] = np.int32(_step_of(middle, _COLOUR_RANGE))
        for table, steps in enumerate((contrasts, colours)):
            row = bins[table, y]
            for x in range(columns):
                row[x] = (steps[3 * x] * BINS + steps[3 * x + 1]) * BINS + steps[3 * x + 2]
    return bins


@kernel
def _look_up(bins: np.ndarray, salience: np.ndarray) -> np.ndarray:
    scores = np.empty(bins.shape[1:], np.float32)
    flat, contrasts, colours = scores.reshape(-1), bins[0].reshape(-1), bins[1].reshape(-1)
    for i in range(flat.size):
        flat[i] = salience[0, np.uint32(contrasts[i])] + salience[1, np.uint32(colours[i])]
    return scores


@kernel
def _peaks(
    scores: np.ndarray, across: float, down: float, half_width: float, half: float, prior: float
) -> np.ndarray:
    """(n, 5) the corners and the score of the window at each local maximum."""
    rows, columns = scores.shape
    found, count = np.empty(((rows + 1) // 2 * ((columns + 1) // 2), 5)), 0
    padded = np.full((rows + 2, columns + 2), -np.inf, np.float32)
    is_peak = np.empty(columns, np.bool_)
    for y in range(rows):
        for x in range(columns):
            padded[y + 1, x + 1] = scores[y, x]
    for y in range(rows):
        above, here, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(columns):
            earlier = max(above[x], above[x + 1], above[x + 2], here[x])
            later = max(here[x + 2], below[x], below[x + 1], below[x + 2])
            is_peak[x] = (here[x + 1] > earlier) & (here[x + 1] >= later)
        for x in range(columns):
            if is_peak[x]:
                u, v = (x + 0.5) * across, (y + 0.5) * down
                found[count, 0], found[count, 2] = u - half_width, u + half_width
                found[count, 1], found[count, 3] = v - half, v + half
                found[count, 4], count = here[x + 1] + prior, count + 1
    return found[:count]
