"""Variance for the levels at which no single response fits all the frames.

Many cameras shape their highlights anew for each picture. The fit of the noise takes such a frame
for an outlier, yet a highlight may be seen in no other.
"""

from collections.abc import Sequence

import numpy as np

from bayes_color.hdr.calibration.matches import compare_frames
from bayes_color.hdr.calibration.noise import informative_pairs
from bayes_color.hdr.camera_model import CameraModel, factor_levels
from bayes_color.hdr.samples import PixelSamples

# Three times as fine as the noise factors, since a misfit is narrow; each needs enough values.
_KNOTS, _FEWEST = factor_levels(34), 50
# Squared deviations: what the fitted noise already holds, and where a moving object is likelier.
_IN_NOISE, _IS_MOTION = 0.5, 36.0


def allow_for_misfit(samples: Sequence[PixelSamples], camera: CameraModel) -> CameraModel:
    """The camera, with enough noise in its upper levels to cover each frame's offset there."""
    excess = np.zeros((3, len(_KNOTS)))
    for bracket in samples:
        pairs = np.array(bracket.pairs())
        telling = pairs[informative_pairs(np.divide(*bracket.exposures[pairs.T]))]
        worst = np.max([_excess(bracket, a, b, camera) for a, b in telling], axis=0)
        excess += worst / len(samples)
    # Lower down, longer exposures see the same light and even the offsets out.
    excess[:, camera.clip_level / 2 > _KNOTS] = 0
    if not excess.any():
        return camera
    factors = [np.interp(_KNOTS, factor_levels(len(row)), row) for row in camera.noise_factors]
    return camera.replace(noise_factors=(factors * (1 + excess)).round(4).clip(1e-4, 1e4).tolist())


def _excess(samples: PixelSamples, a: int, b: int, camera: CameraModel) -> np.ndarray:
    """(3, knots) the squared offset between two frames, over the variance of the longer one."""
    pair = compare_frames(samples, a, b, camera)
    knots = np.rint(np.sqrt(pair.high / 255) * (len(_KNOTS) - 1)).astype(int)
    cells = (knots + len(_KNOTS) * np.arange(3)[:, None])[pair.unclipped]
    variances = pair.variance[pair.unclipped]
    residuals = pair.difference[pair.unclipped] / np.sqrt(variances)
    counts = np.bincount(cells, minlength=3 * len(_KNOTS))
    known = np.flatnonzero(counts >= _FEWEST)
    middles = np.lexsort((residuals, cells))[(np.cumsum(counts) - counts // 2)[known]]
    squares = residuals[middles] ** 2
    typical = np.bincount(cells, variances)[known] / counts[known]
    offsets = np.zeros(len(counts))
    offsets[known] = np.maximum(squares - _IN_NOISE, 0) * (squares < _IS_MOTION) * typical
    # Either frame may be the one that is off, so each takes half.
    own = camera.variance(_KNOTS, samples.gains[b], camera.top_code(samples.codes.dtype))
    return offsets.reshape(3, -1) / own / 2
