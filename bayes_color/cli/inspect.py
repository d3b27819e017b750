"""`bayes-color inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from bayes_color.cli.console import output
from bayes_color.cli.outputs import PICTURE_SUFFIXES, check_picture, check_suffix


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A scene, object or camera file.")],
    out: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The figure; by default FILE's name with .png added."),
    ] = None,
) -> None:
    """Describe a model file, and draw it.

    \b
    A scene:  the mean colour chart, the fitting error, reflectances and light classes.
    Objects:  the evidence, each patch's chromatic polygon, and the objects that look alike.
    A camera: its levels and noise.
    """
    from bayes_color import io
    from bayes_color.io.models import model_kind

    kind, figure = model_kind(file), out or Path(f"{file.name}.png")
    check_suffix(figure, (*PICTURE_SUFFIXES, ".svg", ".pdf"))
    check_picture(figure)
    model = getattr(io, f"load_{kind}")(file)
    if kind == "camera":
        output.print(model.describe())
        return
    if kind == "scene":
        from bayes_color.draw.scene_figures import describe_scene, draw_scene

        output.print(describe_scene(model))
        draw_scene(model, figure)
    else:
        from bayes_color.draw.object_figures import draw_objects
        from bayes_color.draw.object_text import describe_objects

        output.print(describe_objects(model))
        draw_objects(model, figure)
    output.print(f"Wrote {figure}")
