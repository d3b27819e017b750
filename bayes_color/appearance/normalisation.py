"""Linear images with the light taken out: as a backbone's input, and as a small colour layout."""

import numpy as np

OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
"""Turns log RGB into brightness, red against green, and yellow against blue."""
FLARE = np.float32(0.04)
"""The share of the mean that is added before a logarithm, since darker values are mostly noise."""

# Contrast below this, in log units, is noise that must not be stretched.
_NOISE = np.float32(0.03)
# The mean code and the log contrast of an ordinary photo, which is what backbones were trained on.
_GREY, _CONTRAST, _GAMMA = 0.45, 0.5, 2.2


def log_contrast(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split (n, 3, H, W) linear images into their log contrast and their (n, 3) mean log colour.

    By von Kries's model, a change of light or of exposure moves the second alone.
    """
    flat = images.reshape(len(images), 3, images.shape[2] * images.shape[3])
    mean = np.full(flat.shape[2], 1 / flat.shape[2], np.float32)
    logs = flat + FLARE * (flat @ mean).mean(axis=1)[:, None, None]
    np.log(logs, out=logs)
    means = logs @ mean
    logs -= means[..., None]
    return logs.reshape(images.shape), means


def backbone_input(contrast: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Gamma-coded images in 0..1, from `log_contrast`.

    Exposure is divided out, and half of the cast and of any haze: the mean colour and the contrast
    of a crop belong to its light and to its content alike.
    """
    spread = np.sqrt(np.einsum("nchw,nchw->n", contrast, contrast) / np.prod(contrast.shape[1:]))
    gain = np.sqrt(_CONTRAST / (spread + _NOISE)).astype(np.float32)
    cast = 0.5 * (means - means.mean(axis=1, keepdims=True))
    images = contrast * (gain / np.float32(_GAMMA))[:, None, None, None]
    images += (cast / _GAMMA + np.log(_GREY)).astype(np.float32)[..., None, None]
    return np.exp(np.minimum(images, 0, out=images), out=images)


def colour_layout(contrast: np.ndarray, means: np.ndarray, light: np.ndarray) -> np.ndarray:
    """(n, 3 H W + 5) features of about unit size, from `log_contrast` and the frame's linear light.

    They are the opponent colours, scaled to unit contrast; the log contrasts of brightness and of
    chroma; and the mean colour relative to the light.
    """
    count, cells = len(contrast), contrast.shape[2] * contrast.shape[3]
    features = np.empty((count, 3 * cells + 5), np.float32)
    opponent = (OPPONENT @ contrast.reshape(count, 3, cells)).reshape(count, 3 * cells)
    for index, part in enumerate((slice(cells), slice(cells, 3 * cells))):
        values = opponent[:, part]
        spread = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1]) + _NOISE
        features[:, part] = values * (0.5 / spread[:, None])
        features[:, 3 * cells + index] = np.log(2 * spread / _CONTRAST)
    # The bound keeps a black border from being an extreme of anything.
    features[:, -3:] = np.maximum(means - np.log(light + FLARE * light.mean()), -6) @ OPPONENT.T
    return features
