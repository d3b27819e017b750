"""Where each pixel's ray meets the ground."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.ground.lens import Lens
from bayes_color.ground.rays import nearest_on_rays

PITCH_TOLERANCE = 0.1
"""The share of its range by which one degree of pitch may move a point."""
# The ground in view must start within this share of the range, to leave room for stopping.
_LATEST_START = 0.75
_NAN = np.float32(np.nan)

OPTICAL_IN_BODY = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], np.float32)
"""From an optical frame's axes to a body frame's, as REP 103 defines them."""


def is_body_frame(name: str, up: np.ndarray) -> bool:
    """Whether a camera's frame has x forward and z up, given the vertical in that frame.

    Taken as optical, such a frame would look at the sky and lie on its side.
    """
    return "optical" not in name.lower() and bool(up[2] > 0.1 and abs(up[1]) < 0.35)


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

    @property
    def axes(self) -> np.ndarray:
        """(3, 3) float32 rows in the optical frame: forward and left along the ground, and up."""
        # A camera that looks straight down takes the top of its image for forward.
        ahead = (0, -1, 0) if abs(self.up[2]) > 0.999 else (0, 0, 1)
        left = np.cross(self.up, ahead)
        left /= np.linalg.norm(left)
        return np.array([np.cross(left, self.up), left, self.up], np.float32)

    def to_ground(self, points: np.ndarray) -> np.ndarray:
        """Optical points as x forward, y left and z up, from the point below the camera."""
        return points @ self.axes.T + np.array([0, 0, self.height], np.float32)

    def trusted_range(self, tolerance: float = PITCH_TOLERANCE) -> float:
        """The range r at which a degree of pitch moves a point by `tolerance` times r.

        The move is (h² + r²) / h for each radian.
        """
        ratio = tolerance / math.radians(1)
        return self.height * (ratio + math.sqrt(ratio**2 - 4)) / 2


class GroundProjection:
    """The point of every pixel on level ground, for one lens and pose.

    Attributes:
        points: (H, W, 3) float32 in the optical frame. NaN above the horizon, beyond `max_range`
            and on the robot's body.
        ranges: (H, W) metres along the ground from the point below the camera; NaN likewise.
        bearings: (H, W) radians about that point, from 0 to 2π. Straight ahead is π.
        widths: (H, W) metres that a pixel spans across its ray.
        spread, rise: (H, W) how far each ray goes along the ground, and up, for a metre of depth.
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
        self.max_range = pose.trusted_range() if max_range is None else float(max_range)
        back, right, self.rise = cv2.split(cv2.transform(lens.rays, pose.axes * [[-1], [-1], [1]]))
        # OpenCV's angles are only approximate, which is enough to sort pixels into rays.
        self.spread, self.bearings = cv2.cartToPolar(back, right)
        if body is not None:
            self.spread[body] = np.nan
        with np.errstate(divide="ignore", invalid="ignore"):
            self.place(np.where(self.rise < 0, np.float32(-pose.height) / self.rise, _NAN))

    def place(self, depths: np.ndarray) -> None:
        """Put each pixel at a depth along the optical axis, if that is within range."""
        depths = np.where(depths * self.spread <= self.max_range, depths, _NAN)
        self.points = cv2.multiply(self.lens.rays, cv2.merge([depths] * 3))
        self.ranges = depths * self.spread
        self.widths = depths / np.float32(min(self.lens.matrix[0], self.lens.matrix[4]))

    def lifted(self, points: np.ndarray, metres: float) -> np.ndarray:
        """(N, 3) points, moved up or down to this height above the level ground."""
        up = self.pose.axes[2]
        return points + np.outer(np.float32(metres - self.pose.height) - points @ up, up)

    def foot(self, box: tuple[int, int, int, int]) -> tuple[np.ndarray, float] | None:
        """The point and range where a box (x, y, width, height) stands; None if out of range."""
        pixel = self.foot_pixel(box)
        distance = float(self.ranges[pixel])
        return None if math.isnan(distance) else (self.points[pixel], distance)

    def foot_pixel(self, box: tuple[int, int, int, int]) -> tuple[int, int]:
        """The row and column of the middle of a box's lowest side, however the camera is rolled."""
        (x, y, width, height), (up_x, up_y, _) = box, self.pose.up
        if abs(up_x) > abs(up_y):
            pixel = y + height // 2, x if up_x > 0 else x + width - 1
        else:
            pixel = y if up_y > 0 else y + height - 1, x + width // 2
        row, column = np.clip(pixel, 0, np.subtract(self.lens.shape, 1)).tolist()
        return row, column

    @functools.cached_property
    def blind_range(self) -> float:
        """Metres within which some bearing in view sees no ground; `max_range` if none sees any."""
        everywhere = np.ones(self.ranges.size, bool)
        starts = nearest_on_rays(self.ranges, self.bearings, self.widths, everywhere)
        return float(starts[starts < np.inf].max(initial=0)) or self.max_range

    def range_warning(self) -> str:
        """Why the pose leaves too little ground to drive by, or nothing."""
        nearest = float(np.fmin.reduce(self.ranges, axis=None))
        if nearest <= _LATEST_START * self.max_range:
            return ""
        seen = f"no ground within {self.max_range:.1f} m"
        if not math.isnan(nearest):
            seen = f"the ground only from {nearest:.1f} to {self.max_range:.1f} m"
        return f"the camera sees {seen}; check its pose, or pitch it down"
