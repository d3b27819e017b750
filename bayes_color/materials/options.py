"""What the user can tell the inference: p(o), and p(w) by time of day."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayes_color.errors import InputError
from bayes_color.materials.model import SHADOW, SceneModel

_TIMED = re.compile(r"(.*)@(\d+(?:\.\d*)?)-(\d+(?:\.\d*)?)")


@dataclass(frozen=True)
class MaterialOptions:
    """How to label a frame.

    Attributes:
        detect_unknown: If false, every pixel gets a known material.
        material_priors: Factors on p(o) by name; 1 if not given. 0 rules a material out.
        light_priors: Factors on p(w) by name. ``"sun@19-6": 0`` holds from 19:00 to 6:00 only.
        hour: The frame's time of day, from 0 to 24. Without it, timed priors are left out.
    """

    detect_unknown: bool = True
    material_priors: Mapping[str, float] = field(default_factory=dict)
    light_priors: Mapping[str, float] = field(default_factory=dict)
    hour: float | None = None

    def material_weights(self, scene: SceneModel) -> np.ndarray:
        """The factor on each label's prior, the background first."""
        weights = np.ones(len(scene.classes) + 1)
        for name, weight in self.material_priors.items():
            weights[1 + _checked_index(name, weight, scene.classes, "material")] = weight
        if not weights[1:].any():
            raise InputError("the material priors rule out every material")
        weights[1:] /= weights[1:].max()
        return weights

    def light_weights(self, scene: SceneModel) -> np.ndarray:
        """The factor on each light class's prior at this hour."""
        if self.hour is not None and not 0 <= self.hour <= 24:
            raise InputError(f"the hour must be from 0 to 24, not {self.hour}")
        weights = np.ones(len(scene.lights))
        for key, weight in self.light_priors.items():
            timed = _TIMED.fullmatch(key)
            index = _checked_index(timed[1] if timed else key, weight, scene.lights, "light")
            if not timed or self._is_between(float(timed[2]), float(timed[3])):
                weights[index] *= weight
        if not np.delete(weights, SHADOW).any():
            raise InputError("the light priors rule out every light that can cast a shadow or none")
        return weights

    def _is_between(self, start: float, end: float) -> bool:
        if max(start, end) > 24:
            raise InputError(f"a light prior's hours must be from 0 to 24, not {start:g}-{end:g}")
        return self.hour is not None and (self.hour - start) % 24 < ((end - start) % 24 or 24)


def _checked_index(name: str, weight: float, names: Sequence[str], kind: str) -> int:
    if name not in names:
        raise InputError(f"the scene has no {kind} '{name}'; it has {', '.join(names)}")
    if not (math.isfinite(weight) and weight >= 0):
        raise InputError(f"the prior of '{name}' must be a finite number, 0 or more, not {weight}")
    return names.index(name)
