"""Labels on the ground plane, for a robot."""

from bayes_color.ground.free_space import FreeSpace, find_free_space, free_pixels, warm_up
from bayes_color.ground.lens import Lens
from bayes_color.ground.projection import GroundProjection, Pose

__all__ = [
    "FreeSpace",
    "GroundProjection",
    "Lens",
    "Pose",
    "find_free_space",
    "free_pixels",
    "warm_up",
]
