"""What the values of a label image mean, and the frames that models learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.boxes import Boxes
from bayes_color.radiance import Radiance

UNKNOWN = 0
"""None of the known classes."""
UNLABELLED = 255
"""Not labelled or, in a result, cannot tell."""
LIT, CAST_SHADOW = 1, 2
"""The values of a data set's light labels."""


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    """One frame of a data set.

    Attributes:
        name: The stem of its file or folder.
        labels: (H, W) uint8 class ids, or None if it has no label image.
        lights: (H, W) uint8 of `LIT`, `CAST_SHADOW` and `UNLABELLED`, or None.
        boxes: Its objects, if they were boxed: all that lies outside them is then no object.
    """

    name: str
    radiance: Radiance
    labels: np.ndarray | None = None
    lights: np.ndarray | None = None
    boxes: Boxes | None = None


def lit_or_shadow(lights: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A result's light ids as `LIT` or `CAST_SHADOW`, by their names; `UNLABELLED` otherwise."""
    kinds = np.full(256, UNLABELLED, np.uint8)
    kinds[1 : 1 + len(names)] = [CAST_SHADOW if n.startswith("shadow") else LIT for n in names]
    return cv2.LUT(lights, kinds)
