"""From labelled cells back to pixels."""

import cv2
import numpy as np

from bayes_color.kernels import inline_kernel, kernel
from bayes_color.materials.cells import COLOUR, NOISE, typical
from bayes_color.radiance import Radiance

# Shading changes brightness within a material far more than hue, but noise changes both alike.
_SHADING, _LEAST_NOISE = 0.06, 0.012
# A cell that straddles an edge resembles the pixels of both sides, and is a poor guide to either.
_MIXED_WEIGHT = np.float32(0.5)


def to_pixels(images: np.ndarray, cells: np.ndarray, radiance: Radiance, size: int) -> np.ndarray:
    """Enlarge (N, h, w) uint8 images, of which the first two are labels, to (N, H, W).

    Where labels meet, each pixel takes the values of the nearby cell that it resembles most.
    """
    height, width = radiance.shape
    pixels = np.empty((len(images), height, width), np.uint8)
    for image, enlarged in zip(images, pixels, strict=True):
        wide = cv2.resize(image, None, fx=size, fy=1, interpolation=cv2.INTER_NEAREST)
        for row in range(size):
            enlarged[row::size] = wide[: len(enlarged[row::size]), :width]
    if size > 1:
        square = np.ones((3, 3), np.uint8)
        edges = cv2.max(*(cv2.morphologyEx(i, cv2.MORPH_GRADIENT, square) for i in images[:2]))
        noise = size * np.sqrt(np.minimum(typical(cells[NOISE][1]), 1))
        hue_weight = np.float32(max(_SHADING / np.hypot(noise, _LEAST_NOISE), 1))
        _sharpen(images, edges, np.exp(cells[COLOUR]), radiance.mean, size, hue_weight, pixels)
    return pixels


@inline_kernel
def _unlikeness(
    mean: np.ndarray,
    row: int,
    column: int,
    colours: np.ndarray,
    y: int,
    x: int,
    hue_weight: np.float32,
) -> np.float32:
    """How much a pixel differs from a cell."""
    red = (mean[row, column, 0] - colours[0, y, x]) / (abs(mean[row, column, 0]) + colours[0, y, x])
    green = (mean[row, column, 1] - colours[1, y, x]) / (
        abs(mean[row, column, 1]) + colours[1, y, x]
    )
    blue = (mean[row, column, 2] - colours[2, y, x]) / (
        abs(mean[row, column, 2]) + colours[2, y, x]
    )
    return abs(red + green + blue) + hue_weight * (abs(red - green) + abs(blue - green))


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
    height, width = edges.shape
    mixed, share = np.zeros((height, width), np.float32), _MIXED_WEIGHT / np.float32(size * size)
    for y in range(height):
        for x in range(width):
            if edges[y, x]:
                for row in range(y * size, min(y * size + size, mean.shape[0])):
                    for column in range(x * size, min(x * size + size, mean.shape[1])):
                        mixed[y, x] += share * _unlikeness(
                            mean, row, column, colours, y, x, hue_weight
                        )
    for y in range(height):
        for x in range(width):
            if not edges[y, x]:
                continue
            for row in range(y * size, min(y * size + size, mean.shape[0])):
                beside_y = min(max(y + (1 if 2 * (row - y * size) >= size else -1), 0), height - 1)
                for column in range(x * size, min(x * size + size, mean.shape[1])):
                    beside_x = x + (1 if 2 * (column - x * size) >= size else -1)
                    beside_x = min(max(beside_x, 0), width - 1)
                    least, best_y, best_x = np.float32(np.inf), y, x
                    for near_y in (y, beside_y):
                        for near_x in (x, beside_x):
                            cost = _unlikeness(
                                mean, row, column, colours, near_y, near_x, hue_weight
                            )
                            cost += mixed[near_y, near_x]
                            if cost < least:
                                least, best_y, best_x = cost, near_y, near_x
                    for image in range(len(images)):
                        pixels[image, row, column] = images[image, best_y, best_x]
