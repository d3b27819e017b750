"""A frame against a fixed camera's site map.

With each cell's own reflectance divided out, the scene is one white material. The same likelihood
and light estimation then tell shadows, which scale a cell, from changes, which replace it.
"""

from dataclasses import dataclass

import numpy as np

from bayes_color.materials.alignment import drift, pattern, shifted
from bayes_color.materials.cells import (
    COLOUR,
    NOISE,
    ROUGHNESS,
    SHADING,
    brightness,
    grid_sample,
    roughness,
)
from bayes_color.materials.illumination import Candidates, LightProblem, Scored, posterior
from bayes_color.materials.model import LightClasses, Reflectances, SiteMap, colour_covariance

_SAMPLE = 1200
_INDEPENDENT = 150
_WINDOW_SPREAD = 0.2
_CHANGE_PRIOR = 0.1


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
        weight,
        colour,
        covariance[:, None, :, None],
        np.array(rough).T,
        label > 0,
    )


RATIO_MODES = _ratio_modes()


@dataclass(frozen=True, eq=False)
class Comparison:
    """A frame explained by the map.

    Attributes:
        ratio: Its cells, with the map's reflectance divided out.
        changed: (h, w) the probability that a cell is no longer what the map holds.
        shade: (h, w) from 0, lit, to 1, in shadow.
    """

    ratio: np.ndarray
    light: Scored
    changed: np.ndarray
    shade: np.ndarray


def locate(site: SiteMap, cells: np.ndarray) -> np.ndarray | None:
    """The frame's drift from the map, or None if it shows another view."""
    (height, width), (own_height, own_width) = cells.shape[1:], site.colour.shape[1:]
    if abs(np.log(height * own_width / (width * own_height))) > 0.03:
        return None
    return drift(site.pattern, pattern(brightness(cells)))


def moved(site: SiteMap, shift: np.ndarray, shape: tuple[int, ...]) -> SiteMap:
    """The map on a drifted frame's grid."""
    return SiteMap(
        shifted(site.colour, shift, shape),
        shifted(site.variation, shift, shape, blend=False),
        shifted(site.materials, shift, shape, blend=False),
    )


def compare(
    site: SiteMap,
    lights: LightClasses,
    cells: np.ndarray,
    light_weights: np.ndarray,
    previous: Candidates | None = None,
) -> Comparison:
    """Estimate the light, the shadows and the changes of a frame that is aligned with the map."""
    ratio = np.empty_like(cells)
    np.subtract(cells[COLOUR], site.colour, out=ratio[COLOUR])
    np.add(cells[NOISE], site.variation[1], out=ratio[NOISE])
    ratio[SHADING] = site.variation[0]
    ratio[ROUGHNESS] = roughness(brightness(ratio)) - site.variation[2]
    ratio[ROUGHNESS] -= np.median(grid_sample(ratio[ROUGHNESS], _SAMPLE))
    sample = grid_sample(ratio, _SAMPLE)
    problem = LightProblem(
        RATIO_MODES,
        lights.gains_only(),
        sample,
        np.ones((1, 2, sample[0].size), np.float32),
        light_weights,
        _INDEPENDENT,
        _WINDOW_SPREAD,
        haze_spread=1e-4,
    )
    light = problem.solve() if previous is None else problem.resume(previous)
    priors = np.repeat([[_CHANGE_PRIOR], [1 - _CHANGE_PRIOR]], cells.shape[1], axis=1)
    probabilities, shade = posterior(RATIO_MODES, light, ratio, priors)
    return Comparison(ratio, light, probabilities[0], shade)
