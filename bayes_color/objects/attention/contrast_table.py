"""Attention for objects that were taught from boxes: Matas's table, on colour contrast.

A window of any size is 3x3 cells. Its contrast is the log opponent colour of its middle less that
of the 5x5 cells around it, and so does not depend on the light.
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
# Half of the bins cover contrasts within this of 0, where most of the background lies.
_HALF_RANGE = 0.11
_MIDDLE = np.outer([0, 1, 2, 1, 0], [0, 1, 2, 1, 0]) / 16
# Densities below these, as shares of the uniform one, are unknown rather than zero.
_OBJECT_FLOOR, _BACKGROUND_FLOOR = 0.02, 0.2
# A cell's neighbours that come before it. Of equal scores, only the first is a peak.
_EARLIER = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 0]], np.uint8)


@dataclass(frozen=True, eq=False)
class ContrastTable:
    """Densities over the bins of contrast. The uniform density is 1.

    Attributes:
        objects: (classes, BINS ** 3).
        background: (BINS ** 3,).
        aspects: The widths of the windows to try, over their heights.
    """

    objects: np.ndarray
    background: np.ndarray
    aspects: np.ndarray

    @classmethod
    def fit(
        cls, samples: Sequence[np.ndarray], background: np.ndarray, aspects: np.ndarray
    ) -> "ContrastTable":
        """From each class's `window_contrasts`, and the sum of the frames' `count_bins`."""
        rng = np.random.default_rng(0)
        objects = [_density(_histogram(_under_other_lights(own, rng))) for own in samples]
        return cls(np.array(objects), _density(background), aspects)

    def salience(self, wanted: np.ndarray) -> np.ndarray:
        """(BINS ** 3,) log P(bin | the likeliest wanted class) / P(bin | background)."""
        best = self.objects[wanted].max(axis=0)
        return np.log((best + _OBJECT_FLOOR) / (self.background + _BACKGROUND_FLOOR))


def salient_windows(
    pyramid: Pyramid, salience: np.ndarray, aspects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The windows at which salience peaks, at every size. Returns (n, 4) corners, and log odds."""
    image, found = _log_opponent(pyramid), [np.empty((5, 0))]
    for aspect in aspects.tolist():
        for size, contrasts in _contrast_maps(image, pyramid.shape, aspect):
            scores = cv2.GaussianBlur(salience.take(_bins(contrasts)), (3, 3), 0.7)
            is_peak = (scores > cv2.dilate(scores, _EARLIER)) & (scores == cv2.dilate(scores, None))
            rows, columns = np.divmod(np.flatnonzero(is_peak), scores.shape[1])
            x = (columns + 0.5) * (pyramid.shape[1] / scores.shape[1])
            y = (rows + 0.5) * (pyramid.shape[0] / scores.shape[0])
            # Large windows are few, so each has a higher prior.
            dx, dy, odds = aspect * size / 2, size / 2, scores[rows, columns] + np.log(size)
            found.append(np.array([x - dx, y - dy, x + dx, y + dy, odds]))
    windows = np.hstack(found)
    return windows[:4].T, windows[4]


def window_contrasts(pyramid: Pyramid, corners: np.ndarray) -> np.ndarray:
    """(n, 3) the contrast of some windows."""
    crops = pyramid.crops(corners, 10, 5 / _CELLS).transpose(0, 2, 3, 1)
    logs = np.log(crops + FLARE * pyramid.mean_colour.mean()) @ OPPONENT.T
    cells = logs.reshape(-1, 5, 2, 5, 2, 3).mean(axis=(2, 4))
    return np.einsum("nyxc,yx->nc", cells, _MIDDLE - 1 / 25)


def count_bins(pyramid: Pyramid) -> np.ndarray:
    """(BINS ** 3,) the shares of a frame's square windows in each bin, summed over sizes."""
    maps = _contrast_maps(_log_opponent(pyramid), pyramid.shape, 1.0)
    # A size with few windows says little.
    return sum((_histogram(own) / (own.size / 3 + 500) for _, own in maps), np.zeros(BINS**3))


def _log_opponent(pyramid: Pyramid) -> np.ndarray:
    logs = pyramid.levels[1] + FLARE * pyramid.mean_colour.mean()
    return cv2.transform(np.log(logs, out=logs), OPPONENT)


def _contrast_maps(
    image: np.ndarray, shape: tuple[int, int], aspect: float
) -> Iterator[tuple[float, np.ndarray]]:
    """Each window height that fits the frame, with the contrast of the window at each cell."""
    size, border = LOWEST, {"borderType": cv2.BORDER_REPLICATE}
    while size < 1.2 * shape[0] and aspect * size < 1.2 * shape[1]:
        columns, rows = shape[1] * _CELLS / (aspect * size), shape[0] * _CELLS / size
        image = cv2.resize(image, (round(columns), round(rows)))
        yield size, cv2.filter2D(image, -1, _MIDDLE - 1 / 25, **border)
        size *= _SIZE_STEP


def _under_other_lights(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Many copies of (n, 3) contrasts, with more or less haze and with shading."""
    copies = np.resize(samples, (8000 if len(samples) else 0, 3)).T
    copies = copies * np.exp(rng.normal(-0.15, 0.4, copies.shape[1]))
    copies *= np.exp(rng.normal(0, 0.15, copies.shape))
    copies += rng.normal(0, [[0.24], [0.12], [0.12]], copies.shape) * np.linalg.norm(copies, axis=0)
    return copies.T


def _bins(contrasts: np.ndarray) -> np.ndarray:
    """The bin of each of (..., 3) contrasts. The bins are narrowest near zero."""
    steps = np.floor((contrasts / (np.abs(contrasts) + _HALF_RANGE) + 1) * (BINS / 2 - 1e-3))
    flat = steps.reshape(-1, 3) @ np.array([BINS**2, BINS, 1], np.float32)
    return flat.astype(np.intp).reshape(steps.shape[:-1])


def _histogram(contrasts: np.ndarray) -> np.ndarray:
    return np.bincount(_bins(contrasts).ravel(), minlength=BINS**3)


def _density(counts: np.ndarray) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    smooth = gaussian_filter(counts.astype(np.float32).reshape(BINS, BINS, BINS), 0.8).ravel()
    # Rounded, so that the many empty bins take no room in a file.
    return (smooth / (smooth.mean() + 1e-20)).round(3)
