"""A bracket to radiance and its variance."""

import numpy as np

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration import calibrate
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.radiance import Radiance


def fuse(bracket: Bracket, camera: CameraModel | None = None) -> Radiance:
    """The inverse-variance mean of the exposures."""
    camera = camera or calibrate(bracket)
    total = np.zeros(bracket.frames[0].shape, np.float32)
    weights = np.zeros_like(total)
    for frame, exposure in zip(bracket.frames, bracket.exposures.tolist(), strict=True):
        sample = camera.linearize(frame)
        total += sample.mean * exposure / sample.variance
        weights += exposure**2 / sample.variance
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.where(weights > 0, total / weights, 1 / bracket.exposures.min())
        return Radiance(mean, 1 / weights, camera.id)
