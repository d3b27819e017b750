"""A V4L2 device's controls, by id: their names differ between kernels, and OpenCV hides ranges."""

import enum
import errno
import fcntl
import os
import struct
from typing import NamedTuple, Protocol

from bayes_color.camera.errors import CameraError

# From linux/videodev2.h. These structures are alike on 32-bit and 64-bit machines.
_QUERYCTRL, _G_CTRL, _S_CTRL = 0xC0445624, 0xC008561B, 0xC008561C
_QUERY = struct.Struct("II32siiiiI8x")
_CONTROL = struct.Struct("Ii")
_DISABLED_OR_READ_ONLY = 0x1 | 0x4


class Control(enum.IntEnum):
    """Ids from linux/v4l2-controls.h, without their V4L2_CID_."""

    AUTO_WHITE_BALANCE = 0x0098090C
    AUTOGAIN = 0x00980912
    GAIN = 0x00980913
    WHITE_BALANCE_TEMPERATURE = 0x0098091A
    SHARPNESS = 0x0098091B
    BACKLIGHT_COMPENSATION = 0x0098091C
    CHROMA_AGC = 0x0098091D
    EXPOSURE_AUTO = 0x009A0901
    EXPOSURE_ABSOLUTE = 0x009A0902
    EXPOSURE_AUTO_PRIORITY = 0x009A0903
    FOCUS_ABSOLUTE = 0x009A090A
    FOCUS_AUTO = 0x009A090C
    ZOOM_ABSOLUTE = 0x009A090D
    IRIS_ABSOLUTE = 0x009A0911

    @property
    def label(self) -> str:
        """Its name in messages."""
        return self.name.lower()


class Range(NamedTuple):
    """The values that a control takes."""

    minimum: int
    maximum: int
    step: int
    default: int

    def nearest(self, value: int) -> int:
        """The allowed value that is nearest to this one."""
        steps = round((value - self.minimum) / self.step)
        return self.minimum + self.step * min(max(steps, 0), len(self.allowed()) - 1)

    def allowed(self) -> range:
        """Every allowed value."""
        return range(self.minimum, self.maximum + 1, self.step)


class Controls(Protocol):
    """The controls of a video device."""

    def range(self, control: Control) -> Range | None:
        """None if the device has no such control to set."""

    def get(self, control: Control) -> int:
        """The present value."""

    def set(self, control: Control, value: int) -> None:
        """Ask for a value. The driver may choose another."""


class DeviceControls:
    """`Controls` through ioctl. The device is opened for each call, so it may come and go."""

    def __init__(self, path: str) -> None:
        self._path = path

    def range(self, control: Control) -> Range | None:
        """None if the device has no such control to set."""
        try:
            reply = self._ioctl(_QUERYCTRL, _QUERY.pack(control, 0, b"", 0, 0, 0, 0, 0))
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENOTTY):
                return None
            raise self._fault(control, error) from None
        minimum, maximum, step, default, flags = _QUERY.unpack(reply)[3:]
        usable = not flags & _DISABLED_OR_READ_ONLY
        return Range(minimum, maximum, max(step, 1), default) if usable else None

    def get(self, control: Control) -> int:
        """The present value."""
        return self._exchange(_G_CTRL, control, 0)

    def set(self, control: Control, value: int) -> None:
        """Ask for a value. The driver may choose another."""
        self._exchange(_S_CTRL, control, value)

    def _exchange(self, request: int, control: Control, value: int) -> int:
        try:
            return _CONTROL.unpack(self._ioctl(request, _CONTROL.pack(control, value)))[1]
        except OSError as error:
            raise self._fault(control, error) from None

    def _ioctl(self, request: int, argument: bytes) -> bytes:
        descriptor = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)
        try:
            return fcntl.ioctl(descriptor, request, argument)
        finally:
            os.close(descriptor)

    def _fault(self, control: Control, error: OSError) -> CameraError:
        return CameraError(f"{self._path}: the control {control.label} failed: {error.strerror}")


class HeldControls:
    """Holds controls at chosen values, and remembers what they were."""

    def __init__(self, controls: Controls) -> None:
        self.controls = controls
        self.found: dict[Control, int] = {}
        self.lacking: set[Control] = set()
        self._held: dict[Control, int] = {}

    def lock(self, control: Control, value: int | None = None) -> None:
        """Hold a control, if there is one, near a value or else where it was first found."""
        limits = self.controls.range(control)
        if limits is None:
            self.lacking.add(control)
            return
        self._remember(control)
        self.hold(control, limits.nearest(self.found[control] if value is None else value))

    def hold(self, control: Control, value: int) -> None:
        """Set a control, and read it back."""
        self._remember(control)
        self.controls.set(control, value)
        if (actual := self.controls.get(control)) != value:
            raise CameraError(f"the device was given {control.label} {value} but took {actual}")
        self._held[control] = value

    def verify(self) -> None:
        """Check that nothing has changed what is held."""
        for control, value in self._held.items():
            if self.controls.get(control) != value:
                raise CameraError(f"{control.label} changed; is another program using the device?")

    def restore(self) -> None:
        """Put everything back in reverse, so that values are set before their automatic modes."""
        faults = []
        for control, value in reversed(self.found.items()):
            try:
                if self.controls.get(control) != value:
                    self.controls.set(control, value)
            except CameraError as fault:
                faults.append(fault)
        if faults:
            raise faults[-1]

    def _remember(self, control: Control) -> None:
        if control not in self.found:
            self.found[control] = self.controls.get(control)
