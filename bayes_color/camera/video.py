"""Live video, each frame with the time at which it was captured."""

import os
import time
from typing import Protocol

import cv2
import numpy as np

from bayes_color.camera.errors import CameraError
from bayes_color.camera.settings import CameraSettings
from bayes_color.camera.v4l2 import Controls, DeviceControls

# OpenCV otherwise waits 10 s on a silent device. It reads this once, at the first wait.
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "2")

DEVICE_MAX_DELAY = 0.6
_STREAM_MAX_DELAY = 3.0
_STREAM_OPEN_MS, _STREAM_READ_MS = 8000, 2000
_OLDEST_BUFFER_SECONDS = 3600


class VideoSource(Protocol):
    """A queue of frames, some perhaps old. Every method but `close` may raise `CameraError`."""

    controls: Controls | None
    """The device's own controls; None for a stream."""
    max_delay: float
    """The most seconds from a change in the camera to the time stamp of a frame that shows it."""

    def open(self) -> None:
        """Start capturing."""

    def grab(self) -> float:
        """Take the next frame from the queue, waiting for one. Returns its monotonic time."""

    def retrieve(self) -> np.ndarray:
        """Decode the grabbed frame as (H, W, 3) uint8 RGB. Skipping this saves most of the work."""

    def close(self) -> None:
        """Stop capturing."""


def video_source(settings: CameraSettings) -> VideoSource:
    """The source that `settings.video` names, not yet open."""
    return StreamVideo(settings.video) if "://" in settings.video else DeviceVideo(settings)


class _OpenCvVideo:
    def __init__(self, name: str) -> None:
        self._name = name
        self._capture = cv2.VideoCapture()

    def retrieve(self) -> np.ndarray:
        """Decode the grabbed frame."""
        try:
            decoded, bgr = self._capture.retrieve()
        except cv2.error:  # A webcam's damaged JPEG.
            decoded = False
        if not decoded:
            raise CameraError(f"{self._name} sent a frame that cannot be decoded")
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)

    def close(self) -> None:
        """Stop capturing."""
        self._capture.release()

    def _grab_position(self) -> float:
        """Grab a frame, and return its time on the source's own clock."""
        if not self._capture.grab():
            raise CameraError(f"no video from {self._name}: check its cable and power")
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


class DeviceVideo(_OpenCvVideo):
    """A V4L2 grabber or webcam. The kernel stamps its buffers, so old ones show their age."""

    max_delay = DEVICE_MAX_DELAY

    def __init__(self, settings: CameraSettings) -> None:
        super().__init__(settings.video)
        self._settings = settings
        self.controls: Controls | None = DeviceControls(settings.video)

    def open(self) -> None:
        """Start capturing."""
        if not os.access(self._name, os.R_OK | os.W_OK):
            raise CameraError(
                f"{self._name} is missing or not yours: plug it in, or join the video group"
            )
        if not self._capture.open(self._name, cv2.CAP_V4L2):
            raise CameraError(f"{self._name} is busy, or is not a V4L2 capture device")
        socket = self._settings.video_input
        if socket >= 0 and not self._capture.set(cv2.CAP_PROP_CHANNEL, socket):
            raise CameraError(f"{self._name} has no input {socket}; change video_input")
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.height)

    def grab(self) -> float:
        """Take the next buffer, and return the kernel's time for it."""
        captured = self._grab_position()
        if not -1 < time.monotonic() - captured < _OLDEST_BUFFER_SECONDS:
            raise CameraError(f"the driver of {self._name} does not stamp frames with their time")
        return captured


class StreamVideo(_OpenCvVideo):
    """A live stream that FFmpeg can read: RTSP, MJPEG over HTTP, and so on."""

    controls: Controls | None = None
    max_delay = _STREAM_MAX_DELAY

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        # Messages reach logs and diagnostics, so they leave out any password.
        super().__init__(f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}")
        self._url = url
        self._clock = StreamClock(time.monotonic())

    def open(self) -> None:
        """Connect."""
        self._clock = StreamClock(time.monotonic())
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _STREAM_OPEN_MS]
        limits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, _STREAM_READ_MS]
        if not self._capture.open(self._url, cv2.CAP_FFMPEG, limits):
            raise CameraError(f"cannot open the stream {self._name}")

    def grab(self) -> float:
        """Take the next frame, and return the time at which it reached this machine."""
        asked = time.monotonic()
        position = self._grab_position()
        return self._clock.stamp(position, asked, time.monotonic())


class StreamClock:
    """Dates a stream's frames, so that a backlog does not pass for new.

    Time moves on as the stream's own clock does. It jumps to the present only after several
    frames running had to be waited for, which shows that nothing is queued.
    """

    _WAITS_TO_TRUST = 3

    def __init__(self, opened: float) -> None:
        self._time, self._position, self._waits = opened, 0.0, 0

    def stamp(self, position: float, asked: float, received: float) -> float:
        """The time of a frame, from its position in the stream and how long it took to get."""
        step = max(position - self._position, 0)
        self._position = position
        self._waits = self._waits + 1 if received - asked > max(step / 3, 0.004) else 0
        is_live = self._waits >= self._WAITS_TO_TRUST
        self._time = received if is_live else min(self._time + step, received)
        return self._time
