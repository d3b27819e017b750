"""Recovering a camera model from its brackets."""

from collections.abc import Sequence

import cv2
import numpy as np

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.progress import Progress, silent


def calibrate(brackets: Bracket | Sequence[Bracket], progress: Progress = silent) -> CameraModel:
    """Recover the response from the first bracket."""
    bracket = brackets if isinstance(brackets, Bracket) else brackets[0]
    curve = cv2.createCalibrateDebevec(200).process(
        list(bracket.frames), bracket.exposures.astype(np.float32)
    )[:, 0, 1]
    response = np.maximum.accumulate(curve / curve[254]).tolist()
    return CameraModel.from_dict(CameraModel.srgb().to_dict() | {"response": response})
