"""One camera's frames, in order."""

import functools
import itertools
import math
import time
from dataclasses import replace

from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials import SceneLabels, adapt_site_map
from bayes_color.objects import Detection
from bayes_color.radiance import Radiance, check_is_radiance
from bayes_color.recognition.recognizer import Recognizer
from bayes_color.recognition.result import Result
from bayes_color.recognition.stream.clock import Clock, is_unix_time
from bayes_color.recognition.stream.events import EventDetector, EventRules
from bayes_color.recognition.stream.freeze import FROZEN_SECONDS, FreezeDetector, checksum
from bayes_color.recognition.stream.scenery import is_scenery
from bayes_color.recognition.stream.things import Things
from bayes_color.recognition.stream.tracking import Tracker
from bayes_color.recognition.stream.zones import check_zones, occupancy
from bayes_color.recognition.validity import Validity
from bayes_color.recognition.visibility.assessment import COVER_NOTE

ADAPT_HOURS = 48.0
# The site map learns from one frame a minute. After a gap, no frame stands for over ten.
_ADAPT_STEP_SECONDS = (60.0, 600.0)


class Stream:
    """Recognises one camera's frames in order, and adds track ids, events and zones.

    Stamps may jitter, step or stand still. Only a recording that is played again from its first
    picture starts the tracks afresh, and nothing but `reset` undoes the site map's adaptation.

    Attributes:
        recognizer: The one in use, with the site map as adapted so far.
        rules: What is worth an event.
        adapt_hours: The time constant with which a site map follows the view; 0 holds it.
        frozen_seconds: How long a picture may repeat exactly; 0 for ever, as in a simulator.
    """

    _previous: SceneLabels | None
    _shape: tuple[int, int] | None

    def __init__(
        self,
        recognizer: Recognizer,
        rules: EventRules | None = None,
        adapt_hours: float = ADAPT_HOURS,
        frozen_seconds: float = FROZEN_SECONDS,
    ) -> None:
        self._unadapted, self.rules = recognizer, rules or EventRules()
        self.adapt_hours, self.frozen_seconds = adapt_hours, frozen_seconds
        self.reset()

    def reset(self) -> None:
        """Forget all earlier frames."""
        self.recognizer = self._unadapted
        self._unlearned_seconds = 0.0
        self._first_picture: int | None = None
        self._start()

    def continue_with(self, recognizer: Recognizer) -> None:
        """Go on with other settings or models. Tracks are kept unless the objects differ."""
        if recognizer.names.objects != self.recognizer.names.objects:
            self._shape = None
        self.recognizer = self._unadapted = recognizer
        self._previous = None

    def recognize(self, radiance: Radiance, seconds: float, arrival: float | None = None) -> Result:
        """Label the frame taken at `seconds`, on any clock. Unix time also gives the hour.

        Args:
            arrival: When the frame came, in seconds. It tells the time if stamps stand still.
        """
        check_is_radiance(radiance)
        picture, step = checksum(radiance), self._clock.step(seconds, arrival)
        if self._first_picture is None:
            self._first_picture = picture
        elif self._clock.went_back and picture == self._first_picture and not self._freeze.repeats:
            self._start()
            step = self._clock.step(seconds, arrival)
        previous = self._previous if radiance.shape == self._shape else None
        result = self.recognizer.recognize(radiance, previous, _local_hour(seconds))
        is_frozen = self._freeze.is_frozen(picture, step, self.frozen_seconds)
        if is_frozen and result.validity is Validity.OK and not self.recognizer.no_unknown:
            result = Result.blind(radiance.shape, Validity.FROZEN)
        self._previous = result.scene_labels
        if result.validity is not Validity.OK:
            return replace(result, zones=occupancy(self.rules.zones, result, None))
        self._seconds_seen += step
        result = self._follow(radiance, result)
        self._adapt(radiance, result, step)
        return result

    def _start(self) -> None:
        # Stands still while the camera is blind, so a car parked overnight keeps its track.
        self._seconds_seen, self._clock = 0.0, Clock()
        self._previous = self._shape = None
        self._ids, self._events, self._freeze = (
            itertools.count(1),
            EventDetector(),
            FreezeDetector(),
        )

    def _follow(self, radiance: Radiance, result: Result) -> Result:
        """Add the track ids, the events and the zones."""
        events = []
        if radiance.shape != self._shape:
            self._shape, events = radiance.shape, self._events.close()
            self._tracker, self._things = Tracker(ids=self._ids), Things(radiance.shape, self._ids)
        self._tracker.patience = self._things.patience = self.rules.leave_seconds
        events += self._events.update_view(result.scene_labels)
        detections, sightings = self._track(radiance, result)
        events += self._events.update(
            sightings, self._seconds_seen, self.rules, self._things.parents
        )
        zones = occupancy(self.rules.zones, result, self._events.counts())
        notes = result.notes + check_zones(self.rules.zones, radiance.shape)
        return replace(
            result, detections=tuple(detections), events=tuple(events), zones=zones, notes=notes
        )

    def _track(self, radiance: Radiance, result: Result) -> tuple[list[Detection], list[Detection]]:
        """The detections with their track ids, and the things that can raise events."""
        labels, scene, seconds = result.scene_labels, self.recognizer.scene, self._seconds_seen
        if not (scene and labels) or labels.changed is None or self._events.is_view_changed:
            tracked = self._tracker.update(result.detections, seconds)
            return tracked, tracked

        def first_id(detection: Detection) -> int:
            if detection.label == UNKNOWN:
                return 0
            return self._things.hand_over(detection) or next(self._ids)

        tracked = self._tracker.update(result.detections, seconds, first_id)
        named = [detection for detection in tracked if detection.track_id]
        regions, things = self._things.update(
            [detection for detection in tracked if not detection.track_id],
            labels.changed | (labels.materials == UNLABELLED),
            seconds,
            functools.partial(is_scenery, scene, radiance),
        )
        return sorted(named + regions, key=lambda detection: detection.order), named + things

    def _adapt(self, radiance: Radiance, result: Result, step: float) -> None:
        scene, labels = self.recognizer.scene, result.scene_labels
        shortest, longest = _ADAPT_STEP_SECONDS
        self._unlearned_seconds = min(self._unlearned_seconds + step, longest)
        is_due = self.adapt_hours and self._unlearned_seconds >= shortest
        if scene and labels and is_due and COVER_NOTE not in result.notes:
            rate = -math.expm1(-self._unlearned_seconds / (3600 * self.adapt_hours))
            adapted = adapt_site_map(scene, radiance, labels, rate)
            self.recognizer, self._unlearned_seconds = self.recognizer.with_scene(adapted), 0.0


def _local_hour(seconds: float) -> float | None:
    if not is_unix_time(seconds):
        return None
    clock = time.localtime(seconds)
    return clock.tm_hour + clock.tm_min / 60
