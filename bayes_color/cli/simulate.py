"""`bayes-color simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from bayes_color.cli.console import output, progress_bar
from bayes_color.cli.options import Format
from bayes_color.errors import InputError


def simulate(
    out: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    seed: Annotated[int, typer.Option(min=0, help="Chooses the site and its weather.")] = 0,
    width: Annotated[int, typer.Option(min=160, max=1920, help="In pixels. Frames are 4:3.")] = 640,
    storage: Annotated[
        Format, typer.Option("--format", help="Data sets of PNG files, or a bag in this storage.")
    ] = Format.PNG,
    frames: Annotated[int, typer.Option(min=1, max=36_000, help="How many, in a bag.")] = 24,
    brackets: Annotated[
        bool, typer.Option("--brackets", help="In a bag, brackets instead of ordinary images.")
    ] = False,
) -> None:
    """Render data sets of a simulated car park, as 14-exposure brackets with ground truth.

    \b
    train/    21 brackets with a few labelled patches, for `train`
    objects/  four coloured objects under four lights, for `acquire`
    test/     other days, with the true materials, lights and objects

    \b
    With --format mcap or sqlite3, one more day of the same site instead:
    day/      a ROS 2 bag
    truth/    its labels, for `evaluate --truth`
    """
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose a new folder, so that no labels are lost")

    from bayes_color.sim.recording import write_datasets, write_day
    from bayes_color.sim.site import Site

    site = Site((width * 3 // 4, width), seed)
    if storage is Format.PNG:
        write_datasets(out, site, progress_bar)
        output.print(f"Wrote train/, objects/ and test/ in {out}")
    else:
        write_day(out, site, storage.value, frames, brackets, progress_bar)
        output.print(f"Wrote the bag day/ and its labels truth/ in {out}")
