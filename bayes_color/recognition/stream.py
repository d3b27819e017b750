"""Frames in sequence: the light is carried over, objects keep their ids, a freeze is noticed."""

import time
from dataclasses import replace

from bayes_color.materials import SceneLabels
from bayes_color.radiance import Radiance
from bayes_color.recognition.events import EventDetector, EventRules
from bayes_color.recognition.recognizer import Recognizer
from bayes_color.recognition.result import Result
from bayes_color.recognition.tracking import Tracker
from bayes_color.recognition.validity import FreezeDetector, Validity

# Simulated clocks and videos start near zero, and tell nothing of the time of day.
_UNIX_TIMES = (1e9, 2.0**32)


class Stream:
    """Recognises one camera's frames in order.

    It starts afresh when time goes backwards, as in a looping bag, or the frame size changes.

    Attributes:
        rules: What is worth an event.
    """

    def __init__(self, recognizer: Recognizer, rules: EventRules | None = None) -> None:
        self.recognizer, self.rules = recognizer, rules or EventRules()
        self.reset()

    def reset(self) -> None:
        """Forget all earlier frames."""
        # Stands still while the camera is blind, so a car parked overnight keeps its track.
        self._seconds_seen = 0.0
        self._last: tuple[float, tuple[int, int]] | None = None
        self._previous: SceneLabels | None = None
        self._tracker = Tracker()
        self._events = EventDetector()
        self._freeze = FreezeDetector()

    def continue_with(self, recognizer: Recognizer) -> None:
        """Go on with other settings or models of the same classes, keeping the tracks."""
        self.recognizer, self._previous = recognizer, None

    def recognize(self, radiance: Radiance, seconds: float) -> Result:
        """Label the frame taken at `seconds`, on any clock. Unix time also gives the hour."""
        if self._last and (seconds < self._last[0] or radiance.shape != self._last[1]):
            self.reset()
        result = self.recognizer.recognize(radiance, self._previous, _local_hour(seconds))
        step = seconds - self._last[0] if self._last else 0.0
        self._last = (seconds, radiance.shape)
        is_frozen = self._freeze.is_frozen(radiance, seconds) and not self.recognizer.no_unknown
        if is_frozen and result.validity is Validity.OK:
            result = Result.blind(radiance.shape, Validity.FROZEN)
        self._previous = result.scene_labels
        if result.validity is not Validity.OK:
            return result
        self._seconds_seen += step
        self._tracker.patience = self.rules.leave_seconds
        tracked = self._tracker.update(list(result.detections), self._seconds_seen)
        result = replace(result, detections=tuple(tracked))
        events = self._events.update(result, self._seconds_seen, self.rules)
        return replace(result, events=tuple(events))


def _local_hour(seconds: float) -> float | None:
    if not _UNIX_TIMES[0] < seconds < _UNIX_TIMES[1]:
        return None
    clock = time.localtime(seconds)
    return clock.tm_hour + clock.tm_min / 60
