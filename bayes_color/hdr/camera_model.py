"""What a camera's codes say about light: its response, levels and noise."""

import functools
import hashlib
import json
from typing import Annotated, Any

import numpy as np
import pydantic

from bayes_color.errors import InputError
from bayes_color.hdr.bracket import as_frame
from bayes_color.kernels import parallel_kernel, prange
from bayes_color.radiance import Radiance

Level = Annotated[float, pydantic.Field(ge=0, le=255)]
Variance = Annotated[float, pydantic.Field(ge=0, le=1e4)]


class CameraModel(pydantic.BaseModel):
    """A camera's inverse response and noise. Levels are codes on a scale of 0 to 255."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    black_level: Level
    clip_level: Level
    shot_noise: Variance
    read_noise: Variance
    code_noise: Variance
    response: tuple[float, ...]

    @classmethod
    @functools.cache
    def srgb(cls) -> "CameraModel":
        """An ordinary camera that is not calibrated: the sRGB curve, and typical noise."""
        code = np.linspace(0, 1, 256)
        response = np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
        return cls(
            black_level=0,
            clip_level=254,
            shot_noise=1e-4,
            read_noise=1e-7,
            code_noise=1.0,
            response=tuple(response.round(9)),
        )

    @property
    def id(self) -> str:
        """A short hash of the content."""
        return hashlib.sha256(json.dumps(self.to_dict()).encode()).hexdigest()[:12]

    def to_dict(self) -> dict[str, Any]:
        """The model as JSON-able values."""
        return self.model_dump(mode="json")

    @classmethod
    def from_dict(cls, content: Any) -> "CameraModel":
        """The model that `to_dict` described."""
        try:
            return cls.model_validate(content)
        except pydantic.ValidationError as error:
            raise InputError(f"not a valid camera model: {error}") from None

    def linearize(self, photo: np.ndarray) -> Radiance:
        """The radiance of one uint8 or uint16 RGB frame, with 1 at the clip level."""
        frame = as_frame(photo, "the photo")
        means, variances, camera_id = _tables(self, np.iinfo(frame.dtype).max)
        mean, variance = np.empty(frame.shape, np.float32), np.empty(frame.shape, np.float32)
        _look_up(frame.reshape(-1), means, variances, mean.reshape(-1), variance.reshape(-1))
        return Radiance(mean, variance, camera_id)


@functools.lru_cache(8)
def _tables(camera: CameraModel, top: int) -> tuple[np.ndarray, np.ndarray, str]:
    levels = np.linspace(0, 255, top + 1)
    knots = np.linspace(0, 255, len(camera.response))
    mean = np.maximum(np.interp(levels, knots, camera.response), 0)
    slope = np.interp(levels, knots, np.gradient(camera.response, knots))
    variance = camera.shot_noise * mean + camera.read_noise + slope**2 * camera.code_noise
    variance[levels >= camera.clip_level] = np.inf
    return mean.astype(np.float32), variance.astype(np.float32), camera.id


@parallel_kernel
def _look_up(
    codes: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    for i in prange(codes.size):
        mean[i] = means[codes[i]]
        variance[i] = variances[codes[i]]
