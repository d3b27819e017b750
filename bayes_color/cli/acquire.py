"""`bayes-color acquire`."""

import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import rich.table
import typer

from bayes_color.cli.console import messages, output, progress_bar
from bayes_color.cli.options import Backbone
from bayes_color.cli.outputs import PICTURE_SUFFIXES, check_output, check_picture, check_suffix
from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.hdr import CameraModel
    from bayes_color.objects.acquisition import Report
    from bayes_color.radiance import Radiance

_TOPIC_TIMEOUT = 30.0
_BOX_FILES = (".yaml", ".yml", ".json", ".xml")


def acquire(
    out: Annotated[Path, typer.Option("--output", "-o", help="The database: objects.yaml.")],
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[DATASET | IMAGE]", help="An image may be a bracket folder."),
    ] = None,
    background: Annotated[
        Path | None, typer.Option(help="The same view as IMAGE, without the object.")
    ] = None,
    name: Annotated[str, typer.Option(help="The object's name.")] = "",
    illuminant: Annotated[str, typer.Option(help="The light's name, such as tungsten.")] = "",
    topic: Annotated[
        str, typer.Option(help="Take the shots from this ROS image or radiance topic.")
    ] = "",
    camera: Annotated[
        Path | None, typer.Option(help="A camera file, or a model file that records one.")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(help="The picture to check. [default: beside the database]")
    ] = None,
    backbone: Backbone = None,
) -> None:
    """Teach objects, say how well they are found, and write a picture to check.

    \b
    From boxes (YOLO, COCO, VOC, CVAT, Label Studio, LabelMe), masks or strokes:
      bayes-color acquire DATASET -o objects.yaml
    One object's colours under one light, added to the file. Repeat it for each light:
      bayes-color acquire mug.png --background table.png \\
          --name mug --illuminant tungsten -o objects.yaml
    The same live; it asks for each shot:
      bayes-color acquire --topic /image --name mug --illuminant tungsten -o objects.yaml
    """
    is_dataset = not (background or topic or name or illuminant)
    if (source is None) == (not topic):
        raise InputError("give a data set, an image or --topic, and only one of them")
    if is_dataset and source and source.is_file() and source.suffix.lower() not in _BOX_FILES:
        raise InputError(f"{source} is one image: add --background, --name and --illuminant")
    if not is_dataset and not (name and illuminant and (background or topic)):
        raise InputError("teaching one object needs --name, --illuminant and --background")
    if not is_dataset and (backbone or "none").lower() != "none":
        raise InputError("one shot teaches colours alone; --backbone is for a data set")
    picture = picture or out.with_name(f"{out.stem}_acquired.png")
    check_output(out, "objects")
    check_suffix(picture, PICTURE_SUFFIXES)
    check_picture(picture, source, background)

    from bayes_color.io.models import recorded_camera

    model = recorded_camera(camera) if camera else None
    if is_dataset:
        assert source is not None
        _from_dataset(source, model, backbone, out, picture)
    else:
        _from_shots((source, background), topic, name, illuminant, model, out, picture)


def _from_dataset(
    source: Path, camera: "CameraModel | None", backbone: str | None, out: Path, picture: Path
) -> None:
    from bayes_color.draw.object_text import describe_objects
    from bayes_color.evaluation.teaching_sheet import draw_teaching_sheet
    from bayes_color.io import Dataset, load_objects, save_objects, write_image
    from bayes_color.objects import ObjectDatabase, ObjectFinder, acquisition

    dataset = Dataset(source, camera).for_objects()
    old = load_objects(out) if out.exists() and out.stat().st_size else ObjectDatabase()
    lost = [name for name in old.names if name not in dataset.classes]
    # Any other light was taught from a shot of its own.
    named = (light for light in old.illuminants if not re.fullmatch(r"light_\d+", light))
    if lost := lost + [light for light in named if light not in dataset.paths]:
        raise InputError(
            f"{out} holds '{lost[0]}', which {source} does not teach; "
            "choose another name, or delete the file first"
        )
    # Teaching again needs no network, and never falls back from the backbone that it had.
    model = ObjectFinder(old).model
    choice = model.backbone if model and backbone is None else backbone
    given = dataset, dataset.classes, dataset.camera, choice, progress_bar
    database, report = acquisition.acquire(*given)
    if old.objects:
        shutil.copyfile(out, backup := out.with_name(f"{out.stem}_previous{out.suffix}"))
        output.print(f"Replacing {out}. What it held, with any edits, is kept in {backup}")
    save_objects(out, database)
    write_image(picture, draw_teaching_sheet(report, dataset))
    output.print(describe_objects(database))
    if report.held_out:
        _print_scores(report)
    for note in report.notes:
        output.print(note)
    output.print(f"Wrote {out}. See its examples and mistakes in {picture}")


def _print_scores(report: "Report") -> None:
    output.print(f"\nIn {len(report.held_out)} frames, each held out of the teaching in turn:")
    table = rich.table.Table(box=None, pad_edge=False)
    table.add_column("Object", overflow="fold")
    for title in ("Found", "Missed", "Invented", "F1"):
        table.add_column(title, justify="right")
    pooled = [("All", report.total)] * (len(report.classes) > 1)
    for name, score in (*report.scores.items(), *pooled):
        table.add_row(name, *map(str, score), f"{score.f1:.2f}" if any(score) else "")
    output.print(table, soft_wrap=False)


def _from_shots(
    files: tuple[Path | None, Path | None],
    topic: str,
    name: str,
    illuminant: str,
    camera: "CameraModel | None",
    out: Path,
    picture: Path,
) -> None:
    from bayes_color.draw.object_figures import draw_acquisition
    from bayes_color.draw.object_text import describe_objects
    from bayes_color.io import load_objects, save_objects
    from bayes_color.io.dataset import default_camera
    from bayes_color.io.fingerprint import fingerprint
    from bayes_color.objects import ObjectDatabase
    from bayes_color.objects.acquisition import acquire_object

    if out.exists() and out.stat().st_size:
        database = load_objects(out)
        if camera and camera.id != database.camera.id:
            raise InputError(f"{out} was taught through another camera model than --camera")
    else:
        database = ObjectDatabase(camera=camera or default_camera([*filter(None, files)]))
    before = _shot(files[1], topic, database.camera, "Clear the view")
    shot = _shot(files[0], topic, database.camera, f"Put '{name}' in view")
    database, view = acquire_object(database, shot, before, name, illuminant)
    seen = tuple(dict.fromkeys((*database.trained_on, fingerprint(shot))))
    save_objects(out, database.model_copy(update={"trained_on": seen}))
    draw_acquisition(f"{name} under {illuminant}", shot, view, picture)
    output.print(describe_objects(database))
    output.print(f"Wrote {out}. Check the patches in {picture}")


def _shot(path: Path | None, topic: str, camera: "CameraModel", request: str) -> "Radiance":
    from bayes_color.io.dataset import read_radiance

    if path:
        return read_radiance(path, camera)
    try:
        from bayes_color.ros.client import grab_radiance
    except ImportError as error:
        raise InputError(f"--topic needs ROS 2; source its setup file first ({error})") from None
    try:
        messages.input(f"{request}, then press Enter. ", markup=False, emoji=False)
    except EOFError:
        raise InputError("--topic waits for Enter before each shot, but its input ended") from None
    return grab_radiance(topic, camera, _TOPIC_TIMEOUT)
