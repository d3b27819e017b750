"""Pictures and words that show what a scene model has learned."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayes_color.draw.figure_file import save_figure
from bayes_color.draw.overlay import PALETTE, tint
from bayes_color.draw.palette import label_palette
from bayes_color.draw.tone_map import tone_map
from bayes_color.materials import SceneModel

if TYPE_CHECKING:
    from bayes_color.materials.training.clustering import Clusters

_MOST_NAMES = 20
_GAMMA = 1 / 2.2


def describe_scene(scene: SceneModel) -> str:
    """The materials and the lights of a model, and what it goes by."""
    return "\n".join(
        [
            f"Materials: {', '.join(scene.classes)}",
            f"Lights: {', '.join(scene.lights)}",
            f"Trained at {scene.shape[1]}x{scene.shape[0]}, through camera model {scene.camera.id}",
            f"Evidence: {scene.describe_evidence()}",
            f"Site map: {'yes, the camera is fixed' if scene.site_map else 'none'}",
        ]
    )


def draw_scene(scene: SceneModel, path: str | Path) -> None:
    """Tsin's figures 1b, 2a, 2b and 2c for this model, with its site map and its layout."""
    figure = Figure((14, 8), layout="constrained")
    chart, fitting, reflectances, lights, *priors = figure.subplots(2, 3).ravel()
    _draw_chart(chart, scene)
    _draw_fitting_error(fitting, scene)
    _scatter(reflectances, scene.evidence.reflectances, ("background", *scene.classes), 0)
    reflectances.set_title("Reflectances (figure 2b)")
    _scatter(lights, scene.evidence.lights, scene.lights, 1)
    lights.set_title("Lights of 5x5 windows (figure 2c)")
    for axes in priors:
        axes.set_axis_off()
    if scene.site_map:
        colour = np.exp(scene.site_map.colour).transpose(1, 2, 0)
        picture = np.clip(colour / np.percentile(colour, 98), 0, 1) ** _GAMMA
        priors[0].imshow(picture)
        priors[0].set_title("Site map: reflectance")
        priors[1].imshow(label_palette(scene.classes)[scene.site_map.materials.argmax(axis=0)])
        priors[1].set_title("Site map: materials")
    elif scene.layout is not None:
        for label, density in enumerate(scene.layout):
            priors[0].plot(
                density,
                np.linspace(0, 1, len(density)),
                color=label_palette(scene.classes)[label] / 255,
            )
        priors[0].set_axis_on()
        priors[0].set(title="Layout prior", xlabel="p(row|o) / p(row)", ylabel="row", ylim=(1, 0))
    save_figure(figure, path)


def draw_clusters(clusters: "Clusters", path: str | Path) -> None:
    """A frame beside its clusters, for the user to name them."""
    middle = len(clusters) // 2
    frames = (clusters[(middle + step) % len(clusters)] for step in range(len(clusters)))
    frame = next(frame for frame in frames if frame.labels is not None)
    picture = tone_map(frame.radiance)
    figure = Figure((14, 6), layout="constrained")
    for axes, image in zip(
        figure.subplots(1, 2), (picture, tint(picture, frame.labels)), strict=True
    ):
        axes.imshow(image)
        axes.set_axis_off()
    handles = [Patch(color=PALETTE[label + 1] / 255) for label in range(len(clusters.classes))]
    axes.legend(handles, _texts(clusters.classes))
    save_figure(figure, path)


def _draw_chart(axes: Axes, scene: SceneModel) -> None:
    chart = scene.colour_chart()[:_MOST_NAMES]
    # As in the paper, each light's brightness is evened out, so that its colour shows.
    axes.imshow((0.8 * chart / chart.max(axis=(0, 2), keepdims=True)) ** _GAMMA, aspect="auto")
    axes.set_xticks(range(len(scene.lights)), scene.lights)
    axes.set_yticks(range(len(chart)), _texts(scene.classes[:_MOST_NAMES]))
    axes.set_title("Mean colour chart (figure 1b)")


def _draw_fitting_error(axes: Axes, scene: SceneModel) -> None:
    errors, count = 100 * scene.evidence.fitting_errors, scene.reflectances.basis_count
    axes.set(title="Fitting error (figure 2a)", xlabel="basis functions", ylabel="median error, %")
    if len(errors):
        axes.plot(np.arange(1, len(errors) + 1), errors, "o-")
        axes.axvline(count, color="grey", linestyle=":")
    else:
        axes.text(0.5, 0.5, "No registered, evenly lit frames:\nthe diagonal model", ha="center")


def _scatter(axes: Axes, points: np.ndarray, names: tuple[str, ...], first_colour: int) -> None:
    """Groups of log colours, on their first two principal components."""
    if not len(points):
        return
    centred = points[:, 1:] - points[:, 1:].mean(axis=0)
    projected = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :0:-1]
    groups = np.unique(points[:, 0]).astype(int)[:_MOST_NAMES]
    clouds = (projected[points[:, 0] == k] for k in groups)
    handles = [
        axes.scatter(cloud[:, 0], cloud[:, 1], s=4, color=PALETTE[k + first_colour] / 255)
        for k, cloud in zip(groups, clouds, strict=True)
    ]
    axes.legend(handles, _texts([names[k] for k in groups]), markerscale=3, fontsize=8)
    axes.set(xlabel="first principal component of log colour", ylabel="second")


def _texts(names: tuple[str, ...] | list[str]) -> list[str]:
    """Matplotlib reads dollar signs as mathematics, and hides names that start with _."""
    return [" " + name.replace("$", r"\$") for name in names]
