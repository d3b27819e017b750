"""Where each pixel's ray meets the ground."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from bayes_color.errors import InputError
from bayes_color.ground.lens import Lens

PITCH_TOLERANCE = 0.1
"""The share of its range by which one degree of pitch may move a point."""


@dataclass(frozen=True)
class Pose:
    """A camera over level ground.

    Attributes:
        height: Metres above the ground.
        up: The ground's unit normal in the optical frame (x right, y down, z forward).
    """

    height: float
    up: tuple[float, float, float]

    def __post_init__(self) -> None:
        if not self.height > 0:
            raise InputError(
                f"the camera is at a height of {self.height:g} m, not above the ground"
            )

    @classmethod
    def fixed(cls, height: float, pitch: float = 0.0, roll: float = 0.0) -> "Pose":
        """From angles in degrees: pitch is positive downwards, roll with the right side down."""
        pitch, roll = math.radians(pitch), math.radians(roll)
        level = math.cos(pitch)
        return cls(height, (-math.sin(roll) * level, -math.cos(roll) * level, -math.sin(pitch)))

    @classmethod
    def from_transform(cls, height: float, quaternion: tuple[float, ...]) -> "Pose":
        """From the optical frame's rotation (x, y, z, w) in a frame whose z is up."""
        x, y, z = Rotation.from_quat(quaternion).as_matrix()[2].tolist()
        return cls(height, (x, y, z))

    def trusted_range(self, tolerance: float = PITCH_TOLERANCE) -> float:
        """The range r at which a degree of pitch moves a point by `tolerance` times r.

        The move is (h² + r²) / h for each radian.
        """
        ratio = tolerance / math.radians(1)
        return self.height * (ratio + math.sqrt(ratio**2 - 4)) / 2


class GroundProjection:
    """The ground point of every pixel, for one lens and pose.

    Attributes:
        points: (H, W, 3) float32 in the optical frame. NaN above the horizon, beyond `max_range`
            and on the robot's body.
        ranges: (H, W) metres along the ground from the point below the camera; NaN likewise.
        bearings: (H, W) radians about that point, from 0 to 2π.
        widths: (H, W) metres that a pixel spans across its ray.
    """

    def __init__(
        self, lens: Lens, pose: Pose, max_range: float | None = None, body: np.ndarray | None = None
    ) -> None:
        """`body` is an (H, W) mask, true where the camera sees the robot."""
        if body is not None and body.shape != lens.shape:
            raise InputError(
                f"the body mask is {body.shape[1]}x{body.shape[0]}, "
                f"but the camera's image is {lens.shape[1]}x{lens.shape[0]}"
            )
        self.lens, self.pose = lens, pose
        self.max_range = pose.trusted_range() if max_range is None else max_range
        up = np.array(pose.up, np.float32)
        level_axes = np.linalg.svd(up[None])[2][1:]
        x, y, rise = cv2.split(cv2.transform(lens.rays, np.vstack([level_axes, up])))
        # OpenCV's angles are only approximate, which is enough to sort pixels into rays.
        spread, self.bearings = cv2.cartToPolar(x, y)
        with np.errstate(divide="ignore", invalid="ignore"):
            depths = np.float32(-pose.height) / rise
            is_seen = (rise < 0) & (depths * spread <= self.max_range)
        depths[~is_seen if body is None else ~is_seen | body] = np.nan
        self.points = cv2.multiply(lens.rays, cv2.merge([depths] * 3))
        self.ranges = depths * spread
        self.widths = depths / np.float32(min(lens.matrix[0], lens.matrix[4]))

    def lifted(self, points: np.ndarray, metres: float) -> np.ndarray:
        """Points raised off the ground."""
        return points + np.float32(metres) * np.array(self.pose.up, np.float32)

    def foot(self, box: tuple[int, int, int, int]) -> tuple[np.ndarray, float]:
        """The point and range where a box (x, y, width, height) stands; NaN if out of range."""
        x, y, width, height = box
        row, column = np.clip((y + height - 1, x + width // 2), 0, np.subtract(self.lens.shape, 1))
        return self.points[row, column], float(self.ranges[row, column])
