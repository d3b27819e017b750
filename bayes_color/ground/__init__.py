"""Labels on the ground, for a robot."""

from bayes_color.ground.agreement import Agreement
from bayes_color.ground.depth import DepthProjection, Terrain
from bayes_color.ground.free_space import FreeSpace, find_free_space, free_pixels, warm_up
from bayes_color.ground.lens import Lens
from bayes_color.ground.projection import GroundProjection, Pose

__all__ = [
    "Agreement",
    "DepthProjection",
    "FreeSpace",
    "GroundProjection",
    "Lens",
    "Pose",
    "Terrain",
    "find_free_space",
    "free_pixels",
    "warm_up",
]
