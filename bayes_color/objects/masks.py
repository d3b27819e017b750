"""An object's pixels: within a box, or around the regions that it was assembled from."""

import functools

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.appearance.normalisation import log_contrast
from bayes_color.appearance.pyramid import Pyramid
from bayes_color.objects.regions.growing import Regions, cell_colours

CONTEXT = 1.5
"""The side of the crop that `foreground` takes, in sides of its box."""

# Shading changes brightness far more than hue, so brightness counts for less.
_METRIC = np.float32(np.eye(3) - 0.6 / 3)
_SQUARE = np.ones((3, 3), np.uint8)
# Holes below this share of an object are highlights or print, and not the background.
_SMALL_HOLE = 0.2


def foreground(crop: np.ndarray) -> np.ndarray:
    """(size, size) the probability that a pixel is of the thing in the middle of a crop.

    The crop is linear, with `CONTEXT`, and its size is a multiple of 6. A pixel's colour is
    compared with those in the box and those around it, so the background in the box drops out.
    """
    size = crop.shape[1]
    colours = (_METRIC @ log_contrast(crop[None])[0].reshape(3, -1)).T
    # The squared width of the kernels follows the crop's contrast.
    width = np.float32(0.15 * np.square(colours).sum(axis=1).mean() + 1e-4)
    ring, middle = _sample_places(size)
    squares = np.square(colours).sum(axis=1)
    places = np.r_[ring, middle]
    distances = squares + squares[places, None] - 2 * colours[places] @ colours.T
    kernels = np.square(width / (width + np.abs(distances)))
    around, chances = 1.5 * kernels[: len(ring)].mean(axis=0), np.ones(size**2, np.float32)
    # The second round trusts only those samples of the middle that differ from the ring.
    for _ in range(2):
        trust = chances[middle] ** 4 + np.float32(1e-12)
        inside = trust / trust.sum() @ kernels[len(ring) :]
        chances = inside / (inside + around)
    return chances.reshape(size, size)


def box_mask(pyramid: Pyramid, corners: np.ndarray) -> tuple[int, int, np.ndarray]:
    """The x and y of a box's corner, and the mask of the thing in it."""
    x0, y0, x1, y1 = pixel_box(corners, pyramid.shape)
    box = np.array([[x0, y0, x1, y1]], float)
    size = 6 * int(np.clip(np.sqrt((x1 - x0) * (y1 - y0)) / 4, 3, 12))
    chances = foreground(pyramid.crops(box, size, CONTEXT)[0])
    inside = chances[size // 6 : -size // 6, size // 6 : -size // 6]
    mask = cv2.resize(inside, (x1 - x0, y1 - y0)) >= min(0.5, 0.7 * inside.max())
    return x0, y0, _tidy(mask.view(np.uint8), 1 + min(mask.shape) // 24)


def region_mask(
    pyramid: Pyramid, regions: Regions, is_member: np.ndarray
) -> tuple[int, int, np.ndarray]:
    """The x and y of a window's corner, and the mask of some regions and their blurred edges."""
    boxes = regions.corners[is_member]
    bounds = np.r_[boxes[:, :2].min(axis=0) - 8, boxes[:, 2:].max(axis=0) + 8]
    x0, y0, x1, y1 = pixel_box(bounds, pyramid.shape)
    step = regions.step
    window = np.s_[y0 // step : -(-y1 // step), x0 // step : -(-x1 // step)]
    cells, image = regions.cells[window].copy(), cell_colours(pyramid, step)[window].copy()
    own = np.append(is_member, False)[cells].view(np.uint8)
    mask = _grow_edges(pyramid.radiance.mean[y0:y1, x0:x1].copy(), image, step, cells, own)
    return x0, y0, _tidy(mask, 2 * step)


def pixel_box(corners: np.ndarray, shape: tuple[int, int]) -> tuple[int, int, int, int]:
    """Corners as whole pixels within the frame, at least one pixel apart."""
    x0, y0, x1, y1 = map(round, corners.tolist())
    x0, y0 = min(max(x0, 0), shape[1] - 1), min(max(y0, 0), shape[0] - 1)
    return x0, y0, min(max(x1, x0 + 1), shape[1]), min(max(y1, y0 + 1), shape[0])


def _tidy(mask: np.ndarray, radius: int) -> np.ndarray:
    """Close cracks, fill small holes, and drop specks."""
    padded = cv2.copyMakeBorder(mask, *[radius] * 4, cv2.BORDER_CONSTANT)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, _SQUARE, iterations=radius)
    outlines, _ = cv2.findContours(closed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if len(outlines) > 1:
        # An outline around a hole has a positive area.
        areas = [cv2.contourArea(outline, oriented=True) for outline in outlines]
        for outline, area in zip(outlines, areas, strict=True):
            if 0.05 * min(areas) < area < -_SMALL_HOLE * min(areas):
                cv2.drawContours(closed, [outline], 0, int(area > 0), cv2.FILLED)
    return closed[radius:-radius, radius:-radius] > 0


@functools.cache
def _sample_places(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of 32 pixels on a ring around a crop's box, and of 25 in its middle."""
    along = ((np.arange(8) + 0.5) * size / 8).astype(int)
    sides = np.array([[size // 12], [size - 1 - size // 12]])
    middle = (size * (0.3 + 0.1 * np.arange(5))).astype(int)
    ring = np.append(sides * size + along, along * size + sides)
    return ring, (middle[:, None] * size + middle).ravel()


@kernel
def _grow_edges(
    pixels: np.ndarray, image: np.ndarray, step: int, cells: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """The window's mask. A pixel on an edge joins if it is most like one of the object's cells.

    It is compared with the cells nearby that are in any region, or that are far from the object.
    """
    mask, (rows, columns) = np.zeros(pixels.shape[:2], np.uint8), own.shape
    # Cells on an edge have no region, and are at most 2 from one.
    is_near = np.zeros((rows + 4, columns + 4), np.bool_)
    for v in range(rows):
        for u in range(columns):
            if own[v, u]:
                is_near[v : v + 5, u : u + 5] = True
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            v, u = min(y // step, rows - 1), min(x // step, columns - 1)
            if cells[v, u] >= 0 or not is_near[v + 2, u + 2]:
                mask[y, x] = own[v, u]
                continue
            least = np.float32(np.inf)
            for j in range(max(v - 3, 0), min(v + 4, rows)):
                for i in range(max(u - 3, 0), min(u + 4, columns)):
                    if cells[j, i] >= 0 or not is_near[j + 2, i + 2]:
                        squares = np.float32(0)
                        for c in range(3):
                            squares += (pixels[y, x, c] - image[j, i, c]) ** 2
                        if squares < least:
                            least, mask[y, x] = squares, own[j, i]
    return mask
