"""Colours as points of the chromatic plane, and as logarithms."""

import numpy as np

# A channel below this share of the brightest one holds only flare and coding noise.
_DARKEST_CHANNEL = 0.01
# Flare and coding noise add about this share of the brightest channel to the others.
_BLEED = 0.12
_CENTRING = np.eye(3) - 1 / 3


def chromaticity(colours: np.ndarray) -> np.ndarray:
    """(..., 2) r and g of linear (..., 3) colours."""
    colours = np.maximum(colours, 1e-30)
    return colours[..., :2] / colours.sum(axis=-1, keepdims=True)


def log_colour(colours: np.ndarray) -> np.ndarray:
    """The logarithm of linear (..., 3) colours, in which a change of light is nearly a shift."""
    floor = _DARKEST_CHANNEL * colours.max(axis=-1, keepdims=True) + 1e-30
    return np.log(np.maximum(colours, floor))


def centred(log_colours: np.ndarray) -> np.ndarray:
    """Log colours without their brightness."""
    return log_colours @ _CENTRING


def channel_weights(log_colours: np.ndarray) -> np.ndarray:
    """The relative precision of each log channel: about 1, and less for one that is nearly dark."""
    darkness = np.exp(log_colours.max(axis=-1, keepdims=True) - log_colours)
    return 1 / (1 + (_BLEED * darkness) ** 2)
