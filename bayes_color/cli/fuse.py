"""`bayes-color fuse`."""

from pathlib import Path
from typing import Annotated

import typer

from bayes_color.cli.console import messages, output, progress_bar
from bayes_color.cli.outputs import check_output, check_picture, check_suffix
from bayes_color.errors import InputError


def fuse(
    bracket: Annotated[
        Path,
        typer.Argument(
            help="A folder of exposures. Times come from a text or CSV list in the folder "
            "(name, seconds), else from EXIF."
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help=".npz or .exr for radiance and variance; .hdr for radiance alone; "
            ".png or .jpg for a tone-mapped picture.",
        ),
    ],
    camera: Annotated[
        Path | None,
        typer.Option(help="A camera or model file. Without it, the bracket calibrates itself."),
    ] = None,
) -> None:
    """Merge a bracket into radiance and its variance.

    Wrong exposure times are corrected, shake is taken out, and moving objects leave no ghosts.
    """
    from bayes_color.draw.tone_map import tone_map
    from bayes_color.hdr import fuse_with_report
    from bayes_color.io.brackets import read_bracket
    from bayes_color.io.formats.images import WRITTEN_SUFFIXES, write_image
    from bayes_color.io.formats.radiance import RADIANCE_SUFFIXES, save_radiance
    from bayes_color.io.models import recorded_camera

    is_picture = out.suffix.lower() in WRITTEN_SUFFIXES
    if is_picture:
        check_picture(out)
    elif out.suffix.lower() == ".npz":
        check_output(out, "radiance")
    else:
        check_suffix(out, (*RADIANCE_SUFFIXES, ".png", ".jpg"))
    if is_picture and out.resolve().parent == bracket.resolve():
        raise InputError(f"{out} would be taken for one of the exposures; write it elsewhere")
    model = recorded_camera(camera) if camera else None
    fusion = fuse_with_report(read_bracket(bracket, progress_bar), model, progress_bar)
    for warning in fusion.warnings:
        messages.print(warning)
    if is_picture:
        write_image(out, tone_map(fusion.radiance))
    else:
        save_radiance(out, fusion.radiance)
    output.print(fusion.describe())
    output.print(f"Wrote {out}")
