"""Letting a site map follow slow change, such as the seasons."""

from dataclasses import replace

import numpy as np

from bayes_color.errors import InputError
from bayes_color.materials import site_map
from bayes_color.materials.alignment import shifted
from bayes_color.materials.cells import COLOUR, NOISE, cell_size, observe
from bayes_color.materials.illumination import posterior
from bayes_color.materials.inference import SceneLabels
from bayes_color.materials.model import SceneModel, SiteMap
from bayes_color.radiance import Radiance


def adapt_site_map(
    scene: SceneModel, radiance: Radiance, labels: SceneLabels, rate: float
) -> SceneModel:
    """A copy of the scene whose map has moved a fraction `rate` towards a classified frame.

    The light is divided out first. Shadows and clipped cells teach nothing. If the map was not in
    use for the frame, the scene itself is returned.
    """
    if not 0 <= rate <= 1:
        raise InputError(f"the site map's rate must be from 0 to 1, not {rate}")
    site, memory = scene.site_map, labels.memory
    if site is None or memory is None or memory.map_light is None:
        return scene
    cells = observe(radiance, cell_size(radiance.shape, scene.shape))
    shift = site_map.locate(site, cells)
    if shift is None:
        return scene
    seen = site_map.moved(site, shift, cells.shape[1:])
    found = site_map.compare(
        seen, scene.light_classes, cells, memory.light_weights, memory.map_light
    )
    lit = found.light.parameters[0, :3, None, None].astype(np.float32)
    weight = rate * (found.shade < 0.25) * np.isfinite(cells[NOISE]).all(axis=0)
    priors = np.ones((len(site.materials), cells.shape[1]))
    materials, _ = posterior(scene.reflectances, memory.light, cells, priors)
    steps = np.concatenate([found.ratio[COLOUR] - lit, materials - seen.materials]) * weight
    steps = shifted(steps.astype(np.float32), -shift, site.colour.shape[1:])
    materials = np.clip(site.materials + steps[3:], 0, 1)
    return replace(scene, site_map=SiteMap(site.colour + steps[:3], site.variation, materials))
