"""Brackets, and the ordinary frames between them."""

import math
import time
from collections.abc import Iterator

import numpy as np

from bayes_color.camera.device import Device
from bayes_color.camera.errors import CameraError, PictureError
from bayes_color.camera.exposer import Exposer, Shot
from bayes_color.camera.metering import CLIPPED_CODE, HIGHLIGHTS, SLACK_STOPS, Meter
from bayes_color.camera.picture import Picture
from bayes_color.camera.profile import Exposure, Profile
from bayes_color.camera.settings import CameraSettings
from bayes_color.hdr import Bracket

_METERING_TRIES = 5
_FAR_OFF_STOPS = 2.5
_SPARSE_STOPS = 2
_SHADOWS, _WELL_EXPOSED_CODE = 0.01, 64
# About a fifth of a stop.
_SAME_LIGHT = 0.06
_LEAST_RISE = 2


def as_bracket(shots: list[Shot], profile: Profile) -> Bracket:
    """The shots' frames, each with its time, gain and f-number.

    It empties `shots` as it goes, so that the frames are never all in memory twice.
    """
    exposures = [shot.exposure for shot in shots]
    stack = np.empty((len(shots), *shots[0].picture.rgb.shape), shots[0].picture.rgb.dtype)
    for frame in stack:
        frame[:] = shots.pop(0).picture.rgb
    return Bracket(
        stack,
        [profile.seconds(exposure) for exposure in exposures],
        gains=[profile.linear_gain(exposure) for exposure in exposures],
        f_numbers=[profile.f_number(exposure) for exposure in exposures],
    )


def usable_shutters(profile: Profile, settings: CameraSettings) -> list[int]:
    """The codes that the settings allow, fastest first."""
    codes = profile.shutter_codes(settings.longest_exposure)
    if len(codes) < 2:
        raise CameraError(
            f"{profile.name} has no two shutter speeds within {settings.longest_exposure} s; "
            "raise longest_exposure"
        )
    return codes


class Bracketer:
    """Runs a camera for as long as it stays connected.

    Args:
        start: An exposure that suited the light not long ago, if there is one.

    Attributes:
        ordinary: The latest shot that is exposed for the middle tones.
    """

    def __init__(
        self, device: Device, exposer: Exposer, settings: CameraSettings, start: Exposure | None
    ) -> None:
        self._device, self._exposer = device, exposer
        profile = device.profile
        codes = usable_shutters(profile, settings)
        self._fewest = settings.fewest_exposures
        count = settings.exposures
        if self._fewest:
            stops = math.log2(profile.shutter[codes[0]] / profile.shutter[codes[-1]])
            count = min(count, math.ceil(stops / _SPARSE_STOPS) + 1)
        self._shutters = profile.spread(codes, count)
        self._meter = Meter(profile, codes)
        exposer.last = None
        self.ordinary = exposer.shoot(start or self._meter.first_guess)

    def follow_light(self, picture: Picture, slack: float = SLACK_STOPS) -> None:
        """Given the latest ordinary picture, change the exposure until it suits the light."""
        self.ordinary = self._exposer.last = Shot(self.ordinary.exposure, picture)
        for _ in range(_METERING_TRIES):
            exposure = self._meter.ordinary(self.ordinary, slack)
            if exposure == self.ordinary.exposure:
                break
            self.ordinary = self._exposer.shoot(exposure)

    def prove_live(self) -> None:
        """Check that the video follows the shutter, by a step to its far end and back."""
        usual = self.ordinary.exposure
        far = self._shutters[-1] if usual.shutter == self._shutters[0] else self._shutters[0]
        self._exposer.shoot(usual._replace(shutter=far))
        self.ordinary = self._exposer.shoot(usual)

    def expose(self) -> Iterator[Shot]:
        """Set iris and gain for the light, then take one shot after another, shortest first."""
        # The first step is judged against this picture, so it must be of the present light.
        self.follow_light(self._device.picture(time.monotonic()), slack=_FAR_OFF_STOPS)
        first = self._exposer.shoot(self.ordinary.exposure._replace(shutter=self._shutters[0]))
        for _ in range(_METERING_TRIES):
            exposure = self._meter.shortest(first, self.ordinary)
            if exposure == first.exposure:
                break
            first = self._exposer.shoot(exposure)
        yield first
        for code in self._shutters[1:]:
            shot = self._exposer.shoot(first.exposure._replace(shutter=code), first.picture)
            yield shot
            if self._fewest and shot.picture.quantile(_SHADOWS) >= _WELL_EXPOSED_CODE:
                return

    def finish(self, shots: list[Shot]) -> list[Shot]:
        """Check that camera, video and light held throughout. Returns the shots worth keeping."""
        earlier = self._meter.best_exposed(shots)
        self.ordinary = self._exposer.shoot(earlier.exposure)
        self._device.verify()
        if not self.ordinary.picture.matches(earlier.picture, _SAME_LIGHT):
            raise PictureError("the light or the video changed during a bracket")
        rise = shots[-1].picture.levels - shots[0].picture.levels
        if (rise >= _LEAST_RISE).mean() < 1 - HIGHLIGHTS:
            raise PictureError(
                "the picture is the same at every shutter speed: there is no video signal, "
                "or the scene is too dark or too bright for this camera"
            )
        while self._fewest and len(shots) > 2 and holds_highlights(shots[1]):
            shots = shots[1:]
        return shots


def holds_highlights(shot: Shot) -> bool:
    """Whether nothing but glints is clipped."""
    return shot.picture.quantile(HIGHLIGHTS) < CLIPPED_CODE
