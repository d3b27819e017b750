"""The messages in which a camera's frames come."""

import importlib
import importlib.util

from sensor_msgs.msg import CompressedImage, Image

from bayes_color.msg import RadianceImage

VIDEO_PACKAGES = {
    "ffmpeg": ("ffmpeg_image_transport_msgs", "FFMPEGPacket"),
    "foxglove": ("foxglove_msgs", "CompressedVideo"),
}
"""The transports whose messages are in packages that the user may not have."""

INPUTS: dict[str, type] = {
    "radiance": RadianceImage,
    "image": Image,
    "compressed": CompressedImage,
    **{
        transport: getattr(importlib.import_module(f"{package}.msg"), name)
        for transport, (package, name) in VIDEO_PACKAGES.items()
        if importlib.util.find_spec(package)
    },
}
"""The type for each value of the parameter `input` that can be used here."""
