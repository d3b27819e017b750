"""What can go wrong with an emulated camera."""

import enum


class Fault(enum.Enum):
    """A failure to emulate, for the length of a ``with camera.fault(...)`` block."""

    SERIAL_CABLE = "serial cable unplugged"
    """Bytes are lost both ways."""
    SERIAL_ADAPTER = "USB serial adapter unplugged"
    """The port itself vanishes."""
    POWER = "power cycle"
    """No replies and a blank picture; then factory settings and a network change."""
    LINE_NOISE = "line noise"
    """Bytes are changed, lost and added, both ways."""
    FROZEN_VIDEO = "frozen video"
    """The last frame comes again and again, with new time stamps."""
    VIDEO_CABLE = "video cable unplugged"
    """The grabber delivers a blue picture."""
    GRABBER = "grabber unplugged"
    """No frames, and the device cannot be opened."""
