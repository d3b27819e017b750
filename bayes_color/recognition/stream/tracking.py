"""Gives each detection the same id from frame to frame."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayes_color.labels import UNKNOWN
from bayes_color.objects import Detection

# How far a thing may be from where it was expected, in its own sizes. A known object is told by
# its name as well, so it may have gone further.
_REACH_UNKNOWN, _REACH_KNOWN = 1.0, 3.0
# Something that stays put is the same thing, even if its name flickers.
_RENAMED_REACH = 0.3
# Seconds. Over a longer gap, a velocity says little.
_LONGEST_FORECAST = 1.0
_UNMATCHED = 1e6


@dataclass
class _Track:
    detection: Detection
    seconds: float
    velocity: np.ndarray
    misses: int = 0


class Tracker:
    """Matches detections to tracks by name and by expected position. Ids are never reused.

    A track ends once it has gone unseen for both `patience` seconds and two frames, so that it
    survives one missed frame at any frame rate.
    """

    def __init__(self, patience: float = 1.0, ids: Iterator[int] | None = None) -> None:
        self.patience = patience
        self._tracks: list[_Track] = []
        self._ids = ids or itertools.count(1)

    def update(
        self,
        detections: Sequence[Detection],
        seconds: float,
        first_id: Callable[[Detection], int] | None = None,
    ) -> list[Detection]:
        """The detections of the frame taken at `seconds`, in the same order, with track ids.

        Args:
            first_id: The id of a detection that continues no track; 0 leaves it untracked.
        """
        tracks = [
            track
            for track in self._tracks
            if track.seconds <= seconds
            and (track.misses < 2 or seconds - track.seconds <= self.patience)
        ]
        matches = _match(detections, tracks, seconds) if tracks and detections else {}
        for track in tracks:
            track.misses += 1
        tracked = []
        for index, detection in enumerate(detections):
            if index in matches:
                track = matches[index]
                if seconds > track.seconds:
                    moved = np.subtract(detection.centroid, track.detection.centroid)
                    track.velocity = (track.velocity + moved / (seconds - track.seconds)) / 2
                track.detection = replace(detection, track_id=track.detection.track_id)
                track.seconds, track.misses = seconds, 0
            else:
                track_id = first_id(detection) if first_id else next(self._ids)
                track = _Track(replace(detection, track_id=track_id), seconds, np.zeros(2))
                tracks += [track] if track_id else []
            tracked.append(track.detection)
        self._tracks = tracks
        return tracked


def _match(
    detections: Sequence[Detection], tracks: Sequence[_Track], seconds: float
) -> dict[int, _Track]:
    def columns(items: Sequence[Detection]) -> tuple[np.ndarray, ...]:
        rows = ((d.centroid, max(*d.box[2:], 1), d.label) for d in items)
        return tuple(np.array(column) for column in zip(*rows, strict=True))

    places, sizes, labels = (column[:, None] for column in columns(detections))
    last_places, last_sizes, last_labels = columns([track.detection for track in tracks])
    moves = [t.velocity * min(seconds - t.seconds, _LONGEST_FORECAST) for t in tracks]
    distances = np.linalg.norm(places - last_places - moves, axis=-1) / np.sqrt(sizes * last_sizes)
    same = labels == last_labels
    reach = np.where(
        same, np.where(labels == UNKNOWN, _REACH_UNKNOWN, _REACH_KNOWN), _RENAMED_REACH
    )
    costs = np.where(distances <= reach, distances + _REACH_KNOWN * ~same, _UNMATCHED)
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {row: tracks[column] for row, column in pairs if costs[row, column] < _UNMATCHED}
