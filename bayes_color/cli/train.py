"""`bayes-color train`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayes_color.cli.console import messages, output, progress_bar
from bayes_color.cli.options import Backbone
from bayes_color.cli.outputs import check_output, check_outside_datasets
from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.io.dataset import Dataset
    from bayes_color.materials.training.clustering import Clusters


def train(
    source: Annotated[
        Path, typer.Argument(metavar="DATASET", help="A folder with images/ and their labels.")
    ],
    out: Annotated[Path, typer.Option("--output", "-o", help="The scene model: scene.npz.")],
    camera: Annotated[
        Path | None, typer.Option(help="A camera file, or a model file that records one.")
    ] = None,
    backbone: Backbone = None,
    basis: Annotated[
        int | None,
        typer.Option(help="Basis functions of the light, 1-10. [default: by the fitting error]"),
    ] = None,
    site_map: Annotated[
        bool, typer.Option(help="Keep a site map if the camera turns out to be fixed.")
    ] = True,
    clusters: Annotated[
        int | None,
        typer.Option(help="Without labels: how many materials to find. [default: 2 to 6]"),
    ] = None,
    names: Annotated[
        str, typer.Option(help="Without labels: the clusters' names, separated by commas.")
    ] = "",
) -> None:
    """Learn a site's materials and lights, and say how well they are told apart.

    \b
    DATASET holds:
      images/       photos, or a sub-folder for each bracket
      classes.txt   one name a line; the first is id 1
      labels/       <stem>.png of ids: 0 is none of them, 255 is not labelled
      labels.png    instead of labels/, if the camera is fixed

    A few strokes of each material are enough, and so is one photo. Without labels, the materials
    are clustered and drawn for you to name: clusters with one name merge, and - leaves one unknown.
    """
    check_output(out, "scene")
    # Its overlays would be taken for a bracket.
    check_outside_datasets(out)

    from bayes_color.draw.scene_figures import describe_scene
    from bayes_color.evaluation.training_overlays import write_training_overlays
    from bayes_color.io.dataset import Dataset
    from bayes_color.io.formats.scene import save_scene
    from bayes_color.io.models import recorded_camera
    from bayes_color.materials import training

    dataset = Dataset(source, recorded_camera(camera) if camera else None)
    if dataset.has_boxes and not dataset.has_pixel_labels:
        raise InputError(f"{source} has only boxes, which teach objects: use `acquire`")
    if dataset.is_labelled and (clusters is not None or names):
        raise InputError(
            f"--clusters and --names are for data sets without labels; {source} has some"
        )
    frames = dataset if dataset.is_labelled else _named_clusters(dataset, clusters, names, out)
    scene, report = training.train(
        frames,
        frames.classes,
        dataset.camera,
        progress_bar,
        backbone=backbone,
        basis_count=basis,
        use_site_map=site_map,
    )
    scene = replace(scene, trained_on=dataset.fingerprints)
    save_scene(out, scene)
    output.print(f"{describe_scene(scene)}\n{report}")
    if not dataset.is_labelled:
        output.print(
            "With no labels, those figures are against the clusters, not against the truth."
        )
    output.print(f"Wrote {out}")
    output.print(f"Overlays: {write_training_overlays(scene, dataset, out, progress_bar)}")


def _named_clusters(dataset: "Dataset", count: int | None, names: str, out: Path) -> "Clusters":
    from bayes_color.draw.scene_figures import draw_clusters
    from bayes_color.materials.training.clustering import cluster_materials

    given = [name.strip() for name in names.split(",")] if names else []
    found = cluster_materials(dataset, len(given) or None if count is None else count, progress_bar)
    picture = out.with_name(f"{out.stem}_clusters.png")
    draw_clusters(found, picture)
    output.print(f"Found {len(found.classes)} materials without labels: see {picture}")
    if not given and sys.stdin.isatty():
        given = [
            messages.input(f"Name of {name} (Enter keeps it): ", markup=False).strip() or name
            for name in found.classes
        ]
    if not given:
        output.print(f"To name them, run this again with --names {','.join(found.classes)}")
    return found.named(given) if given else found
