"""Figures that let a person check what was taught."""

from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_color.draw.figure_file import save_figure
from bayes_color.draw.tone_map import tone_map
from bayes_color.objects import ObjectDatabase
from bayes_color.objects.acquisition.modes import ObjectView
from bayes_color.objects.colour.chroma import chromaticity
from bayes_color.objects.colour.palette import build_palette
from bayes_color.radiance import Radiance

_MOST_NAMES = 60
_PANEL_PIXELS = 480
_PATCH_COLOURS = matplotlib.colormaps["tab10"](np.arange(10), bytes=True)[:, :3]


def draw_objects(database: ObjectDatabase, path: str | Path) -> None:
    """Each patch's polygon in the chromatic plane. Taught vertices are marked."""
    palette = build_palette(database)
    figure = Figure((9, 8), layout="constrained")
    axes = _chromatic_plane(figure.subplots())
    for row in range(palette.object_rows):
        corners = cv2.convexHull(chromaticity(palette.colours[row]).astype(np.float32))[:, 0]
        colour = _screen_colour(np.exp(palette.albedo[row]))
        axes.fill(*corners.T, facecolor=(*colour, 0.3), edgecolor=colour)
        if len(database.objects) <= _MOST_NAMES:
            name = _literal(database.names[palette.labels[row] - 1])
            x, y = corners.mean(axis=0)
            axes.text(x, y, name, fontsize=7, ha="center")
    patches = [patch for known in database.objects for patch in known.patches]
    for index, light in enumerate(database.illuminants):
        points = np.array([p.vertices[light][:2] for p in patches if light in p.vertices])
        marker = "osv^D<>p"[index % 8]
        axes.plot(*points.reshape(-1, 2).T, marker, markersize=3, label=" " + _literal(light))
    axes.legend(title="taught under", fontsize=8, ncol=1 + len(database.illuminants) // 24)
    axes.set_title("Each patch's colour under any mixture of the lights")
    save_figure(figure, path)


def draw_acquisition(title: str, radiance: Radiance, view: ObjectView, path: str | Path) -> None:
    """Matas's figure 1: a shot, its object, the object's patches, and the histogram."""
    picture, step = tone_map(radiance), -(-max(radiance.shape) // _PANEL_PIXELS)
    patches = np.vstack([np.zeros(3, np.uint8), _PATCH_COLOURS])[view.patch_labels]
    panels = picture, picture * view.mask[..., None], patches
    titles = _literal(title), "object", f"patches: {len(view.modes)}"
    figure = Figure((13, 3))
    figure.subplots_adjust(0.01, 0.15, 0.99, 0.9, 0.15)
    row = figure.subplots(1, 4)
    for axes, panel, text in zip(row, panels, titles, strict=False):
        axes.imshow(panel[::step, ::step])
        axes.set_title(text)
        axes.set_axis_off()
    axes = _chromatic_plane(row[3])
    axes.imshow(np.sqrt(view.histogram), "Greys", origin="lower", extent=(0, 1, 0, 1))
    peaks = chromaticity(np.array([mode.colour for mode in view.modes]))
    axes.scatter(
        peaks[:, 0],
        peaks[:, 1],
        60,
        facecolors="none",
        edgecolors=_PATCH_COLOURS[: len(peaks)] / 255,
    )
    axes.set_title("histogram and modes")
    save_figure(figure, path)


def _chromatic_plane(axes: Axes) -> Axes:
    axes.plot((0, 1), (1, 0), color="0.8", linewidth=1)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="r", ylabel="g", aspect="equal")
    return axes


def _screen_colour(colour: np.ndarray) -> tuple[float, ...]:
    return tuple(0.85 * (colour / colour.max()) ** 0.6)


def _literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")
