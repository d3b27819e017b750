"""From labelled cells back to pixels."""

import cv2
import numpy as np

from bayes_color._native.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color.materials.features import COLOUR, NOISE, typical
from bayes_color.radiance import Radiance

# Shading changes brightness within a material far more than hue, but noise changes both alike.
_SHADING, _LEAST_NOISE = 0.06, 0.012
# A cell that straddles an edge resembles the pixels of both sides, and is a poor guide to either.
_MIXED_WEIGHT = np.float32(0.5)
_BATCH, _CENTRE = 128, 4


def to_pixels(images: np.ndarray, cells: np.ndarray, radiance: Radiance, size: int) -> np.ndarray:
    """Enlarge (N, h, w) uint8 images, of which the first two are labels, to (N, H, W).

    Where labels meet, each pixel takes the values of the nearby cell that it resembles most.
    """
    height, width = radiance.shape
    pixels = np.empty((len(images), height, width), np.uint8)
    for image, enlarged in zip(images, pixels, strict=True):
        _repeat(image, size, enlarged)
    if size > 1:
        square = np.ones((3, 3), np.uint8)
        edges = cv2.max(*(cv2.morphologyEx(i, cv2.MORPH_GRADIENT, square) for i in images[:2]))
        noise = size * np.sqrt(np.minimum(typical(cells[NOISE][1]), 1))
        hue_weight = np.float32(max(_SHADING / np.hypot(noise, _LEAST_NOISE), 1))
        at_edges, colours = np.flatnonzero(edges > 0), np.exp(cells[COLOUR])
        _sharpen(images, at_edges, colours, radiance.mean, size, hue_weight, pixels)
    return pixels


@borrowing_kernel
def _repeat(image: np.ndarray, size: int, enlarged: np.ndarray) -> None:
    """Fill `enlarged` with each cell `size` times across and down."""
    for y in range(len(enlarged)):
        row, above, cells = enlarged[y], enlarged[y - 1], image[y // size]
        if y % size:
            for x in range(row.size):
                row[x] = above[x]
        elif size == 2:  # The usual size, which vectorises as a constant.
            for x in range(row.size // 2):
                row[2 * x] = row[2 * x + 1] = cells[x]
            row[-1] = cells[-1]
        else:
            for offset in range(size):
                for x in range((row.size - offset + size - 1) // size):
                    row[np.uint64(size * x + offset)] = cells[x]


@kernel
def _sharpen(
    images: np.ndarray,
    edges: np.ndarray,
    colours: np.ndarray,
    mean: np.ndarray,
    size: int,
    hue_weight: np.float32,
    pixels: np.ndarray,
) -> None:
    """Work on the cells at flat indices `edges`, gathered in batches so that the sums vectorise."""
    _, height, width = colours.shape
    mixed, share = np.zeros(height * width, np.float32), _MIXED_WEIGHT / np.float32(size * size)
    flat, values = colours.reshape(3, -1), images.reshape(len(images), -1)
    photo, enlarged = mean.reshape(-1), pixels.reshape(len(images), -1)
    # For the nine cells around each: its index, and its colour and cost of being mixed.
    near, looks = np.zeros((9, _BATCH), np.uint32), np.ones((9, 4, _BATCH), np.float32)
    own, places = np.ones((4, _BATCH), np.float32), np.zeros((4, _BATCH), np.uint32)
    ys, xs, spots, best = places[0], places[1], places[2], places[3]
    for is_choosing in (False, True):
        for start in range(0, edges.size, _BATCH):
            batch = edges[start : start + _BATCH]
            for i in range(batch.size):
                ys[i] = np.uint32(batch[i]) // np.uint32(width)
                xs[i] = batch[i] - ys[i] * width
            for k in range(0 if is_choosing else _CENTRE, 9 if is_choosing else _CENTRE + 1):
                for i in range(_BATCH):
                    y, x = ys[i] + k // 3 - 1, xs[i] + k % 3 - 1
                    near[k, i] = min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)
                _gather_cells(flat, mixed, near[k, : batch.size], looks[k])
            for down in range(size):
                for across in range(size):
                    for i in range(_BATCH):
                        row = min(ys[i] * size + down, mean.shape[0] - 1)
                        spots[i] = row * mean.shape[1] + min(
                            xs[i] * size + across, mean.shape[1] - 1
                        )
                    _gather_pixels(photo, spots[: batch.size], own)
                    if not is_choosing:
                        _add_unlikeness(own, looks[_CENTRE], hue_weight, share, mixed, batch)
                        continue
                    own[3] = np.inf
                    for dy in (0, 3 if 2 * down >= size else -3):
                        for dx in (0, 1 if 2 * across >= size else -1):
                            k = _CENTRE + dy + dx
                            _keep_likest(own, looks[k], near[k], hue_weight, best)
                    for image in range(len(images)):
                        for i in range(batch.size):
                            enlarged[image, spots[i]] = values[image, best[i]]


@borrowing_kernel
def _gather_cells(
    colours: np.ndarray, mixed: np.ndarray, cells: np.ndarray, looks: np.ndarray
) -> None:
    for i, cell in enumerate(cells):
        looks[0, i], looks[1, i] = colours[0, cell], colours[1, cell]
        looks[2, i], looks[3, i] = colours[2, cell], mixed[cell]


@borrowing_kernel
def _gather_pixels(photo: np.ndarray, spots: np.ndarray, own: np.ndarray) -> None:
    for i, spot in enumerate(spots):
        for c in range(3):
            own[c, i] = photo[np.uint64(3 * spot + c)]


@inlined_kernel
def _unlikeness(own: np.ndarray, look: np.ndarray, i: int, hue_weight: np.float32) -> np.float32:
    """How much a pixel differs from a cell."""
    red = (own[0, i] - look[0, i]) / (abs(own[0, i]) + look[0, i])
    green = (own[1, i] - look[1, i]) / (abs(own[1, i]) + look[1, i])
    blue = (own[2, i] - look[2, i]) / (abs(own[2, i]) + look[2, i])
    return abs(red + green + blue) + hue_weight * (abs(red - green) + abs(blue - green))


@borrowing_kernel
def _add_unlikeness(
    own: np.ndarray,
    look: np.ndarray,
    hue_weight: np.float32,
    share: np.float32,
    mixed: np.ndarray,
    cells: np.ndarray,
) -> None:
    for i in range(_BATCH):
        own[3, i] = share * _unlikeness(own, look, i, hue_weight)
    for i, cell in enumerate(cells):
        mixed[np.uint64(cell)] += own[3, i]


@borrowing_kernel
def _keep_likest(
    own: np.ndarray, look: np.ndarray, cells: np.ndarray, hue_weight: np.float32, best: np.ndarray
) -> None:
    """``own[3]`` is the least cost so far. The first cell is taken whatever its cost."""
    for i in range(_BATCH):
        cost, least, kept, cell = (
            _unlikeness(own, look, i, hue_weight) + look[3, i],
            own[3, i],
            best[i],
            cells[i],
        )
        wins = (cost < least) | (least == np.inf)
        own[3, i], best[i] = cost if wins else least, cell if wins else kept
