"""Linear images with the light taken out: as a backbone's input, and as a small colour layout."""

import numpy as np

from bayes_color._native.kernels import kernel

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


@kernel
def log_contrast(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split (n, 3, H, W) linear float32 images into log contrast and (n, 3) mean log colour.

    By von Kries's model, a change of light or of exposure moves the second alone.
    """
    contrast, means = np.empty_like(images), np.empty((len(images), 3), np.float32)
    for index in range(len(images)):
        flare = FLARE * _mean(images[index].reshape(-1))
        for c in range(3):
            values, logs = images[index, c].reshape(-1), contrast[index, c].reshape(-1)
            for i in range(logs.size):
                logs[i] = np.log(values[i] + flare)
            mean = means[index, c] = _mean(logs)
            for i in range(logs.size):
                logs[i] -= mean
    return contrast, means


@kernel
def backbone_input(contrast: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Gamma-coded images in 0..1, from `log_contrast`.

    Exposure is divided out, and half of the cast and of any haze: the mean colour and the contrast
    of a crop belong to its light and to its content alike.
    """
    images = np.empty_like(contrast)
    for index in range(len(images)):
        gain = np.float32(np.sqrt(_CONTRAST / _spread(contrast[index].reshape(-1))) / _GAMMA)
        for c in range(3):
            cast = 0.5 * (means[index, c] - _mean(means[index]))
            shift = np.float32(cast / _GAMMA + np.log(_GREY))
            logs, codes = contrast[index, c].reshape(-1), images[index, c].reshape(-1)
            for i in range(logs.size):
                value = gain * logs[i] + shift
                codes[i] = np.exp(value if value < 0 else np.float32(0))
    return images


@kernel
def colour_layout(contrast: np.ndarray, means: np.ndarray, light: np.ndarray) -> np.ndarray:
    """(n, 3 H W + 5) features of about unit size, from `log_contrast` and the frame's linear light.

    They are the opponent colours, scaled to unit contrast; the log contrasts of brightness and of
    chroma; and the mean colour relative to the light.
    """
    cells = contrast.shape[2] * contrast.shape[3]
    features = np.zeros((len(contrast), 3 * cells + 5), np.float32)
    for index, own in enumerate(features):
        for c in range(3):
            logs = contrast[index, c].reshape(-1)
            # The bound keeps a black border from being an extreme of anything.
            relative = max(means[index, c] - np.log(light[c] + FLARE * _mean(light)), -6)
            for axis in range(3):
                values, weight = own[axis * cells :], OPPONENT[axis, c]
                own[3 * cells + 2 + axis] += weight * relative
                for i in range(cells):
                    values[i] += weight * logs[i]
        for part, values in enumerate((own[:cells], own[cells : 3 * cells])):
            gain = np.float32(0.5) / _spread(values)
            own[3 * cells + part] = -np.log(np.float32(_CONTRAST) * gain)
            for i in range(values.size):
                values[i] *= gain
    return features


@kernel
def _mean(values: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(values.size):
        total += values[i]
    return total / np.float32(values.size)


@kernel
def _spread(values: np.ndarray) -> np.float32:
    """The root mean square, plus `_NOISE`."""
    total = np.float32(0)
    for i in range(values.size):
        total += values[i] * values[i]
    return np.sqrt(total / np.float32(values.size)) + _NOISE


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
    return _gamma_coded(image, veil, shifts.astype(np.float32))


@kernel
def _gamma_coded(image: np.ndarray, veil: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    codes, pixels = np.empty((1, 3, image.shape[0], image.shape[1]), np.float32), image.reshape(-1)
    for c in range(3):
        plane, black, shift = codes[0, c].reshape(-1), veil[c], shifts[c]
        for i in range(plane.size):
            plane[i] = pixels[3 * i + c] - black
        for i in range(plane.size):
            value = plane[i] if plane[i] > np.float32(1e-30) else np.float32(1e-30)
            value = np.log(value) / np.float32(_GAMMA) + shift
            plane[i] = np.exp(value if value < 0 else np.float32(0))
    return codes
