"""The lens calibration files that ROS's camera_calibration writes."""

from pathlib import Path
from typing import Any

import pydantic

from bayes_color.io.formats.yaml_file import parse_yaml, validate


class _Numbers(pydantic.BaseModel):
    data: list[pydantic.FiniteFloat]


class _Matrix(pydantic.BaseModel):
    data: list[pydantic.FiniteFloat] = pydantic.Field(min_length=9, max_length=9)


class _Projection(pydantic.BaseModel):
    data: list[pydantic.FiniteFloat] = pydantic.Field(min_length=12, max_length=12)


class _CameraInfoFile(pydantic.BaseModel):
    image_width: pydantic.PositiveInt
    image_height: pydantic.PositiveInt
    distortion_model: str = "plumb_bob"
    distortion_coefficients: _Numbers
    camera_matrix: _Matrix
    rectification_matrix: _Matrix
    projection_matrix: _Projection


def load_camera_info(path: str | Path) -> dict[str, Any]:
    """The fields of a sensor_msgs/CameraInfo."""
    calibration = validate(path, parse_yaml(path), _CameraInfoFile)
    return {
        "width": calibration.image_width,
        "height": calibration.image_height,
        "distortion_model": calibration.distortion_model,
        "d": calibration.distortion_coefficients.data,
        "k": calibration.camera_matrix.data,
        "r": calibration.rectification_matrix.data,
        "p": calibration.projection_matrix.data,
    }
