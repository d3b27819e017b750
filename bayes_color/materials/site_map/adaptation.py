"""Letting a site map follow slow change, such as the seasons."""

from dataclasses import replace

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.materials.features import COLOUR, NOISE, cell_size, extract_features
from bayes_color.materials.illumination import posterior
from bayes_color.materials.inference import SceneLabels
from bayes_color.materials.model import SceneModel, SiteMap
from bayes_color.materials.site_map.alignment import shifted
from bayes_color.materials.site_map.comparison import compare, locate
from bayes_color.radiance import Radiance

# `SiteMap.hidden` reaches this after one time constant.
_LASTING = 1 - np.exp(-1)


def adapt_site_map(
    scene: SceneModel, radiance: Radiance, labels: SceneLabels, rate: float
) -> SceneModel:
    """A copy of the scene whose map has moved a fraction `rate` towards a classified frame.

    The light is divided out first. Shadows, clipped cells and materials that come and go teach
    nothing. A changed region enters all at once when it has lasted for about 1 / `rate` frames. If
    the map was not in use for the frame, the scene itself is returned.
    """
    if not 0 <= rate <= 1:
        raise InputError(f"the site map's rate must be from 0 to 1, not {rate}")
    site, state = scene.site_map, labels.state
    if site is None or state is None or state.map_light is None:
        return scene
    cells = extract_features(radiance, cell_size(radiance.shape, scene.shape))
    shift = locate(site, cells)
    if shift is None:
        return scene
    found = compare(site, shift, scene.light_classes, cells, state.light_weights, state.map_light)
    lit = found.light.parameters[:3, None, None].astype(np.float32)
    priors = np.repeat(~site.transient[:, None], cells.shape[1], axis=1).astype(float)
    materials, _ = posterior(scene.reflectances, state.light, cells, priors)
    usable = (found.shade < 0.25) & np.isfinite(cells[NOISE]).all(axis=0)
    materials[site.transient] = 0
    ids = cv2.resize(labels.materials, usable.shape[::-1], interpolation=cv2.INTER_NEAREST)
    is_transient = np.isin(ids, np.flatnonzero(site.transient))
    flags = [found.changed * ~is_transient, usable & ~is_transient]
    seen = np.concatenate([cells[COLOUR] - lit, materials, flags])
    *planes, changed, usable = shifted(seen, -shift, site.hidden.shape)
    is_changed, step = changed > 0.5, np.float32(rate)
    hidden = site.hidden + step * (is_changed - site.hidden)
    # A blend of a car and its bay would be neither, and would leave a ghost when the car goes.
    weight = np.where(is_changed, hidden > _LASTING, step) * (usable > 0.99)
    old = np.concatenate([site.colour, site.materials])
    new = old + weight * (np.array(planes) - old)
    return replace(scene, site_map=SiteMap(new[:3], site.variation, new[3:], hidden * (weight < 1)))
