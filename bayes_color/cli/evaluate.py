"""`bayes-color evaluate`."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rich.progress
import rich.table
import typer

from bayes_color.cli import options
from bayes_color.cli.console import messages, output
from bayes_color.cli.inputs import open_recordings, recognition_settings
from bayes_color.cli.options import Camera, Colours, NoUnknown, Objects, Scene, Topics
from bayes_color.cli.robot import describe_robot, ground_settings
from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.evaluation.campaign import Evaluation

_COUNTS = {"frames": "Frames", "scored_frames": "Scored", "trained_on_frames": "Trained on"}
_SHARES = {
    "mean_iou": "Mean IoU",
    "error": "Material error",
    "unknown_error": "Unknown error",
    "shadow_error": "Shadow error",
    "object_error": "Object error",
    "confidence": "Confidence",
}
_OBJECT_COUNTS = {"found": "Found", "missed": "Missed", "false": "False"}
_OBJECT_SHARES = {"precision": "Precision", "recall": "Recall", "f1": "F1", "ap": "AP"}


def evaluate(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Bags, videos, photos, or folders of them."),
    ],
    out: Annotated[Path, typer.Option("--output", "-o", help="The report's folder.")],
    truth: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="The labels to score against.")
    ] = None,
    scene: Scene = None,
    objects: Objects = None,
    camera: Camera = None,
    compare: Annotated[
        list[Path] | None,
        typer.Option(help="A second model: a scene or object file. Repeat it to give both."),
    ] = None,
    topics: Topics = None,
    no_unknown: NoUnknown = False,
    min_height: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="PIXELS",
            help="True boxes under this height count neither way.",
            show_default="16",
        ),
    ] = None,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=0, help="Inputs to run at once; 0 chooses.")
    ] = 0,
    colour: Colours = None,
    sequence: options.AsSequence = False,
    params: options.Params = None,
    drivable: options.Drivable = None,
    camera_height: options.CameraHeight = None,
    camera_pitch: options.CameraPitch = None,
    camera_roll: options.CameraRoll = None,
    camera_info: options.CameraInfoFile = None,
    focal_length: options.FocalLength = None,
) -> None:
    """Run recordings through a model, and write metrics.json and a report, index.html.

    Materials get mean IoU, with unknown as a class. Objects get F1, AP, a precision-recall curve
    and a gallery of misses and false finds. With --drivable, free space is scored and drawn.
    Frames that were trained on are left out of the score. Without labels, the report shows class
    shares, confidence, blind periods and the frames to label next. An input that fails does not
    stop the others, but the exit status is then 1.
    """
    from bayes_color.boxes import MIN_SCORED_HEIGHT
    from bayes_color.draw.palette import parse_colours
    from bayes_color.evaluation import campaign
    from bayes_color.evaluation.report import ReportFolder
    from bayes_color.evaluation.truth import Truth
    from bayes_color.io.atomic import atomic_path
    from bayes_color.io.recordings import find_recordings

    min_height = MIN_SCORED_HEIGHT if min_height is None else min_height
    report, labels = ReportFolder(out), Truth(truth, sources) if truth else None
    if labels and labels.is_empty:
        raise InputError(f"{truth} holds no labels; to evaluate without any, leave --truth out")
    recordings = find_recordings(sources, sequence)
    settings = recognition_settings(
        params, recordings, scene=scene, objects=objects, camera=camera, colours=colour or None
    )
    each = [settings, *([settings.model_copy(update=_by_kind(compare))] if compare else [])]
    models = [{"scene": own.scene or None, "objects": own.objects or None} for own in each]
    loaders = [functools.partial(own.load_recognizer, no_unknown=no_unknown) for own in each]
    ground = ground_settings(params, drivable, camera_height, camera_pitch, camera_roll)
    robot = describe_robot(ground, camera_info, focal_length)
    materials = [load().names.materials for load in loaders] if settings.colours or robot else []
    colours = parse_colours(settings.colours, [name for own in materials for name in own])
    for own in materials:
        ground.drivable_ids(own)
    opened = {recording.name: recording.count for recording in open_recordings(recordings, topics)}
    with rich.progress.Progress(console=messages) as bar, atomic_path(report.rows) as rows:
        task = bar.add_task("Evaluating", total=sum(opened.values()) or None)
        evaluation = campaign.evaluate(
            recordings,
            loaders,
            labels,
            rows,
            jobs,
            lambda n: bar.advance(task, n),
            min_height,
            colours,
            robot,
            settings.new_stream,
        )
        report.write(
            evaluation,
            models,
            truth=truth and str(truth),
            no_unknown=no_unknown,
            min_height=min_height,
        )
    _print(evaluation, opened)
    _print_mean_iou(evaluation, no_unknown)
    _print_objects(evaluation, min_height)
    _print_free_space(evaluation)
    for first, *_ in evaluation.recordings:
        if counts := ", ".join(f"{count} {kind}" for kind, count in first["events"].items()):
            output.print(f"Events in {first['name']}: {counts}")
    output.print(f"Wrote {report.page} and {report.metrics}")
    if evaluation.is_unmatched or any(runs[0]["failure"] for runs in evaluation.recordings):
        raise typer.Exit(1)


def _by_kind(files: list[Path]) -> dict[str, str]:
    from bayes_color.io.models import model_kind

    kinds = {model_kind(file): str(file) for file in files}
    if len(kinds) < len(files) or "camera" in kinds:
        raise InputError("--compare takes one scene file, one object file, or one of each")
    return kinds


def _print(evaluation: "Evaluation", opened: Collection[str]) -> None:
    from bayes_color.evaluation.report.page import percent

    for first, *_ in evaluation.recordings:
        is_news = first["name"] in opened
        for line in filter(None, [*first["warnings"], is_news and first["failure"]]):
            messages.print(f"{first['name']}: {line}", style="red")
        for cause, count in first["blind_frames"].items():
            where = f"{first['name']}: in {count} of {first['frames']} frames"
            messages.print(f"{where}, cannot tell: {cause}", style="red")
    for note in evaluation.notes:
        messages.print(note, style="red")
    shares = [key for key in _SHARES if any(run[key] is not None for run in evaluation.pooled)]
    table = rich.table.Table(box=None, pad_edge=False)
    table.add_column("Input", overflow="fold")
    for title in (*_COUNTS.values(), *map(_SHARES.__getitem__, shares)):
        table.add_column(title.replace(" ", "\n"), justify="right")
    for runs in [*evaluation.recordings, evaluation.pooled]:
        for letter, run in zip("AB", runs, strict=False):
            name = run.get("name", "Pooled") + f" ({letter})" * (len(runs) > 1)
            figures = (percent(run[key]) for key in shares)
            table.add_row(name, *(str(run[key]) for key in _COUNTS), *figures)
    output.print(table, soft_wrap=False)


def _print_mean_iou(evaluation: "Evaluation", no_unknown: bool) -> None:
    from bayes_color.evaluation.report.page import percent

    letters = (" (A)", " (B)") if evaluation.pooled[1:] else ("",)
    for letter, run in zip(letters, evaluation.pooled, strict=True):
        if run["mean_iou"] is None:
            continue
        ious = [(name, scores["iou"]) for name, scores in run["materials"]["classes"].items()]
        ious.append(("unknown", run["materials"]["unknown_iou"]))
        parts = ", ".join(f"{name} {percent(iou)}" for name, iou in ious if iou is not None)
        output.print(f"Mean IoU{letter}: {percent(run['mean_iou'])} ({parts})")
    if no_unknown and any(run["materials"] for run in evaluation.pooled):
        output.print("For mean IoU at default settings, leave --no-unknown out.")


def _print_objects(evaluation: "Evaluation", min_height: int) -> None:
    from bayes_color.evaluation.report.page import percent

    letters = (" (A)", " (B)") if evaluation.pooled[1:] else ("",)
    for letter, run in zip(letters, evaluation.pooled, strict=True):
        pooled = run["detection"]["objects"]
        if pooled is None:
            continue
        table = rich.table.Table(box=None, pad_edge=False)
        table.add_column(f"Object{letter}", overflow="fold")
        for title in (*_OBJECT_COUNTS.values(), *_OBJECT_SHARES.values()):
            table.add_column(title, justify="right")
        for name, scores in [*run["detection"]["by_object"].items(), ("Pooled", pooled)]:
            counts = (str(scores[key]) for key in _OBJECT_COUNTS)
            table.add_row(name, *counts, *(percent(scores[key]) for key in _OBJECT_SHARES))
        output.print("", table, soft_wrap=False)
        if pooled["left_out"]:
            output.print(
                f"Boxes left out, since they are under {min_height} pixels high (--min-height): "
                f"{pooled['left_out']}"
            )


def _print_free_space(evaluation: "Evaluation") -> None:
    from bayes_color.evaluation.free_space import SHARES
    from bayes_color.evaluation.report.page import percent

    runs = [run["free_space"] or {} for run in evaluation.pooled]
    for key, title in SHARES.items():
        if key in runs[0]:
            output.print(f"{title}: {' / '.join(percent(run.get(key)) for run in runs)}")
