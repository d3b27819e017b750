"""How much of the ground is wrongly called free, and how much wrongly marked."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayes_color.draw.birds_eye import MARK_COLOUR, draw_birds_eye, tint_free
from bayes_color.errors import InputError
from bayes_color.ground import FreeSpace, GroundProjection, find_free_space
from bayes_color.ground.free_space import MIN_CONFIDENCE, clear_pixels, obstacle_pixels
from bayes_color.ground.things import MIN_SIZE
from bayes_color.io.sources import Recording
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.recognition import Result

LANE = 0.9
"""Metres to each side of the centre line."""
SHARES = {
    "wrongly_free": "Obstacle pixels called free",
    "unknown_free": "Of those labelled unknown",
    "wrongly_marked": "Drivable pixels marked",
    "drivable_free": "Drivable pixels called free",
    "wrongly_free_in_range": "In range: obstacle pixels cleared",
    "wrongly_marked_in_range": "In range: drivable pixels marked",
    "drivable_free_in_range": "In range: drivable pixels cleared",
    "false_mark_in_lane": "Frames with a mark on drivable ground in the lane",
}
"""Each measure's key and title."""

Tally = Counter[tuple[str, bool]]
"""By measure: the part under True, and the whole under False."""


@dataclass(frozen=True)
class Robot:
    """What ground_node would be told.

    Attributes:
        project: The level ground for a recording's frames of some shape. None without a pose.
    """

    drivable: Sequence[str]
    project: Callable[[Recording, tuple[int, int]], GroundProjection] | None = None
    min_confidence: float = MIN_CONFIDENCE
    min_size: float = MIN_SIZE


class Ground(NamedTuple):
    """One frame's free space. The last two are None without a pose."""

    drivable: list[int]
    is_free: np.ndarray
    is_marked: np.ndarray
    projection: GroundProjection | None
    space: FreeSpace | None

    @classmethod
    def of(
        cls,
        result: Result,
        materials: Sequence[str],
        robot: Robot,
        projection: GroundProjection | None,
    ) -> "Ground":
        """From a result and the names of its materials."""
        if unmatched := set(robot.drivable) - set(materials):
            raise InputError(f"drivable names {sorted(unmatched)}, but the scene has {materials}")
        ids = [materials.index(name) + 1 for name in robot.drivable]
        labels = result.materials, result.confidence, ids, robot.min_confidence
        space = find_free_space(projection, *labels, robot.min_size) if projection else None
        return cls(
            ids, clear_pixels(*labels), obstacle_pixels(result.materials, ids), projection, space
        )

    def score(self, truth: np.ndarray) -> Tally:
        """Count against true material ids."""
        is_ground = np.isin(truth, self.drivable)
        is_obstacle = ~is_ground & (truth != UNLABELLED)
        pairs: dict[str, tuple[Any, Any]] = {
            "wrongly_free": (self.is_free, is_obstacle),
            "unknown_free": (self.is_free, truth == UNKNOWN),
            "wrongly_marked": (self.is_marked, is_ground),
            "drivable_free": (self.is_free, is_ground),
        }
        if self.projection and (space := self.space):
            in_range = ~np.isnan(self.projection.ranges)
            in_lane = np.abs(self.projection.pose.to_ground(space.obstacles)[:, 1]) < LANE
            pairs |= {
                "wrongly_free_in_range": (space.reached, is_obstacle & in_range),
                "wrongly_marked_in_range": (space.blocked, is_ground & in_range),
                "drivable_free_in_range": (space.reached, is_ground & in_range),
                "false_mark_in_lane": (is_ground.flat[space.marked[in_lane]].any(), True),
            }
        tally = Tally()
        for key, (found, among) in pairs.items():
            tally[key, True], tally[key, False] = map(np.count_nonzero, (found & among, among))
        return tally

    def draw(self, picture: np.ndarray) -> list[np.ndarray]:
        """The frame with its free and marked pixels and, with a pose, the view from above."""
        frame = tint_free(picture, self.is_free)
        frame[self.is_marked] = 0.6 * picture[self.is_marked] + 0.4 * np.array(MARK_COLOUR)
        if self.projection is None or self.space is None:
            return [frame]
        return [frame, draw_birds_eye(picture, self.projection, self.space)]


def shares(tally: Tally) -> dict[str, float]:
    """The measures that have something to count."""
    return {key: float(tally[key, True] / tally[key, False]) for key in SHARES if tally[key, False]}
