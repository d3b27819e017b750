"""Notices a picture that repeats exactly, which a live sensor's noise never allows."""

import zlib
from collections import deque

import numpy as np

from bayes_color.radiance import Radiance

FROZEN_SECONDS = 1.0
_SAMPLES = 50_000
# Drivers repeat a few frames to keep their rate.
_REPEATS = 3
# A stalled driver hands out its buffers in turn, and V4L2 drivers mostly have four.
_BUFFERS = 4


def checksum(radiance: Radiance) -> int:
    """A checksum of some of a frame's rows."""
    height, width = radiance.shape
    return zlib.crc32(np.ascontiguousarray(radiance.mean[:: -(-height * width // _SAMPLES)]).data)


class FreezeDetector:
    """Follows the frames' checksums.

    Attributes:
        repeats: How many frames in a row have been seen before.
    """

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=_BUFFERS)
        self.repeats, self._seconds = 0, 0.0

    def is_frozen(self, picture: int, step: float, patience: float) -> bool:
        """Take a frame's `checksum`, `step` seconds after the last. A patience of 0 is endless."""
        if picture in self._recent:
            self.repeats, self._seconds = self.repeats + 1, self._seconds + step
        else:
            self._recent.append(picture)
            self.repeats, self._seconds = 0, 0.0
        return self.repeats >= _REPEATS and 0 < patience <= self._seconds
