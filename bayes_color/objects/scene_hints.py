"""What a scene model has already worked out about a frame, in the terms of its regions."""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.materials import SceneLabels
from bayes_color.materials.model import SHADOW
from bayes_color.objects.chroma import centred, log_colour
from bayes_color.objects.survey import Survey

# The prior of a shadow: with no scene model, and the least doubt that one leaves.
_SHADED, _SHADE_DOUBT = 0.07, 0.03
# The shade around a region is measured over this share of the frame's side.
_SURROUNDINGS = 0.1
# How much less often an object is a region that passes for a known material.
_PASSES_FOR_MATERIAL = 0.4


@dataclass(frozen=True, eq=False)
class SceneHints:
    """Priors, each of which the frame's own evidence can overrule.

    Attributes:
        shaded: For each region, the probability that it lies in a shadow.
        odds: For each region, a factor on its odds of being an object.
        cast: The light's log colour about the site's typical light, without brightness.
        shadow: The log gains that turn the light into that of its shadows.
    """

    shaded: np.ndarray
    odds: np.ndarray
    cast: np.ndarray | None = None
    shadow: np.ndarray | None = None


def scene_hints(labels: SceneLabels | None, survey: Survey, step: int) -> SceneHints:
    """The hints of a scene model's labels; with none, the same priors for every region."""
    count = len(survey.sizes)
    if labels is None or not labels.illumination:
        return SceneHints(np.full(count, _SHADED), np.ones(count))
    rows, columns = survey.regions.shape
    centres = np.s_[step // 2 : rows * step : step, step // 2 : columns * step : step]
    is_known = labels.materials[centres] != UNKNOWN
    # The scene model cannot tell a dark object from a shaded one, so ask the ground around it.
    is_shaded = is_known & (labels.lights[centres] == SHADOW + 1)
    window = (round(_SURROUNDINGS * np.sqrt(rows * columns)) | 1,) * 2
    x, y = ((survey.places + 1) / 2 * (columns, rows)).astype(int).T
    shade, ground = (cv2.blur(m * np.float32(1), window)[y, x] for m in (is_shaded, is_known))
    shaded = (shade + 0.01 * _SHADED) / (ground + 0.01)
    known = np.bincount(survey.regions[is_known] + 1, minlength=count + 1)[1:] / survey.sizes

    light, *shadows = log_colour(np.array([light.colour for light in labels.illumination]))
    return SceneHints(
        shaded=shaded.astype(float).clip(_SHADE_DOUBT, 1 - _SHADE_DOUBT),
        odds=_PASSES_FOR_MATERIAL**known,
        cast=centred(light),
        shadow=shadows[0] - light if shadows else None,
    )
