"""Many recordings, side by side, pooled into one evaluation."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib

from bayes_color.evaluation.assessment import Assessment
from bayes_color.evaluation.gallery import Exhibit, best_of
from bayes_color.evaluation.scorecard import Scorecard
from bayes_color.evaluation.truth import Truth
from bayes_color.io.dataset import images_folder
from bayes_color.io.recordings import Recording
from bayes_color.recognition import Recognizer

# Starting the workers takes about as long as recognising this many frames.
_FRAMES_WORTH_WORKERS = 300
_SHOWN_OF_A_RECORDING = 3
_NAMES_IN_A_NOTE = 3

Summary = dict[str, Any]


@dataclass
class Evaluation:
    """The measures and pictures of a report.

    Attributes:
        pooled: Each model's summary over all recordings.
        recordings: For each recording, each model's summary.
        galleries: The ``worst`` and ``least_sure`` frames of each recording, by its name, and of
            all, under the empty name.
        is_unmatched: Whether there were labels, but none found its frame.
    """

    pooled: list[Summary] = field(default_factory=list)
    recordings: list[list[Summary]] = field(default_factory=list)
    galleries: dict[str, dict[str, list[Exhibit]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_unmatched: bool = False


def evaluate(
    recordings: Sequence[Recording],
    recognizers: Sequence[Recognizer],
    truth: Truth | None,
    rows_file: Path,
    jobs: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> Evaluation:
    """Run open recordings through a model, or through two to compare them.

    Args:
        truth: The labels. Without it, a recording that is a labelled data set uses its own.
        rows_file: Gets a line of JSON for each frame.
        jobs: How many recordings run at once; 0 chooses.
        advance: Hears how many more frames are done.
    """
    truths = [truth or _own_truth(recording) for recording in recordings]
    evaluation = Evaluation(notes=_check_names(truths, recognizers))
    if truth and any(recording.is_sequence for recording in recordings):
        truth.learn_images(recognizers[0].camera)
    pooled = [Scorecard(recognizer.names, recognizer.no_unknown) for recognizer in recognizers]
    summaries, uses = {}, Counter[str]()
    overall = evaluation.galleries[""] = {"worst": [], "least_sure": []}
    with tempfile.TemporaryDirectory(dir=rows_file.parent, prefix=".") as folder:
        parts = [Path(folder, str(index)) for index in range(len(recordings))]
        tasks = [_Task(r, recognizers, truths[i], parts[i]) for i, r in enumerate(recordings)]
        for done in _run(tasks, jobs, advance):
            name = done.recording.name
            summaries[name] = [done.summary(model) for model in range(len(recognizers))]
            uses.update(done.used_labels)
            for total, scorecard in zip(pooled, done.scorecards, strict=True):
                total.merge(scorecard)
            shown = {"worst": done.worst.exhibits, "least_sure": done.least_sure.exhibits}
            overall |= {kind: best_of([*overall[kind], *shown[kind]]) for kind in shown}
            evaluation.galleries[name] = {k: v[:_SHOWN_OF_A_RECORDING] for k, v in shown.items()}
        _join(parts, rows_file)
    evaluation.recordings = [summaries[recording.name] for recording in recordings]
    trained = sum(models[0]["trained_on_frames"] for models in evaluation.recordings)
    evaluation.pooled = [{"trained_on_frames": trained, **total.summary()} for total in pooled]
    if truth:
        evaluation.notes += _label_notes(truth, uses)
        evaluation.is_unmatched = not (uses or truth.is_fixed)
    return evaluation


@dataclass
class _Task:
    recording: Recording
    recognizers: Sequence[Recognizer]
    truth: Truth | None
    rows_file: Path

    def run(self, advance: Callable[[int], None] = lambda _: None) -> Assessment:
        assessment = Assessment(self.recording, self.recognizers, self.truth)
        if not self.recording.failure:
            assessment.run(self.rows_file, advance)
        return assessment


def _run(tasks: list[_Task], jobs: int, advance: Callable[[int], None]) -> Iterator[Assessment]:
    counts = sorted(task.recording.count for task in tasks if not task.recording.failure)
    if not jobs:
        jobs = joblib.cpu_count() if sum(counts[:-1]) >= _FRAMES_WORTH_WORKERS else 1
    if min(jobs, len(counts)) <= 1:
        yield from (task.run(advance) for task in tasks)
        return
    # Kernels that are not cached yet are compiled once, not by each worker.
    for recognizer in tasks[0].recognizers:
        recognizer.warm_up()
    longest_first = sorted(tasks, key=lambda task: -task.recording.count)
    for done in _in_workers(longest_first, min(jobs, len(counts))):
        advance(done.recording.count)
        yield done


def _in_workers(tasks: list[_Task], jobs: int) -> Iterator[Assessment]:
    """A worker that dies takes the pool with it, so the rest then run one by one."""
    left = {task.recording.name: task for task in tasks}
    # Memory-mapped arrays would be read-only, and Numba would compile its kernels again for them.
    pool = joblib.Parallel(jobs, return_as="generator_unordered", max_nbytes=None, batch_size=1)
    try:
        for done in pool(joblib.delayed(task.run)() for task in tasks):
            del left[done.recording.name]
            yield done
    except BrokenProcessPool:
        if len(tasks) > 1:
            for task in left.values():
                yield from _in_workers([task], jobs)
            return
        tasks[0].rows_file.unlink(missing_ok=True)
        tasks[0].recording.failure = "its process crashed, or ran out of memory"
        yield tasks[0].run()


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
