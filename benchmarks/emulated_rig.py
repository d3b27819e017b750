"""A rig at work on an emulated camera, for the camera benchmarks."""

import contextlib
import functools
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_color.camera import CameraRig, CameraSettings
from bayes_color.hdr import Bracket
from bayes_color.io.profile_file import load_profile
from bayes_color.sim.emulator import EmulatedCamera, EmulatedWebcam
from bayes_color.sim.site import Site


@functools.cache
def site_at_noon(height: int) -> np.ndarray:
    """The simulated site's irradiance, in a 4:3 frame."""
    return Site((height, height * 4 // 3)).render(12.0).irradiance


class Watched:
    """What a rig has delivered, and when."""

    def __init__(self, scene: np.ndarray, camera: Any, settings: CameraSettings) -> None:
        self.scene, self.camera = scene, camera
        self.brackets: list[tuple[float, Bracket]] = []
        self.frames = 0
        profile = load_profile(settings.profile)
        self.rig = CameraRig(settings, profile, self._keep, self._count, camera.video)
        self.started = time.monotonic()

    def next_bracket(self, after: float, patience: float = 30.0) -> float:
        """Seconds from a time to the first bracket delivered after it; infinity if none comes."""
        while time.monotonic() < after + patience:
            if later := [when for when, _ in self.brackets if when > after]:
                return later[0] - after
            time.sleep(0.05)
        return float("inf")

    def _keep(self, bracket: Bracket, _: float) -> None:
        self.brackets.append((time.monotonic(), bracket))

    def _count(self, *_: object) -> None:
        self.frames += 1


@contextlib.contextmanager
def running(
    scene: np.ndarray, emulation: dict[str, Any] | None = None, **settings: Any
) -> Iterator[Watched]:
    """Run a rig in a thread. A webcam has no iris, so it is given a dimmer scene."""
    with contextlib.ExitStack() as stack:
        camera: Any
        if settings.get("profile") == "uvc":
            scene = scene / 48
            camera = EmulatedWebcam(lambda: scene, **emulation or {})
        else:
            camera = EmulatedCamera(lambda: scene, load_profile("evi-330"), **emulation or {})
            settings["port"] = stack.enter_context(camera).port
        watched, stop = Watched(scene, camera, CameraSettings(**settings)), threading.Event()
        thread = threading.Thread(target=watched.rig.run, args=[stop])
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield watched
