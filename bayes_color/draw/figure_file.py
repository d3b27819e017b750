"""Writes a Matplotlib figure."""

from pathlib import Path

from matplotlib.figure import Figure


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write it in the format that the suffix names, making its folder."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
