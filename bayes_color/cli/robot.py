"""Reads the options that describe a robot's camera."""

import functools
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.evaluation.free_space import Robot
    from bayes_color.ground import GroundProjection, Lens
    from bayes_color.io.sources import Recording
    from bayes_color.settings.ground import GroundSettings


def ground_settings(
    params: Path | None,
    drivable: str | None,
    height: float | None,
    pitch: float | None,
    roll: float | None,
) -> "GroundSettings":
    """ground_node's settings, from its parameter file and the options."""
    from bayes_color.io.formats.parameters import read_settings
    from bayes_color.settings.ground import GroundSettings

    names = drivable and [name.strip() for name in drivable.split(",")]
    pose = {"camera_height": height, "camera_pitch": pitch, "camera_roll": roll}
    settings = read_settings(params, GroundSettings, "ground_node", drivable=names, **pose)
    if (pitch or roll) and not settings.camera_height:
        raise InputError("the camera's pose needs --camera-height too")
    return settings


def read_lens(path: Path, rectified: bool) -> "Lens":
    """The lens in a calibration file."""
    from bayes_color.ground import Lens
    from bayes_color.io.formats.camera_info import load_camera_info

    whole = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    info = SimpleNamespace(**load_camera_info(path), binning_x=0, binning_y=0, roi=whole)
    return Lens.from_camera_info(info, rectified)


def describe_robot(
    settings: "GroundSettings", camera_info: Path | None, focal_length: float | None
) -> "Robot | None":
    """What `evaluate` needs to score free space; None if nothing is drivable."""
    from bayes_color.evaluation.free_space import Robot

    if not settings.drivable:
        if camera_info or focal_length:
            raise InputError("free space needs --drivable too")
        return None
    if (camera_info or focal_length) and not settings.camera_height:
        raise InputError("the camera's pose needs --camera-height too")
    lens = read_lens(camera_info, settings.rectified) if camera_info else focal_length
    project = functools.partial(_project, settings, lens) if settings.camera_height else None
    return Robot(settings.drivable, project, settings.min_confidence, settings.min_size)


def _project(
    settings: "GroundSettings",
    lens: "Lens | float | None",
    recording: "Recording",
    shape: tuple[int, int],
) -> "GroundProjection":
    from bayes_color.ground import Lens
    from bayes_color.io.sources import BagTopic

    if lens is None:
        info = recording.camera_info() if isinstance(recording, BagTopic) else None
        if info is None:
            raise InputError("the camera's pose needs --focal-length or --camera-info too")
        lens = Lens.from_camera_info(info, settings.rectified)
    elif not isinstance(lens, Lens):
        lens = Lens.pinhole(shape, lens)
    assert settings.fixed_pose is not None
    return settings.project(lens, settings.fixed_pose, settings.read_body())
