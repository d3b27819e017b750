"""The chromatic look-up table: P(patch | chroma), whatever the mixture of the lights."""

import cv2
import numpy as np

from bayes_color.objects.colour.chroma import chromaticity
from bayes_color.objects.colour.palette import Palette

CELLS = 96
"""The table has this many cells along r, and along g."""

# Real lights lie a little outside the canonical ones, and real surfaces have some gloss.
_STRAY_LIGHTS, _MARGIN = 1.5, 0.02
# Under this share of its peak a patch's density is cut off, so that its tail draws no attention.
_NEGLIGIBLE = 2e-3
_SUBPIXEL_BITS = 4


def build_table(palette: Palette, wanted: np.ndarray) -> np.ndarray:
    """P(patch | chroma) of the likeliest `wanted` row of the palette, by g * CELLS + r.

    Each polygon is rasterised, smoothed by its noise, and weighed against the background.
    """
    vertices = chromaticity(palette.colours)
    # How r and g move with each log channel, at the middle of each polygon.
    middle = vertices.mean(axis=1)
    slopes = middle[..., None] * (np.eye(3)[:2] - np.c_[middle, 1 - middle.sum(axis=1)][:, None])
    stray = _STRAY_LIGHTS * palette.stray_light + palette.variances[:, :1, None] * np.eye(3)
    blurs = palette.noise + slopes @ stray @ slopes.swapaxes(1, 2) + _MARGIN**2 * np.eye(2)
    densities = map(patch_density, vertices, blurs)
    joint = np.array([density.ravel() for density in densities]).T
    possible = (joint > _NEGLIGIBLE * joint.max(axis=0)) & (palette.priors > 0)
    joint *= (palette.priors * palette.shares).astype(np.float32)
    posterior = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-30)
    rows = np.flatnonzero(wanted)
    return (posterior[:, rows] * possible[:, rows]).max(axis=1, initial=0)


def patch_density(vertices: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """P(chroma | patch) by g and r: the vertices' convex hull, convolved with a Gaussian."""
    corners = np.round((vertices * CELLS - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    raster = np.zeros((CELLS, CELLS), np.uint8)
    cv2.fillConvexPoly(raster, cv2.convexHull(corners), 1, shift=_SUBPIXEL_BITS)
    raster.flat[cell_of(vertices)] = 1
    covariance = noise * CELLS**2
    reach = min(int(3.5 * np.sqrt(covariance.diagonal().max())) + 1, CELLS)
    offsets = np.moveaxis(np.mgrid[-reach : reach + 1, -reach : reach + 1][::-1], 0, -1)
    smoothing = np.exp(-0.5 * (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=-1))
    density = cv2.filter2D(raster, cv2.CV_32F, smoothing, borderType=cv2.BORDER_CONSTANT).clip(0)
    return density / density.sum()


def cell_of(chroma: np.ndarray) -> np.ndarray:
    """The cell of each (..., 2) chromaticity."""
    indices = np.minimum(chroma * CELLS, CELLS - 1).astype(np.intp)
    return indices[..., 1] * CELLS + indices[..., 0]


def look_up(salience: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Each pixel's entry in the table, for a positive (H, W, 3) float32 image."""
    scale = CELLS / cv2.transform(image, np.ones((1, 3)))
    r, g = (np.minimum(image[..., c] * scale, CELLS - 1).astype(np.int32) for c in range(2))
    return salience.take(g * CELLS + r)
