"""Time that only goes forwards, from stamps that may jitter, step or stand still."""

# A stamp that is further behind than this shows that the clock was set back.
_JITTER_SECONDS = 1.0
# Taken for a frame whose stamp stands still, if its time of arrival is not known either.
_USUAL_STEP_SECONDS = 0.1
# Simulated clocks and videos start near zero, and tell nothing of the date.
_UNIX_TIMES = (1e9, 2.0**32)


def is_unix_time(seconds: float) -> bool:
    """Whether a stamp gives a date."""
    return _UNIX_TIMES[0] < seconds < _UNIX_TIMES[1]


class Clock:
    """Turns each frame's stamp into the time since the frame before.

    Attributes:
        went_back: Whether the last stamp was further behind than jitter explains.
    """

    def __init__(self) -> None:
        self._last: tuple[float, float | None] | None = None
        self._latest = self._assumed = 0.0
        self.went_back = False

    def step(self, stamp: float, arrival: float | None = None) -> float:
        """The seconds since the last frame, never negative. `arrival` is on any steady clock."""
        last, self._last = self._last, (stamp, arrival)
        if last is None:
            self._latest = stamp
            return 0.0
        previous, previous_arrival = last
        was_set_back, self.went_back = self.went_back, stamp < previous - _JITTER_SECONDS
        if stamp == previous:
            step = _USUAL_STEP_SECONDS
            if arrival is not None and previous_arrival is not None:
                step = max(arrival - previous_arrival, 0.0)
            self._assumed += step
            return step
        # A stamp that goes on from the earlier time shows that the step back was no lone glitch.
        if was_set_back and previous < stamp < self._latest - _JITTER_SECONDS:
            self._latest = previous
        # Coarse stamps catch up with the time that was assumed meanwhile.
        step = max(stamp - self._latest - self._assumed, 0.0)
        self._latest, self._assumed = max(self._latest, stamp), 0.0
        return step
