"""Uneven ground as a robot's depth camera sees it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayes_color.ground import Lens, Pose

_FARTHEST, _STEP, _HALVINGS = 12.0, 0.04, 8


class DepthView(NamedTuple):
    """What each pixel sees.

    Attributes:
        depth: (H, W) float32 metres along the optical axis; 0 where nothing is within 12 m.
        points: (H, W, 3) x forward, y left and z up from the point below the camera; NaN likewise.
    """

    depth: np.ndarray
    points: np.ndarray


def render_depth(
    lens: Lens, pose: Pose, height_at: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> DepthView:
    """March each ray to the surface z = `height_at(x, y)`, which is at least 4 cm thick."""
    x, y, z = np.moveaxis(lens.rays @ pose.axes.T, 2, 0)

    def is_inside(depth: np.ndarray | float) -> np.ndarray:
        return pose.height + depth * z <= height_at(depth * x, depth * y)

    depth = np.full(lens.shape, np.nan, np.float32)
    for distance in np.arange(_FARTHEST, 0, -_STEP).tolist():
        depth[is_inside(distance)] = distance
    for halving in range(1, _HALVINGS + 1):
        depth[is_inside(depth - _STEP / 2**halving)] -= _STEP / 2**halving
    return DepthView(np.nan_to_num(depth), pose.to_ground(lens.rays * depth[..., None]))
