"""Whether the camera can see at all."""

from enum import Enum

import numpy as np

from bayes_color.radiance import Radiance

_FROZEN_SAMPLES = 50_000
FROZEN_SECONDS = 1.0
_FROZEN_REPEATS, _FROZEN_REPEATS_WITHOUT_CLOCK = 3, 60


class Validity(str, Enum):
    """Whether a frame can be trusted, and if not, why."""

    OK = "ok"
    DARK = "dark"
    OVEREXPOSED = "overexposed"
    COVERED = "covered"
    MONOCHROME = "monochrome"
    FROZEN = "frozen"
    STRANGE_LIGHT = "strange_light"

    def __str__(self) -> str:
        return self.value


class FreezeDetector:
    """Notices a picture that repeats exactly, which a live sensor's noise never allows."""

    def __init__(self) -> None:
        self._last = np.empty(0)
        self._since = 0.0
        self._repeats = 0

    def is_frozen(self, radiance: Radiance, seconds: float, patience: float) -> bool:
        """Take the next frame. A few repeats pass, as drivers repeat frames to keep their rate."""
        height, width = radiance.shape
        sample = radiance.mean[:: -(-height * width // _FROZEN_SAMPLES)]
        if np.array_equal(sample, self._last):
            self._repeats += 1
        else:
            self._last, self._since, self._repeats = sample.copy(), seconds, 0
        if seconds == self._since:
            return self._repeats >= _FROZEN_REPEATS_WITHOUT_CLOCK
        return self._repeats >= _FROZEN_REPEATS and seconds - self._since >= patience
