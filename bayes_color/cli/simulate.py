"""`bayes-color simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from bayes_color.cli.console import output, progress_bar
from bayes_color.errors import InputError


def simulate(
    out: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    seed: Annotated[int, typer.Option(min=0, help="Chooses the site and its weather.")] = 0,
    width: Annotated[int, typer.Option(min=160, max=1920, help="In pixels. Frames are 4:3.")] = 640,
) -> None:
    """Render data sets of a simulated car park, as 14-exposure brackets with ground truth.

    \b
    train/    21 brackets with a few labelled patches, for `train`
    objects/  four coloured objects under four lights, for `acquire`
    test/     other days, with the true materials, lights and objects
    """
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose a new folder, so that no labels are lost")

    from bayes_color.sim.recording import write_datasets
    from bayes_color.sim.site import Site

    write_datasets(out, Site((width * 3 // 4, width), seed), progress_bar)
    output.print(f"Wrote train/, objects/ and test/ in {out}")
