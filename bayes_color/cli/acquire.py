"""`bayes-color acquire`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayes_color.cli.console import messages, output, progress_bar
from bayes_color.cli.outputs import PICTURE_SUFFIXES, check_output, check_picture, check_suffix
from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.hdr import CameraModel
    from bayes_color.radiance import Radiance

_TOPIC_TIMEOUT = 30.0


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
) -> None:
    """Teach objects by their colours, and write a picture of what was learned.

    \b
    From a data set, in which each labelled image is one light:
      bayes-color acquire DATASET -o objects.yaml
    One object under one light, added to the file. Repeat it for each light:
      bayes-color acquire mug.png --background table.png \\
          --name mug --illuminant tungsten -o objects.yaml
    The same live; it asks for each shot:
      bayes-color acquire --topic /image --name mug --illuminant tungsten -o objects.yaml
    """
    is_dataset = not (background or topic or name or illuminant)
    if (source is None) == (not topic):
        raise InputError("give a data set, an image or --topic, and only one of them")
    if is_dataset and source and source.is_file():
        raise InputError(f"{source} is one image: add --background, --name and --illuminant")
    if not is_dataset and not (name and illuminant and (background or topic)):
        raise InputError("teaching one object needs --name, --illuminant and --background")
    picture = picture or out.with_name(f"{out.stem}_acquired.png")
    check_output(out, "objects")
    check_suffix(picture, PICTURE_SUFFIXES)
    check_picture(picture, source, background)

    from bayes_color.draw.object_figures import AcquisitionFigure, describe_objects
    from bayes_color.io.dataset import Dataset, default_camera
    from bayes_color.io.fingerprint import fingerprint
    from bayes_color.io.models import recorded_camera
    from bayes_color.io.objects_file import load_objects, save_objects
    from bayes_color.objects import ObjectDatabase
    from bayes_color.objects.acquisition import acquire_dataset, acquire_object

    model, figure = recorded_camera(camera) if camera else None, AcquisitionFigure()
    if is_dataset:
        assert source is not None
        dataset = Dataset(source, model)
        old = load_objects(out) if out.exists() else ObjectDatabase(camera=dataset.camera)
        lost = [known for known in old.names if known not in dataset.classes]
        lost += [light for light in old.illuminants if light not in dataset.paths]
        if lost:
            raise InputError(
                f"{out} holds '{lost[0]}', which {source} does not teach; "
                "choose another name, or delete the file first"
            )
        database = acquire_dataset(
            dataset, dataset.classes, dataset.camera, progress_bar, figure.add
        )
        seen = dataset.fingerprints
    else:
        if out.exists():
            database = load_objects(out)
            if model and model.id != database.camera.id:
                raise InputError(f"{out} was taught through another camera model than {camera}")
        else:
            files = [path for path in (source, background) if path]
            database = ObjectDatabase(camera=model or default_camera(files))
        before = _shot(background, topic, database.camera, "Clear the view")
        shot = _shot(source, topic, database.camera, f"Put '{name}' in view")
        database, view = acquire_object(database, shot, before, name, illuminant)
        figure.add(f"{name} under {illuminant}", shot, [view])
        seen = (*database.trained_on, fingerprint(shot))
    database = database.model_copy(update={"trained_on": tuple(dict.fromkeys(seen))})
    save_objects(out, database)
    figure.save(picture)
    output.print(describe_objects(database))
    output.print(f"Wrote {out}. Check the patches in {picture}")


def _shot(path: Path | None, topic: str, camera: "CameraModel", request: str) -> "Radiance":
    from bayes_color.io.dataset import read_radiance

    if path:
        return read_radiance(path, camera)
    try:
        from bayes_color.ros.grab import grab_radiance
    except ImportError as error:
        raise InputError(f"--topic needs ROS 2; source its setup file first ({error})") from None
    try:
        messages.input(f"{request}, then press Enter. ", markup=False, emoji=False)
    except EOFError:
        raise InputError("--topic waits for Enter before each shot, but its input ended") from None
    return grab_radiance(topic, camera, _TOPIC_TIMEOUT)
