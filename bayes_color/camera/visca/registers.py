"""The camera settings that VISCA can set and ask for."""

from typing import NamedTuple

from bayes_color.camera.visca.packets import to_nibbles

ON, OFF = 0x02, 0x03
MANUAL = MANUAL_EXPOSURE = 0x03
WHITE_BALANCES = {"auto": 0x00, "indoor": 0x01, "outdoor": 0x02}


class Register(NamedTuple):
    """One setting.

    Attributes:
        size: 1 for a mode, 4 for a 16-bit value in nibbles.
        tolerance: How far from its target a motor may come to rest.
    """

    name: str
    opcode: int
    size: int = 1
    tolerance: int = 0

    @property
    def is_slow(self) -> bool:
        """Whether setting it can take seconds."""
        return self in (POWER, ZOOM, FOCUS)

    def encode(self, value: int) -> bytes:
        """A value as commands and answers carry it."""
        return to_nibbles(value)[-self.size :]

    def is_valid(self, data: bytes) -> bool:
        """Whether these bytes can be a value."""
        return len(data) == self.size and max(data) <= 0xF

    def command(self, value: int) -> bytes:
        """The message that sets it."""
        return bytes([0x01, 0x04, self.opcode]) + self.encode(value)

    def inquiry(self) -> bytes:
        """The message that asks for it."""
        return bytes([0x09, 0x04, self.opcode])


POWER = Register("power", 0x00)
BACKLIGHT = Register("backlight compensation", 0x33)
WHITE_BALANCE = Register("white balance", 0x35)
FOCUS_MODE = Register("focus mode", 0x38)
EXPOSURE_MODE = Register("exposure mode", 0x39)
EXPOSURE_COMPENSATION = Register("exposure compensation", 0x3E)
SHARPENING = Register("sharpening", 0x42, 4)
ZOOM = Register("zoom", 0x47, 4, tolerance=4)
FOCUS = Register("focus", 0x48, 4, tolerance=64)
SHUTTER = Register("shutter", 0x4A, 4)
IRIS = Register("iris", 0x4B, 4)
GAIN = Register("gain", 0x4C, 4)
NOISE_REDUCTION = Register("noise reduction", 0x53)
SLOW_SHUTTER = Register("auto slow shutter", 0x5A)
BY_TABLE = {"shutter": SHUTTER, "iris": IRIS, "gain": GAIN}
