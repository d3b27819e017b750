"""The image quality check of a frame. Only ratios count, since radiance has no absolute scale."""

from typing import NamedTuple

import cv2
import numpy as np

from bayes_color._native.threads import concurrently
from bayes_color.errors import InputError
from bayes_color.radiance import Radiance
from bayes_color.recognition.validity import Validity
from bayes_color.recognition.visibility.thumbnail import percentile

# The frame is measured on about this many blocks, each the mean of 4x4 sampled pixels.
_BLOCKS, _BLOCK = 3072, 4
# Above the first a pixel has a colour, and under the second it is noise.
_LIT_SIGNAL_TO_NOISE, _BLACK_SIGNAL_TO_NOISE = 6.0, 3.0
# The shares of the frame that must be lit, that may be white, and that may lack detail or colour.
_LEAST_LIT, _MOST_CLIPPED, _MOST_PLAIN = 0.1, 0.95, 0.995
# In log units. Crops of plain asphalt have about twice these.
_LEAST_CONTRAST, _LEAST_COLOUR = 0.025, 0.02
# A view whose log brightness spans less may be one plain surface, whose tint is its colour.
_PLAIN_RANGE = 1.5
# What noise alone gives, with a margin, in units of its relative size in a channel or in grey.
_CONTRAST_OF_NOISE, _COLOUR_OF_NOISE, _CONTRAST_OF_SPECKLE = 0.3, 0.25, 0.38
_GREY = np.full((1, 3), 1 / 3)


class ImageQuality(NamedTuple):
    """Whether the camera can see, and which blocks of the frame show nothing but noise."""

    validity: Validity
    is_black: np.ndarray

    def black_areas(self, shape: tuple[int, int]) -> np.ndarray | None:
        """The mask of the black areas in a frame of this height and width, if there are any."""
        # Smaller ones are creases in something that can be seen.
        square = np.ones((3, 3), np.uint8)
        areas = cv2.dilate(cv2.erode(self.is_black, square), square, iterations=2)
        if not cv2.countNonZero(areas):
            return None
        return cv2.resize(areas, shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)


def check_values(radiance: Radiance) -> None:
    """Raise `InputError` for NaN, an infinite radiance or a negative variance."""
    total, least = concurrently(lambda: np.einsum("ijk->", radiance.mean), radiance.variance.min)
    # The sum takes one pass, but may also have overflowed.
    if not (np.isfinite(total) or np.isfinite(radiance.mean).all()):
        raise InputError("the radiance holds NaN or infinite values")
    if not least >= 0:
        raise InputError("the variance holds NaN or negative values")


def check_quality(radiance: Radiance) -> ImageQuality:
    """Check whether a frame with sound values is usable."""
    shrink = max(np.sqrt(np.prod(radiance.shape) / _BLOCKS), _BLOCK)
    size = [max(int(side / shrink), 1) for side in radiance.shape[::-1]]
    mean, variance = (
        cv2.resize(image, [_BLOCK * side for side in size], interpolation=cv2.INTER_NEAREST)
        for image in (radiance.mean, radiance.variance)
    )
    is_clipped = variance == np.inf
    variance[is_clipped] = 0
    clipped = cv2.transform(is_clipped.view(np.uint8), np.ones((1, 3)))
    pixels = cv2.transform(mean, _GREY)
    colour, grey, noise, speckle, partly_clipped = (
        cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        for image in (mean, pixels, cv2.transform(variance, _GREY), pixels**2, 16 * clipped)
    )
    noise = np.sqrt(noise)
    is_lit, validity = grey > _LIT_SIGNAL_TO_NOISE * noise, Validity.OK
    floor = max(1e-3 * float(grey.max()), 1e-18)
    logs, level = np.log(np.maximum(colour, floor)), np.maximum(grey, floor)
    if np.count_nonzero(clipped == 3) > _MOST_CLIPPED * clipped.size:
        validity = Validity.OVEREXPOSED
    elif is_lit.mean() < _LEAST_LIT:
        validity = Validity.DARK
    elif min(size) >= 8 and not _has_detail(logs, noise / level, speckle / level**2 - 1, is_lit):
        validity = Validity.COVERED
    elif not _has_colour(logs, noise / level, is_lit & (partly_clipped == 0)):
        validity = Validity.MONOCHROME
    return ImageQuality(validity, (grey <= _BLACK_SIGNAL_TO_NOISE * noise).view(np.uint8))


def _has_detail(
    logs: np.ndarray, noise: np.ndarray, speckle: np.ndarray, is_lit: np.ndarray
) -> bool:
    """Whether the blocks show more than a covered lens does: noise and smooth shading."""
    least = max(
        _LEAST_CONTRAST,
        _CONTRAST_OF_NOISE * percentile(noise[is_lit], 50),
        # Behind a cover the camera raises its gain, and is far noisier than its model says.
        _CONTRAST_OF_SPECKLE * np.sqrt(max(percentile(speckle[is_lit], 50), 0)),
    )
    grey = cv2.transform(logs, _GREY)
    detail = cv2.absdiff(cv2.blur(grey, (2, 2)), cv2.blur(grey, (4, 4))) * is_lit
    return bool(np.mean(detail[2:-2, 2:-2] < least) <= _MOST_PLAIN)


def _has_colour(logs: np.ndarray, noise: np.ndarray, is_usable: np.ndarray) -> bool:
    """Whether the blocks have colours beyond noise and one tint. True if too few can tell."""
    is_inner = cv2.erode(is_usable.view(np.uint8), None, borderValue=(0,)).view(bool)
    if is_usable.mean() < _LEAST_LIT or not is_inner.any():
        return True
    grey, inner = cv2.transform(logs, _GREY)[is_inner], np.flatnonzero(is_inner)
    chroma = cv2.transform(cv2.blur(logs, (3, 3)), np.eye(3) - 1 / 3).reshape(-1, 3).T[:, inner]
    # Infrared pictures are often tinted. But so is a plain surface, whose brightness varies little.
    if percentile(grey, 95) - percentile(grey, 5) > _PLAIN_RANGE:
        chroma -= chroma.mean(axis=1, keepdims=True)
    least = _LEAST_COLOUR + _COLOUR_OF_NOISE * cv2.blur(noise, (3, 3)).take(inner)
    return bool(np.mean(np.abs(chroma) < least) <= _MOST_PLAIN)
