"""`bayes-color extract`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rich.progress
import typer

from bayes_color.cli.console import messages, output, progress_bar
from bayes_color.cli.inputs import open_recordings, print_faults
from bayes_color.cli.options import Topics
from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.hdr import CameraModel
    from bayes_color.io.sources import Recording


def extract(
    sources: Annotated[
        list[Path], typer.Argument(metavar="BAG...", help="Bags, videos, or folders of them.")
    ],
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="DATASET", help="A new or growing data set.")
    ],
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many frames.")] = 20,
    frames: Annotated[
        Path | None,
        typer.Option(help="Take the frames that this file names, such as label_next.txt."),
    ] = None,
    topics: Topics = None,
    camera: Annotated[
        Path | None, typer.Option(help="A camera file, or a model file that records one.")
    ] = None,
) -> None:
    """Pick frames that span the light in some recordings, and save them to be labelled.

    Each is named <bag>__<topic>__<stamp>, by which its labels find it again. Brackets and radiance
    also get a picture in previews/ to draw on. No file in the data set is changed.
    """
    from bayes_color.evaluation.extraction import DatasetWriter
    from bayes_color.io.annotations.class_lists import read_names
    from bayes_color.io.models import recorded_camera
    from bayes_color.io.recordings import find_recordings

    dataset = DatasetWriter(out, recorded_camera(camera) if camera else None)
    found = find_recordings(sources)
    recordings = open_recordings(found, topics)
    names = read_names(frames) if frames else _choose(recordings, dataset.camera, count)
    is_new: dict[str, bool] = {}
    for recording in progress_bar(recordings, "Saving frames"):
        faults = recording.faults.copy()
        with _noting_failure(recording):
            is_new.update(dataset.take(recording, names))
        # The second reading meets the same faults.
        recording.faults = faults or recording.faults
        print_faults(recording)
    missing = [name for name in names if name not in is_new]
    for name in missing if frames else ():
        messages.print(f"No input has the frame {name}", style="red")
    if not is_new:
        raise InputError("there is no frame to extract")
    added = sum(is_new.values())
    there = f"; {len(is_new) - added} were there already" if added < len(is_new) else ""
    output.print(f"Added {added} frames to {out}{there}. Label any of those in {dataset.to_label}")
    if not frames:
        output.print(f"The most typical light, to label first: {names[0]}")
    if missing or any(recording.failure for recording in found):
        raise typer.Exit(1)


def _choose(recordings: list["Recording"], camera: "CameraModel", count: int) -> list[str]:
    import numpy as np

    from bayes_color.evaluation.sampling import sample_frames, span

    candidates = []
    with rich.progress.Progress(console=messages) as bar:
        task = bar.add_task("Surveying the light", total=sum(r.count for r in recordings) or None)
        for recording in recordings:
            with _noting_failure(recording):
                for candidate in sample_frames(recording, camera, count):
                    candidates += [candidate] if candidate else []
                    bar.advance(task)
    lights = np.array([candidate.light for candidate in candidates])
    return [candidates[index].name for index in span(lights, count)] if candidates else []


@contextlib.contextmanager
def _noting_failure(recording: "Recording") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        recording.failure = str(error)
        messages.print(f"{recording.name}: {error}", style="red")
