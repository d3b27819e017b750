"""Many recordings, side by side, pooled into one evaluation."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from bayes_color._native.kernels import limit_threads
from bayes_color.boxes import MIN_SCORED_HEIGHT
from bayes_color.draw.palette import Colours, label_palette
from bayes_color.evaluation.free_space import Robot
from bayes_color.evaluation.gallery import Exhibit, best_of
from bayes_color.evaluation.mistake_gallery import CloseUps, merge_close_ups
from bayes_color.evaluation.replay import Assessment, Findings
from bayes_color.evaluation.scorecard import Scorecard
from bayes_color.evaluation.truth import Truth
from bayes_color.io.frame_files import images_folder
from bayes_color.io.sources import Recording
from bayes_color.playback import NewStream
from bayes_color.recognition import Recognizer, Stream

# Starting the workers takes about as long as recognising this many frames.
_FRAMES_WORTH_WORKERS = 300
_SHOWN_OF_A_RECORDING = 3
_NAMES_IN_A_NOTE = 3

Summary = dict[str, Any]
Loader = Callable[[], Recognizer]


@dataclass
class Evaluation:
    """The measures and pictures of a report.

    Attributes:
        pooled: Each model's summary over all recordings.
        recordings: For each recording, each model's summary.
        galleries: The `Findings.galleries` of each recording, by its name, and of all,
            under the empty name.
        mistakes: Each model's worst misses and false detections in all recordings.
        palettes: Each model's colours of materials, as in the galleries.
        events: The `Findings.events` of each recording, by its name.
        is_unmatched: Whether there were labels, but none found its frame.
    """

    pooled: list[Summary] = field(default_factory=list)
    recordings: list[list[Summary]] = field(default_factory=list)
    galleries: dict[str, dict[str, list[Exhibit]]] = field(default_factory=dict)
    mistakes: list[CloseUps] = field(default_factory=list)
    palettes: list[np.ndarray] = field(default_factory=list)
    events: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_unmatched: bool = False


def evaluate(
    recordings: Sequence[Recording],
    loaders: Sequence[Loader],
    truth: Truth | None,
    rows_file: Path,
    jobs: int = 0,
    advance: Callable[[int], None] = lambda _: None,
    min_height: float = MIN_SCORED_HEIGHT,
    colours: Colours | None = None,
    robot: Robot | None = None,
    new_stream: NewStream = Stream,
) -> Evaluation:
    """Run open recordings through a model, or through two to compare them.

    Args:
        loaders: Each makes a model's recogniser, in whichever process needs it.
        truth: The labels. Without it, a recording that is a labelled data set uses its own.
        rows_file: Gets a line of JSON for each frame.
        jobs: How many recordings run at once; 0 chooses.
        advance: Hears how many more frames are done.
        min_height: True boxes that are fewer pixels high count neither way.
        colours: The colours of materials in the pictures, in place of those by name.
        robot: With it, free space is measured and drawn.
        new_stream: Makes the stream for a sequence, with its zones and rules.
    """
    recognizers = [load() for load in loaders]
    truths = [truth or _own_truth(recording) for recording in recordings]
    evaluation = Evaluation(notes=_check_names(truths, recognizers))
    evaluation.palettes = [label_palette(r.names.materials, colours) for r in recognizers]
    if truth and any(recording.is_sequence for recording in recordings):
        truth.learn_images(recognizers[0].camera)
    pooled = [Scorecard(recognizer.names, recognizer.no_unknown) for recognizer in recognizers]
    summaries, uses = {}, Counter[str]()
    overall = evaluation.galleries[""] = {"worst": [], "least_sure": [], "free_space": []}
    evaluation.mistakes = [{} for _ in recognizers]
    with tempfile.TemporaryDirectory(dir=rows_file.parent, prefix=".") as folder:
        parts = [Path(folder, str(index)) for index in range(len(recordings))]
        tasks = [
            _Task(*task, min_height, colours, robot, new_stream)
            for task in zip(recordings, truths, parts, strict=True)
        ]
        for found in _run(tasks, recognizers, loaders, jobs, advance):
            summaries[found.name], shown = found.summaries, found.galleries
            evaluation.events[found.name] = found.events
            uses.update(found.used_labels)
            for total, scorecard in zip(pooled, found.scorecards, strict=True):
                total.merge(scorecard)
            evaluation.mistakes = list(map(merge_close_ups, evaluation.mistakes, found.mistakes))
            overall |= {kind: best_of([*overall[kind], *shown[kind]]) for kind in shown}
            evaluation.galleries[found.name] = {
                kind: exhibits[:_SHOWN_OF_A_RECORDING] for kind, exhibits in shown.items()
            }
        _join(parts, rows_file)
    evaluation.recordings = [summaries[recording.name] for recording in recordings]
    trained = sum(models[0]["trained_on_frames"] for models in evaluation.recordings)
    evaluation.pooled = [
        {"trained_on_frames": trained, **total.summary(with_curves=True)} for total in pooled
    ]
    if truth:
        evaluation.notes += _label_notes(truth, uses)
        evaluation.is_unmatched = not (uses or truth.is_fixed)
    return evaluation


@dataclass
class _Task:
    recording: Recording
    truth: Truth | None
    rows_file: Path
    min_height: float
    colours: Colours | None
    robot: Robot | None
    new_stream: NewStream

    def run(
        self, recognizers: Sequence[Recognizer], advance: Callable[[int], None] = lambda _: None
    ) -> Findings:
        assessment = Assessment(
            self.recording,
            recognizers,
            self.truth,
            self.min_height,
            self.colours,
            self.robot,
            self.new_stream,
        )
        if not self.recording.failure:
            assessment.run(self.rows_file, advance)
        return assessment.findings()


def _run(
    tasks: list[_Task],
    recognizers: Sequence[Recognizer],
    loaders: Sequence[Loader],
    jobs: int,
    advance: Callable[[int], None],
) -> Iterator[Findings]:
    # No frame's time then includes compiling, and the workers find the kernels cached.
    for recognizer in recognizers:
        recognizer.warm_up()
    usable = sorted((t for t in tasks if not t.recording.failure), key=lambda t: -t.recording.count)
    if not jobs:
        spare = sum(task.recording.count for task in usable[1:])
        jobs = joblib.cpu_count() if spare >= _FRAMES_WORTH_WORKERS else 1
    left = {task.recording.name: task for task in tasks}
    if min(jobs, len(usable)) > 1:
        for found in _in_workers(usable, loaders, min(jobs, len(usable))):
            advance(left.pop(found.name).recording.count)
            yield found
    yield from (task.run(recognizers, advance) for task in left.values())


def _in_workers(tasks: list[_Task], loaders: Sequence[Loader], jobs: int) -> Iterator[Findings]:
    """A worker that dies takes the pool with it, so the rest then run one by one."""
    left = {task.recording.name: task for task in tasks}
    pool = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
    threads = max(joblib.cpu_count() // jobs, 1)
    try:
        for found in pool(
            joblib.delayed(_work)(task, loaders, threads, Path.cwd()) for task in tasks
        ):
            del left[found.name]
            yield found
    except BrokenProcessPool:
        for task in left.values():
            task.rows_file.unlink(missing_ok=True)
            if len(tasks) > 1:
                yield from _in_workers([task], loaders, jobs)
            else:
                task.recording.failure = "its process crashed, or ran out of memory"


def _work(task: _Task, loaders: Sequence[Loader], threads: int, folder: Path) -> Findings:
    # A worker may be left over from an earlier call, in another folder.
    os.chdir(folder)
    limit_threads(threads)
    recognizers = [load() for load in loaders]
    for recognizer in recognizers:
        recognizer.warm_up()
    return task.run(recognizers)


def _own_truth(recording: Recording) -> Truth | None:
    if recording.is_sequence or recording.failure or not images_folder(recording.path):
        return None
    truth = Truth(recording.path)
    return None if truth.is_empty else truth


def _check_names(truths: Sequence[Truth | None], recognizers: Sequence[Recognizer]) -> list[str]:
    notes = (
        f"{letter}: {note}" if recognizers[1:] else note
        for truth in filter(None, dict.fromkeys(truths))
        for letter, recognizer in zip("AB", recognizers, strict=False)
        for note in truth.check_names(recognizer.names)
    )
    return list(dict.fromkeys(notes))


def _label_notes(truth: Truth, uses: Counter[str]) -> list[str]:
    groups = {
        "belong to no frame of the inputs": sorted(truth.names - set(uses)),
        "were used for more than one input": sorted(name for name in uses if uses[name] > 1),
    }
    return [
        f"{len(names)} of the {len(truth.names)} labelled frames in {truth.root} {what}: "
        + ", ".join(names[:_NAMES_IN_A_NOTE])
        + (", ..." if names[_NAMES_IN_A_NOTE:] else ".")
        for what, names in groups.items()
        if names
    ]


def _join(parts: Sequence[Path], whole: Path) -> None:
    with whole.open("wb") as target:
        for part in filter(Path.exists, parts):
            with part.open("rb") as source:
                shutil.copyfileobj(source, target)
