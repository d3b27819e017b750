"""Builds the messages that the nodes publish."""

from collections.abc import Sequence

import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from bayes_color.hdr import Bracket
from bayes_color.msg import ExposureBracket, RadianceImage
from bayes_color.radiance import Radiance

_BRIDGE = CvBridge()
_ENCODINGS = {(2, "uint8"): "mono8", (3, "uint8"): "rgb8", (3, "uint16"): "rgb16"}


def image_message(pixels: np.ndarray, header: Header) -> Image:
    """A label image, an RGB picture, or floats."""
    message = _BRIDGE.cv2_to_imgmsg(pixels)
    message.encoding = _ENCODINGS.get((pixels.ndim, pixels.dtype.name), message.encoding)
    message.header = header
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
