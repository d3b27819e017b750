"""The recordings and the live topic that frames can be added from."""

import copy
import itertools
import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_color.errors import InputError
from bayes_color.evaluation.gallery import encode_jpeg
from bayes_color.evaluation.sampling import sample_frames, span
from bayes_color.io.frames import Frame
from bayes_color.io.sources import Recording, frame_name
from bayes_color.playback import picture_of
from bayes_color.radiance import Radiance
from bayes_color.teach.workspace import Workspace

_SURVEYED = 150
_PREVIEW_WIDTH = 320
# The page adds the frame that it shows, which may be a few behind by then.
_FRAMES_KEPT = 12


class Player:
    """Frames by their position.

    Attributes:
        count: How many there are; 0 for a live topic.
        topic: That of a bag or a live camera.
    """

    name, topic, count = "", "", 0

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shown: dict[int, Frame] = {}

    def frame_at(self, position: int) -> tuple[int, Frame]:
        """A frame, and its true position. A live topic gives its newest for one that is gone."""
        with self._lock:
            if position not in self._shown:
                position, frame = self._fetch(position)
                self._shown = dict([*[*self._shown.items()][-_FRAMES_KEPT:], (position, frame)])
            return position, self._shown[position]

    def preview(self, position: int) -> bytes | None:
        """A small JPEG of a frame near a position, if one is at hand."""
        return None

    def _fetch(self, position: int) -> tuple[int, Frame]:
        raise NotImplementedError


class RecordingPlayer(Player):
    """An open recording. It is read from its start, so stepping back costs more than playing."""

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording, self._previews = recording, dict[int, bytes]()
        self.name, self.topic, self.count = recording.name, recording.topic, recording.count or 1
        self._cursor: Iterator[tuple[int, Frame]] = iter(())
        self._last: tuple[int, Frame] | None = None

    def preview(self, position: int) -> bytes | None:
        nearest = min(self._previews.copy(), key=lambda at: abs(at - position), default=None)
        return None if nearest is None else self._previews[nearest]

    def scan(self, workspace: Workspace, job: str, wanted: int) -> None:
        """Make the previews, and add the `wanted` number of frames that span the light."""

        def look(index: int, frame: Frame, radiance: Radiance) -> None:
            workspace.changes.report(job, f"Looking through {self.name}", index / self.count)
            self._previews[index] = encode_jpeg(picture_of(frame, radiance), _PREVIEW_WIDTH)

        found = list(sample_frames(self._recording, workspace.camera, most=_SURVEYED, look=look))
        self.count = len(found) or 1
        if wanted and (candidates := {i: one.light for i, one in enumerate(found) if one}):
            lights = np.array(list(candidates.values()))
            chosen = {list(candidates)[index] for index in span(lights, wanted)}
            frames = itertools.islice(self._frames(), max(chosen) + 1)
            workspace.add((frame for index, frame in frames if index in chosen), self.name)

    def _frames(self) -> Iterator[tuple[int, Frame]]:
        # A copy, so that each fault is counted once: by the scan.
        recording = copy.copy(self._recording)
        recording.faults = Counter()
        return enumerate(recording.frames())

    def _fetch(self, position: int) -> tuple[int, Frame]:
        if self._last is None or position < self._last[0]:
            self._cursor, self._last = self._frames(), None
        for self._last in self._cursor:  # noqa: B020
            if self._last[0] >= position:
                break
        if self._last is None:
            raise InputError(f"{self.name} has no frame that can be read")
        return self._last


class LivePlayer(Player):
    """A ROS topic."""

    def __init__(self, topic: str) -> None:
        try:
            from bayes_color.ros.client import LiveTopic
        except ImportError as error:
            raise InputError(f"a live topic needs ROS 2; source it first ({error})") from None
        super().__init__()
        self._live, self._newest = LiveTopic(topic), tuple[Any, ...]()
        self.name = self.topic = self._live.topic

    def listen(self, workspace: Workspace, job: str, add_first: bool) -> None:
        """Keep the newest frame, until the page closes."""
        try:
            for position in itertools.count(1):
                while (message := self._live.poll()) is None:
                    workspace.changes.report(
                        job, "" if self._newest else f"Waiting for {self.name}"
                    )
                workspace.changes.report(job, "")
                now = time.time_ns()
                frame = Frame(frame_name("live", self.topic, now), now, message, now)
                self._newest = position, frame
                if add_first and position == 1:
                    workspace.add([frame], "live")
        finally:
            self._live.close()

    def _fetch(self, position: int) -> tuple[int, Frame]:
        if not self._newest:
            raise InputError(f"no frame has come on {self.topic} yet")
        return self._newest
