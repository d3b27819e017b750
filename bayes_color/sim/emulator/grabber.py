"""A frame grabber with a V4L2 driver's queue of buffers."""

import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from bayes_color.camera.errors import CameraError
from bayes_color.camera.v4l2 import Controls
from bayes_color.camera.video import DEVICE_MAX_DELAY
from bayes_color.sim.emulator.faults import Fault

_BUFFERS = 4
_BLUE = (0, 0, 255)


class EmulatedGrabber:
    """A `VideoSource`. While nobody reads, its buffers keep their old frames and new ones are lost.

    Args:
        render: The frame that ended at a given monotonic time.
        period: Seconds a frame. Frames end at its multiples.
        faults: The camera's present faults.
    """

    max_delay = DEVICE_MAX_DELAY

    def __init__(
        self,
        render: Callable[[float], np.ndarray],
        period: float,
        faults: set[Fault],
        controls: Controls | None = None,
    ) -> None:
        self.controls = controls
        self._render, self._period, self._faults = render, period, faults
        self._queue: deque[int] = deque()
        self._next_frame: int | None = None
        self._grabbed = 0.0
        self._shown: np.ndarray | None = None

    def open(self) -> None:
        """Start capturing."""
        self._queue.clear()
        self._next_frame = math.floor(time.monotonic() / self._period) + 2
        self._check_connection()

    def grab(self) -> float:
        """Take the oldest buffer, waiting for one, and return the time at which its frame ended."""
        while wait := self._capture():
            time.sleep(wait)
        self._grabbed = self._queue.popleft() * self._period
        return self._grabbed

    def retrieve(self) -> np.ndarray:
        """Render the grabbed frame."""
        if self._shown is None or Fault.FROZEN_VIDEO not in self._faults:
            self._shown = self._render(self._grabbed)
        if Fault.VIDEO_CABLE in self._faults:
            return np.full_like(self._shown, _BLUE)
        return self._shown.copy()

    def close(self) -> None:
        """Stop capturing."""
        self._next_frame = None

    def _capture(self) -> float:
        """Fill free buffers with the frames that have ended. Returns the wait for a full buffer."""
        next_frame, now = self._check_connection(), time.monotonic()
        ended = range(next_frame, math.floor(now / self._period) + 1)
        self._queue.extend(ended[: _BUFFERS - len(self._queue)])
        self._next_frame = max(next_frame, ended.stop)
        return 0.0 if self._queue else max(self._next_frame * self._period - now, 1e-4)

    def _check_connection(self) -> int:
        if Fault.GRABBER in self._faults:
            self.close()
        if self._next_frame is None:
            raise CameraError("no video from the emulated grabber: check its cable and power")
        return self._next_frame
