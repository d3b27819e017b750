"""A UVC webcam: V4L2 controls, a rolling shutter, and a delay of some frames."""

import contextlib
import time
from collections.abc import Iterator

import numpy as np

from bayes_color.camera.errors import CameraError
from bayes_color.camera.v4l2 import Control, Range
from bayes_color.sim.emulator.faults import Fault
from bayes_color.sim.emulator.grabber import EmulatedGrabber
from bayes_color.sim.emulator.imager import DAYLIGHT_BALANCE, Imager, Scene, Setting
from bayes_color.sim.sensor import Sensor

_PERIOD = 1 / 30
_MANUAL, _APERTURE_PRIORITY = 1, 3
_RANGES = {
    Control.EXPOSURE_AUTO: Range(0, 3, 1, _APERTURE_PRIORITY),
    Control.EXPOSURE_ABSOLUTE: Range(3, 2047, 1, 250),
    Control.GAIN: Range(0, 255, 1, 0),
    Control.AUTO_WHITE_BALANCE: Range(0, 1, 1, 1),
    Control.WHITE_BALANCE_TEMPERATURE: Range(2800, 6500, 10, 4000),
    Control.SHARPNESS: Range(0, 255, 1, 128),
}
_SET_BY_MODE = {
    Control.EXPOSURE_ABSOLUTE: (Control.EXPOSURE_AUTO, _MANUAL),
    Control.WHITE_BALANCE_TEMPERATURE: (Control.AUTO_WHITE_BALANCE, 0),
}


class EmulatedWebcam:
    """A fixed-focus webcam, whose unit of irradiance clips in one second.

    Attributes:
        video: Its `VideoSource`, whose `controls` are this object.
        values: The present value of each control.
    """

    def __init__(
        self, scene: Scene, sensor: Sensor | None = None, delay_frames: int = 3, seed: int = 0
    ) -> None:
        self._scene, self._delay = scene, delay_frames * _PERIOD
        self._imager = Imager(scene, sensor or Sensor(), seed)
        self._faults: set[Fault] = set()
        self.values: dict[Control, int] = {}
        self.video = EmulatedGrabber(self._render, _PERIOD, self._faults, self)
        self._reset()

    def range(self, control: Control) -> Range | None:
        """None for a control that it lacks."""
        self._check_connection()
        return _RANGES.get(control)

    def get(self, control: Control) -> int:
        """The present value."""
        self._check_connection()
        return self.values[control]

    def set(self, control: Control, value: int) -> None:
        """Like a driver, it clamps in silence and ignores what an automatic mode controls."""
        self._check_connection()
        mode, manual = _SET_BY_MODE.get(control, (control, self.values[control]))
        if self.values[mode] == manual:
            self.values[control] = _RANGES[control].nearest(value)
            self._imager.change(time.monotonic() + self._delay, self._setting())

    @contextlib.contextmanager
    def fault(self, fault: Fault) -> Iterator[None]:
        """Suffer a fault of the video. `Fault.GRABBER` unplugs the webcam, which resets it."""
        self._faults.add(fault)
        try:
            yield
        finally:
            if fault is Fault.GRABBER:
                self._reset()
            self._faults.remove(fault)

    def _reset(self) -> None:
        self.values |= {control: limits.default for control, limits in _RANGES.items()}
        self._imager.change(time.monotonic(), self._setting())

    def _setting(self) -> Setting:
        values = self.values
        is_manual = values[Control.EXPOSURE_AUTO] == _MANUAL
        return Setting(
            seconds=values[Control.EXPOSURE_ABSOLUTE] * 1e-4 if is_manual else None,
            gain=1 + values[Control.GAIN] / 32,
            balance=None if values[Control.AUTO_WHITE_BALANCE] else DAYLIGHT_BALANCE,
        )

    def _render(self, ended: float) -> np.ndarray:
        middle = len(self._scene()) // 2
        top, bottom = slice(middle), slice(middle, None)
        return self._imager.frame([(top, ended - 0.75 * _PERIOD), (bottom, ended - 0.25 * _PERIOD)])

    def _check_connection(self) -> None:
        if Fault.GRABBER in self._faults:
            raise CameraError("the emulated webcam is unplugged")
