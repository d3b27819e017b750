"""Rays along the ground, from the point below the camera, as Nav2 casts them.

Image columns would differ once the camera tilts. The arguments are `GroundProjection`'s planes.
"""

import numpy as np

from bayes_color._native.kernels import kernel

RAYS = 1440
RAYS_PER_RADIAN = RAYS / (2 * np.pi)


def nearest_on_rays(
    ranges: np.ndarray, bearings: np.ndarray, widths: np.ndarray, mask: np.ndarray
) -> np.ndarray:
    """(RAYS,) the range of the nearest masked pixel on each ray, or infinity."""
    return _nearest(ranges.ravel(), bearings.ravel(), widths.ravel(), mask.ravel())


@kernel
def _nearest(
    ranges: np.ndarray, bearings: np.ndarray, widths: np.ndarray, mask: np.ndarray
) -> np.ndarray:
    nearest = np.full(RAYS, np.inf, np.float32)
    for pixel in range(ranges.size):
        distance = ranges[pixel]
        if mask[pixel] and not np.isnan(distance):
            centre = bearings[pixel] * RAYS_PER_RADIAN
            # Near the camera one pixel spans many rays.
            half = min(0.75 * widths[pixel] / max(distance, 1e-6), np.pi) * RAYS_PER_RADIAN
            for ray in range(int(centre - half + RAYS), int(centre + half + RAYS) + 1):
                nearest[ray % RAYS] = min(nearest[ray % RAYS], distance)
    return nearest


@kernel
def before_stops(
    ranges: np.ndarray, bearings: np.ndarray, mask: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """The masked pixels that are nearer than their ray's stop."""
    reached = np.zeros(ranges.shape, np.bool_)
    for y in range(ranges.shape[0]):
        for x in range(ranges.shape[1]):
            if mask[y, x] and not np.isnan(ranges[y, x]):
                reached[y, x] = ranges[y, x] < stops[int(bearings[y, x] * RAYS_PER_RADIAN) % RAYS]
    return reached


@kernel
def one_for_each_cell(
    ranges: np.ndarray,
    bearings: np.ndarray,
    mask: np.ndarray,
    cell: float,
    max_range: float,
    order: float,
) -> np.ndarray:
    """The flat index of each ground cell's nearest (`order` 1) or farthest (-1) masked pixel."""
    rings, distances = int(max_range / cell) + 2, ranges.reshape(-1)
    angles, is_masked = bearings.reshape(-1), mask.reshape(-1)
    chosen = np.full(4 * rings * rings, -1, np.int32)
    for pixel in range(distances.size):
        if is_masked[pixel] and not np.isnan(distances[pixel]):
            # Ring n is cut into 4 (2n + 1) cells, so 4n² come before it.
            ring = int(distances[pixel] / cell)
            sectors = 8 * ring + 4
            index = 4 * ring * ring + min(int(angles[pixel] * sectors / (2 * np.pi)), sectors - 1)
            if chosen[index] < 0 or order * distances[pixel] < order * distances[chosen[index]]:
                chosen[index] = pixel
    return chosen[chosen >= 0]
