"""Changing the exposure, and getting a frame that is known to have been taken at it."""

import time
from collections import deque
from typing import NamedTuple

from bayes_color.camera.device import Device
from bayes_color.camera.errors import PictureError
from bayes_color.camera.picture import ExpectedChange, Picture
from bayes_color.camera.profile import TABLES, Exposure

STEADY = 0.015
"""Two frames at one exposure differ by less than this share of their codes."""
_LAGS_KEPT = 32
_LAG_MARGIN = 1.25
# Frames may be lost while this thread is late, so time alone is no reason to give up.
_FEWEST_TRIES = 4


class Shot(NamedTuple):
    """A picture and the exposure at which it was taken."""

    exposure: Exposure
    picture: Picture


class Exposer:
    """Takes shots from a connected camera.

    A frame is accepted when three things agree: the camera reads the codes back; the frame and the
    one before it were captured after the change and are equally bright, field by field; and the
    brightness has moved as it should. Where a picture is too dark or too bright to show that, the
    wait is the longest lag lately seen or, before any has been, the longest that is allowed.

    Attributes:
        last: The latest shot; None if the camera's state is not known.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._lags: deque[float] = deque(maxlen=_LAGS_KEPT)
        self.last: Shot | None = None

    @property
    def delay(self) -> float:
        """The seconds after which a change is taken to show, when the picture cannot tell."""
        if not self._lags:
            return self._device.max_delay
        return max(_LAG_MARGIN * max(self._lags), self._device.profile.delay)

    def shoot(self, exposure: Exposure, darkest: Picture | None = None) -> Shot:
        """Change the exposure and take a shot. `darkest` is as in `ExpectedChange`."""
        profile, before = self._device.profile, self.last
        self.last = None
        present = before.exposure if before else None
        changed = self.change(exposure, present)
        # The sensor finishes a slow exposure before it starts the next.
        slowest = max(profile.seconds(exposure), profile.seconds(present or exposure))
        changed += 2 * max(slowest - 1 / profile.field_rate, 0)
        expected = None
        if before is None or before.exposure[1:] != exposure[1:]:
            changed += profile.iris_delay if exposure.iris is not None else 0
        elif before.exposure != exposure:
            ratio = profile.relative(exposure) / profile.relative(before.exposure)
            expected = ExpectedChange(before.picture, ratio, darkest)
        if expected and expected.is_visible:
            picture = self._await_change(changed, expected)
        else:
            picture = self.await_steady(changed + self.delay)
            if before and before.exposure != exposure and picture.repeats(before.picture):
                raise PictureError("the video is frozen")
        self.last = Shot(exposure, picture)
        return self.last

    def change(self, exposure: Exposure, present: Exposure | None) -> float:
        """Send the codes that differ. Returns the time at which the last was carried out."""
        changed = time.monotonic()
        for table in TABLES:
            code = getattr(exposure, table)
            if code is not None and (present is None or code != getattr(present, table)):
                changed = self._device.control.set(table, code)
        return changed

    def _await_change(self, changed: float, expected: ExpectedChange) -> Picture:
        device = self._device
        previous = device.picture(changed + device.profile.delay)
        lag, tries = 0.0, 0
        while True:
            picture = device.picture(previous.time)
            if expected.shows_in(picture) and picture.matches(previous, STEADY):
                self._lags.append(min(lag, device.max_delay))
                return picture
            # Measured on a frame that failed: a gap before one that passed may be our own lateness.
            lag, tries = previous.time - changed, tries + 1
            if lag > device.max_delay and tries >= _FEWEST_TRIES:
                if picture.repeats(previous):
                    raise PictureError("the video is frozen")
                raise PictureError(
                    "the picture does not follow the shutter: the light jumped, the video is "
                    "another camera's or lags by more than max_delay, or the profile is wrong; "
                    "if this goes on, run `bayes-color probe`"
                )
            previous = picture

    def await_steady(self, shows: float) -> Picture:
        """The second of the first two equally bright frames from this time on."""
        device = self._device
        previous = device.picture(shows)
        tries = 0
        while not (picture := device.picture(previous.time)).matches(previous, STEADY):
            tries += 1
            if previous.time > shows + 2 * device.max_delay and tries >= _FEWEST_TRIES:
                raise PictureError(
                    "the picture's brightness does not settle; does the light flicker?"
                )
            previous = picture
        return picture
