"""What a robot may drive over, and what it must avoid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes_color.errors import InputError
from bayes_color.ground.lens import Lens
from bayes_color.ground.projection import GroundProjection, Pose
from bayes_color.kernels import kernel
from bayes_color.labels import UNLABELLED

MIN_CONFIDENCE = 0.9
CELL_METRES = 0.05
_RAYS = 1440
_MOST_CELLS_IN_RANGE = 1000


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """Ground points in the optical frame.

    Attributes:
        points: (H, W, 3), one for each pixel. NaN where the pixel is neither free nor an obstacle.
        obstacles: (N, 3): the nearest obstacle point of each cell that has one.
        free: (M, 3): the farthest point of each cell that is reached over free ground alone.
        reached: (H, W) bool: the pixels that are reached so.
        blind_range: Metres. Some rays see no ground nearer than this.
    """

    points: np.ndarray
    obstacles: np.ndarray
    free: np.ndarray
    reached: np.ndarray
    blind_range: float


def free_pixels(
    materials: np.ndarray,
    confidence: np.ndarray,
    drivable: Sequence[int],
    min_confidence: float = MIN_CONFIDENCE,
) -> np.ndarray:
    """The mask of pixels that are surely one of the `drivable` ids."""
    return _is_one_of(materials, drivable) & (confidence >= 255 * min_confidence)


def find_free_space(
    projection: GroundProjection,
    materials: np.ndarray,
    confidence: np.ndarray,
    drivable: Sequence[int],
    min_confidence: float = MIN_CONFIDENCE,
) -> FreeSpace:
    """Sort the ground in view into free, obstacle and undecided.

    Unknown pixels and materials that are not drivable are obstacles. Pixels that cannot be told,
    and drivable ones of low confidence, are undecided: they mark nothing, but they stop a ray.
    """
    for name, image in (("label", materials), ("confidence", confidence)):
        if image.shape != projection.lens.shape:
            height, width = projection.lens.shape
            raise InputError(
                f"camera_info is for {width}x{height} images, "
                f"but the {name} image is {image.shape[1]}x{image.shape[0]}"
            )
    is_free = free_pixels(materials, confidence, drivable, min_confidence)
    is_obstacle = ~_is_one_of(materials, [*drivable, UNLABELLED])
    polar = (projection.ranges.ravel(), projection.bearings.ravel())
    reached, blind_range = _cast_rays(*polar, projection.widths.ravel(), is_free.ravel())
    cell = max(CELL_METRES, projection.max_range / _MOST_CELLS_IN_RANGE)
    flat = projection.points.reshape(-1, 3)
    obstacles, free = (
        flat[_one_for_each_cell(*polar, mask, cell, projection.max_range, order)]
        for mask, order in ((is_obstacle.ravel(), 1.0), (reached, -1.0))
    )
    points = projection.points.copy()
    points[~(is_free | is_obstacle)] = np.nan
    return FreeSpace(points, obstacles, free, reached.reshape(is_free.shape), blind_range)


def warm_up() -> None:
    """Compile the kernels, so that no frame has to wait for that."""
    tiny, blank = Lens((2, 2), (1, 0, 0, 0, 1, 0, 0, 0, 1)), np.zeros((2, 2), np.uint8)
    find_free_space(GroundProjection(tiny, Pose.fixed(1, 45)), blank, blank, [1])


def _is_one_of(labels: np.ndarray, ids: Sequence[int]) -> np.ndarray:
    return np.isin(np.arange(256), ids).take(labels)


@kernel
def _cast_rays(
    ranges: np.ndarray, bearings: np.ndarray, widths: np.ndarray, is_free: np.ndarray
) -> tuple[np.ndarray, float]:
    """The free pixels that lie before the first one on their bearing that is not free.

    Rays run along the ground, as Nav2's do. Image columns would differ once the camera tilts.
    """
    per_radian = _RAYS / (2 * np.pi)
    stops = np.full(_RAYS, np.inf, np.float32)
    starts = np.full(_RAYS, np.inf, np.float32)
    for pixel in range(ranges.size):
        distance = ranges[pixel]
        if np.isnan(distance):
            continue
        centre = bearings[pixel] * per_radian
        # Near the camera one pixel spans many rays.
        half = min(0.75 * widths[pixel] / max(distance, 1e-6), np.pi) * per_radian
        for ray in range(int(centre - half + _RAYS), int(centre + half + _RAYS) + 1):
            starts[ray % _RAYS] = min(starts[ray % _RAYS], distance)
            if not is_free[pixel]:
                stops[ray % _RAYS] = min(stops[ray % _RAYS], distance)
    reached = np.zeros(ranges.size, np.bool_)
    for pixel in range(ranges.size):
        if is_free[pixel] and not np.isnan(ranges[pixel]):
            reached[pixel] = ranges[pixel] < stops[int(bearings[pixel] * per_radian) % _RAYS]
    blind_range = 0.0
    for start in starts:
        if start < np.inf:
            blind_range = max(blind_range, start)
    return reached, blind_range


@kernel
def _one_for_each_cell(
    ranges: np.ndarray,
    bearings: np.ndarray,
    mask: np.ndarray,
    cell: float,
    max_range: float,
    order: float,
) -> np.ndarray:
    """Of the masked pixels in each ground cell, the nearest (`order` 1) or the farthest (-1)."""
    rings = int(max_range / cell) + 2
    chosen = np.full(4 * rings * rings, -1, np.int32)
    for pixel in range(ranges.size):
        if mask[pixel] and not np.isnan(ranges[pixel]):
            # Ring n is cut into 4 (2n + 1) cells, so 4n² come before it.
            ring = int(ranges[pixel] / cell)
            sectors = 8 * ring + 4
            index = 4 * ring * ring + int(bearings[pixel] * sectors / (2 * np.pi)) % sectors
            if chosen[index] < 0 or order * ranges[pixel] < order * ranges[chosen[index]]:
                chosen[index] = pixel
    return chosen[chosen >= 0]
