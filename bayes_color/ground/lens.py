"""Which way each pixel looks."""

import functools
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.limits import check_image_size

# Some drivers call the rational model plumb_bob, which is its first five coefficients.
_COEFFICIENTS = {"plumb_bob": 8, "rational_polynomial": 8, "equidistant": 4}
_LARGEST_ROUND_TRIP_PIXELS = 0.5


@dataclass(frozen=True)
class Lens:
    """A calibrated camera.

    Attributes:
        shape: The image's height and width.
        matrix: The nine entries of K, by rows.
        distortion: The coefficients of `model`, as in sensor_msgs/CameraInfo. Missing ones are 0.
    """

    shape: tuple[int, int]
    matrix: tuple[float, ...]
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"

    def __post_init__(self) -> None:
        numbers = [*self.matrix, *self.distortion]
        if not (np.isfinite(numbers).all() and self.matrix[0] > 0 and self.matrix[4] > 0):
            raise InputError("camera_info is uncalibrated (no focal length); calibrate the camera")
        check_image_size(*self.shape, "camera_info's image")
        if any(self.distortion[_COEFFICIENTS.get(self.model, 0) :]):
            known = ", ".join(f"{name} with up to {count}" for name, count in _COEFFICIENTS.items())
            raise InputError(
                f"camera_info has the distortion model '{self.model}' with {len(self.distortion)} "
                f"coefficients; the known models are {known}"
            )

    @classmethod
    def pinhole(cls, shape: tuple[int, int], focal_length: float) -> "Lens":
        """A centred lens without distortion, from the image's height and width, in pixels."""
        x, y = (shape[1] - 1) / 2, (shape[0] - 1) / 2
        return cls(shape, (focal_length, 0, x, 0, focal_length, y, 0, 0, 1))

    @classmethod
    def from_camera_info(cls, info: Any, rectified: bool = False) -> "Lens":
        """The lens of the images that go with a CameraInfo, after its ROI and binning."""
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        matrix = np.array(matrix, float)
        binning = np.array([max(info.binning_x, 1), max(info.binning_y, 1)])
        size = np.array([info.roi.width or info.width, info.roi.height or info.height]) // binning
        matrix[:2, 2] -= (info.roi.x_offset, info.roi.y_offset)
        matrix[:2] /= binning[:, None]
        model = "plumb_bob" if rectified else info.distortion_model
        distortion = () if rectified else tuple(map(float, info.d))
        shape = (int(size[1]), int(size[0]))
        return cls(shape, tuple(matrix.ravel().tolist()), distortion, model)

    @functools.cached_property
    def rays(self) -> np.ndarray:
        """(H, W, 3) float32 directions in the optical frame, with z = 1.

        NaN where the distortion cannot be undone, as in corners beyond the calibration.
        """
        pixels = np.indices(self.shape, np.float64)[::-1].reshape(2, -1).T.reshape(-1, 1, 2).copy()
        matrix, count = np.array(self.matrix, float).reshape(3, 3), _COEFFICIENTS.get(self.model, 0)
        coefficients = np.pad(np.array(self.distortion, float), (0, count))[:count]
        if self.model == "equidistant":
            plane = cv2.fisheye.undistortPoints(pixels, matrix, coefficients)
            again = cv2.fisheye.distortPoints(plane, matrix, coefficients)
        elif coefficients.any():
            plane, again = self._undistort(pixels, matrix, coefficients)
        else:
            plane, again = (pixels - matrix[:2, 2]) / matrix.diagonal()[:2], pixels
        rays = np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1)
        rays[np.abs(again - pixels).max(axis=-1) > _LARGEST_ROUND_TRIP_PIXELS] = np.nan
        return rays.reshape(*self.shape, 3).astype(np.float32)

    def _undistort(
        self, pixels: np.ndarray, matrix: np.ndarray, coefficients: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points on the plane z = 1, and the pixels that they distort to."""

        def distort(plane: np.ndarray) -> np.ndarray:
            x, y = plane[..., 0], plane[..., 1]
            k1, k2, p1, p2, k3, k4, k5, k6 = coefficients
            r2 = x * x + y * y
            radial = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
            x_bent = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
            y_bent = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
            return np.stack([x_bent, y_bent], axis=-1) * matrix.diagonal()[:2] + matrix[:2, 2]

        # OpenCV's five fixed steps leave pixels of error on a wide lens.
        steps = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01)
        # OpenCV 5 has merged the two functions.
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        plane = undistort(pixels, matrix, coefficients, R=None, P=None, criteria=steps)
        return plane, distort(plane)
