"""Finds the depth image that goes with a colour image."""

import threading
from collections import deque

from sensor_msgs.msg import Image
from std_msgs.msg import Header

from bayes_color.errors import InputError
from bayes_color.io.messages.radiance import stamp_seconds

# Half a second at 30 Hz, since labels come later than depth.
_KEPT = 16
# Some cameras stamp their two sensors apart, by up to half a frame at 10 Hz.
_LARGEST_OFFSET, _WAIT_SECONDS = 0.05, 0.1


class DepthImages:
    """Keeps the latest ones. One thread adds, and another asks."""

    def __init__(self) -> None:
        self._images: deque[Image] = deque(maxlen=_KEPT)
        self._changed = threading.Condition()

    def add(self, image: Image) -> None:
        """Take a message."""
        with self._changed:
            self._images.append(image)
            self._changed.notify()

    def at(self, header: Header, is_expected: bool) -> Image | None:
        """The one nearest in time; None if none is expected and none has ever come.

        Raises:
            InputError: Depth has failed. Level ground is no stand-in, as it would clear a kerb.
        """

        def offset(image: Image) -> float:
            return stamp_seconds(image.header) - stamp_seconds(header)

        def has_caught_up() -> bool:
            return bool(self._images) and offset(self._images[-1]) > -_LARGEST_OFFSET / 4

        with self._changed:
            if not (is_expected or self._images):
                return None
            self._changed.wait_for(has_caught_up, _WAIT_SECONDS)
            nearest = min(reversed(self._images), key=lambda i: abs(offset(i)), default=None)
        if nearest is None or abs(offset(nearest)) > _LARGEST_OFFSET:
            raise InputError(f"no depth image within {_LARGEST_OFFSET} s of the labels' stamp")
        return nearest
