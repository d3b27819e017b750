"""The value that every stage passes on: linear RGB and its variance."""

from dataclasses import dataclass

import numpy as np

from bayes_color.errors import InputError
from bayes_color.limits import check_image_size


@dataclass(frozen=True, eq=False)
class Radiance:
    """Linear colour, in relative units, and how well each value is known.

    Attributes:
        mean: (H, W, 3) float32 RGB.
        variance: (H, W, 3) float32. Infinite where the value was clipped: the mean is then a
            lower bound.
        camera_id: `CameraModel.id` of the model that produced it; empty if not known.
    """

    mean: np.ndarray
    variance: np.ndarray
    camera_id: str = ""

    def __post_init__(self) -> None:
        shape = np.shape(self.mean)
        if len(shape) != 3 or shape[2] != 3:
            raise InputError(f"radiance must be height x width x 3, not {shape}")
        if np.shape(self.variance) != shape:
            raise InputError(f"the variance is {np.shape(self.variance)}, the radiance {shape}")
        check_image_size(shape[0], shape[1], "the radiance image")
        # One layout, so that each kernel compiles once. Numba types read-only arrays apart.
        for name in ("mean", "variance"):
            values = np.require(getattr(self, name), np.float32, ("C", "A", "W"))
            object.__setattr__(self, name, values)

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.mean.shape[0], self.mean.shape[1]


def check_is_radiance(value: object) -> None:
    """Raise `InputError` for anything else, such as the photo itself."""
    if not isinstance(value, Radiance):
        raise InputError("give radiance, not a photo: recognizer.camera.linearize(photo)")
