"""Tells when something appears in a fixed camera's view, and when it leaves."""

from dataclasses import dataclass

import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.objects import Detection
from bayes_color.recognition.result import Event, Result
from bayes_color.recognition.zones import Zone

APPEARED, LEFT, VIEW_CHANGED, VIEW_RESTORED = "appeared", "left", "view_changed", "view_restored"
# Shares of the view. The gap between them keeps a shower from raising an event at every frame.
_CHANGED_SHARE, _RESTORED_SHARE = 0.5, 0.25


@dataclass(frozen=True)
class EventRules:
    """What is worth an event.

    Attributes:
        zones: A detection counts in each zone that holds its centroid. None: the whole view.
        min_area: In pixels.
        max_area: In pixels; 0 for no limit.
        appear_seconds: How long after the last frame without it a detection is announced.
        leave_seconds: How long after the last frame with it a detection has left.
    """

    zones: tuple[Zone, ...] = ()
    min_area: int = 0
    max_area: int = 0
    appear_seconds: float = 0.5
    leave_seconds: float = 1.0

    def zones_of(self, detection: Detection) -> list[str]:
        """The zones in which a detection counts, if its size does."""
        if not self.min_area <= detection.area <= (self.max_area or detection.area):
            return []
        if not self.zones:
            return [""]
        return [zone.name for zone in self.zones if zone.contains(detection.centroid)]


@dataclass
class _Presence:
    detection: Detection
    last_absent: float
    last_seen: float
    is_announced: bool = False


class EventDetector:
    """Turns a stream's results into events."""

    def __init__(self) -> None:
        self._present: dict[tuple[int, str], _Presence] = {}
        self._last_seconds: float | None = None
        self._is_view_changed = False

    def update(self, result: Result, seconds: float, rules: EventRules) -> list[Event]:
        """Take the next valid result, whose detections have track ids."""
        before = seconds if self._last_seconds is None else self._last_seconds
        self._last_seconds = seconds
        limit = _RESTORED_SHARE if self._is_view_changed else _CHANGED_SHARE
        is_changed = _changed_share(result) > limit
        events = []
        if is_changed != self._is_view_changed:
            self._is_view_changed = is_changed
            events.append(Event(VIEW_CHANGED if is_changed else VIEW_RESTORED))
        for detection in result.detections:
            # In a changed view unknown regions mean nothing, but known objects still do.
            if detection.label != UNKNOWN or not is_changed:
                for zone in rules.zones_of(detection):
                    new = _Presence(detection, before, seconds)
                    presence = self._present.setdefault((detection.track_id, zone), new)
                    presence.detection, presence.last_seen = detection, seconds
        return events + self._comings_and_goings(seconds, rules)

    def _comings_and_goings(self, seconds: float, rules: EventRules) -> list[Event]:
        events = []
        for key, presence in list(self._present.items()):
            is_seen = presence.last_seen == seconds
            is_hidden = self._is_view_changed and presence.detection.label == UNKNOWN
            if not presence.is_announced:
                if not is_seen:
                    del self._present[key]
                elif seconds - presence.last_absent >= rules.appear_seconds:
                    presence.is_announced = True
                    events.append(Event(APPEARED, key[1], presence.detection))
            elif not (is_seen or is_hidden) and (
                seconds - presence.last_seen >= rules.leave_seconds
            ):
                del self._present[key]
                events.append(Event(LEFT, key[1], presence.detection))
        return events


def _changed_share(result: Result) -> float:
    labels = result.scene_labels
    if labels is None:
        return 0.0
    if labels.view_changed:
        return 1.0
    changed = labels.materials == UNKNOWN if labels.changed is None else labels.changed
    return np.count_nonzero(changed) / changed.size
