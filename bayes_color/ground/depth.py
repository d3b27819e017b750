"""Placing pixels by a depth image, and telling the ground from what stands on it or drops away.

The ground is followed outwards in each sector, where a filter tracks its height and slope.
What leaves that line by more than a step is no ground.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.errors import InputError
from bayes_color.ground.projection import GroundProjection

DEPTH_RANGE = 4.0
"""Metres to which depth is trusted, however low the camera is."""
# The polar grid: a degree, by metres that match a costmap's usual cell.
_SECTORS, _RING = 360, 0.05
# This bounds the time at a long range.
_MOST_RINGS = 1000
# Metres over which the tracked line follows a change of slope. A ramp's start stays within a step.
_TRACKING = 0.3
# How much the slope may have changed where no ground was seen.
_UNSEEN_SLOPE = 0.04
# Enough rings to fit a slope to.
_FIRST_RINGS = 10
_UNSURE, _GROUND, _OBSTACLE = range(3)


@dataclass(frozen=True)
class Terrain:
    """What the robot can drive over and under.

    Attributes:
        max_step: Metres, up or down.
        max_slope: Degrees, against the ground that it stands on.
        clearance: Metres. What is higher above the ground, such as a branch, is no obstacle.
    """

    max_step: float = 0.05
    max_slope: float = 15.0
    clearance: float = 2.0


class DepthProjection(GroundProjection):
    """A projection that goes by measured depth, and by level ground only in the depth's holes.

    A pixel that drops below the ground is placed where its ray passes the ground's level.

    Attributes:
        is_measured: (H, W) bool: has a depth.
        is_ground, is_obstacle: (H, W) bool: lies on the ground; lies above or below it. A hole is
            neither, and nor is a surface behind an obstacle that may or may not be ground.
    """

    def __init__(
        self,
        level: GroundProjection,
        depth: np.ndarray,
        terrain: Terrain = Terrain(),
    ) -> None:
        """`depth` is in metres along the optical axis, of the lens's shape or a scaled one.

        0, NaN and infinity are holes.
        """
        self.lens, self.pose, self.max_range = level.lens, level.pose, float(level.max_range)
        self.spread, self.rise, self.bearings = level.spread, level.rise, level.bearings
        self._level, self._depth = level, _cleaned(depth, level.lens.shape)
        self.is_measured = self._depth > 0
        ring = max(_RING, self.max_range / _MOST_RINGS)
        rays = (
            self.spread.ravel(),
            self.rise.ravel(),
            self.bearings.ravel(),
            float(self.pose.height),
        )
        limits = float(terrain.max_step), math.tan(math.radians(terrain.max_slope))
        heights = _mean_heights(self._depth.ravel(), *rays, terrain.clearance, ring, self.max_range)
        profile = _follow_ground(heights, ring, *limits)
        depths = np.where(self.is_measured, self._depth, level.points[..., 2])
        states = _classify(depths.ravel(), *rays, terrain.clearance, ring, profile)
        states = states.reshape(depths.shape) * self.is_measured
        self.is_ground, self.is_obstacle = states == _GROUND, states == _OBSTACLE
        self.place(depths)

    def foot(self, box: tuple[int, int, int, int]) -> tuple[np.ndarray, float] | None:
        """The bottom of a box, at the range of its middle; by level ground if that has no depth."""
        x, y, width, height = box
        middle = np.s_[
            max(y + height // 4, 0) : max(y + height - height // 4, 0),
            max(x + width // 4, 0) : max(x + width - width // 4, 0),
        ]
        ranges, pixel = self._depth[middle] * self.spread[middle], self.foot_pixel(box)
        if not ((ranges > 0).any() and self.spread[pixel] > 0):
            return self._level.foot(box)
        distance = float(np.median(ranges[ranges > 0]))
        return self.lens.rays[pixel] * distance / self.spread[pixel], distance


def _cleaned(depth: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """float32 of the given shape, with 0 in the holes, and without specks and pinholes."""
    if depth.ndim != 2 or not math.isclose(
        depth.shape[0] * shape[1], depth.shape[1] * shape[0], rel_tol=0.01
    ):
        raise InputError(
            f"the depth image is {depth.shape[1]}x{depth.shape[0]}, which does not cover the "
            f"{shape[1]}x{shape[0]} image; use the topic that is aligned to the colour camera"
        )
    depth = np.where((depth > 0) & (depth < np.inf), depth, 0).astype(np.float32, copy=False)
    return cv2.resize(cv2.medianBlur(depth, 5), shape[::-1], interpolation=cv2.INTER_NEAREST)


@kernel
def _mean_heights(
    depths: np.ndarray,
    spread: np.ndarray,
    rise: np.ndarray,
    bearings: np.ndarray,
    height: float,
    clearance: float,
    ring: float,
    max_range: float,
) -> np.ndarray:
    """(sectors, rings) the mean height of the points in each bin; NaN where there are none."""
    sums = np.zeros((_SECTORS + 1, int(max_range / ring) + 1))
    counts = np.zeros_like(sums)
    for i, depth in enumerate(depths):
        z, distance = height + depth * rise[i], depth * spread[i]
        if 0 < distance < max_range and z < clearance:
            at = int(bearings[i] * (_SECTORS / (2 * np.pi))), int(distance / ring)
            sums[at] += z
            counts[at] += 1
    return sums / counts


@kernel
def _follow_ground(heights: np.ndarray, ring: float, step: float, steepest: float) -> np.ndarray:
    """(sectors, rings, 4) the ground's height, and three limits on a point's distance from it.

    Within the first it is on the ground, and beyond the second an obstacle. Within the third it is
    also free, which nothing is behind an obstacle: the ground's height there is only a guess.
    """
    profile = np.empty((heights.shape[0], heights.shape[1], 4))
    for sector in range(len(heights)):
        last, level, slope = _first_line(heights[sector], ring, step, steepest)
        is_blocked = is_behind = False
        for index, z in enumerate(heights[sector]):
            gap = (index + 0.5) * ring - last
            expected = level + slope * gap
            # Past an obstacle the tolerance stays tight, or the top of a kerb would become ground.
            tolerance = step if is_blocked else step + _UNSEEN_SLOPE * max(gap, 0)
            profile[sector, index, 0], profile[sector, index, 1] = expected, tolerance
            profile[sector, index, 2] = step + steepest * gap if is_blocked else tolerance
            profile[sector, index, 3] = -1 if is_behind else tolerance
            if abs(z - expected) <= tolerance and gap > 0:
                # A critically damped alpha-beta filter.
                kept = np.exp(-gap / _TRACKING)
                slope += (1 - kept) ** 2 * (z - expected) / gap
                slope = min(max(slope, -steepest), steepest)
                last, level, is_blocked = last + gap, z - kept**2 * (z - expected), False
            elif abs(z - expected) > tolerance:
                is_blocked = is_behind = True
    return profile


@kernel
def _first_line(heights: np.ndarray, ring: float, step: float, steepest: float) -> tuple:
    """The range, height and slope to start from: a ramp's, if one starts below the view."""
    seen = np.flatnonzero(~np.isnan(heights))[:_FIRST_RINGS]
    if len(seen) < _FIRST_RINGS:
        return 0.0, 0.0, 0.0
    x, z = (seen + 0.5) * ring, heights[seen]
    slope = ((x - x.mean()) * z).sum() / ((x - x.mean()) ** 2).sum()
    line = z.mean() + slope * (x - x.mean())
    # Followed back, a ramp meets the robot's own level before it reaches the robot.
    below = line[0] - slope * x[0]
    meets = min(below, line[0]) <= step and max(below, line[0]) >= -step
    if meets and abs(slope) <= steepest and np.abs(z - line).max() < step / 4:
        return x[0] - ring, line[0] - slope * ring, slope
    return 0.0, 0.0, 0.0


@kernel
def _classify(
    depths: np.ndarray,
    spread: np.ndarray,
    rise: np.ndarray,
    bearings: np.ndarray,
    height: float,
    clearance: float,
    ring: float,
    profile: np.ndarray,
) -> np.ndarray:
    """Each pixel's state. Shortens `depths` below the ground, and sets them to NaN overhead."""
    states = np.zeros(depths.size, np.uint8)
    for i, depth in enumerate(depths):
        if depth * spread[i] >= 0:
            # A deep drop lands out of range, though its edge lies within.
            index = int(min(depth * spread[i] / ring, profile.shape[1] - 1))
            ground = profile[int(bearings[i] * (_SECTORS / (2 * np.pi))), index]
            above = height + depth * rise[i] - ground[0]
            states[i] = _GROUND if abs(above) <= ground[3] else _UNSURE
            if above > clearance:
                depths[i] = np.nan
            elif above > ground[2]:
                states[i] = _OBSTACLE
            elif above < -ground[1] and ground[0] < height:
                depths[i] = depth * (height - ground[0]) / (height - ground[0] - above)
                states[i] = _OBSTACLE if above < -ground[2] else _UNSURE
    return states
