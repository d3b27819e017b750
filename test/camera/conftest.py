import contextlib
import threading
import time

import numpy as np
import pytest
from bracket_truth import mislabelled_frames

from bayes_color.camera import CameraRig, CameraSettings
from bayes_color.io.profile_file import load_profile
from bayes_color.sim.emulator import EmulatedCamera, EmulatedWebcam

# Only a guard against hanging: no test depends on how long anything takes.
PATIENCE = 90


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def make_scene(brightest):
    """Coloured blocks over seven stops, smooth enough for JPEG."""
    blocks = np.random.default_rng(0).permutation(np.linspace(-7, 0, 12)).reshape(3, 4)
    ripple = np.add.outer(np.linspace(-0.3, 0, 48), np.linspace(-0.3, 0, 64))
    stops = (np.kron(blocks, np.ones((16, 16))) + ripple)[..., None]
    return (brightest * 2**stops * [1.0, 0.8, 0.6]).astype(np.float32)


class Session:
    """A rig on an emulated camera, and all that it has delivered."""

    wait_until = staticmethod(wait_until)

    def __init__(self, brightest):
        self.scene = make_scene(brightest)
        self.brackets, self.frames = [], []
        self._stop, self._thread = threading.Event(), None

    def start(self, profile, source, **settings):
        settings = CameraSettings(**{"exposures": 5, "max_delay": 0.3} | settings)
        self.rig = CameraRig(
            settings,
            profile,
            lambda bracket, when: self.brackets.append((bracket, when)),
            lambda frame, when: self.frames.append((frame, when)),
            source,
        )
        self._thread = threading.Thread(target=self.rig.run, args=[self._stop])
        self._thread.start()

    def stop(self):
        self._stop.set()
        if self._thread:
            self._thread.join()

    def next_bracket(self):
        count = len(self.brackets)
        wait_until(lambda: len(self.brackets) > count)
        return self.brackets[count][0]

    def wait_for_status(self, level, words=""):
        wait_until(lambda: (s := self.rig.status).level == level and words in s.message)

    def mislabelled(self, sensor=None):
        return [i for b, _ in self.brackets for i in mislabelled_frames(b, self.scene, sensor)]


@contextlib.contextmanager
def open_session(
    brightest=60_000, true=None, believed=None, prepare=None, emulate=None, serve=None, **settings
):
    """`prepare` is given the camera first. `serve` turns its video into a URL."""
    true = true or load_profile("evi-330")
    session = Session(brightest)
    with contextlib.ExitStack() as stack:
        if true.control == "uvc":
            session.camera = EmulatedWebcam(lambda: session.scene, **emulate or {})
        else:
            session.camera = EmulatedCamera(lambda: session.scene, true, **emulate or {})
            settings = {"port": stack.enter_context(session.camera).port} | settings
        if prepare:
            prepare(session.camera)
        if serve:
            settings["video"] = stack.enter_context(serve(session.camera.video))
        stack.callback(session.stop)
        session.start(believed or true, None if serve else session.camera.video, **settings)
        yield session


@pytest.fixture
def start_rig():
    """Starts a rig on an emulated camera, and stops it after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(open_session(**options))


@pytest.fixture(scope="module")
def shared_rig():
    """One rig for a whole file, with the lens away from where it rests at power-up."""
    with open_session(zoom=100, focus=0x2800) as session:
        yield session


@pytest.fixture
def scene():
    return make_scene(60_000)


@pytest.fixture
def evi330(scene):
    with EmulatedCamera(lambda: scene, load_profile("evi-330")) as camera:
        yield camera
