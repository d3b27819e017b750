"""The colours of the lights, and of patches under lights that they were not taught under."""

from collections.abc import Sequence

import numpy as np

from bayes_color.objects.colour.chroma import centred, channel_weights, log_colour
from bayes_color.objects.database import ObjectDatabase, Patch

DAYLIGHT_AXIS = np.array([0.3, 0.0, -0.42])
"""The change in log RGB from noon daylight to a low sun; its opposite leads to blue sky."""

# The background may differ from light to light, so it counts only where no object links them.
_BACKGROUND_WEIGHT = 0.02


def taught_colours(patches: Sequence[Patch], lights: Sequence[str]) -> np.ndarray:
    """(patches, lights, 3) log colours; NaN where a patch was not taught."""
    colours = np.full((len(patches), len(lights), 3), np.nan)
    for row, patch in zip(colours, patches, strict=True):
        for light in patch.vertices:
            row[lights.index(light)] = patch.colour(light)
    return log_colour(colours)


def light_gains(database: ObjectDatabase) -> dict[str, np.ndarray]:
    """The `fit_gains` of each of a database's lights."""
    lights = database.illuminants
    colours = taught_colours([p for known in database.objects for p in known.patches], lights)
    around = taught_colours(database.background, lights)
    shares = np.array([p.share for p in database.background])[:, None, None] * ~np.isnan(around)
    cover = shares.sum(axis=0)
    backdrop = (shares * np.nan_to_num(around)).sum(axis=0) / np.where(cover > 0, cover, np.nan)
    return dict(zip(lights, fit_gains(colours, backdrop), strict=True))


def fit_gains(colours: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    """Each light's log RGB about their mean: a least-squares fit of colour = patch + light.

    Args:
        colours, backdrop: (patches, lights, 3) and (lights, 3) log colours; NaN where not seen.
    """
    weights = np.nan_to_num(channel_weights(colours))
    weights = np.concatenate([weights, _BACKGROUND_WEIGHT * ~np.isnan(backdrop[None])])
    colours = np.nan_to_num(np.concatenate([colours, backdrop[None]]))
    gains = np.empty(backdrop.shape)
    for channel in range(3):
        weight, value = weights[..., channel], colours[..., channel]
        mixing = weight / np.maximum(weight.sum(axis=1, keepdims=True), 1e-9)
        normal = np.diag(weight.sum(axis=0) + 1e-6) - weight.T @ mixing
        about_mean = value - (mixing * value).sum(axis=1, keepdims=True)
        gains[:, channel] = np.linalg.solve(normal, (weight * about_mean).sum(axis=0))
    return gains


def predict_colours(colours: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Fill the gaps in (patches, lights, 3) log colours, by von Kries's model.

    A colour moves by the lights' gains from the nearest light that it was taught under.
    """
    distances = np.linalg.norm(centred(gains[:, None] - gains[None]), axis=-1)
    sources = np.where(np.isnan(colours[:, None, :, 0]), np.inf, distances).argmin(axis=2)
    predicted = np.take_along_axis(colours - gains, sources[..., None], axis=1) + gains
    return np.where(np.isnan(colours), predicted, colours)
