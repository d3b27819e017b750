"""Linear images with the light taken out: as a backbone's input, and as a small colour layout."""

import math

import numpy as np

OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
"""Turns log RGB into brightness, red against green, and yellow against blue."""
FLARE = np.float32(0.04)
"""The share of the mean that is added before a logarithm, since darker values are mostly noise."""

# Contrast below this, in log units, is noise that must not be stretched.
_NOISE = np.float32(0.03)
# The mean code and the log contrast of an ordinary photo, which is what backbones were trained on.
_GREY, _CONTRAST, _GAMMA = 0.45, 0.5, 2.2
# The veil is the level of this share of darkest pixels. A little stays, since real blacks vary.
_VEIL_SHARE, _VEIL_REMOVED = 0.005, 0.9


def log_contrast(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split (n, 3, H, W) linear float32 images into log contrast and (n, 3) mean log colour.

    By von Kries's model, a change of light or of exposure moves the second alone.
    """
    logs = np.log(images + FLARE * images.mean(axis=(1, 2, 3), keepdims=True))
    means = logs.mean(axis=(2, 3))
    logs -= means[..., None, None]
    return logs, means


def backbone_input(contrast: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Gamma-coded images in 0..1, from `log_contrast`.

    Exposure is divided out, and half of the cast and of any haze: the mean colour and the contrast
    of a crop belong to its light and to its content alike.
    """
    gains = np.sqrt(_CONTRAST / _spread(contrast)) / _GAMMA
    shifts = 0.5 * (means - means.mean(axis=1, keepdims=True)) / _GAMMA + math.log(_GREY)
    logs = contrast * gains[:, None, None, None]
    logs += shifts[..., None, None]
    return np.exp(np.minimum(logs, 0, out=logs), out=logs)


def colour_layout(contrast: np.ndarray, means: np.ndarray, light: np.ndarray) -> np.ndarray:
    """(n, 3 H W + 5) features of about unit size, from `log_contrast` and the frame's linear light.

    They are the opponent colours, scaled to unit contrast; the log contrasts of brightness and of
    chroma; and the mean colour relative to the light.
    """
    count, cells = len(contrast), contrast.shape[2] * contrast.shape[3]
    colours = (OPPONENT @ contrast.reshape(count, 3, cells)).reshape(count, 3 * cells)
    spreads = np.c_[_spread(colours[:, :cells]), _spread(colours[:, cells:])]
    colours *= np.repeat(0.5 / spreads, [cells, 2 * cells], axis=1)
    # The bound keeps a black border from being an extreme of anything.
    relative = np.maximum(means - np.log(light + FLARE * light.mean()), -6) @ OPPONENT.T
    return np.c_[colours, np.log(2 * spreads / _CONTRAST), relative]


def frame_input(image: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray:
    """A backbone's (1, 3, H, W) input, from a positive linear (H, W, 3) float32 frame.

    Most of any veil of haze is subtracted. The frame's geometric mean stands for its light, and is
    divided out with half of its cast. For a part of a frame, give a `sample` of the whole.
    """
    sample = (image[3::6, 3::6] if sample is None else sample).reshape(-1, 3)
    darkest = int(_VEIL_SHARE * len(sample))
    veil = np.float32(_VEIL_REMOVED) * np.partition(sample, darkest, axis=0)[darkest]
    sample = np.maximum(sample - veil, 0)
    light = np.log(sample + 0.01 * sample.mean()).mean(axis=0)
    shifts = np.log(_GREY) - (light + light.mean()) / (2 * _GAMMA)
    planes = image.transpose(2, 0, 1).copy()
    planes -= veil[:, None, None]
    np.log(np.maximum(planes, 1e-30, out=planes), out=planes)
    planes /= _GAMMA
    planes += shifts.astype(np.float32)[:, None, None]
    return np.exp(np.minimum(planes, 0, out=planes), out=planes)[None]


def _spread(values: np.ndarray) -> np.ndarray:
    """(n,) the RMS of each item's values, which is never under the noise."""
    size = math.prod(values.shape[1:])
    flat = values.reshape(len(values), size)
    return np.sqrt(np.einsum("ij,ij->i", flat, flat) / size) + _NOISE
