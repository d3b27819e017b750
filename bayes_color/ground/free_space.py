"""What a robot may drive over, and what it must avoid."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.ground import agreement
from bayes_color.ground.depth import DepthProjection
from bayes_color.ground.lens import Lens
from bayes_color.ground.projection import GroundProjection, Pose
from bayes_color.ground.rays import before_stops, nearest_on_rays, one_for_each_cell
from bayes_color.ground.things import MIN_SIZE, find_feet, find_things
from bayes_color.labels import UNKNOWN, UNLABELLED

MIN_CONFIDENCE = 0.9
CELL_METRES = 0.05
# This bounds the size of a cloud at a long range.
_MOST_CELLS_IN_RANGE = 1000
# A share of the frame's side. Labels are blurred over about this much, so beside doubtful ground
# lie wheels, legs and the feet of walls that pass for sure ground.
_MARGIN = 1 / 35


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """Ground points in the optical frame.

    Attributes:
        obstacles: (N, 3): the points to mark, one for each cell of the ground.
        marked: (N,): the flat index of each one's pixel.
        free: (M, 3): the farthest point of each cell that is reached over free ground alone.
        reached: (H, W) bool: the pixels that are reached so.
        regions: (H, W) int32: ids from 1 for the pixels in range of each obstacle.
        placed: (H, W) bool: the pixels whose label holds at their point in the projection.
    """

    obstacles: np.ndarray
    marked: np.ndarray
    free: np.ndarray
    reached: np.ndarray
    regions: np.ndarray
    placed: np.ndarray

    @property
    def things(self) -> np.ndarray:
        """(N,) the region of each of `obstacles`."""
        return self.regions.flat[self.marked]

    @property
    def blocked(self) -> np.ndarray:
        """(H, W) bool: the pixels of all the regions."""
        return self.regions > 0


def free_pixels(
    materials: np.ndarray,
    confidence: np.ndarray,
    drivable: Sequence[int],
    min_confidence: float = MIN_CONFIDENCE,
) -> np.ndarray:
    """The mask of pixels that are surely one of the `drivable` ids."""
    return _is_one_of(materials, drivable) & (confidence >= 255 * min_confidence)


def clear_pixels(
    materials: np.ndarray,
    confidence: np.ndarray,
    drivable: Sequence[int],
    min_confidence: float = MIN_CONFIDENCE,
) -> np.ndarray:
    """The `free_pixels` that lie well away from all doubtful ground. Only these clear a costmap."""
    is_free = free_pixels(materials, confidence, drivable, min_confidence)
    is_doubtful = _is_one_of(materials, drivable) & ~is_free
    side = 2 * round(_MARGIN * np.sqrt(materials.size)) + 1
    near = cv2.dilate(is_doubtful.view(np.uint8), np.ones((side, side), np.uint8))
    return is_free & ~near.view(bool)


def obstacle_pixels(materials: np.ndarray, drivable: Sequence[int]) -> np.ndarray:
    """The mask of pixels that are unknown, or of a material that is not drivable."""
    return ~_is_one_of(materials, [*drivable, UNLABELLED])


def find_free_space(
    projection: GroundProjection,
    materials: np.ndarray,
    confidence: np.ndarray,
    drivable: Sequence[int],
    min_confidence: float = MIN_CONFIDENCE,
    min_size: float = MIN_SIZE,
) -> FreeSpace:
    """Sort the ground in view into free, obstacle and undecided.

    Undecided are pixels that cannot be told, drivable ones of low confidence with a margin around
    them, and obstacles under `min_size` metres. They mark nothing, but they stop a ray.
    """
    for name, image in (("label", materials), ("confidence", confidence)):
        if image.shape != projection.lens.shape:
            height, width = projection.lens.shape
            raise InputError(
                f"camera_info is for {width}x{height} images, "
                f"but the {name} image is {image.shape[1]}x{image.shape[0]}"
            )
    is_free = clear_pixels(materials, confidence, drivable, min_confidence)
    is_obstacle = is_named_obstacle = obstacle_pixels(materials, drivable)
    is_measured = np.zeros_like(is_free)
    if isinstance(projection, DepthProjection):
        is_free &= projection.is_ground
        is_obstacle, is_measured = is_obstacle | projection.is_obstacle, projection.is_measured
    polar = projection.ranges, projection.bearings
    stops = nearest_on_rays(*polar, projection.widths, ~is_free)
    reached = before_stops(*polar, is_free, stops)

    things = find_things(is_obstacle, projection.widths, min_size)
    blocked = things > 0
    marks = find_feet(things * ~is_measured, *polar) | (blocked & is_measured)
    cell = max(CELL_METRES, projection.max_range / _MOST_CELLS_IN_RANGE)
    marked = one_for_each_cell(*polar, marks, cell, projection.max_range, 1.0)
    cleared = one_for_each_cell(*polar, reached, cell, projection.max_range, -1.0)
    # Another material may be flat, so it keeps its area. The unknown is taken to stand up.
    placed = is_free | (is_named_obstacle & (marks | (blocked & (materials != UNKNOWN))))
    flat = projection.points.reshape(-1, 3)
    return FreeSpace(flat[marked], marked, flat[cleared], reached, things, placed)


def warm_up() -> None:
    """Load the kernels, so that no frame has to wait for that."""
    level = GroundProjection(Lens.pinhole((8, 8), 8), Pose.fixed(1, 45))
    blank = np.zeros((8, 8), np.uint8)
    find_free_space(DepthProjection(level, np.ones((8, 8), np.float32)), blank, blank, [1])
    agreement.warm_up()


def _is_one_of(labels: np.ndarray, ids: Sequence[int]) -> np.ndarray:
    return cv2.LUT(labels, np.isin(np.arange(256), ids).view(np.uint8)).view(bool)
