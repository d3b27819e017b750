"""Reads our own bracket and radiance messages, live or from a bag."""

from typing import Any

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr import Bracket, Content
from bayes_color.io.messages.images import decode_message, image_array
from bayes_color.radiance import Radiance


def decode_bracket(message: Any) -> Bracket:
    """The bracket in an ExposureBracket."""
    return Bracket(
        [decode_message(image) for image in message.images],
        list(message.exposure_times),
        gains=list(message.gains) or None,
        f_numbers=list(message.f_numbers) or None,
    )


def decode_content(message: Any) -> Content:
    """The bracket, the image or the radiance in a message."""
    if hasattr(message, "exposure_times"):
        return decode_bracket(message)
    if not hasattr(message, "variance"):
        # A camera that has gone over to infrared must get an answer: "monochrome".
        return decode_message(message, colour=False)
    images = (message.radiance, message.variance)
    if any(image.encoding != "32FC3" for image in images):
        raise InputError(
            f"radiance and variance must be 32FC3, not {' and '.join(i.encoding for i in images)}"
        )
    mean, variance = (image_array(image, 3, np.float32) for image in images)
    return Radiance(mean, variance, message.camera_id)


def stamp_seconds(header: Any) -> float:
    """The time in a header."""
    return float(header.stamp.sec + 1e-9 * header.stamp.nanosec)
