"""The report's charts, as SVG. They hold none of the user's text."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

MODEL_COLOURS = ("#1c5fc4", "#d9620a")
OBJECT_COLOURS = ("#009e73", "#cc79a7", "#e6b800", "#56b4e9", "#6a3d9a", "#8c564b")
_PANELS = {
    "mean_iou": "Mean IoU,\n%",
    "error": "Material\nerror, %",
    "unknown_error": "Unknown\nerror, %",
    "shadow_error": "Shadow\nerror, %",
    "object_error": "Object\nerror, %",
    "confidence": "Confidence,\n%",
    "unknown_share": "Unknown,\n% of frame",
    "milliseconds": "Time, ms",
}
_UNITS = ((3 * 86400, 86400, "days"), (3 * 3600, 3600, "hours"), (180, 60, "minutes"))
_STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a929c",
}
_PANEL_INCHES, _FOOT_INCHES = 0.95, 0.5


def draw_timeline(summaries: Sequence[dict[str, Any]]) -> bytes:
    """An SVG with a panel for each measure, a line for each model, and blind periods in grey."""
    timelines = [summary["timeline"] for summary in summaries]
    panels = [key for key in _PANELS if any(key in timeline for timeline in timelines)]
    times, title = _time_axis(np.array(timelines[0]["time"]), summaries[0]["is_sequence"])
    height = _PANEL_INCHES * len(panels) + _FOOT_INCHES
    with matplotlib.rc_context(_STYLE):
        figure = Figure((11, height))
        figure.subplots_adjust(0.075, _FOOT_INCHES / height, 0.99, 1 - 0.1 / height, hspace=0.25)
        axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for panel, key in zip(axes, panels, strict=True):
            for timeline, colour in zip(timelines, MODEL_COLOURS, strict=False):
                values = np.array(timeline.get(key, [None] * len(times)), float)
                values *= 1 if key == "milliseconds" else 100
                panel.plot(times, values, ".-", color=colour, lw=1, ms=5, clip_on=False)
            _shade(panel, times, np.array(timelines[0]["blind"]) > 0)
            panel.set_ylabel(_PANELS[key])
            panel.yaxis.set_label_coords(-0.043, 0.5)
            panel.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            low, high = panel.get_ylim()
            panel.set_ylim((min(low, 90), 100) if key == "confidence" else (0, max(high, 1)))
        axes[-1].set_xlabel(title)
        axes[-1].xaxis.set_major_locator(MaxNLocator(8, integer=True))
        return _svg(figure)


def draw_curves(entries: Sequence[dict[str, Any] | None], colours: Sequence[str]) -> bytes:
    """An SVG of each entry's precision-recall ``curve``, with a dot at its operating point."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure((3.8, 3.3))
        figure.subplots_adjust(0.18, 0.14, 0.95, 0.97)
        axes = figure.subplots()
        for entry, colour in zip(entries, colours, strict=False):
            if not entry or not entry["curve"]:
                continue
            recall, precision = entry["curve"]["recall"], entry["curve"]["precision"]
            style: dict[str, Any] = {"color": colour, "clip_on": False, "zorder": 3}
            if recall:
                # Drawn as steps, the area under the curve is the AP.
                axes.step([0, *recall], [precision[0], *precision], where="pre", lw=1.5, **style)
            if entry["precision"] is not None:
                axes.plot(entry["recall"], entry["precision"], "o", ms=8, mec="white", **style)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall", ylabel="Precision")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.grid(color="#e6e9ec")
        return _svg(figure)


def _svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def _time_axis(seconds: np.ndarray, is_sequence: bool) -> tuple[np.ndarray, str]:
    if not is_sequence:
        return seconds + 1, "Frame, in the order of the names"
    size, unit = next((u[1:] for u in _UNITS if seconds[-1] >= u[0]), (1, "seconds"))
    return seconds / size, f"Time from the first frame, {unit}"


def _shade(panel: Any, times: np.ndarray, is_blind: np.ndarray) -> None:
    edges = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]])
    changes = np.flatnonzero(np.diff(is_blind, prepend=False, append=False))
    for start, end in edges[changes].reshape(-1, 2):
        panel.axvspan(start, end, color="#d5d9de", lw=0.5)
