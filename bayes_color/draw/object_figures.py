"""Pictures and words that let a person check what was taught."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_color.draw.figure_file import save_figure
from bayes_color.draw.tone_map import tone_map
from bayes_color.objects import ObjectDatabase
from bayes_color.objects.chroma import chromaticity
from bayes_color.objects.look_alikes import look_alikes
from bayes_color.objects.modes import View
from bayes_color.objects.palette import build_palette
from bayes_color.radiance import Radiance

_MOST_NAMES = 60
_PANEL_PIXELS = 480
_PATCH_COLOURS = matplotlib.colormaps["tab10"](np.arange(10), bytes=True)[:, :3]


def describe_objects(database: ObjectDatabase) -> str:
    """The objects, the lights that each was taught under, and those that look alike."""
    count = len(database.objects)
    lines = [
        f"{count} object{'' if count == 1 else 's'}, through camera model {database.camera.id}",
        f"Lights: {', '.join(database.illuminants)}",
    ]
    for label, known in enumerate(database.objects, start=1):
        taught = {light for patch in known.patches for light in patch.vertices}
        missing = [light for light in database.illuminants if light not in taught]
        line = f"{len(known.patches)} patch{'' if len(known.patches) == 1 else 'es'}"
        if missing:
            line += f"; predicted under {', '.join(missing)}"
        lines.append(f"{label:4d}  {known.name}: {line if taught else 'not taught, never found'}")
    alike = look_alikes(database)
    lines.append("Cannot be told apart:" if alike else "Every object can be told from the others.")
    for first, second, lights in alike:
        under = "any light" if len(lights) == len(database.illuminants) else ", ".join(lights)
        lines.append(f"      {first} and {second}, under {under}")
    return "\n".join(lines)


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


class AcquisitionFigure:
    """Matas's figure 1, a row for each shot: it, its objects, their patches, and the histogram."""

    def __init__(self) -> None:
        self._rows: list[tuple[str, list[np.ndarray], np.ndarray, np.ndarray]] = []

    def add(self, title: str, radiance: Radiance, views: Sequence[View]) -> None:
        """Add a shot, with the view of each object in it."""
        picture = tone_map(radiance)
        patches, count = np.zeros_like(picture), 0
        mask = np.zeros(radiance.shape, bool)
        for view in views:
            taken = view.patch_labels > 0
            numbers = count + view.patch_labels[taken].astype(int) - 1
            patches[taken] = _PATCH_COLOURS[numbers % len(_PATCH_COLOURS)]
            mask |= view.mask
            count += len(view.modes)
        step = -(-max(radiance.shape) // _PANEL_PIXELS)
        panels = [p[::step, ::step].copy() for p in (picture, picture * mask[..., None], patches)]
        histogram = np.sum([view.histogram / view.histogram.max() for view in views], axis=0)
        peaks = chromaticity(np.array([mode.colour for view in views for mode in view.modes]))
        self._rows.append((title, panels, histogram, peaks))

    def save(self, path: str | Path) -> None:
        """Write the picture."""
        figure = Figure((13, 3 * len(self._rows)))
        figure.subplots_adjust(
            0.01, 0.15 / len(self._rows), 0.99, 1 - 0.1 / len(self._rows), 0.15, 0.3
        )
        grid = figure.subplots(len(self._rows), 4, squeeze=False)
        for row, (title, panels, histogram, peaks) in zip(grid, self._rows, strict=True):
            titles = (_literal(title), "object", f"patches: {len(peaks)}")
            for axes, panel, text in zip(row, panels, titles, strict=False):
                axes.imshow(panel)
                axes.set_title(text)
                axes.set_axis_off()
            axes = _chromatic_plane(row[3])
            axes.imshow(np.sqrt(histogram), "Greys", origin="lower", extent=(0, 1, 0, 1))
            colours = _PATCH_COLOURS[np.arange(len(peaks)) % len(_PATCH_COLOURS)] / 255
            axes.scatter(peaks[:, 0], peaks[:, 1], 60, facecolors="none", edgecolors=colours)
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
