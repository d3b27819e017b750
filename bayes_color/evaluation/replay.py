"""One recording through one or two models."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayes_color.boxes import MIN_SCORED_HEIGHT, Boxes
from bayes_color.draw.palette import Colours
from bayes_color.errors import InputError
from bayes_color.evaluation import gallery
from bayes_color.evaluation.detections import Pairing, pair_with_boxes, pair_with_regions
from bayes_color.evaluation.event_log import EventLog
from bayes_color.evaluation.free_space import Ground, Robot
from bayes_color.evaluation.gallery import Exhibit, Gallery, draw_outcome, encode_jpeg
from bayes_color.evaluation.mistake_gallery import CloseUps, MistakeGallery
from bayes_color.evaluation.mistakes import find_mistakes
from bayes_color.evaluation.scorecard import ERRORS, Row, Scorecard
from bayes_color.evaluation.timeline import Timeline
from bayes_color.evaluation.truth import Labels, Truth, renumber
from bayes_color.ground import GroundProjection
from bayes_color.io.fingerprint import Fingerprints, fingerprint
from bayes_color.io.frames import Frame
from bayes_color.io.sources import Recording
from bayes_color.playback import NewStream, Outcome, replay
from bayes_color.recognition import Recognizer, Stream
from bayes_color.recognition.stream.clock import Clock

_MOST_LISTED = 200


class Findings(NamedTuple):
    """All that an evaluation keeps of one recording.

    Attributes:
        summaries: For each model, the recording's entry in ``metrics.json``.
        galleries: Its ``worst`` and ``least_sure`` frames, and those that show its ``free_space``.
        mistakes: For each model, its worst misses and false detections.
        used_labels: The names of the labels that found their frame in it.
        events: The first model's `EventLog.shown`.
    """

    name: str
    summaries: list[dict[str, Any]]
    scorecards: list[Scorecard]
    galleries: dict[str, list[Exhibit]]
    mistakes: list[CloseUps]
    used_labels: set[str]
    events: list[dict[str, Any]]


class Assessment:
    """Follows a recording frame by frame, in constant memory."""

    def __init__(
        self,
        recording: Recording,
        recognizers: Sequence[Recognizer],
        truth: Truth | None,
        min_height: float = MIN_SCORED_HEIGHT,
        colours: Colours | None = None,
        robot: Robot | None = None,
        new_stream: NewStream = Stream,
    ) -> None:
        self._new_stream, self._event_logs = new_stream, [EventLog() for _ in recognizers]
        self._robot = robot
        self._projection: GroundProjection | None = None
        self._recording, self._recognizers, self._truth = recording, recognizers, truth
        self._min_height, self._colours = min_height, colours
        self._mistakes = [
            MistakeGallery(recording.name, recording.is_sequence) for _ in recognizers
        ]
        self._scorecards = [Scorecard(r.names, r.no_unknown) for r in recognizers]
        self._timelines = [Timeline() for _ in recognizers]
        self._taught = [Fingerprints(_trained_on(recognizer)) for recognizer in recognizers]
        # Neighbours in a video look alike, and one of them says it all.
        gap = recording.count // (4 * gallery.SIZE) if recording.is_sequence else 0
        self._free_space = Gallery(gap)
        self._worst, self._least_sure = (
            Gallery(gap if truth and truth.is_fixed else 0),
            Gallery(gap),
        )
        self._used_labels: set[str] = set()
        self._trained_on, self._trained_names = 0, list[str]()
        self._position, self._time, self._clock = 0, 0.0, Clock()

    def run(self, rows_file: Path, advance: Callable[[int], None] = lambda _: None) -> None:
        """Go through the frames, and write a line for each. What fails is noted, not raised."""
        recording = self._recording
        try:
            with rows_file.open("w", encoding="utf-8") as lines:
                for outcomes in replay(recording, self._recognizers, self._new_stream):
                    lines.write(json.dumps(self._add(outcomes)) + "\n")
                    advance(1)
        except (InputError, OSError) as error:
            recording.failure = str(error)
        except Exception as error:
            recording.failure = f"stopped by an unexpected {type(error).__name__}: {error}"
        if not self._position and not recording.failure:
            recording.failure = "none of its frames can be used"

    def findings(self) -> Findings:
        """What has been found so far."""
        summaries = [self._summary(model) for model in range(len(self._recognizers))]
        galleries = {"worst": self._worst.exhibits, "least_sure": self._least_sure.exhibits}
        galleries["free_space"] = self._free_space.exhibits
        mistakes = [kept.close_ups for kept in self._mistakes]
        return Findings(
            self._recording.name,
            summaries,
            self._scorecards,
            galleries,
            mistakes,
            self._used_labels,
            self._event_logs[0].shown,
        )

    def _summary(self, model: int) -> dict[str, Any]:
        recording, timeline = self._recording, self._timelines[model]
        return {
            "name": recording.name,
            "path": str(recording.path),
            "topic": recording.topic or None,
            "is_sequence": recording.is_ordered,
            "failure": recording.failure or None,
            "warnings": recording.fault_lines(),
            "skipped_frames": recording.skipped,
            "trained_on_frames": self._trained_on,
            "trained_on": self._trained_names,
            **self._scorecards[model].summary(),
            "events": dict(self._event_logs[model].counts),
            "blind_periods": timeline.blind_periods,
            "timeline": timeline.summary(),
        }

    def _add(self, outcomes: Sequence[Outcome]) -> Row:
        frame, prints = outcomes[0].frame, [fingerprint(outcome.radiance) for outcome in outcomes]
        self._follow_clock(frame)
        # Left out for both models, so that they are compared on the same frames.
        is_trained = any(seen.find(text) for seen, text in zip(self._taught, prints, strict=True))
        self._trained_on += is_trained
        if is_trained and self._trained_on <= _MOST_LISTED:
            self._trained_names.append(frame.name)
        own, truths, boxes = self._find_labels(outcomes[0], prints[0], is_trained)
        rows = []
        for model, outcome in enumerate(outcomes):
            measured = {"milliseconds": outcome.milliseconds}
            if model:
                measured["disagreement"] = self._disagreement(outcomes[0], outcome)
            pairing = self._pair(outcome, truths[model], boxes[model])
            scorecard = self._scorecards[model]
            rows.append(scorecard.add(outcome.result, truths[model], pairing, **measured))
            if pairing:
                mistakes = find_mistakes(pairing, scorecard.names.objects)
                self._mistakes[model].offer(frame.name, mistakes, functools.cache(outcome.picture))
            self._timelines[model].add(frame.name, self._time, rows[-1])
            if events := self._event_logs[model].add(outcome, self._time):
                rows[-1]["events"] = events
            if zones := outcome.result.zones:
                rows[-1]["zones"] = [*map(asdict, zones)]
        if self._robot:
            self._add_ground(self._robot, outcomes, rows, truths)
        for note in outcomes[0].result.notes:
            self._recording.warn(note)
        self._exhibit(outcomes, rows, truths, is_new=not (own or is_trained))
        self._position += 1
        line = {"recording": self._recording.name, "frame": frame.name, "time": self._time}
        line |= {"trained_on": is_trained, "labels": own, **rows[0]}
        return line | ({"compared": rows[1]} if rows[1:] else {})

    def _add_ground(
        self, robot: Robot, outcomes: Sequence[Outcome], rows: list[Row], truths: list[Labels]
    ) -> None:
        shape = outcomes[0].radiance.shape
        if robot.project and not (self._projection and self._projection.lens.shape == shape):
            self._projection = robot.project(self._recording, shape)
            if warning := self._projection.range_warning():
                self._recording.warn(warning)
        grounds = [
            Ground.of(outcome.result, recognizer.names.materials, robot, self._projection)
            for outcome, recognizer in zip(outcomes, self._recognizers, strict=True)
        ]
        for model, ground in enumerate(grounds):
            if "materials" in truths[model]:
                tally = ground.score(truths[model]["materials"])
                rows[model] |= self._scorecards[model].add_ground(tally)
        # The worst frames first or, with no labels, those with the least free ground.
        errors = [v for key, v in rows[0].get("free_space", {}).items() if "wrongly" in key]
        interest = max(errors, default=-float(grounds[0].is_free.mean()))
        if rows[0]["validity"] == "ok":
            self._free_space.offer(
                Exhibit(interest, self._position, outcomes[0].frame.name, rows),
                lambda: [[*map(encode_jpeg, one.draw(outcomes[0].picture()))] for one in grounds],
            )

    def _follow_clock(self, frame: Frame) -> None:
        self._time = round(self._time + self._clock.step(frame.seconds, frame.arrival), 6)
        if self._clock.went_back:
            self._recording.warn("time went backwards")

    def _find_labels(
        self, outcome: Outcome, content: str, is_trained: bool
    ) -> tuple[str | None, list[Labels], Sequence[Boxes | None]]:
        """The name of the frame's own labels, and each model's true label images and boxes."""
        no_labels: list[Labels] = [{} for _ in self._recognizers]
        nothing = no_labels, [None] * len(no_labels)
        if self._truth is None:
            return None, *nothing
        own = self._truth.find(outcome.frame.name, content if self._recording.is_sequence else None)
        # A looping bag shows a frame again.
        is_repeat = own in self._used_labels
        self._used_labels |= {own} if own else set()
        if is_trained or is_repeat or not (own or self._truth.is_fixed):
            return own, *nothing
        try:
            names = [recognizer.names for recognizer in self._recognizers]
            size = outcome.radiance.shape
            return own, self._truth.labels(own, size, names), self._truth.boxes(own, size, names)
        except InputError as error:
            self._recording.warn(f"not scored: {error}")
            return own, *nothing

    def _pair(self, outcome: Outcome, labels: Labels, boxes: Boxes | None) -> Pairing | None:
        """Boxes tell touching objects apart, so they come before a label image."""
        if boxes is not None:
            return pair_with_boxes(boxes, outcome.result, self._min_height)
        return pair_with_regions(labels["objects"], outcome.result) if "objects" in labels else None

    def _disagreement(self, first: Outcome, second: Outcome) -> float:
        """The share of pixels at which the two models give another name."""
        differs = np.zeros(first.radiance.shape, bool)
        for kind in ("materials", "objects"):
            ours, theirs = (getattr(recognizer.names, kind) for recognizer in self._recognizers)
            ids = renumber(getattr(second.result, kind), theirs, (*ours, *theirs)[:254])
            if ours and ids is not None:
                differs |= ids != getattr(first.result, kind)
        return float(differs.mean())

    def _exhibit(
        self, outcomes: Sequence[Outcome], rows: list[Row], truths: list[Labels], is_new: bool
    ) -> None:
        def draw(labels: Sequence[Labels]) -> list[list[bytes]]:
            draw_one = functools.partial(draw_outcome, colours=self._colours)
            return list(map(draw_one, outcomes, self._recognizers, labels))

        row, place = rows[0], (self._position, outcomes[0].frame.name, rows)
        # One blind frame shows the fault, and a night of them would crowd out all others.
        shown = {exhibit.rows[0]["validity"] for exhibit in self._worst.exhibits} - {"ok"}
        errors = [row[key] for key in ERRORS if key in row]
        if errors and row["validity"] not in shown:
            self._worst.offer(Exhibit(max(errors), *place), lambda: draw(truths))
        if is_new and "confidence" in row:
            uncertainty = 1 - row["confidence"]
            self._least_sure.offer(Exhibit(uncertainty, *place), lambda: draw([{}] * len(rows)))


def _trained_on(recognizer: Recognizer) -> list[str]:
    models = (recognizer.scene, recognizer.objects)
    return [text for model in models if model is not None for text in model.trained_on]
