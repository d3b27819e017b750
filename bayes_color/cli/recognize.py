"""`bayes-color recognize`."""

from pathlib import Path
from typing import Annotated

import typer

from bayes_color.cli.console import messages, output, progress_bar
from bayes_color.errors import InputError

Names = list[str] | None


def recognize(
    source: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A photo, or a folder of photos or bracket folders."),
    ],
    out: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    scene: Annotated[Path | None, typer.Option(help="The scene file from `train`.")] = None,
    objects: Annotated[Path | None, typer.Option(help="The object file from `acquire`.")] = None,
    camera: Annotated[
        Path | None, typer.Option(help="The camera file; the models record theirs.")
    ] = None,
    no_unknown: Annotated[
        bool, typer.Option("--no-unknown", help="For scoring: force known labels everywhere.")
    ] = False,
    where: Annotated[
        str | None, typer.Option(metavar="NAME", help="Find this object alone.")
    ] = None,
    only: Annotated[Names, typer.Option(metavar="NAME", help="An object that may occur.")] = None,
    illuminant: Annotated[
        Names, typer.Option(metavar="NAME", help="A canonical light that may occur.")
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="An image, white where to search.")] = None,
    n_best: Annotated[int, typer.Option(min=0, help="Stop after N objects; 0 for all.")] = 0,
    min_probability: Annotated[
        float | None, typer.Option(min=0, max=1, help="Report no object less probable than this.")
    ] = None,
    time_budget: Annotated[
        float, typer.Option(min=0, help="Seconds to search a frame for; 0 for no limit.")
    ] = 0,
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
        bool, typer.Option("--attention", help="Draw the sequence of attention in the overlays.")
    ] = False,
) -> None:
    """Label each pixel's material and light, and find known objects.

    Writes materials/, lights/, objects/, confidence/ and overlay/ with a PNG for each frame,
    classes.json and detections.jsonl. Options that take a NAME, except --where, may be repeated.
    """
    from bayes_color.draw.overlay import draw_overlay
    from bayes_color.draw.tone_map import tone_map
    from bayes_color.io.dataset import list_frames, read_radiance
    from bayes_color.io.images import read_mask
    from bayes_color.io.models import load_recognizer
    from bayes_color.io.results import ResultFolder
    from bayes_color.materials import MaterialOptions
    from bayes_color.objects import Search
    from bayes_color.recognition import Validity
    from bayes_color.recognition.weights import parse_weights

    frames = list_frames(source)
    options = MaterialOptions(
        material_priors=parse_weights(material_prior or ()),
        light_priors=parse_weights(light_prior or ()),
        hour=hour,
    )
    search = Search(
        objects=tuple(only or ()),
        illuminants=tuple(illuminant or ()),
        mask=read_mask(mask) if mask else None,
        where=where,
        n_best=n_best,
        min_probability=Search.min_probability if min_probability is None else min_probability,
        time_budget=time_budget,
    )
    recognizer = load_recognizer(
        scene, objects, camera, options=options, search=search, no_unknown=no_unknown
    )
    folder = ResultFolder(out, recognizer.names)
    failures = 0
    for name in progress_bar(list(frames), "Recognising"):
        try:
            radiance = read_radiance(frames[name], recognizer.camera)
            result = recognizer.recognize(radiance)
        except InputError as error:
            messages.print(f"Skipped {name}: {error}", style="red")
            failures += 1
            continue
        folder.write(
            name, result, draw_overlay(tone_map(radiance), result, recognizer.names, attention)
        )
        blind = [] if result.validity is Validity.OK else [f"cannot tell: {result.validity}"]
        for note in (*blind, *result.notes):
            messages.print(f"{name}: {note}")
    output.print(f"Wrote the results of {len(frames) - failures} of {len(frames)} frames in {out}")
    if failures:
        raise typer.Exit(1)
