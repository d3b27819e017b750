"""`bayes-color recognize`."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rich.progress
import typer

from bayes_color.cli import options
from bayes_color.cli.console import messages, output
from bayes_color.cli.inputs import open_recordings, print_faults, recognition_settings
from bayes_color.cli.options import Camera, Colours, Format, NoUnknown, Objects, Scene, Topics
from bayes_color.cli.outputs import check_results
from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.io.sources import Recording
    from bayes_color.playback import Outcome

Names = list[str] | None
_MOST_NOTES = 20


def recognize(
    source: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A photo, a video, a bag, or a folder of them."),
    ],
    out: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    scene: Scene = None,
    objects: Objects = None,
    camera: Camera = None,
    topics: Topics = None,
    storage: Annotated[
        Format, typer.Option("--format", help="PNG files, or a ROS 2 bag in this storage.")
    ] = Format.PNG,
    sequence: options.AsSequence = False,
    params: options.Params = None,
    no_unknown: NoUnknown = False,
    where: Annotated[
        str | None, typer.Option(metavar="NAME", help="Find this object alone.")
    ] = None,
    only: Annotated[Names, typer.Option(metavar="NAME", help="An object that may occur.")] = None,
    illuminant: Annotated[
        Names, typer.Option(metavar="NAME", help="A canonical light that may occur.")
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="An image, white where to search.")] = None,
    n_best: Annotated[
        int | None, typer.Option(min=0, help="Stop after N objects; 0 for all.")
    ] = None,
    min_probability: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The least to report. [default: each object's threshold]"),
    ] = None,
    time_budget: Annotated[
        float | None, typer.Option(min=0, help="Seconds to search a frame for; 0 for no limit.")
    ] = None,
    material_prior: Annotated[
        Names, typer.Option(metavar="NAME=WEIGHT", help="A factor on a material's prior.")
    ] = None,
    light_prior: Annotated[
        Names, typer.Option(metavar="NAME[@FROM-TO]=WEIGHT", help="The same for a light.")
    ] = None,
    hour: Annotated[
        float | None, typer.Option(min=0, max=24, help="The time of day, for timed priors.")
    ] = None,
    attention: Annotated[
        bool, typer.Option("--attention", help="Draw the attention and the rejected candidates.")
    ] = False,
    colour: Colours = None,
) -> None:
    """Label each pixel's material and light, and find known objects.

    Writes materials/, lights/, objects/, confidence/ and overlay/ with a PNG for each frame,
    classes.json and detections.jsonl; or a bag with the recognition node's topics. A video or a bag
    is a sequence, with tracks and events; photos and bracket folders are independent frames,
    unless you add --sequence. Options that take a NAME, except --where, may be repeated.
    """
    from bayes_color.draw.palette import parse_colours
    from bayes_color.io.recordings import find_recordings
    from bayes_color.io.result_bag import ResultBag
    from bayes_color.io.results import ResultFolder
    from bayes_color.playback import ResultWriter, replay

    if storage is Format.PNG:
        check_results(out, source)
    found = find_recordings([source], sequence)
    recordings = open_recordings(found, topics)
    settings = recognition_settings(
        params,
        recordings,
        scene=scene,
        objects=objects,
        camera=camera,
        material_priors=material_prior or None,
        light_priors=light_prior or None,
        only=only or None,
        illuminants=illuminant or None,
        mask=mask,
        where=where,
        n_best=n_best,
        min_probability=min_probability,
        time_budget=time_budget,
        draw_attention=attention or None,
        colours=colour or None,
    )
    recognizer = settings.load_recognizer(hour=hour, no_unknown=no_unknown)
    names, written, is_whole = recognizer.names, 0, len(recordings) == len(found)
    colours = parse_colours(settings.colours, names.materials)

    def open_target() -> ResultFolder | ResultBag:
        is_folder = storage is Format.PNG
        return ResultFolder(out, names) if is_folder else ResultBag(out, names, storage.value)

    with contextlib.closing(
        ResultWriter(open_target, names, settings.draw_attention, colours)
    ) as writer:
        for recording in recordings:
            count = _follow(
                recording, replay(recording, [recognizer], settings.new_stream), writer.write
            )
            written += count
            is_whole &= count > 0 and not (recording.skipped or recording.failure)
    total = written + sum(recording.skipped for recording in recordings)
    output.print(f"Wrote the results of {written} of {total} frames in {out}")
    if not is_whole:
        raise typer.Exit(1)


def _follow(
    recording: "Recording", outcomes: Iterable[list["Outcome"]], write: Callable[["Outcome"], None]
) -> int:
    """Write the outcomes, show what the user should know, and count the frames."""
    count, notes = 0, Counter[str]()
    bar = rich.progress.track(outcomes, "Recognising", recording.count or None, console=messages)
    try:
        for (outcome,) in bar:
            write(outcome)
            count, frame, result = count + 1, outcome.frame, outcome.result
            blind = [] if result.validity == "ok" else [f"cannot tell: {result.validity}"]
            for note in (*blind, *result.notes):
                if not recording.is_sequence:
                    messages.print(f"{frame.name}: {note}")
                elif note in notes or len(notes) < _MOST_NOTES:
                    notes[note] += 1
    except InputError as error:
        recording.failure = str(error)
        recording.warn(str(error))
    for note, frames in notes.items():
        messages.print(f"{recording.name}: in {frames} of {count} frames, {note}")
    print_faults(recording)
    return count
