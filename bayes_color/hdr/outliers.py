"""The errors that Gaussian noise does not cover, although nothing has moved."""

from collections.abc import Sequence

import numpy as np

from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.matches import compare_frames
from bayes_color.hdr.samples import Samples

# Squared deviations. Anything larger is a moving object.
_LARGEST = 64
# The 97th percentile of chi-square with three degrees of freedom.
_GAUSSIAN_TAIL = 8.95
_MOST_TOLERANCE = 3.0
_FEWEST = 100


def fit_outliers(samples: Sequence[Samples], camera: CameraModel) -> CameraModel:
    """The camera with its `crosstalk` and `tolerance` measured.

    Colour processing lets a clipped channel disturb the others. Compression and sharpening give
    rare, large errors, often in all three channels at once.
    """
    beside_clipped, whole_pixels = [], []
    for bracket in samples:
        for a, b in bracket.pairs():
            pair = compare_frames(bracket, a, b, camera)
            squares, is_whole = pair.difference**2 / pair.variance, pair.unclipped.all(axis=0)
            is_beside = pair.unclipped & ~is_whole & (pair.high < 0.95 * camera.clip_level)
            beside_clipped.append(squares[is_beside])
            whole_pixels.append(squares.sum(axis=0)[is_whole])
    beside, whole = (
        values[values < _LARGEST] for values in map(np.concatenate, (beside_clipped, whole_pixels))
    )
    # The damage is to some colours only, so a median would miss it.
    crosstalk = beside.mean() if len(beside) > _FEWEST else 1
    tail = np.percentile(whole, 97) / _GAUSSIAN_TAIL if len(whole) > _FEWEST else 1
    return camera.replace(
        crosstalk=round(float(crosstalk), 2) if crosstalk > 2 else 1.0,
        tolerance=round(min(float(tail), _MOST_TOLERANCE), 2) if tail > 1.5 else 1.0,
    )
