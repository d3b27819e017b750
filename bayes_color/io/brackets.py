"""Brackets on disk: a folder of exposures."""

from pathlib import Path

from bayes_color.hdr import Bracket
from bayes_color.io.images import read_photo, write_image

LIST_NAME = "exposures.csv"


def read_bracket(folder: str | Path) -> Bracket:
    """Read a folder of exposures."""
    folder = Path(folder)
    rows = [line.split(",") for line in (folder / LIST_NAME).read_text().splitlines()[1:]]
    times, gains, f_numbers = ([float(row[i]) for row in rows] for i in (1, 2, 3))
    return Bracket([read_photo(folder / row[0]) for row in rows], times, gains, f_numbers)


def write_bracket(folder: str | Path, bracket: Bracket) -> None:
    """Write the frames as PNG files, with the list of their exposures."""
    folder = Path(folder)
    lines = ["name,seconds,gain,f_number"]
    settings = zip(bracket.exposure_times, bracket.gains, bracket.f_numbers, strict=True)
    for i, (frame, values) in enumerate(zip(bracket.frames, settings, strict=True)):
        write_image(folder / f"{i:02}.png", frame)
        lines.append(",".join([f"{i:02}.png", *(repr(float(value)) for value in values)]))
    (folder / LIST_NAME).write_text("\n".join(lines) + "\n")
