"""How image_transport names a camera's topics. Launch files import this, so it needs no library."""

import posixpath

TRANSPORTS = ("compressed", "ffmpeg", "foxglove")


def split_transport(topic: str) -> tuple[str, str]:
    """The raw image's topic, and the transport that follows it, if any."""
    base, _, last = topic.rpartition("/")
    return (base, last) if base and last in TRANSPORTS else (topic, "")


def camera_info_topic(topic: str) -> str:
    """The topic of CameraInfo that goes with one of images."""
    return posixpath.join(posixpath.dirname(split_transport(topic)[0]), "camera_info")
