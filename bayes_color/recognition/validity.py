"""Whether the camera can see at all."""

from enum import Enum

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.radiance import Radiance

# The frame is judged on about this many blocks, each the mean of 4x4 sampled pixels.
_BLOCKS = 3072
_BLOCK = 4
_LIT_SIGNAL_TO_NOISE, _BLACK_SIGNAL_TO_NOISE = 6.0, 3.0
_MOST_CLIPPED = 0.95
_STRONGEST = 0.995
# In log units. Crops of plain asphalt have about twice these.
_LEAST_CONTRAST = 0.025
_LEAST_COLOUR = 0.02
_PLAIN_RANGE = 1.5
# What noise alone gives, with a margin, in units of its relative size in a channel or in grey.
_CONTRAST_OF_NOISE, _COLOUR_OF_NOISE, _CONTRAST_OF_SPECKLE = 0.3, 0.25, 0.38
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


class Glance:
    """A coarse look at one frame. Only ratios count, since radiance has no absolute scale."""

    def __init__(self, radiance: Radiance) -> None:
        self._shape, self._pixels = radiance.shape, _sample(radiance.mean)
        variance = _sample(radiance.variance)
        self._is_clipped = np.isinf(variance)
        variance[self._is_clipped] = 0
        self._colour = _blocks(self._pixels)
        self._brightness = _grey(self._colour)
        self._deviation = np.sqrt(_grey(_blocks(variance)))

    def validity(self) -> Validity:
        """Whether the camera can see."""
        red, green, blue = np.moveaxis(self._is_clipped, 2, 0)
        if np.count_nonzero(red & green & blue) > _MOST_CLIPPED * red.size:
            return Validity.OVEREXPOSED
        is_lit = self._brightness > _LIT_SIGNAL_TO_NOISE * self._deviation
        if is_lit.mean() < 0.1:
            return Validity.DARK
        floor = 1e-3 * self._brightness.max()
        log_colour = np.log(np.maximum(self._colour, floor))
        noise = self._deviation / np.maximum(self._brightness, floor)
        if min(is_lit.shape) >= 8 and not self._has_detail(log_colour, noise, is_lit):
            return Validity.COVERED
        is_usable = is_lit & (_blocks((red | green | blue).astype(np.float32)) == 0)
        if is_usable.mean() >= 0.1 and not _has_colour(log_colour, noise, is_usable):
            return Validity.MONOCHROME
        return Validity.OK

    def black_areas(self) -> np.ndarray | None:
        """The (H, W) mask of areas that show nothing but noise, if there are any."""
        is_black = (self._brightness <= _BLACK_SIGNAL_TO_NOISE * self._deviation).view(np.uint8)
        # Smaller ones are creases in something that can be seen.
        square = np.ones((3, 3), np.uint8)
        areas = cv2.dilate(cv2.erode(is_black, square), square, iterations=2)
        if not cv2.countNonZero(areas):
            return None
        return cv2.resize(areas, self._shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)

    def _has_detail(self, log_colour: np.ndarray, noise: np.ndarray, is_lit: np.ndarray) -> bool:
        """A covered lens still shows noise and smooth shading, but no detail."""
        grey = _grey(log_colour)
        detail = (cv2.blur(grey, (2, 2)) - cv2.blur(grey, (4, 4))) * is_lit
        # Behind a cover the camera raises its gain, and is far noisier than its model says.
        squares = _blocks(np.square(_grey(self._pixels)))
        speckle = np.sqrt(
            max(_quantile(squares[is_lit] / self._brightness[is_lit] ** 2, 0.5) - 1, 0)
        )
        least = max(
            _LEAST_CONTRAST,
            _CONTRAST_OF_NOISE * _quantile(noise[is_lit], 0.5),
            _CONTRAST_OF_SPECKLE * speckle,
        )
        return _quantile(np.abs(detail[2:-2, 2:-2]), _STRONGEST) >= least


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


def _grey(colour: np.ndarray) -> np.ndarray:
    return cv2.transform(colour, np.full((1, 3), 1 / 3))


def _quantile(values: np.ndarray, share: float) -> float:
    """A third of the time that NumPy's takes on so few values."""
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def _blocks(sample: np.ndarray) -> np.ndarray:
    return cv2.resize(sample, None, fx=1 / _BLOCK, fy=1 / _BLOCK, interpolation=cv2.INTER_AREA)


def _has_colour(log_colour: np.ndarray, noise: np.ndarray, is_usable: np.ndarray) -> bool:
    grey = _grey(log_colour)
    chroma = cv2.blur(log_colour - grey[..., None], (3, 3))
    is_usable = cv2.erode(is_usable.view(np.uint8), None).view(bool)
    if not is_usable.any():
        return True
    chroma, doubt = chroma[is_usable], _COLOUR_OF_NOISE * cv2.blur(noise, (3, 3))[is_usable, None]
    # Infrared pictures are often tinted. But so is a plain surface, whose brightness varies little.
    if _quantile(grey[is_usable], 0.95) - _quantile(grey[is_usable], 0.05) > _PLAIN_RANGE:
        chroma = chroma - chroma.mean(axis=0)
    return _quantile(np.abs(chroma) - doubt, _STRONGEST) >= _LEAST_COLOUR
