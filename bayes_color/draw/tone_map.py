"""Radiance as a picture for a screen."""

import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.hdr.camera_model import LEVELS, CameraModel
from bayes_color.radiance import Radiance

_MIDDLE_GREY = 0.18
# Both tables are indexed by a root of the value, which spends their entries on the shadows.
_STEPS = 2047
_ROOTS = np.arange(_STEPS + 1) / _STEPS
_ENCODING = np.rint(np.interp(_ROOTS**2, CameraModel.srgb().response, LEVELS)).astype(np.uint8)


def warm_up() -> None:
    """Load the kernel, so that no frame has to wait for it."""
    tone_map(Radiance(*np.ones((2, 8, 8, 3))))


def tone_map(radiance: Radiance) -> np.ndarray:
    """An (H, W, 3) uint8 sRGB picture of radiance in any units.

    One logarithmic curve, which keeps hues, lifts the median towards middle grey. A scene that a
    screen can show as it is, such as an ordinary photo, is only scaled.
    """
    step = max(1, round(np.sqrt(radiance.mean.size / 3 / 4000)))
    sample = radiance.mean[::step, ::step].max(axis=2)
    sample = sample[(sample > 0) & (sample < np.inf)]
    median, white = np.percentile(sample, [50, 99.8]) if sample.size else (1.0, 1.0)
    # A frame with no highlights, such as a view of grass alone, is not stretched to white.
    white = max(white, min(median / _MIDDLE_GREY, 1.0 if white <= 1 else np.inf))
    picture = np.empty(radiance.mean.shape, np.uint8)
    gains = _gains(float(median / white))
    _apply(
        radiance.mean.reshape(-1, 3),
        np.float32(1 / white),
        gains,
        _ENCODING,
        picture.reshape(-1, 3),
    )
    return picture


def _gains(median: float) -> np.ndarray:
    """log(1 + a x) / log(1 + a) / x at the table's entries, for a median relative to white."""
    target = max(median, _MIDDLE_GREY * (median / _MIDDLE_GREY) ** 0.15)
    strengths = np.geomspace(1e-3, 1e9, 200)
    strength = np.interp(target, np.log1p(strengths * median) / np.log1p(strengths), strengths)
    values = np.maximum(_ROOTS**4, 1e-20)
    return (np.log1p(strength * values) / np.log1p(strength) / values).astype(np.float32)


@kernel
def _apply(
    colours: np.ndarray, scale: float, gains: np.ndarray, encoding: np.ndarray, picture: np.ndarray
) -> None:
    zero, half, one, steps = np.float32(0), np.float32(0.5), np.float32(1), np.float32(_STEPS)
    for i in range(len(colours)):
        # Written so that NaN becomes black, and no index leaves its table.
        brightest = max(colours[i, 0], colours[i, 1], colours[i, 2]) * scale
        brightest = (brightest if brightest < one else one) if brightest > zero else zero
        gain = scale * gains[np.uint32(np.sqrt(np.sqrt(brightest)) * steps + half)]
        for c in range(3):
            value = colours[i, c] * gain
            value = (value if value < one else one) if value > zero else zero
            picture[i, c] = encoding[np.uint32(np.sqrt(value) * steps + half)]
