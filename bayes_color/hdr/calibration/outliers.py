"""The errors that Gaussian noise does not cover, although nothing has moved."""

from collections.abc import Sequence

import numpy as np

from bayes_color.hdr.calibration.matches import compare_frames, signals_and_weights
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.samples import PixelSamples
from bayes_color.hdr.tables import ALLOWANCE_FOR_PIXEL, ALLOWANCE_FOR_VALUE

# More tolerance would let ghosts through, and fewer values show no tail.
_MOST_TOLERANCE, _FEWEST = 3.0, 100


def fit_outliers(samples: Sequence[PixelSamples], camera: CameraModel) -> CameraModel:
    """The camera with its `crosstalk` and `tolerance` measured."""
    return camera.replace(
        crosstalk=round(_crosstalk(samples, camera), 2),
        tolerance=round(_tolerance(samples, camera), 2),
    )


def _crosstalk(samples: Sequence[PixelSamples], camera: CameraModel) -> float:
    """How much a clipped channel disturbs the others, through the camera's colour processing."""
    residuals = []
    for bracket in samples:
        for a, b in bracket.pairs():
            pair = compare_frames(bracket, a, b, camera)
            beside_clipped = pair.unclipped & ~pair.unclipped.all(axis=0)
            beside_clipped &= pair.high < 0.95 * camera.clip_level
            residuals.append((pair.difference / np.sqrt(pair.variance))[beside_clipped])
    squares = np.concatenate(residuals) ** 2
    # The damage is to some colours only, so a median would miss it. The largest are moving objects.
    squares = squares[squares < 64]
    variance = squares.mean() if len(squares) > _FEWEST else 1
    return float(variance) if variance > 2 else 1.0


def _tolerance(samples: Sequence[PixelSamples], camera: CameraModel) -> float:
    """How far compression and sharpening push still pixels past fusion's test for ghosts."""
    misfits = np.concatenate([_misfits(bracket, camera) for bracket in samples])
    still = misfits[misfits < 2 * _MOST_TOLERANCE]
    tail = np.percentile(still, 96) if len(still) > _FEWEST else 1
    return float(np.clip(tail, 1, _MOST_TOLERANCE))


def _misfits(samples: PixelSamples, camera: CameraModel) -> np.ndarray:
    """Each pixel's chi-square over its allowance, in the frames where no channel is clipped."""
    frames = [signals_and_weights(samples, k, camera) for k in range(len(samples.codes))]
    signals, weights = np.array(frames).swapaxes(0, 1)
    clip_code = camera.clip_level * camera.top_code(samples.codes.dtype) / 255
    used = (samples.codes < clip_code).all(axis=1, keepdims=True)
    weights, exposures = weights * used, (samples.exposures / samples.exposures[-1])[:, None, None]
    mean = (weights * exposures * signals).sum(0) / ((weights * exposures**2).sum(0) + 1e-30)
    squares = (weights * (signals - exposures * mean) ** 2).sum(axis=(0, 1))
    return squares / (3 * ALLOWANCE_FOR_VALUE * used.sum(axis=(0, 1)) + ALLOWANCE_FOR_PIXEL)
