"""Exposure brackets to radiance and its variance."""

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration import calibrate
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.fusion import fuse

__all__ = ["Bracket", "CameraModel", "calibrate", "fuse"]
