"""What the recognition stage hands to the ground stage."""

from typing import NamedTuple

import numpy as np


class FrameLabels(NamedTuple):
    """One frame's material labels, their confidence, and the names of ids 1, 2, ..."""

    materials: np.ndarray
    confidence: np.ndarray
    classes: list[str]
