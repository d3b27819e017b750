"""A frame against a fixed camera's site map.

With each cell's own reflectance divided out, the scene is one white material. The same likelihood
and light estimation then find the sun and the shadow, and what they cannot explain is a change.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.materials.features import (
    COLOUR,
    NOISE,
    ROUGHNESS,
    SHADING,
    brightness,
    grid_sample,
    roughness,
    sampled,
    typical,
)
from bayes_color.materials.illumination import LightEstimate, LightProblem
from bayes_color.materials.model import LightClasses, Reflectances, SiteMap, colour_covariance
from bayes_color.materials.site_map.alignment import drift, pattern, shifted
from bayes_color.materials.site_map.change_odds import Lighting, colour_odds, structure_odds
from bayes_color.materials.site_map.changes import changed_regions

# The cells that the light is estimated from, and how many independent ones they are worth. Each
# has its own reflectance divided out, so they are worth more than in a frame without a map.
_SAMPLE, _INDEPENDENT = 1200, 150
# The shallowest shadow in log brightness, since shade is measured as a share of it.
_FAINTEST = np.float32(-0.3)


def _ratio_modes() -> Reflectances:
    # Label, weight, mean and spread of log brightness, spread of hue, and roughness.
    label, weight, level, spread, hue, *rough = np.array(
        [
            (0, 0.7, 0.0, 0.9, 0.07, 1.0, 0.7),  # Something grey.
            (0, 0.3, 0.0, 0.9, 0.4, 1.0, 0.7),  # Something coloured.
            (1, 0.9, 0.0, 0.07, 0.015, 0.0, 0.25),  # Unchanged.
            (1, 0.1, -0.35, 0.2, 0.02, 0.0, 0.25),  # Wet: darker, with its hue and texture.
        ]
    ).T
    colour = np.exp(level)[:, None, None] * np.ones((1, 3))
    covariance = np.array(list(map(colour_covariance, spread, hue))) * colour**2
    return Reflectances(
        label.astype(int),
        weight.copy(),
        colour,
        covariance.reshape(-1, 1, 3, 1, 3),
        np.stack([np.transpose(rough), [[0, 1]] * len(label)], axis=1),
        label > 0,
    )


RATIO_MODES = _ratio_modes()


@dataclass(frozen=True, eq=False)
class MapComparison:
    """What a frame shows against the map: its drift, its light and its changes.

    Attributes:
        shift: Its `drift`.
        changed: (h, w) the probability that a cell is no longer what the map holds.
        shade: (h, w) from 0, lit, to 1, in shadow.
    """

    shift: np.ndarray
    light: LightEstimate
    changed: np.ndarray
    shade: np.ndarray


def locate(site: SiteMap, cells: np.ndarray) -> np.ndarray | None:
    """The frame's drift from the map, or None if it shows another view."""
    (height, width), (own_height, own_width) = cells.shape[1:], site.colour.shape[1:]
    if abs(np.log(height * own_width / (width * own_height))) > 0.03:
        return None
    return drift(site.pattern, pattern(brightness(cells)))


def compare(
    site: SiteMap,
    shift: np.ndarray,
    lights: LightClasses,
    cells: np.ndarray,
    light_weights: np.ndarray,
    previous: LightEstimate | None = None,
) -> MapComparison:
    """Estimate the light, the shadows and the changes of a frame that has drifted by `shift`."""
    shape = cells.shape[1:]
    mapped = shifted(site.colour, shift, shape)
    level = brightness(cells) - brightness(mapped)
    edges = roughness(level)
    sample = grid_sample(cells, _SAMPLE)
    sample[COLOUR] -= grid_sample(mapped, _SAMPLE)
    sample[ROUGHNESS] = grid_sample(edges, _SAMPLE)
    light = _estimate_light(site, sample, lights, light_weights, previous)

    is_sunny = light.shadow > 0
    tolerances = shifted(site.tolerances[int(is_sunny)], shift, shape, blend=False)
    edges -= tolerances[2]
    edges -= typical(edges)
    gains, tint = light.parameters[:6].reshape(2, 3).astype(np.float32)
    lit, shaded = light.windows
    level -= cv2.resize(lit + gains.mean(), shape[::-1])
    # A clipped cell may be as bright as the map expects.
    level[np.isinf(brightness(cells[NOISE])) & (level < 0)] = 0
    depth = cv2.resize(np.minimum(shaded - lit + tint.mean(), _FAINTEST) * is_sunny, shape[::-1])
    changed = changed_regions(
        colour_odds(cells, mapped, tolerances, Lighting(gains, level, depth, tint * is_sunny)),
        structure_odds(cells, mapped, edges, is_sunny),
    )
    shade = np.clip(level / depth, 0, 1) if is_sunny else np.zeros_like(level)
    return MapComparison(shift, light, changed, shade)


def _estimate_light(
    site: SiteMap,
    sample: np.ndarray,
    lights: LightClasses,
    light_weights: np.ndarray,
    previous: LightEstimate | None,
) -> LightEstimate:
    variation = sampled(site.variation, sample.shape[1:]).mean(axis=0)
    sample[NOISE] += variation[1]
    sample[SHADING] = variation[0]
    sample[ROUGHNESS] -= variation[2]
    sample[ROUGHNESS] -= typical(sample[ROUGHNESS])
    problem = LightProblem(
        RATIO_MODES,
        lights.gains_only,
        sample,
        np.ones((1, 2, sample[0].size), np.float32),
        light_weights,
        _INDEPENDENT,
    )
    return (problem.solve() if previous is None else problem.resume(previous)).estimate
