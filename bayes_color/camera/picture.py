"""What a frame's brightness says about the exposure at which it was taken.

Frames are compared rank by rank, darkest sample with darkest, so that shake and motion matter
little. The response curve is not known here: the bounds hold for any usual one.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

STEADY = 0.015
"""Two frames at one exposure differ by less than this share of their codes."""
_SAMPLE_ROWS = 120
# Black lies below the first code, and any clipping or knee above the second.
_HIGHEST_BLACK, _HIGHEST_TELLING = 32, 190
_LEAST_SIGNAL = 8
_LEAST_TELLING_SHARE = 0.03
# How much the log of the code moves with the log of the exposure; a gamma of 2.2 gives 0.45.
_LEAST_SLOPE, _MOST_SLOPE = 0.12, 1.3
_TOE = 16
_SLACK = 0.1
_STILL_MOVING = 0.25
_LEAST_FITTING_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Picture:
    """One frame.

    Attributes:
        rgb: (H, W, 3) uint8.
        time: When it was captured, on the monotonic clock.
    """

    rgb: np.ndarray
    time: float

    @cached_property
    def levels(self) -> np.ndarray:
        """(2, N) sorted codes, sampled from the even rows and the odd rows: the two fields."""
        step = 2 * max(len(self.rgb) // _SAMPLE_ROWS, 1)
        fields = self.rgb[0:-1:step, ::step], self.rgb[1::step, ::step]
        return np.sort(np.reshape(fields, (2, -1)), kind="stable").astype(np.float32)

    def quantile(self, share: float) -> float:
        """The code that this share of the samples lies below."""
        return float(self.levels[:, int(share * (self.levels.shape[1] - 1))].mean())

    def is_black(self) -> bool:
        """Whether next to nothing rises above the highest black level."""
        return self.quantile(0.999) <= _HIGHEST_BLACK

    def repeats(self, other: "Picture") -> bool:
        """Whether it is the same frame again. Only a blank one can be so by chance."""
        is_blank = self.quantile(0.999) - self.quantile(0.001) <= 2
        return (
            not is_blank
            and np.array_equal(self.levels, other.levels)
            and np.array_equal(self.rgb, other.rgb)
        )

    def matches(self, other: "Picture", tolerance: float) -> bool:
        """Whether each field is as bright as the other's, within this share of its codes."""
        means = self.levels.mean(axis=1)
        return bool((abs(means - other.levels.mean(axis=1)) <= 0.5 + tolerance * means).all())


class ExpectedChange:
    """How a picture must change when its exposure is multiplied by a ratio.

    Args:
        darkest: The same scene at a shorter exposure, if there is one. Samples that have risen
            from it must go on rising, however dark they are.

    Attributes:
        is_visible: Whether enough of the picture is neither black nor clipped to show the change.
    """

    def __init__(self, before: Picture, ratio: float, darkest: Picture | None = None) -> None:
        self._before, self._log_ratio = before.levels, math.log(ratio)
        black = np.full_like(before.levels, _HIGHEST_BLACK)
        if darkest is not None:
            black = np.minimum(black, darkest.levels)
        telling = (before.levels >= black + _LEAST_SIGNAL) & (before.levels <= _HIGHEST_TELLING)
        self._ranks = telling.all(axis=0)
        self.is_visible = bool(self._ranks.mean() >= _LEAST_TELLING_SHARE)
        self._black = black

    def allows(self, after: Picture) -> bool:
        """Whether no large part of either field has moved the wrong way, or too far."""
        moved = np.sign(self._log_ratio) * np.log((after.levels + _TOE) / (self._before + _TOE))
        fitting = (moved >= -_SLACK) & (moved <= _MOST_SLOPE * abs(self._log_ratio) + _SLACK)
        return bool((fitting.mean(axis=1) >= _LEAST_FITTING_SHARE).all())

    def shows_in(self, first: Picture, second: Picture) -> bool:
        """Whether both fields have moved by a plausible amount, and stayed for two frames."""
        black, before, arrived, now = (
            levels[:, self._ranks].mean(axis=1)
            for levels in (self._black, self._before, first.levels, second.levels)
        )
        moved = np.sign(self._log_ratio) * (now - before)
        # Clipping and black cut a large step short, so no more is asked than of one stop.
        least = _LEAST_SLOPE * min(abs(self._log_ratio), math.log(2)) * (before - black)
        has_arrived = (moved >= least) & (abs(now - arrived) <= _STILL_MOVING * moved)
        return bool(has_arrived.all()) and second.matches(first, STEADY) and self.allows(second)
