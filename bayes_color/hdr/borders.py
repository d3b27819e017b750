"""Borders that hold no picture, as a program leaves them when it registers a bracket."""

import cv2
import numpy as np

from bayes_color.hdr.bracket import Bracket

# Resampling has blended the fill into the picture beside it.
_BLEND = np.ones((5, 5), np.uint8)
# A larger area of one pure colour is part of the scene.
_LARGEST_SHARE = 0.3


def find_borders(bracket: Bracket) -> np.ndarray | None:
    """For each pixel, a uint64 whose bit k is set if frame k has a pure primary there.

    Only a fill that reaches a corner of the frame counts. Returns None if no frame has one.
    """
    top, missing = np.iinfo(bracket.stack.dtype).max, None
    corners = bracket.stack[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    is_fill = (np.sort(corners) == (0, 0, top)).all(axis=2)
    for k in np.flatnonzero(is_fill.any(axis=1)).tolist():
        colour = corners[k][is_fill[k]][0]
        mask = cv2.dilate(cv2.inRange(bracket.frames[k], colour, colour), _BLEND)
        missing = np.zeros(mask.shape, np.uint64) if missing is None else missing
        missing[mask > 0] |= np.uint64(1 << k)
    if missing is None:
        return None
    # What every frame shows is no border of one, and nor is much of the picture.
    missing[missing == np.uint64(2 ** len(bracket) - 1)] = 0
    return missing if 0 < np.count_nonzero(missing) < _LARGEST_SHARE * missing.size else None
