"""Materials, light and the unknown, after Tsin, Collins, Ramesh and Kanade (CVPR 2001).

Training is in `bayes_color.materials.training`, which alone needs scikit-learn.
"""

from bayes_color.materials.inference import Light, SceneLabels, classify, warm_up
from bayes_color.materials.model import SceneModel
from bayes_color.materials.options import MaterialOptions
from bayes_color.materials.site_map.adaptation import adapt_site_map

__all__ = [
    "Light",
    "MaterialOptions",
    "SceneLabels",
    "SceneModel",
    "adapt_site_map",
    "classify",
    "warm_up",
]
