"""Whether the camera can see at all."""

from enum import Enum

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.radiance import Radiance

# The frame is judged on about this many blocks, each the mean of 4x4 sampled pixels.
_BLOCKS = 3072
_BLOCK = 4
_LEAST_SIGNAL_TO_NOISE = 6.0
_MOST_CLIPPED = 0.95
# In log units. Crops of plain asphalt have about twice these.
_LEAST_CONTRAST = 0.025
_LEAST_COLOUR = 0.02
# The contrast that noise alone gives, in units of a pixel's relative noise, with a margin.
_CONTRAST_OF_NOISE = 0.3
_FROZEN_SECONDS, _FROZEN_REPEATS, _FROZEN_REPEATS_WITHOUT_CLOCK = 1.0, 3, 60


class Validity(str, Enum):
    """Whether a frame can be trusted, and if not, why."""

    OK = "ok"
    DARK = "dark"
    OVEREXPOSED = "overexposed"
    COVERED = "covered"
    MONOCHROME = "monochrome"
    FROZEN = "frozen"
    STRANGE_LIGHT = "strange_light"

    def __str__(self) -> str:
        return self.value


def check_numbers(radiance: Radiance) -> None:
    """Refuse radiance that no camera could have given."""
    if not np.isfinite([radiance.mean.min(), radiance.mean.max()]).all():
        raise InputError("the radiance holds NaN or infinite values")
    if not radiance.variance.min() >= 0:
        raise InputError("the variance holds NaN or negative values")


def judge_frame(radiance: Radiance) -> Validity:
    """Judge one frame. Only ratios count, since radiance has no absolute scale."""
    mean, variance = _sample(radiance.mean), _sample(radiance.variance)
    is_clipped = np.isinf(variance)
    if (is_clipped[..., 0] & is_clipped[..., 1] & is_clipped[..., 2]).mean() > _MOST_CLIPPED:
        return Validity.OVEREXPOSED
    colour, noise = _blocks(mean), _blocks(np.where(is_clipped, 0, variance))
    brightness = colour.mean(axis=2)
    deviation = np.sqrt(noise.mean(axis=2))
    is_lit = brightness > _LEAST_SIGNAL_TO_NOISE * deviation
    if is_lit.mean() < 0.1:
        return Validity.DARK
    floor = 1e-3 * brightness.max()
    log_colour = np.log(np.maximum(colour, floor))
    relative_noise = np.median(deviation[is_lit] / brightness[is_lit])
    least_contrast = max(_LEAST_CONTRAST, _CONTRAST_OF_NOISE * float(relative_noise))
    if min(brightness.shape) >= 8 and _contrast(log_colour, is_lit) < least_contrast:
        return Validity.COVERED
    if _colourfulness(log_colour, is_lit) < _LEAST_COLOUR:
        return Validity.MONOCHROME
    return Validity.OK


class FreezeDetector:
    """Notices a picture that repeats exactly, which a live sensor's noise never allows."""

    def __init__(self) -> None:
        self._last = np.empty(0)
        self._since = 0.0
        self._repeats = 0

    def is_frozen(self, radiance: Radiance, seconds: float) -> bool:
        """Take the next frame. A few repeats pass, as drivers repeat frames to keep their rate."""
        sample = _sample(radiance.mean)
        if np.array_equal(sample, self._last):
            self._repeats += 1
        else:
            self._last, self._since, self._repeats = sample, seconds, 0
        if seconds == self._since:
            return self._repeats >= _FROZEN_REPEATS_WITHOUT_CLOCK
        return self._repeats >= _FROZEN_REPEATS and seconds - self._since >= _FROZEN_SECONDS


def _sample(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    shrink = max(np.sqrt(height * width / _BLOCKS), _BLOCK)
    size = [_BLOCK * max(int(side / shrink), 1) for side in (width, height)]
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)


def _blocks(sample: np.ndarray) -> np.ndarray:
    return cv2.resize(sample, None, fx=1 / _BLOCK, fy=1 / _BLOCK, interpolation=cv2.INTER_AREA)


def _contrast(log_colour: np.ndarray, is_lit: np.ndarray) -> float:
    """The strongest detail. A covered lens still shows noise and smooth shading, but none."""
    grey = log_colour.mean(axis=2)
    detail = (cv2.blur(grey, (2, 2)) - cv2.blur(grey, (4, 4)))[2:-2, 2:-2]
    return float(np.percentile(np.abs(detail * is_lit[2:-2, 2:-2]), 99.5))


def _colourfulness(log_colour: np.ndarray, is_lit: np.ndarray) -> float:
    chroma = cv2.blur(log_colour - log_colour.mean(axis=2, keepdims=True), (3, 3))
    return float(np.percentile(np.abs(chroma[is_lit]), 99.5))
