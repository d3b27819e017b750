"""From obstacle pixels to things of some size, and to the places where they touch the ground."""

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.ground.rays import RAYS, RAYS_PER_RADIAN

MIN_SIZE = 0.1
"""Metres. A thing marks the ground if it is at least this wide or this tall."""
# Two cells of a costmap, so that a line of marks has no gaps.
_FOOT_DEPTH = 0.1
# Upright edges project along a ray. An outline that recedes more than this many metres for each
# metre across is taken for one.
_UPRIGHT = 20


def find_things(is_obstacle: np.ndarray, widths: np.ndarray, min_size: float) -> np.ndarray:
    """(H, W) int32 ids from 1 for the pixels in range of each connected thing; else 0.

    A thing is measured as if it stood upright at its nearest pixel, with all that is seen of it.
    """
    _, regions, stats, _ = cv2.connectedComponentsWithStats(is_obstacle.view(np.uint8))
    sides = np.maximum(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT])
    _keep_large(regions.reshape(-1), widths.reshape(-1), sides, float(min_size))
    return regions


@kernel
def _keep_large(regions: np.ndarray, widths: np.ndarray, sides: np.ndarray, least: float) -> None:
    scales, ids, count = np.full(len(sides), np.inf), np.zeros(len(sides), np.int32), 0
    for pixel, region in enumerate(regions):
        if region and widths[pixel] < scales[region]:
            scales[region] = widths[pixel]
    for region in range(1, len(sides)):
        if least <= sides[region] * scales[region] < np.inf:
            count += 1
            ids[region] = count
    for pixel, region in enumerate(regions):
        regions[pixel] = 0 if np.isnan(widths[pixel]) else ids[region]


@kernel
def find_feet(things: np.ndarray, ranges: np.ndarray, bearings: np.ndarray) -> np.ndarray:
    """The mask of each thing's near edge. The rest may be in the air, and hides other ground."""
    ids, distances, angles = things.reshape(-1), ranges.reshape(-1), bearings.reshape(-1)
    # Each thing's pixels in a chain, so that one row of rays serves all things.
    first, following = np.full(ids.max() + 1, -1, np.int32), np.empty(ids.size, np.int32)
    for pixel, thing in enumerate(ids):
        if thing:
            following[pixel], first[thing] = first[thing], pixel
    is_foot, growth = np.zeros(ids.size, np.bool_), np.exp(_UPRIGHT / RAYS_PER_RADIAN)
    nearest = np.full(RAYS + 1, np.inf)
    for start in first:
        pixel, low, high = start, RAYS, 0
        while pixel >= 0:
            ray = int(angles[pixel] * RAYS_PER_RADIAN)
            nearest[ray] = min(nearest[ray], distances[pixel])
            pixel, low, high = following[pixel], min(low, ray), max(high, ray)
        for ray in range(low, high):
            nearest[ray + 1] = min(nearest[ray + 1], growth * nearest[ray])
        for ray in range(high, low, -1):
            nearest[ray - 1] = min(nearest[ray - 1], growth * nearest[ray])
        pixel = start
        while pixel >= 0:
            edge = nearest[int(angles[pixel] * RAYS_PER_RADIAN)]
            is_foot[pixel] = distances[pixel] <= edge + _FOOT_DEPTH
            pixel = following[pixel]
        nearest[low : high + 1] = np.inf
    return is_foot.reshape(things.shape)
