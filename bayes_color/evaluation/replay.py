"""Runs a recording through a recogniser, and writes what comes out."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from bayes_color.draw.overlay import draw_overlay
from bayes_color.draw.tone_map import tone_map
from bayes_color.errors import InputError
from bayes_color.io.frames import Frame
from bayes_color.io.recordings import Recording
from bayes_color.radiance import Radiance
from bayes_color.recognition import ClassNames, Recognizer, Result, Stream

if TYPE_CHECKING:
    from bayes_color.io.result_bag import ResultBag
    from bayes_color.io.results import ResultFolder


class Outcome(NamedTuple):
    """One frame through one recogniser, which took `milliseconds` from message to result."""

    frame: Frame
    radiance: Radiance
    result: Result
    milliseconds: float

    def picture(self) -> np.ndarray:
        """The frame, to draw on."""
        if self.frame.is_video:
            # It fits a screen as it is, so a square root will do, at a tenth of tone_map's cost.
            return cv2.convertScaleAbs(cv2.sqrt(self.radiance.mean), alpha=255)
        return tone_map(self.radiance)


def replay(recording: Recording, recognizers: Sequence[Recognizer]) -> Iterator[list[Outcome]]:
    """Each usable frame of an open recording, through each recogniser.

    A sequence goes through a new `Stream`, exactly as in the node.
    """
    streams, usable = [Stream(recognizer) for recognizer in recognizers], 0
    for frame in recording.frames():
        try:
            outcomes = [_recognize(frame, stream, recording.is_sequence) for stream in streams]
        except InputError as error:
            recording.skip(frame, error, usable)
        else:
            usable += 1
            yield outcomes


class ResultWriter:
    """Draws and writes each outcome while the next is recognised."""

    def __init__(
        self,
        open_target: Callable[[], "ResultFolder | ResultBag"],
        names: ClassNames,
        attention: bool,
    ) -> None:
        self._thread, self._names, self._attention = ThreadPoolExecutor(1), names, attention
        # SQLite allows a file to one thread alone.
        self._pending: Future = self._thread.submit(open_target)
        self._target = self._pending.result()

    def write(self, outcome: Outcome) -> None:
        """Wait for the outcome before, and start on this one."""
        self._pending.result()
        self._pending = self._thread.submit(self._write, outcome)

    def close(self) -> None:
        """Finish all writing."""
        with self._thread:
            self._thread.submit(self._target.close).result()
            self._pending.result()

    def _write(self, outcome: Outcome) -> None:
        overlay = draw_overlay(outcome.picture(), outcome.result, self._names, self._attention)
        self._target.write(outcome.frame, outcome.result, overlay)


def _recognize(frame: Frame, stream: Stream, is_sequence: bool) -> Outcome:
    start = time.perf_counter()
    radiance = frame.radiance(stream.recognizer.camera)
    if is_sequence:
        result = stream.recognize(radiance, frame.seconds)
    else:
        result = stream.recognizer.recognize(radiance)
    return Outcome(frame, radiance, result, 1000 * (time.perf_counter() - start))
