"""Attention for objects that were taught from boxes: Matas's table, on colour and on contrast.

A window of any size is 3x3 cells. Its colour is that of its middle, relative to the frame's mean,
and its contrast is that colour less the one of the 5x5 cells around it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.appearance.normalisation import FLARE, OPPONENT
from bayes_color.appearance.pyramid import Pyramid

BINS = 24
"""Along each of a table's three axes."""
LOWEST = 13.5
"""The height of the lowest window, in pixels. It serves objects from 12 pixels up."""

_CELLS = 3
# Any box then has a window within a fifth of its size.
_SIZE_STEP = 2**0.5
# Half of the bins cover values within this of 0: for contrast, and for colour.
_HALF_RANGES = 0.11, 1.0
# Colour counts for half, since it depends on what else the frame shows.
_TABLE_WEIGHTS = np.array([[1.0], [0.5]], np.float32)
_MIDDLE = np.outer([0, 1, 2, 1, 0], [0, 1, 2, 1, 0]) / 16
# Densities below these, as shares of the uniform one, are unknown rather than zero.
_OBJECT_FLOOR, _BACKGROUND_FLOOR = 0.02, 0.2
# A cell's neighbours that come before it. Of equal scores, only the first is a peak.
_EARLIER = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 0]], np.uint8)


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
        objects = [_density(_histograms(_under_other_lights(own, rng))) for own in samples]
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
    image, found = _log_opponent(pyramid), [np.empty((5, 0))]
    for aspect in aspects.tolist():
        for size, maps in _window_maps(image, pyramid.shape, aspect):
            by_contrast, by_colour = map(np.take, salience, _bins(maps))
            scores = cv2.GaussianBlur(by_contrast + by_colour, (3, 3), 0.7)
            is_peak = (scores > cv2.dilate(scores, _EARLIER)) & (scores == cv2.dilate(scores, None))
            rows, columns = np.divmod(np.flatnonzero(is_peak), scores.shape[1])
            x = (columns + 0.5) * (pyramid.shape[1] / scores.shape[1])
            y = (rows + 0.5) * (pyramid.shape[0] / scores.shape[0])
            # Large windows are few, so each has a higher prior.
            dx, dy, odds = aspect * size / 2, size / 2, scores[rows, columns] + np.log(size)
            found.append(np.array([x - dx, y - dy, x + dx, y + dy, odds]))
    windows = np.hstack(found)
    return windows[:4].T, windows[4]


def window_colours(pyramid: Pyramid, corners: np.ndarray) -> np.ndarray:
    """(n, 2, 3) the contrast and the colour of some windows, as log opponent colours."""
    crops = pyramid.crops(corners, 10, 5 / _CELLS).transpose(0, 2, 3, 1)
    flare = FLARE * pyramid.mean_colour.mean()
    logs = np.log((crops + flare) / (pyramid.mean_colour + flare)) @ OPPONENT.T
    cells = logs.reshape(-1, 5, 2, 5, 2, 3).mean(axis=(2, 4))
    return np.einsum("nyxc,tyx->ntc", cells, [_MIDDLE - 1 / 25, _MIDDLE])


def count_bins(pyramid: Pyramid) -> np.ndarray:
    """(2, BINS ** 3) the shares of a frame's square windows in each bin, summed over sizes."""
    sizes = _window_maps(_log_opponent(pyramid), pyramid.shape, 1.0)
    # A size with few windows says little.
    shares = (_histograms(maps) / (maps[0].size / 3 + 500) for _, maps in sizes)
    return sum(shares, np.zeros((2, BINS**3)))


def _log_opponent(pyramid: Pyramid) -> np.ndarray:
    flare = FLARE * pyramid.mean_colour.mean()
    logs = pyramid.levels[1] + flare
    shift = -OPPONENT @ np.log(pyramid.mean_colour + flare)
    return cv2.transform(np.log(logs, out=logs), np.c_[OPPONENT, shift])


def _window_maps(
    image: np.ndarray, shape: tuple[int, int], aspect: float
) -> Iterator[tuple[float, Sequence[np.ndarray]]]:
    """Each window height that fits the frame, with the contrast and the colour at each cell."""
    size, border = LOWEST, {"borderType": cv2.BORDER_REPLICATE}
    while size < 1.2 * shape[0] and aspect * size < 1.2 * shape[1]:
        columns, rows = shape[1] * _CELLS / (aspect * size), shape[0] * _CELLS / size
        image = cv2.resize(image, (round(columns), round(rows)))
        colour = cv2.GaussianBlur(image, (3, 3), 0, **border)
        yield size, (colour - cv2.blur(image, (5, 5), **border), colour)
        size *= _SIZE_STEP


def _under_other_lights(samples: np.ndarray, rng: np.random.Generator) -> Sequence[np.ndarray]:
    """Many copies of (n, 2, 3) samples: with more or less haze, and under a light of their own."""
    contrast, colour = np.resize(samples, (8000 if len(samples) else 0, 2, 3)).transpose(1, 2, 0)
    around, shape = colour - contrast, contrast.shape
    contrast = contrast * np.exp(rng.normal(-0.15, 0.4, shape[1]) + rng.normal(0, 0.15, shape))
    contrast += rng.normal(0, [[0.24], [0.12], [0.12]], shape) * np.linalg.norm(contrast, axis=0)
    around += rng.normal(0, [[0.5], [0.1], [0.1]], shape)
    return contrast.T, (around + contrast).T


def _bins(maps: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """The bins of some (..., 3) contrasts, and then of colours. They are narrowest near zero."""
    for values, half_range in zip(maps, _HALF_RANGES, strict=True):
        steps = np.floor((values / (np.abs(values) + half_range) + 1) * (BINS / 2 - 1e-3))
        yield ((steps[..., 0] * BINS + steps[..., 1]) * BINS + steps[..., 2]).astype(np.intp)


def _histograms(maps: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([np.bincount(bins.ravel(), minlength=BINS**3) for bins in _bins(maps)])


def _density(counts: np.ndarray) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    cubes = counts.astype(np.float32).reshape(2, BINS, BINS, BINS)
    smooth = gaussian_filter(cubes, (0, 0.8, 0.8, 0.8)).reshape(2, -1)
    # Rounded, so that the many empty bins take no room in a file.
    return (smooth / (smooth.mean(axis=1, keepdims=True) + 1e-20)).round(3)
