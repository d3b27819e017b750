"""Tells when something appears in a fixed camera's view, and when it leaves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.materials import SceneLabels
from bayes_color.objects import Detection
from bayes_color.recognition.result import Event
from bayes_color.recognition.stream.zones import Zone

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
    """A thing in a zone. `parts` has the ids of what has split off it, and when each was seen."""

    detection: Detection
    last_absent: float
    last_seen: float
    is_seen: bool = True
    is_announced: bool = False
    parts: dict[int, float] = field(default_factory=dict)


class EventDetector:
    """Turns what a stream sees into events. Each `APPEARED` is followed by one `LEFT`.

    Attributes:
        is_view_changed: Whether most of the view differs from the site.
    """

    def __init__(self) -> None:
        self._present: dict[tuple[int, str], _Presence] = {}
        self._last_seconds: float | None = None
        self.is_view_changed = False

    def update_view(self, labels: SceneLabels | None) -> list[Event]:
        """Take the labels of the next valid frame."""
        was_changed = self.is_view_changed
        limit = _RESTORED_SHARE if was_changed else _CHANGED_SHARE
        self.is_view_changed = _changed_share(labels) > limit
        if self.is_view_changed == was_changed:
            return []
        return [Event(VIEW_RESTORED if was_changed else VIEW_CHANGED)]

    def update(
        self,
        things: Sequence[Detection],
        seconds: float,
        rules: EventRules,
        parents: Mapping[int, int],
    ) -> list[Event]:
        """Take the things in that frame, and for each that has just split off, its thing's id."""
        before = seconds if self._last_seconds is None else self._last_seconds
        self._last_seconds = seconds
        wholes: dict[tuple[int, str], int] = {}
        for (track_id, zone), presence in self._present.items():
            parts = {
                id_: t for id_, t in presence.parts.items() if before - t <= rules.leave_seconds
            }
            parts |= {id_: seconds for id_, own in parents.items() if own in (track_id, *parts)}
            presence.is_seen, presence.parts = False, parts
            wholes |= {(id_, zone): track_id for id_ in parts}
        for thing in things:
            # In a changed view unknown regions mean nothing, but known objects still do.
            if thing.label == UNKNOWN and self.is_view_changed:
                continue
            for zone in rules.zones_of(thing):
                track_id = wholes.get((thing.track_id, zone), thing.track_id)
                new = _Presence(thing, before, seconds, is_seen=False)
                presence = self._present.setdefault((track_id, zone), new)
                if track_id != thing.track_id:
                    presence.parts[thing.track_id] = seconds
                if not presence.is_seen or thing.area > presence.detection.area:
                    presence.detection = replace(thing, track_id=track_id)
                presence.last_seen, presence.is_seen = seconds, True
        return self._comings_and_goings(seconds, rules)

    def counts(self) -> Counter[str] | None:
        """How many things have appeared in each zone and not left; None in a changed view."""
        zones = (zone for (_, zone), presence in self._present.items() if presence.is_announced)
        return None if self.is_view_changed else Counter(zones)

    def close(self) -> list[Event]:
        """Give a `LEFT` event for every thing, when tracking has to start again."""
        present, self._present = self._present, {}
        return [Event(LEFT, key[1], p.detection) for key, p in present.items() if p.is_announced]

    def _comings_and_goings(self, seconds: float, rules: EventRules) -> list[Event]:
        events = []
        for key, presence in list(self._present.items()):
            is_seen = presence.is_seen
            is_hidden = self.is_view_changed and presence.detection.label == UNKNOWN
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


def _changed_share(labels: SceneLabels | None) -> float:
    if labels is None:
        return 0.0
    if labels.view_changed:
        return 1.0
    changed = labels.materials == UNKNOWN if labels.changed is None else labels.changed
    return np.count_nonzero(changed) / changed.size
