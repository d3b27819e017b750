"""Cameras that take brackets: VISCA and UVC control, video capture, and the rig that runs them."""

from bayes_color.camera.profile import Profile
from bayes_color.camera.rig import CameraRig, Status
from bayes_color.camera.settings import CameraSettings

__all__ = ["CameraRig", "CameraSettings", "Profile", "Status"]
