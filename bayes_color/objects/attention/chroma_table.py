"""The chromatic look-up table: P(patch | chroma), whatever the mixture of the lights."""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.objects.colour.chroma import chromaticity
from bayes_color.objects.colour.palette import Palette

CELLS = 96
"""The table has this many cells along r, and along g."""

# Real lights lie a little outside the canonical ones, and real surfaces have some gloss.
_STRAY_LIGHTS, _MARGIN = 1.5, 0.02
_NEGLIGIBLE = 2e-3
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class ChromaTable:
    """For each cell, the objects' patches that can take that chromaticity, most probable first.

    Attributes:
        starts: Where each cell's list begins, by g * CELLS + r, and where the last one ends.
        rows: The patches, as rows of the palette.
        probabilities: P(patch | chroma) of each.
    """

    starts: np.ndarray
    rows: np.ndarray
    probabilities: np.ndarray

    def salience(self, wanted: np.ndarray) -> np.ndarray:
        """For each cell, the probability of the first patch in its list that is wanted."""
        best = np.zeros(CELLS * CELLS, np.float32)
        cells = np.repeat(np.arange(best.size), np.diff(self.starts))
        chosen = wanted[self.rows]
        occupied, first = np.unique(cells[chosen], return_index=True)
        best[occupied] = self.probabilities[chosen][first]
        return best


def build_table(palette: Palette) -> ChromaTable:
    """Rasterise each polygon, smooth it by its noise, and weigh it against the background."""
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
    cells, rows = np.nonzero(possible[:, : palette.object_rows])
    order = np.argsort(cells - 0.5 * posterior[cells, rows].astype(float), kind="stable")
    return ChromaTable(
        starts=np.searchsorted(cells, np.arange(CELLS * CELLS + 1)),
        rows=rows[order],
        probabilities=posterior[cells, rows][order],
    )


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
    """Each pixel's entry in `ChromaTable.salience`, for a positive (H, W, 3) float32 image."""
    return _look_up(salience, image.reshape(-1, 3)).reshape(image.shape[:2])


@kernel
def _look_up(salience: np.ndarray, colours: np.ndarray) -> np.ndarray:
    found = np.empty(len(colours), np.float32)
    for i in range(len(colours)):
        scale = np.float32(CELLS) / (colours[i, 0] + colours[i, 1] + colours[i, 2])
        r, g = int(colours[i, 0] * scale), int(colours[i, 1] * scale)
        found[i] = salience[np.uint32(min(g, CELLS - 1) * CELLS + min(r, CELLS - 1))]
    return found
