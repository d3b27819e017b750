"""Guided upsampling: from labelled cells back to pixels."""

import functools

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color._native.threads import parallel_for
from bayes_color.materials.features import COLOUR
from bayes_color.radiance import Radiance

_PIXELS_WORTH_A_THREAD = 20_000


def to_pixels(images: np.ndarray, cells: np.ndarray, radiance: Radiance, size: int) -> np.ndarray:
    """Enlarge (N, h, w) uint8 images, of which the first two are labels, to (N, H, W).

    Where labels meet, each pixel takes the values of the nearby cell that it resembles most.
    """
    height, width = radiance.shape
    pixels = np.empty((len(images), height, width), np.uint8)
    for image, enlarged in zip(images, pixels, strict=True):
        wide = cv2.resize(image, None, fx=size, fy=1, interpolation=cv2.INTER_NEAREST)
        wide[:, :width].take(np.arange(height) // size, 0, enlarged, "clip")
    if size > 1:
        square = np.ones((3, 3), np.uint8)
        edges = cv2.max(*(cv2.morphologyEx(i, cv2.MORPH_GRADIENT, square) for i in images[:2]))
        at_edges, colours = np.flatnonzero(edges > 0), np.exp(cells[COLOUR])
        job = functools.partial(_sharpen, images, at_edges, colours, radiance.mean, size, pixels)
        parallel_for(job, len(at_edges), least=1 + _PIXELS_WORTH_A_THREAD // size**2)
    return pixels


@kernel
def _sharpen(
    images: np.ndarray,
    edges: np.ndarray,
    colours: np.ndarray,
    mean: np.ndarray,
    size: int,
    pixels: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """For each pixel of the cells at flat indices `edges`, choose among the four nearest cells."""
    _, height, width = colours.shape
    for index in range(start, stop):
        row, column = edges[index] // width, edges[index] % width
        for y in range(row * size, min(row * size + size, mean.shape[0])):
            other_row = min(max(row + (1 if 2 * (y - row * size) >= size else -1), 0), height - 1)
            for x in range(column * size, min(column * size + size, mean.shape[1])):
                step = 1 if 2 * (x - column * size) >= size else -1
                r, g, b = abs(mean[y, x, 0]), abs(mean[y, x, 1]), abs(mean[y, x, 2])
                least, best_row, best_column = np.float32(np.inf), row, column
                for v in (row, other_row):
                    for u in (column, min(max(column + step, 0), width - 1)):
                        red = r / (r + colours[0, v, u]) - np.float32(0.5)
                        green = g / (g + colours[1, v, u]) - np.float32(0.5)
                        blue = b / (b + colours[2, v, u]) - np.float32(0.5)
                        # Shading changes brightness within a material, so hue counts twice.
                        hue = abs(red - green) + abs(blue - green)
                        cost = abs(red + green + blue) + hue + hue
                        if cost < least:
                            least, best_row, best_column = cost, v, u
                for image in range(len(images)):
                    pixels[image, y, x] = images[image, best_row, best_column]
