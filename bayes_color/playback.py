"""Runs a recording through a recogniser, and writes what comes out."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from bayes_color.draw.overlay import draw_overlay
from bayes_color.draw.palette import Colours
from bayes_color.draw.snapshot import encode_snapshot
from bayes_color.draw.tone_map import tone_map
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel, radiance_of
from bayes_color.io.frames import Frame
from bayes_color.io.result_bag import ResultBag
from bayes_color.io.results import ResultFolder
from bayes_color.io.sources import Recording
from bayes_color.radiance import Radiance
from bayes_color.recognition import ClassNames, Recognizer, Result, Stream

NewStream = Callable[[Recognizer], Stream]


class Outcome(NamedTuple):
    """One frame through one recogniser, which took `milliseconds` from message to result."""

    frame: Frame
    radiance: Radiance
    result: Result
    milliseconds: float

    def picture(self) -> np.ndarray:
        """The frame, to draw on."""
        return picture_of(self.frame, self.radiance)


def picture_of(frame: Frame, radiance: Radiance) -> np.ndarray:
    """A frame's own 8-bit pixels, or else its radiance, tone-mapped."""
    pixels = frame.pixels
    return pixels if pixels is not None and pixels.dtype == np.uint8 else tone_map(radiance)


def replay(
    recording: Recording, recognizers: Sequence[Recognizer], new_stream: NewStream = Stream
) -> Iterator[list[Outcome]]:
    """Each usable frame of an open recording, through each recogniser.

    A sequence goes through a new `Stream`, exactly as in the node.
    """
    streams, usable = [new_stream(recognizer) for recognizer in recognizers], 0
    for frame, decoding in _read_ahead(recording, [r.camera for r in recognizers]):
        try:
            outcomes = [
                _recognize(frame, radiance, ms, stream, recording.is_ordered)
                for (radiance, ms), stream in zip(decoding.result(), streams, strict=True)
            ]
        except InputError as error:
            recording.skip(frame, error, usable)
        else:
            usable += 1
            yield outcomes


class ResultWriter:
    """Draws and writes each outcome while the next is recognised."""

    def __init__(
        self,
        open_target: Callable[[], ResultFolder | ResultBag],
        names: ClassNames,
        attention: bool,
        colours: Colours | None = None,
    ) -> None:
        self._thread, self._names, self._attention = ThreadPoolExecutor(1), names, attention
        self._colours = colours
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
        picture, result = outcome.picture(), outcome.result
        overlay = draw_overlay(picture, result, self._names, self._attention, self._colours)
        snapshots = (encode_snapshot(picture, event) for event in result.events)
        self._target.write(outcome.frame, outcome.radiance, result, overlay, snapshots)


def _read_ahead(
    recording: Recording, cameras: Sequence[CameraModel]
) -> Iterator[tuple[Frame, Future]]:
    """Each frame, with its radiances. The next is read and decoded while this one is in use."""

    def decode(reading: Future) -> list[tuple[Radiance, float]]:
        frame = reading.result()
        return (
            [_timed(lambda c: radiance_of(frame.content, c), camera) for camera in cameras]
            if frame
            else []
        )

    def ask_for_next() -> tuple[Future, Future]:
        reading = thread.submit(next, frames, None)
        return reading, thread.submit(decode, reading)

    frames = recording.frames()
    with ThreadPoolExecutor(1) as thread:
        reading, decoding = ask_for_next()
        while frame := reading.result():
            current, (reading, decoding) = decoding, ask_for_next()
            yield frame, current


def _recognize(
    frame: Frame, radiance: Radiance, decoding_ms: float, stream: Stream, is_sequence: bool
) -> Outcome:
    if is_sequence:
        result, milliseconds = _timed(stream.recognize, radiance, frame.seconds, frame.arrival)
    else:
        result, milliseconds = _timed(stream.recognizer.recognize, radiance)
    return Outcome(frame, radiance, result, decoding_ms + milliseconds)


def _timed(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(*arguments), 1000 * (time.perf_counter() - start)
