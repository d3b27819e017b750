"""A recording's events, for the report."""

import functools
from collections import Counter
from typing import Any

from bayes_color.draw.snapshot import encode_snapshot
from bayes_color.io.results import readable_time
from bayes_color.playback import Outcome

_MOST_SHOWN = 300


class EventLog:
    """Counts all events, and keeps the first with their snapshots.

    Attributes:
        shown: Each is what `add` returns, with its ``snapshot`` as a JPEG.
    """

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.shown: list[dict[str, Any]] = []

    def add(self, outcome: Outcome, seconds: float) -> list[dict[str, Any]]:
        """Take the frame `seconds` into its recording. Returns its events, for ``frames.jsonl``."""
        rows, picture = [], functools.cache(outcome.picture)
        for event in outcome.result.events:
            self.counts[event.kind] += 1
            row: dict[str, Any] = {"kind": event.kind, "zone": event.zone}
            row["time"] = readable_time(outcome.frame.nanoseconds)
            if found := event.detection:
                row |= {"name": found.name, "track_id": found.track_id, "box": found.box}
            rows.append(row)
            if len(self.shown) < _MOST_SHOWN:
                snapshot = encode_snapshot(picture(), event)
                self.shown.append(row | {"seconds": seconds, "snapshot": snapshot})
        return rows
