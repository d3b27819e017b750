"""Choosing iris, gain and an ordinary frame's shutter from the light."""

import math

from bayes_color.camera.exposer import Shot
from bayes_color.camera.profile import Exposure, Profile

# Shares of the sensor's range.
_MID_GREY = 0.18
_HIGHLIGHT_FILL = 0.35
HIGHLIGHTS = 0.998
"""The share of a picture that lies below its highlights. The rest are glints."""
CLIPPED_CODE = 230
"""Limited-range video clips at 235."""
_HEADROOM_STOPS = math.log2(_HIGHLIGHT_FILL / _MID_GREY)
_GAMMA = 2.2
_STOPS_PAST_CLIPPING = 2.5
SLACK_STOPS = 0.7


class Meter:
    """Keeps the scene within the shutter's range, in stops and with a nominal gamma.

    The iris is as open as the highlights in the shortest exposure allow. It opens further, and
    then the gain rises, only if the middle tones would be too dark even in the longest exposure.

    Args:
        shutters: The codes that brackets use, fastest first.
    """

    def __init__(self, profile: Profile, shutters: list[int]) -> None:
        self._profile, self._shutters = profile, shutters
        irises: list[int | None] = [*sorted(profile.iris, key=lambda code: -profile.iris[code])]
        # Below 0 dB a sensor saturates before its output does, which would move the clip level.
        gains: list[int | None] = [*sorted(profile.gain, key=lambda code: profile.gain[code])]
        gains = [code for code in gains if code is not None and profile.gain[code] > -1] or gains
        irises, gains = irises or [None], gains or [None]
        self._rungs = [Exposure(shutters[0], iris, gains[0]) for iris in irises]
        self._wide_open = self._stops(self._rungs[-1])
        self._rungs += [Exposure(shutters[0], irises[-1], gain) for gain in gains[1:]]
        self._span = self._stops(self._rungs[0]._replace(shutter=shutters[-1]))
        self._span -= self._stops(self._rungs[0])
        self.first_guess = self._rungs[len(irises) // 2]._replace(
            shutter=shutters[len(shutters) // 2]
        )

    def shortest(self, shot: Shot, ordinary: Shot) -> Exposure:
        """A bracket's first exposure, from a try at it and a shot of the middle tones."""
        highlights = self._stops_to_fill(shot, HIGHLIGHTS, _HIGHLIGHT_FILL)
        return self._rung(shot.exposure, highlights, self.grey_stops(ordinary))

    def ordinary(self, shot: Shot, slack: float = SLACK_STOPS) -> Exposure:
        """The exposure that shows the middle tones well, moving iris and gain only if it must."""
        wanted = self.grey_stops(shot)
        if abs(self._stops(shot.exposure) - wanted) < slack:
            return shot.exposure
        present = shot.exposure._replace(shutter=self._shutters[0])
        rung = self._rung(present, min(self._stops(present), wanted + _HEADROOM_STOPS), wanted)
        return self._nearest([rung._replace(shutter=code) for code in self._shutters], wanted)

    def grey_stops(self, shot: Shot) -> float:
        """The log2 of the relative exposure that would make the middle tones mid-grey."""
        return self._stops_to_fill(shot, 0.5, _MID_GREY)

    def best_exposed(self, shots: list[Shot]) -> Shot:
        """The shot whose middle tones are nearest to mid-grey."""
        grey = 255 * _MID_GREY ** (1 / _GAMMA)
        return min(reversed(shots), key=lambda shot: abs(shot.picture.quantile(0.5) - grey))

    def _rung(self, present: Exposure, highlights: float, middle_tones: float) -> Exposure:
        wanted = max(min(highlights, self._wide_open), middle_tones - self._span)
        best = self._nearest(self._rungs, wanted)
        # Each move of the iris costs time and brings in the error of its table.
        is_close = abs(self._stops(present) - wanted) < SLACK_STOPS
        return present if is_close else best

    def _nearest(self, exposures: list[Exposure], stops: float) -> Exposure:
        return min(exposures, key=lambda exposure: abs(self._stops(exposure) - stops))

    def _stops(self, exposure: Exposure) -> float:
        return math.log2(self._profile.relative(exposure))

    def _stops_to_fill(self, shot: Shot, share: float, fill: float) -> float:
        """The exposure at which a quantile of the scene would fill this much of the range."""
        code = shot.picture.quantile(share)
        filled = _GAMMA * math.log2(max(code, 4) / 255)
        if code >= CLIPPED_CODE:
            # The more of the picture is clipped, the further over it is.
            clipped = (shot.picture.levels >= CLIPPED_CODE).mean()
            filled = _STOPS_PAST_CLIPPING * (clipped - (1 - share)) / share + 0.5
        return self._stops(shot.exposure) + math.log2(fill) - filled
