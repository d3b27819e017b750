"""Exposure brackets to radiance and its variance."""

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration.fit import calibrate
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.exposure_check.check import explains
from bayes_color.hdr.fusion.pipeline import (
    Content,
    Fusion,
    fuse,
    fuse_with_report,
    radiance_of,
    warm_up,
)

__all__ = [
    "Bracket",
    "CameraModel",
    "Content",
    "Fusion",
    "calibrate",
    "explains",
    "fuse",
    "fuse_with_report",
    "radiance_of",
    "warm_up",
]
