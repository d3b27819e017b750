"""Frames in sequence: the light is carried over, objects keep their ids, a freeze is noticed."""

import math
import time
from dataclasses import replace

from bayes_color.materials import SceneLabels, adapt_site_map
from bayes_color.radiance import Radiance
from bayes_color.recognition.events import EventDetector, EventRules
from bayes_color.recognition.recognizer import Recognizer
from bayes_color.recognition.result import Result
from bayes_color.recognition.tracking import Tracker
from bayes_color.recognition.validity import FROZEN_SECONDS, FreezeDetector, Validity
from bayes_color.recognition.visibility import COVER_NOTE

# Simulated clocks and videos start near zero, and tell nothing of the time of day.
_UNIX_TIMES = (1e9, 2.0**32)
ADAPT_HOURS = 48.0
# The site map learns from one frame a minute. After a gap, no frame stands for over ten.
_ADAPT_STEP_SECONDS = (60.0, 600.0)


class Stream:
    """Recognises one camera's frames in order.

    It starts afresh when time goes backwards, as in a looping bag, or the frame size changes.

    Attributes:
        recognizer: The one in use, with the site map as adapted so far.
        rules: What is worth an event.
        adapt_hours: The time constant with which a site map follows the view; 0 holds it.
        frozen_seconds: How long a picture may repeat exactly; 0 for ever, as in a simulator.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        rules: EventRules | None = None,
        adapt_hours: float = ADAPT_HOURS,
        frozen_seconds: float = FROZEN_SECONDS,
    ) -> None:
        self._unadapted, self.rules, self.adapt_hours = (
            recognizer,
            rules or EventRules(),
            adapt_hours,
        )
        self.frozen_seconds = frozen_seconds
        self.reset()

    def reset(self) -> None:
        """Forget all earlier frames."""
        self.recognizer = self._unadapted
        # Stands still while the camera is blind, so a car parked overnight keeps its track.
        self._seconds_seen = self._adapted_at = 0.0
        self._last: tuple[float, tuple[int, int]] | None = None
        self._previous: SceneLabels | None = None
        self._tracker = Tracker()
        self._events = EventDetector()
        self._freeze = FreezeDetector()

    def continue_with(self, recognizer: Recognizer) -> None:
        """Go on with other settings or models of the same classes, keeping the tracks."""
        self.recognizer = self._unadapted = recognizer
        self._previous = None

    def recognize(self, radiance: Radiance, seconds: float) -> Result:
        """Label the frame taken at `seconds`, on any clock. Unix time also gives the hour."""
        if self._last and (seconds < self._last[0] or radiance.shape != self._last[1]):
            self.reset()
        result = self.recognizer.recognize(radiance, self._previous, _local_hour(seconds))
        step = seconds - self._last[0] if self._last else 0.0
        self._last = (seconds, radiance.shape)
        patience = self.frozen_seconds * (not self.recognizer.no_unknown)
        is_frozen = patience and self._freeze.is_frozen(radiance, seconds, patience)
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
        if COVER_NOTE not in result.notes:
            self._adapt(radiance, result.scene_labels)
        return replace(result, events=tuple(events))

    def _adapt(self, radiance: Radiance, labels: SceneLabels | None) -> None:
        scene, elapsed = self.recognizer.scene, self._seconds_seen - self._adapted_at
        shortest, longest = _ADAPT_STEP_SECONDS
        if scene and labels and self.adapt_hours and elapsed >= shortest:
            rate = -math.expm1(-min(elapsed, longest) / (3600 * self.adapt_hours))
            adapted = adapt_site_map(scene, radiance, labels, rate)
            self.recognizer, self._adapted_at = (
                self.recognizer.with_scene(adapted),
                self._seconds_seen,
            )


def _local_hour(seconds: float) -> float | None:
    if not _UNIX_TIMES[0] < seconds < _UNIX_TIMES[1]:
        return None
    clock = time.localtime(seconds)
    return clock.tm_hour + clock.tm_min / 60
