"""Tells a new thing from the site itself: a lamp that has come on, low sun, or moving leaves."""

import cv2
import numpy as np

from bayes_color.materials import SceneModel
from bayes_color.objects import Detection
from bayes_color.radiance import Radiance

# The log odds of being novel under which appearance is sure of a taught material. They must hold
# for this share of the region, whose rim is blurred.
_SURELY_TAUGHT, _SHARE = -2.0, 0.8
# A lamp covers under this share of the frame, and its core this share of the lamp.
_LARGEST_LAMP, _CORE_SHARE = 0.01, (0.15, 0.5)
# Against the ground around it: the core in every channel, red over blue in the glow, and the
# darkest part of the glow. A white car has dark windows, and red or orange paint is far warmer.
_CORE, _WARMTH, _DARKEST = 2.5, (1.3, 2.2), 0.3


def is_scenery(scene: SceneModel, radiance: Radiance, thing: Detection) -> bool:
    """Whether a changed region is a lamp, or looks like nothing but the taught materials."""
    assert thing.mask is not None
    if _is_lamp(radiance.mean, thing.box, thing.mask):
        return True
    if scene.site_appearance is None:
        return False
    novel = scene.site_appearance.novelty_in(radiance.mean, scene.shape, thing.box)
    return novel is not None and bool(np.mean(novel[thing.mask] < _SURELY_TAUGHT) >= _SHARE)


def _is_lamp(mean: np.ndarray, box: tuple[int, int, int, int], mask: np.ndarray) -> bool:
    """Whether a region is a small white core in a warm glow."""
    x, y, width, height = box
    if width * height > _LARGEST_LAMP * mean.shape[0] * mean.shape[1]:
        return False
    left, top = max(x - width // 4, 0), max(y - height // 4, 0)
    window = mean[top : y + height * 5 // 4, left : x + width * 5 // 4]
    borders = y - top, len(window) + top - y - height, x - left, window.shape[1] + left - x - width
    inside = cv2.copyMakeBorder(mask.view(np.uint8), *borders, cv2.BORDER_CONSTANT).view(bool)
    if inside.all():
        return False
    ratios = window[inside] / np.maximum(np.median(window[~inside], axis=0), 1e-20)
    is_core = ratios.min(axis=1) > _CORE
    if not _CORE_SHARE[0] < is_core.mean() < _CORE_SHARE[1]:
        return False
    glow = ratios[~is_core]
    red, _, blue = glow.mean(axis=0)
    is_warm = _WARMTH[0] * blue < red < _WARMTH[1] * blue
    return bool(is_warm and np.quantile(glow, 0.05, axis=0).min() > _DARKEST)
