"""`bayes-color calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from bayes_color.cli.console import output, progress_bar
from bayes_color.cli.outputs import check_output


def calibrate(
    brackets: Annotated[
        list[Path],
        typer.Argument(
            metavar="BRACKET...",
            help="Folders of exposures of a still scene. Times come from a text or CSV list in the "
            "folder (name, seconds), else from EXIF.",
        ),
    ],
    out: Annotated[Path, typer.Option("--output", "-o", help="The camera file to write (.yaml).")],
) -> None:
    """Measure a camera's response, black and clip levels, and noise.

    One bracket that runs from nearly black to clipped is enough. A folder of frames that state no
    times counts as repeats of one exposure, which give the noise alone.
    """
    from bayes_color import hdr
    from bayes_color.io.brackets import read_bracket
    from bayes_color.io.formats.camera import save_camera

    check_output(out, "camera")
    camera = hdr.calibrate(list(map(read_bracket, progress_bar(brackets, "Reading"))), progress_bar)
    save_camera(out, camera)
    output.print(camera.describe())
    output.print(f"Wrote {out}")
