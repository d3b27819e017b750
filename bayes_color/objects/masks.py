"""An object's pixels: within a box, or around the regions that it was assembled from."""

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.appearance.normalisation import log_contrast
from bayes_color.appearance.pyramid import Pyramid
from bayes_color.objects.regions.growing import Regions, cell_colours

CONTEXT = 1.5
"""The side of the crop that `foreground` takes, in sides of its box."""

# The pixels on the ring around a box that stand for its background.
_SAMPLES = 32
# Shading changes brightness far more than hue, so brightness counts for less.
_METRIC = np.float32(np.eye(3) - 0.6 / 3)
_SQUARE = np.ones((3, 3), np.uint8)
# Holes below this share of an object are highlights or print, and not the background.
_SMALL_HOLE = 0.2


def foreground(crops: np.ndarray) -> np.ndarray:
    """(n, size, size) the probability that a pixel is of the thing in the middle of its crop.

    The crops are linear, with `CONTEXT`, and their size is a multiple of 6. A pixel's colour is
    compared with those in the box and those around it, so the background in the box drops out.
    """
    count, _, size, _ = crops.shape
    colours = _METRIC @ log_contrast(crops)[0].reshape(count, 3, size**2)
    return _foreground(colours, size).reshape(count, size, size)


def foreground_colours(crops: np.ndarray) -> np.ndarray:
    """(n, 3) the mean linear colour of the surest `foreground` in the middle of each crop."""
    margin = crops.shape[2] // 4
    middle = np.s_[..., margin:-margin, margin:-margin]
    weights = foreground(crops)[middle][:, None].astype(float) ** 4 + 1e-12
    return (crops[middle] * weights).sum(axis=(2, 3)) / weights.sum(axis=(2, 3))


def box_mask(pyramid: Pyramid, corners: np.ndarray) -> tuple[int, int, np.ndarray]:
    """The x and y of a box's corner, and the mask of the thing in it."""
    x0, y0, x1, y1 = pixel_box(corners, pyramid.shape)
    box = np.array([[x0, y0, x1, y1]], float)
    size = 6 * int(np.clip(np.sqrt((x1 - x0) * (y1 - y0)) / 4, 3, 12))
    chances = foreground(pyramid.crops(box, size, CONTEXT))[0]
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


@kernel
def _add_density(
    colours: np.ndarray, source: int, weight: np.float32, width: np.float32, density: np.ndarray
) -> None:
    """Add a heavy-tailed kernel around one pixel's colour to the density at every pixel."""
    red, green, blue = colours[0, source], colours[1, source], colours[2, source]
    for i in range(density.size):
        squares = (colours[0, i] - red) ** 2 + (colours[1, i] - green) ** 2
        closeness = width / (width + squares + (colours[2, i] - blue) ** 2)
        density[i] += weight * closeness * closeness


@kernel
def _kernel_width(colours: np.ndarray) -> np.float32:
    """A squared width that follows the crop's contrast."""
    squares = np.float32(0)
    for value in colours.reshape(colours.size):
        squares += value * value
    return np.float32(0.15 * squares / colours.shape[1] + 1e-4)


@kernel
def _foreground(colours: np.ndarray, size: int) -> np.ndarray:
    chances = np.zeros((len(colours), size * size), np.float32)
    ring, middle = np.empty(_SAMPLES, np.int64), np.empty(25, np.int64)
    near, far = size // 12, size - 1 - size // 12
    for i in range(_SAMPLES):
        along = int((i // 4 + 0.5) * 4 * size / _SAMPLES)
        y, x = ((near, along), (far, along), (along, near), (along, far))[i % 4]
        ring[i] = y * size + x
    for i in range(25):
        middle[i] = int(size * (0.3 + 0.1 * (i // 5))) * size + int(size * (0.3 + 0.1 * (i % 5)))
    around, inside = np.empty(size * size, np.float32), np.empty(size * size, np.float32)
    for crop in range(len(colours)):
        own, chance, width = colours[crop], chances[crop], _kernel_width(colours[crop])
        around[:], chance[:] = 1e-12, 1
        for source in ring:
            _add_density(own, source, np.float32(1 / _SAMPLES), width, around)
        # The second round trusts only those samples of the middle that differ from the ring.
        for _ in range(2):
            total, inside[:] = np.float32(1e-12), 0
            for source in middle:
                total += chance[source] ** 4
                _add_density(own, source, chance[source] ** 4, width, inside)
            for i in range(chance.size):
                chance[i] = inside[i] / (inside[i] + np.float32(1.5) * total * around[i])
    return chances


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
