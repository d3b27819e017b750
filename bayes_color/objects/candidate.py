"""What a search hands to the finder's loop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Candidate(NamedTuple):
    """A place that attention chose, and that has been classified.

    Attributes:
        point: x and y of the point of attention.
        corners: (4,) its box.
        probabilities: That it is each of the database's objects.
        grow: Gives its pixels: the x and y of a window's corner, and the window's mask.
    """

    point: tuple[int, int]
    corners: np.ndarray
    probabilities: np.ndarray
    grow: Callable[[], tuple[int, int, np.ndarray]]
