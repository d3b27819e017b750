"""A VISCA camera on a pseudo-terminal, and the grabber that its video goes to."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator

import numpy as np

from bayes_color.camera.profile import Profile
from bayes_color.errors import InputError
from bayes_color.sim.emulator.faults import Fault
from bayes_color.sim.emulator.firmware import Firmware
from bayes_color.sim.emulator.grabber import EmulatedGrabber
from bayes_color.sim.emulator.imager import Imager, Scene, Setting
from bayes_color.sim.emulator.serial_line import SerialLine
from bayes_color.sim.sensor import Sensor

_BYTE_SECONDS = 10 / 9600
_IRIS_STOPS_A_SECOND = 30
_IDLE_SECONDS = 0.1
_LONGEST_PACKET = 16


class EmulatedCamera:
    """A context manager. Bytes take their time at 9600 baud, and it reads one packet a field.

    Args:
        profile: Its true tables, which need not be those that the controller believes.
        delay_fields: Fields between a command and the first that shows it. The default is a guess.

    Attributes:
        port: The path of its serial port.
        video: Its interlaced video, a `VideoSource`.
        firmware: Its registers, and the commands that it lacks.
    """

    def __init__(
        self,
        scene: Scene,
        profile: Profile,
        sensor: Sensor | None = None,
        delay_fields: int = 2,
        seed: int = 0,
    ) -> None:
        if profile.control != "visca":
            raise InputError(f"the emulated camera speaks VISCA, and {profile.name} does not")
        self._field = 1 / profile.field_rate
        self._delay = delay_fields * self._field
        self._faults: set[Fault] = set()
        self._imager = Imager(scene, sensor or Sensor(), seed)
        self._imager.change(0.0, Setting())
        self._setting: Setting | None = Setting()
        self._line = SerialLine(self._faults, seed)
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._serve, name="emulated camera", daemon=True)
        self.firmware = Firmware(profile)
        self.port = str(self._line.path)
        self.video = EmulatedGrabber(self._render, 2 * self._field, self._faults)

    def __enter__(self) -> "EmulatedCamera":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._line.close()

    @contextlib.contextmanager
    def fault(self, fault: Fault) -> Iterator[None]:
        """Suffer a fault for the length of a ``with`` block."""
        with self._lock:
            self._faults.add(fault)
            if fault is Fault.SERIAL_ADAPTER:
                self._line.detach()
            elif fault is Fault.POWER:
                self.firmware.reset()
                self._show(time.monotonic())
        try:
            yield
        finally:
            with self._lock:
                self._faults.remove(fault)
                if fault is Fault.SERIAL_ADAPTER:
                    self._line.attach()
                elif fault is Fault.POWER:
                    self.firmware.reset()
                    self._show(time.monotonic())
                    self._line.send(self.firmware.network_change())

    def _render(self, ended: float) -> np.ndarray:
        # In NTSC the odd rows are the older field.
        older, newer = slice(1, None, 2), slice(0, None, 2)
        return self._imager.frame(
            [(older, ended - 1.5 * self._field), (newer, ended - 0.5 * self._field)]
        )

    def _serve(self) -> None:
        received = b""
        while not self._stop.is_set():
            body, ended, rest = received.partition(b"\xff")
            if ended:
                received = rest
                self._run_cycle(body, time.monotonic() + (len(body) + 1) * _BYTE_SECONDS)
                continue
            with self._lock:
                wait = self.firmware.next_completion() - time.monotonic()
            if wait <= 0:
                self._run_cycle(None, time.monotonic())
            else:
                received = received[-_LONGEST_PACKET:] + self._line.receive(
                    min(wait, _IDLE_SECONDS)
                )

    def _run_cycle(self, body: bytes | None, earliest: float) -> None:
        """At the next vertical cycle, act on a packet and end the commands that are done."""
        cycle = max(self._field, (self._setting and self._setting.seconds) or 0)
        now = math.ceil(earliest / cycle) * cycle
        self._stop.wait(now - time.monotonic())
        with self._lock:
            replies = b"" if body is None else self.firmware.handle(body, now)
            replies += self.firmware.complete(now)
            self._show(now + self._delay)
        self._stop.wait(now + len(replies) * _BYTE_SECONDS - time.monotonic())
        self._line.send(replies)

    def _show(self, when: float) -> None:
        """Let the picture follow the registers. The iris gets there field by field."""
        before = self._setting
        after = self._setting = None if Fault.POWER in self._faults else self.firmware.setting()
        if after == before:
            return
        if before and after and before.seconds and after.seconds:
            stops = 2 * abs(math.log2(after.f_number / before.f_number))
            fields = math.ceil(stops / _IRIS_STOPS_A_SECOND / self._field)
            for f_number in np.geomspace(before.f_number, after.f_number, fields + 1)[:-1]:
                self._imager.change(when, after._replace(f_number=float(f_number)))
                when += self._field
        self._imager.change(when, after)
