"""What the values of a label image mean, and the frames that models learn from."""

from dataclasses import dataclass

import numpy as np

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
    """

    name: str
    radiance: Radiance
    labels: np.ndarray | None = None
    lights: np.ndarray | None = None
