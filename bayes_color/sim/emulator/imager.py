"""A camera's optics and sensor, which remember how they were set at each moment."""

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayes_color.sim.sensor import Sensor

Scene = Callable[[], np.ndarray]
"""Gives the present (H, W, 3) float32 irradiance."""

DAYLIGHT_BALANCE = (1.0, 1.0, 1.0)
TUNGSTEN_BALANCE = (0.7, 1.0, 1.8)
_CHANGES_KEPT = 512
_MID_GREY = 0.18


class Setting(NamedTuple):
    """How a picture is taken.

    Attributes:
        seconds: None for automatic exposure.
        balance: Gains of red, green and blue; None for automatic white balance.
    """

    seconds: float | None = None
    gain: float = 1.0
    f_number: float = 1.0
    balance: tuple[float, float, float] | None = None


class Imager:
    """Renders frames of the recent past on demand, so that unread video costs nothing."""

    def __init__(self, scene: Scene, sensor: Sensor, seed: int) -> None:
        self._scene, self._sensor = scene, sensor
        self._rng = np.random.default_rng(seed)
        self._lock = threading.Lock()
        self._changes: deque[tuple[float, Setting | None]] = deque(maxlen=_CHANGES_KEPT)
        # Compile now: a pause in the first frame would be no part of any camera's timing.
        sensor.expose(np.zeros((2, 2, 3), np.float32), 1.0)

    def change(self, when: float, setting: Setting | None) -> None:
        """From this monotonic time on, take pictures so. None: no picture at all."""
        with self._lock:
            while self._changes and self._changes[-1][0] >= when:
                self._changes.pop()
            self._changes.append((when, setting))

    def frame(self, parts: list[tuple[slice, float]]) -> np.ndarray:
        """A frame whose sets of rows, such as its two fields, were exposed at these times."""
        irradiance = self._scene()
        settings = [self._setting_at(when) for _, when in parts]
        if len(set(settings)) == 1:
            return self._expose(irradiance, settings[0])
        frame = np.empty(irradiance.shape, np.uint8)
        for (rows, _), setting in zip(parts, settings, strict=True):
            frame[rows] = self._expose(irradiance[rows], setting)
        return frame

    def _setting_at(self, when: float) -> Setting | None:
        with self._lock:
            past = (setting for since, setting in reversed(self._changes) if since <= when)
            return next(past, self._changes[0][1])

    def _expose(self, irradiance: np.ndarray, setting: Setting | None) -> np.ndarray:
        if setting is None:
            return np.zeros(irradiance.shape, np.uint8)
        seconds, gain, f_number, balance = setting
        means = irradiance[::8, ::8].mean(axis=(0, 1)) + 1e-6 if None in setting else np.ones(3)
        if balance != DAYLIGHT_BALANCE:
            irradiance = irradiance * np.asarray(balance or means[1] / means, np.float32)
        if seconds is None:
            seconds, gain, f_number = float(_MID_GREY / means[1]), 1.0, 1.0
        return self._sensor.expose(irradiance, seconds, gain, f_number, rng=self._rng)
