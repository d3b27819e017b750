"""Changing the exposure, and getting a frame that is known to have been taken at it."""

import time
from collections import deque
from typing import NamedTuple

from bayes_color.camera.device import Device
from bayes_color.camera.errors import PictureError
from bayes_color.camera.picture import STEADY, ExpectedChange, Picture
from bayes_color.camera.profile import TABLES, Exposure

_LAGS_KEPT = 32
_LAG_MARGIN = 1.25
# Frames may be lost while this thread is late, so time alone is no reason to give up.
_FEWEST_TRIES = 4
_LONGEST_PERIOD = 0.04
_FROZEN = "the video is frozen, or the grabber has no signal"
_NOT_FOLLOWING = (
    "the picture does not follow the shutter: the light jumped, the video is another camera's or "
    "lags by more than max_delay, or the profile is wrong; if this goes on, run `bayes-color probe`"
)


class _Lag(NamedTuple):
    at_least: float
    at_most: float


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
        self._lags: deque[_Lag] = deque(maxlen=_LAGS_KEPT)
        self.last: Shot | None = None

    @property
    def delay(self) -> float:
        """The seconds after which a change is taken to show, when the picture cannot tell."""
        if not self._lags:
            return self._device.max_delay
        seen = _LAG_MARGIN * max(lag.at_least for lag in self._lags)
        possible = min(lag.at_most for lag in self._lags)
        return min(max(seen, possible, self._device.profile.delay), self._device.max_delay)

    def shoot(self, exposure: Exposure, darkest: Picture | None = None) -> Shot:
        """Change the exposure and take a shot. `darkest` is as in `ExpectedChange`."""
        profile, before, sent = self._device.profile, self.last, time.monotonic()
        self.last = None
        present = before.exposure if before else None
        changed = self.change(exposure, present)
        if exposure.iris is not None and (present is None or present.iris != exposure.iris):
            changed += profile.iris_delay
        # The sensor finishes a slow exposure before it starts the next.
        slowest = max(profile.seconds(exposure), profile.seconds(present or exposure))
        changed = max(changed, sent) + 2 * max(slowest - 1 / profile.field_rate, 0)
        if before is None or before.exposure == exposure:
            picture = self.await_steady(changed + self.delay)
        else:
            picture = self._follow(before, exposure, darkest, sent, changed)
        self.last = Shot(exposure, picture)
        return self.last

    def change(self, exposure: Exposure, present: Exposure | None) -> float:
        """Send the codes that differ. Returns the time at which the last was carried out."""
        times = [
            self._device.control.set(table, code)
            for table, code in zip(TABLES, exposure, strict=True)
            if code is not None and (present is None or code != getattr(present, table))
        ]
        return max(times, default=time.monotonic())

    def await_steady(self, shows: float) -> Picture:
        """The second of the first two equally bright frames from this time on."""
        device = self._device
        previous, tries = device.picture(shows), 0
        while not (picture := device.picture()).matches(previous, STEADY):
            tries += 1
            if previous.time > shows + 2 * device.max_delay and tries >= _FEWEST_TRIES:
                raise PictureError("the picture does not settle; does the light flicker?")
            previous = picture
        return picture

    def _follow(
        self, before: Shot, exposure: Exposure, darkest: Picture | None, sent: float, changed: float
    ) -> Picture:
        profile = self._device.profile
        ratio = profile.relative(exposure) / profile.relative(before.exposure)
        expected = ExpectedChange(before.picture, ratio, darkest)
        # The tables of iris and gain are too rough to vouch for a picture.
        only_shutter = before.exposure._replace(shutter=exposure.shutter) == exposure
        if only_shutter and expected.is_visible:
            return self._await_change(before.picture, expected, sent, changed)
        picture = self.await_steady(changed + self.delay)
        if picture.repeats(before.picture):
            raise PictureError(_FROZEN)
        if only_shutter and not expected.allows(picture):
            raise PictureError(_NOT_FOLLOWING)
        return picture

    def _await_change(
        self, before: Picture, expected: ExpectedChange, sent: float, changed: float
    ) -> Picture:
        device = self._device
        previous = device.picture(changed + device.profile.delay)
        lag, tries, was_frozen = 0.0, 0, False
        while True:
            picture = device.picture()
            if expected.shows_in(previous, picture):
                # Both bounds hold however late this thread was.
                period = min(picture.time - previous.time, _LONGEST_PERIOD)
                self._lags.append(_Lag(lag, previous.time - period - sent))
                return picture
            # Only live video of the old exposure says anything about the lag.
            was_frozen = was_frozen or picture.repeats(previous)
            if previous.matches(before, STEADY):
                lag = 0.0 if was_frozen else previous.time - changed
            tries += 1
            if previous.time > changed + device.max_delay and tries >= _FEWEST_TRIES:
                raise PictureError(_FROZEN if picture.repeats(previous) else _NOT_FOLLOWING)
            previous = picture
