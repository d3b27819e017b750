"""Builds the messages that the nodes publish."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from bayes_color.hdr import Bracket
from bayes_color.io.messages.images import image_fields
from bayes_color.msg import ExposureBracket, RadianceImage
from bayes_color.radiance import Radiance


def image_message(pixels: np.ndarray, header: Header) -> Image:
    """A label image, an RGB picture, or floats. It shares their memory."""
    return with_data(Image(header=header, **image_fields(pixels)), pixels)


def with_data(message: Any, values: np.ndarray) -> Any:
    """The message, with the array's own memory as its ``data``."""
    # The setter would copy it, and rclpy, which takes any buffer, copies it again.
    message._data = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
    return message


def bracket_message(bracket: Bracket, header: Header) -> ExposureBracket:
    """All of a bracket."""
    return ExposureBracket(
        header=header,
        images=[image_message(frame, header) for frame in bracket.frames],
        exposure_times=_floats(bracket.exposure_times),
        gains=_floats(bracket.gains),
        f_numbers=_floats(bracket.f_numbers),
    )


def radiance_message(radiance: Radiance, header: Header) -> RadianceImage:
    """Radiance and variance."""
    return RadianceImage(
        header=header,
        radiance=image_message(radiance.mean, header),
        variance=image_message(radiance.variance, header),
        camera_id=radiance.camera_id,
    )


def _floats(values: Sequence[float] | np.ndarray | None) -> list[float]:
    return [] if values is None else [float(value) for value in values]
