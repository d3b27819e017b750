"""Exposure brackets to radiance and its variance."""

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration import calibrate
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.fusion import Fusion, fuse, fuse_with_report, warm_up
from bayes_color.hdr.survey import explains

__all__ = [
    "Bracket",
    "CameraModel",
    "Fusion",
    "calibrate",
    "explains",
    "fuse",
    "fuse_with_report",
    "warm_up",
]
