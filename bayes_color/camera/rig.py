"""A camera that takes brackets on a schedule, and recovers from faults by itself."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bayes_color.camera.bracketing import Bracketer, as_bracket
from bayes_color.camera.device import Device
from bayes_color.camera.errors import CameraError, PictureError
from bayes_color.camera.exposer import Exposer
from bayes_color.camera.picture import Picture
from bayes_color.camera.profile import Exposure, Profile
from bayes_color.camera.settings import CameraSettings
from bayes_color.camera.video import VideoSource
from bayes_color.hdr import Bracket

Level = Literal["ok", "warn", "error"]

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 0.2
_CHECK_SECONDS = 1.0
# Frames arrive a little early or late, and 30 a second must not become 15.
_RATE_SLACK = 0.9


@dataclass(frozen=True)
class Status:
    """How the rig is doing, for diagnostics."""

    level: Level
    message: str
    values: dict[str, str] = field(default_factory=dict)


class CameraRig:
    """Delivers brackets and, between them, ordinary frames.

    Args:
        on_bracket: Given each bracket, shortest exposure first, and the monotonic time of its
            middle. Both callbacks run in the thread that called `run`.
        on_frame: Given each ordinary RGB frame and its monotonic time.
        video: Replaces the source that `settings.video` names.

    Attributes:
        status: The latest state. Any thread may read it.
    """

    def __init__(
        self,
        settings: CameraSettings,
        profile: Profile,
        on_bracket: Callable[[Bracket, float], object],
        on_frame: Callable[[np.ndarray, float], object],
        video: VideoSource | None = None,
    ) -> None:
        self._settings, self._profile = settings, profile
        self._on_bracket, self._on_frame = on_bracket, on_frame
        self._device = Device(settings, profile, video)
        self._exposer = Exposer(self._device)
        self._good_exposure: Exposure | None = None
        self._next_bracket = float("inf") if settings.schedule == "trigger" else 0.0
        self._last_trigger = self._last_bracket = self._last_frame = float("-inf")
        self._brackets = self._faults = self._faults_running = 0
        self._latest: dict[str, str] = {}
        self.status = Status("warn", "connecting")

    def trigger(self) -> None:
        """Ask for a bracket that starts after this call, on any schedule and from any thread."""
        self._last_trigger = time.monotonic()

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, then put the camera back as it was found."""
        if self._profile.assumed:
            _log.warning(
                "The %s tables of the %s are assumed; check them with `bayes-color probe`",
                "/".join(self._profile.assumed),
                self._profile.name,
            )
        with self._device:
            while not stop.is_set():
                try:
                    self._work(stop)
                except CameraError as error:
                    self._report_fault(error)
                    self._device.close()
                    stop.wait(_RETRY_SECONDS)

    def _work(self, stop: threading.Event) -> None:
        self._device.connect()
        camera = Bracketer(self._device, self._exposer, self._settings, self._good_exposure)
        if not self._is_due():
            camera.prove_live()
            camera.follow_light(camera.ordinary.picture)
            self._report_working(camera)
        while not stop.is_set():
            if self._is_due():
                self._take_bracket(camera, stop)
            else:
                self._pass_frames(camera, stop)

    def _is_due(self) -> bool:
        return time.monotonic() >= self._next_bracket or self._last_trigger > self._last_bracket

    def _take_bracket(self, camera: Bracketer, stop: threading.Event) -> None:
        started = time.monotonic()
        shots = []
        for shot in camera.expose():
            if stop.is_set():
                return
            shots.append(shot)
        shots = camera.finish(shots)
        self._last_bracket = started
        if self._settings.schedule == "interval" and started >= self._next_bracket:
            # Keep to the grid, unless a fault has put us a whole interval behind it.
            on_grid = started - self._next_bracket < self._settings.interval
            self._next_bracket = self._next_bracket if on_grid else started
            self._next_bracket += self._settings.interval
        first, last, profile = shots[0], shots[-1], self._device.profile
        self._brackets += 1
        self._latest |= {
            "exposures": str(len(shots)),
            "bracket seconds": f"{last.picture.time - first.picture.time:.2f}",
            "f-number": f"{profile.f_number(first.exposure):g}",
            "gain": f"{profile.linear_gain(first.exposure):.2f}",
        }
        self._report_working(camera)
        self._on_bracket(as_bracket(shots, profile), (first.picture.time + last.picture.time) / 2)
        self._deliver_frame(camera.ordinary.picture)

    def _pass_frames(self, camera: Bracketer, stop: threading.Event) -> None:
        """Deliver ordinary frames for a second, then check the camera and the light."""
        until = time.monotonic() + _CHECK_SECONDS
        latest = camera.ordinary.picture
        is_last = repeated = False
        while not is_last:
            is_last = time.monotonic() >= until or self._is_due() or stop.is_set()
            captured = self._device.grab()
            is_wanted = (captured - self._last_frame) * self._settings.frame_rate >= _RATE_SLACK
            if is_wanted or is_last:
                before, latest = latest, self._device.retrieve(captured)
                repeated = latest.repeats(before)
            if is_wanted and not repeated:
                self._deliver_frame(latest)
        camera.follow_light(latest)
        if self._is_due() or stop.is_set():
            return
        self._device.verify(quickly=True)
        # A compressed stream of a still scene also repeats frames, so the shutter must decide.
        if repeated:
            camera.prove_live()
        self._report_working(camera)

    def _deliver_frame(self, picture: Picture) -> None:
        self._last_frame = picture.time
        self._on_frame(picture.rgb, picture.time)

    def _report_working(self, camera: Bracketer) -> None:
        self._good_exposure, self._faults_running = camera.ordinary.exposure, 0
        model, expected = self._device.control.model_id, self._profile.model_ids
        if model is not None and expected and model not in expected:
            self._report("warn", f"the camera (model {model:04x}) is no {self._profile.name}")
        elif camera.ordinary.picture.is_black():
            self._report("warn", "the picture is black: there is no light, or no video signal")
        else:
            self._report("ok", "working")

    def _report_fault(self, error: CameraError) -> None:
        self._faults += 1
        self._faults_running += 1
        self._latest["last fault"] = str(error)
        # A passing cloud can spoil one bracket.
        is_passing = isinstance(error, PictureError) and self._faults_running == 1
        self._report("warn" if is_passing else "error", str(error))

    def _report(self, level: Level, message: str) -> None:
        if message != self.status.message:
            _log.log(logging.INFO if level == "ok" else logging.WARNING, "Camera: %s", message)
        values = {
            "profile": self._profile.name,
            "assumed tables": ", ".join(self._profile.assumed),
            **self._device.control.details,
            "delay seconds": f"{self._exposer.delay:.3f}",
            "brackets": str(self._brackets),
            "faults": str(self._faults),
            **self._latest,
        }
        self.status = Status(level, message, {key: text for key, text in values.items() if text})
