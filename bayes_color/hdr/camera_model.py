"""What a camera's codes say about light: its response, levels and noise."""

import functools
import hashlib
import json
from typing import Annotated, Any

import numpy as np
import pydantic

from bayes_color._native.kernels import kernel
from bayes_color._native.threads import parallel_for
from bayes_color.errors import InputError
from bayes_color.hdr.bracket import as_frame
from bayes_color.radiance import Radiance

LEVELS = np.arange(256.0)
"""Where the response is tabulated. A level is a code on a scale of 0 to 255, at any bit depth."""

Level = Annotated[float, pydantic.Field(ge=0, le=255)]
Variance = Annotated[float, pydantic.Field(ge=0, le=1e4)]
Factors = Annotated[
    tuple[Annotated[float, pydantic.Field(ge=1e-4, le=1e4)], ...],
    pydantic.Field(min_length=1, max_length=256),
]

Shifts = Annotated[
    tuple[Annotated[float, pydantic.Field(ge=-64, le=64)], ...],
    pydantic.Field(min_length=1, max_length=256),
]


class CameraModel(pydantic.BaseModel):
    """A camera's inverse response and noise.

    At gain a, a signal x = response(level) has the variance
    factor(level) * (a * shot_noise * x + a**2 * read_noise + slope**2 * code_noise),
    plus that of rounding to a code.

    Attributes:
        bits: how many bits of a uint16 frame are in use.
        floor_level: darker values are cut off at this level.
        clip_level: from this level up, a value may have been clipped.
        white_level: where clipped values lie, on average.
        gain: the gain that `linearize` assumes.
        shot_noise: the variance of photon noise in a signal of 1.
        read_noise: the variance added before the amplifier.
        code_noise: the variance added after the response, in levels squared.
        crosstalk: how many times larger a channel's variance is in fusion when another is clipped.
        tolerance: how many times the variance fusion allows before it suspects a ghost.
        noise_factors: for red, green and blue, what the camera's processing does to the variance,
            at the levels of `factor_levels`.
        channel_shifts: for red, green and blue, what is added to a level before the response is
            read, at the levels of `factor_levels`.
        response: the signal at each of `LEVELS`, about 1 at the clip level and negative below
            black.
    """

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    bits: int = pydantic.Field(default=16, ge=8, le=16)
    floor_level: Level = 0.0
    clip_level: Level
    white_level: Level = 255.0
    gain: float = pydantic.Field(default=1.0, gt=0, le=1e6)
    shot_noise: Variance
    read_noise: Variance
    code_noise: Variance
    crosstalk: float = pydantic.Field(default=1.0, ge=1, le=1e4)
    tolerance: float = pydantic.Field(default=1.0, ge=1, le=1e4)
    noise_factors: tuple[Factors, Factors, Factors] = ((1.0,), (1.0,), (1.0,))
    channel_shifts: tuple[Shifts, Shifts, Shifts] = ((0.0,), (0.0,), (0.0,))
    response: tuple[Annotated[float, pydantic.Field(ge=-1e4, le=1e4)], ...] = pydantic.Field(
        min_length=len(LEVELS), max_length=len(LEVELS)
    )

    @pydantic.model_validator(mode="after")
    def _check_order(self) -> "CameraModel":
        if (np.diff(self.response) <= 0).any():
            raise ValueError("the response must rise at every level")
        if self.clip_level <= max(self.floor_level, self.black_level):
            raise ValueError("clip_level must be above floor_level and black")
        return self

    @classmethod
    @functools.cache
    def srgb(cls) -> "CameraModel":
        """An ordinary camera that is not calibrated: the sRGB curve, and typical noise."""
        code = LEVELS / 255
        response = np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
        return cls(
            clip_level=254,
            shot_noise=1e-4,
            read_noise=1e-7,
            code_noise=1.0,
            response=tuple(response.round(9)),
        )

    @property
    def id(self) -> str:
        """A short hash of the content."""
        return _content_hash(self)

    @property
    def black_level(self) -> float:
        """The level of no light."""
        return float(np.interp(0, self.response, LEVELS))

    def to_dict(self) -> dict[str, Any]:
        """The model as JSON-able values."""
        return self.model_dump(mode="json")

    @classmethod
    def from_dict(cls, content: Any) -> "CameraModel":
        """The model that `to_dict` described."""
        try:
            return cls.model_validate(content)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise InputError(f"not a valid camera model: {where}: {fault['msg']}") from None

    def replace(self, **changes: Any) -> "CameraModel":
        """A copy with some fields changed."""
        return self.from_dict(self.to_dict() | changes)

    def describe(self) -> str:
        """A few lines for the user."""
        level = np.array([np.interp(0.18, self.response, LEVELS)])
        noise = self.noise_in_levels(level)[:, 0]
        depth = f"{self.bits}-bit codes, " if self.bits < 16 else ""
        return (
            f"Camera {self.id}, {depth}on a scale of 0 to 255:\n"
            f"  black {self.black_level:.1f}, 18% grey {level[0]:.1f}, "
            f"clipped from {self.clip_level:.1f}\n"
            f"  noise at that grey and gain {self.gain:g}: "
            f"red {noise[0]:.1f}, green {noise[1]:.1f}, blue {noise[2]:.1f}"
        )

    def top_code(self, dtype: np.dtype) -> int:
        """The code of level 255 in frames of this type."""
        return 255 if dtype == np.uint8 else 2**self.bits - 1

    def has_bits_for(self, frames: np.ndarray) -> bool:
        """Whether no code is above `top_code`."""
        return frames.dtype == np.uint8 or self.bits == 16 or frames.max() < 2**self.bits

    def check_bits(self, frames: np.ndarray) -> None:
        """Refuse frames that are deeper than the camera's."""
        if not self.has_bits_for(frames):
            raise InputError(f"the frames use more than the camera model's {self.bits} bits")

    def signal(self, levels: np.ndarray | float) -> np.ndarray:
        """The inverse response."""
        return np.interp(levels, LEVELS, self.response)

    def channel_signals(self, levels: np.ndarray) -> np.ndarray:
        """The (3, n) inverse response of red, green and blue at n levels."""
        shifted = levels + _at_levels(self.channel_shifts, levels)
        return self.signal(shifted) + np.minimum(shifted, 0) * (self.response[1] - self.response[0])

    def slope(self, levels: np.ndarray) -> np.ndarray:
        """The change of signal for each level, as noise sees it."""
        # A power curve is flat at black, where a code may still have come from well above it.
        lowest = self.black_level + 2 * np.sqrt(self.code_noise)
        return np.interp(np.maximum(levels, lowest), LEVELS, np.gradient(self.response))

    def variance(self, levels: np.ndarray, gain: float, top_code: int) -> np.ndarray:
        """The (3, n) variance of the signal at n levels, in each channel."""
        slope = self.slope(levels)
        sensor = gain * self.shot_noise * self.signal(levels).clip(0) + gain**2 * self.read_noise
        factors = _at_levels(self.noise_factors, levels)
        rounding = (slope * 255 / top_code) ** 2 / 12
        return factors * (sensor + slope**2 * self.code_noise) + rounding

    def noise_in_levels(self, levels: np.ndarray) -> np.ndarray:
        """The (3, n) deviation at n levels, in levels, at the model's own gain."""
        return np.sqrt(self.variance(levels, self.gain, 255)) / self.slope(levels)

    def linearize(self, photo: np.ndarray) -> Radiance:
        """The radiance of one uint8 or uint16 RGB frame, with about 1 at the clip level."""
        frame = as_frame(photo, "the photo")
        self.check_bits(frame)
        table = _linear_table(self, frame.dtype)
        mean, variance = np.empty((2, *frame.shape), np.float32)
        flat = (*by_depth(frame.reshape(-1)), table, mean.ravel(), variance.ravel())
        parallel_for(functools.partial(_look_up, *flat), frame.size // 3, least=100_000)
        return Radiance(mean, variance, self.id)


def factor_levels(count: int) -> np.ndarray:
    """The levels of a row of `noise_factors` or `channel_shifts`: closer together near black."""
    return 255 * np.linspace(0, 1, count) ** 2


def _at_levels(rows: tuple[tuple[float, ...], ...], levels: np.ndarray) -> np.ndarray:
    return np.array([np.interp(levels, factor_levels(len(row)), row) for row in rows])


def code_levels(camera: CameraModel, dtype: np.dtype) -> np.ndarray:
    """The level of every code that the type can hold."""
    return np.minimum(np.arange(np.iinfo(dtype).max + 1) * 255 / camera.top_code(dtype), 255)


def by_depth(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A uint8 and a uint16 array: the codes, and an empty one. So one kernel takes both depths."""
    empty = np.empty((0,) * codes.ndim, np.uint16 if codes.dtype == np.uint8 else np.uint8)
    return (codes, empty) if codes.dtype == np.uint8 else (empty, codes)


@functools.lru_cache(8)
def _content_hash(camera: CameraModel) -> str:
    return hashlib.sha256(json.dumps(camera.to_dict()).encode()).hexdigest()[:12]


@functools.lru_cache(8)
def _linear_table(camera: CameraModel, dtype: np.dtype) -> np.ndarray:
    """(3, codes) uint64, each a float32 mean and variance, so that one look-up gets both."""
    levels = code_levels(camera, dtype)
    variances = camera.variance(levels, camera.gain, camera.top_code(dtype))
    variances[:, levels >= camera.clip_level] = np.inf
    pairs = np.stack([camera.channel_signals(levels).clip(0), variances], axis=-1)
    return np.ascontiguousarray(pairs, np.float32).view(np.uint64).reshape(3, -1)


@kernel
def _look_up(
    narrow: np.ndarray,
    wide: np.ndarray,
    table: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    start: int,
    stop: int,
) -> None:
    pairs = np.empty(3 * 512, np.uint64)
    values = pairs.view(np.float32)
    for first in range(3 * start, 3 * stop, pairs.size):
        means, variances = mean[first : min(first + pairs.size, 3 * stop)], variance[first:]
        for pixel in range(means.size // 3):
            for c in range(3):
                at = np.uint64(first + 3 * pixel + c)
                pairs[3 * pixel + c] = table[c, narrow[at] if narrow.size else wide[at]]
        for i in range(means.size):
            means[i], variances[i] = values[2 * i], values[2 * i + 1]
