"""The colour of the thing in a window, against each object's patches under the frame's light."""

import numpy as np

from bayes_color.boxes import areas
from bayes_color.objects import masks
from bayes_color.objects.illumination.estimate import LightModel
from bayes_color.objects.windows.evidence import Windows

# The side of a crop, and of the grid of colours that stands for the rest of the frame.
_CROP, _GRID = 12, 4
# Colour is never this sure, since a window may hold some other part of an object.
_MOST_ODDS = 100.0


class ColourEvidence:
    """A source of evidence that needs no fitting, since the database holds the patches."""

    def __init__(self, lights: LightModel, objects: np.ndarray) -> None:
        """`objects` (classes, objects) says which class is which of the database's objects."""
        self._lights, palette = lights, lights.palette
        rows = slice(palette.object_rows)
        self._shares = (palette.shares[rows] * objects[:, palette.labels[rows] - 1]).T

    def log_likelihoods(self, windows: Windows) -> np.ndarray:
        """See `Evidence`. The light is estimated from these windows and the frame at large."""
        pyramid, count, palette = windows.pyramid, len(windows.corners), self._lights.palette
        own = masks.foreground_colours(pyramid.crops(windows.corners, _CROP, masks.CONTEXT))
        frame = np.array([[0.0, 0.0, *pyramid.shape[::-1]]])
        around = pyramid.crops(frame, _GRID)[0].reshape(3, -1).T
        seen = palette.coordinates(np.concatenate([own, around]) / pyramid.median_brightness)
        # In cells of 2x2 pixels, of which a thing fills about half of its window.
        sizes = np.append(areas(windows.corners) / 8, np.full(_GRID**2, areas(frame) / 64))
        support = np.ones((len(seen), len(palette.labels)))
        # The grid's colours are taken to be no object.
        support[count:, : palette.object_rows] = 0
        joint = self._lights.estimate(seen, sizes, support).joint[:count]
        odds = joint[:, : palette.object_rows] @ self._shares
        odds /= joint[:, palette.object_rows :].sum(axis=1, keepdims=True) + 1e-300
        # Colour says nothing of an object whose patches were deleted.
        return np.log(odds.clip(_MOST_ODDS**-2, _MOST_ODDS)) * self._shares.any(axis=0)
