"""Text and CSV lists of a bracket's exposures: a row for each frame."""

import csv
import math
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from bayes_color.errors import InputError
from bayes_color.io.atomic import atomic_path
from bayes_color.io.formats.images import IMAGE_SUFFIXES

LIST_SUFFIXES = (".txt", ".csv", ".tsv")
MAX_LIST_BYTES = 1_000_000

# What a column's title must contain, tried in this order. Other columns are ignored.
_TITLES = (
    ("reciprocal", r"^1\s*/|inverse|reciprocal"),
    ("ignored", r"bias|compensation|\bev\b|date|stamp|mode|file|name"),
    ("decibels", r"\bdb\b"),
    ("iso", r"\biso\b"),
    ("gain", r"gain"),
    ("f_number", r"^f\W*(number|stop|num|no)?\W*$|aperture|iris"),
    ("microseconds", r"\b[uµ]s\b|microsec"),
    ("milliseconds", r"\bms\b|millisec"),
    ("seconds", r"\bs\b|sec|exposure|shutter|time|^t$"),
)
_UNITS = {"": 1, "s": 1, "sec": 1, '"': 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}
_DECIMAL = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
_NUMBER = re.compile(rf'(?:f/?|iso)?\s*({_DECIMAL})(?:\s*/\s*({_DECIMAL}))?\s*(|sec|[muµ]?s|"|db)')

_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([.,])\d{3}(?![\d.,e])")


class StatedExposure(NamedTuple):
    """One frame's settings; None where they are not stated."""

    seconds: float | None = None
    gain: float | None = None
    f_number: float | None = None


def read_exposure_list(path: Path, images: Sequence[Path]) -> dict[Path, StatedExposure]:
    """The exposures of the images that the file lists; empty if it is not an exposure list.

    A row is an image's name, then seconds. A header may name other columns and orders.
    """
    if path.stat().st_size > MAX_LIST_BYTES:
        return {}
    exposures: dict[Path, StatedExposure] = {}
    missing = []
    columns: dict[str, int] = {}
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    lines = text.splitlines()
    rows = [_split(line.strip().lstrip("#"), images) for line in lines]
    mark, titles = _decimal_mark(rows), [""]
    for number, (line, cells) in enumerate(zip(lines, rows, strict=True), 1):
        where = f"{path}, line {number}"
        named = [(i, image) for i, cell in enumerate(cells) if (image := _find(cell, images))]
        is_comment = line.lstrip().startswith("#")
        if is_comment or not any(map(_NUMBER.fullmatch, map(str.lower, cells))):
            if named and not is_comment and not any(map(_is_title, cells)):
                raise InputError(f"{where}: no exposure time in {line.strip()!r}")
            if not exposures:
                titles = _with_units(titles, cells) or cells
                columns = _read_header(titles) or columns
        elif named:
            # A name with its suffix outranks a row number that happens to be a file's stem.
            position, image = max(named, key=lambda found: _is_image_name(cells[found[0]]))
            exposure = _read_row(cells, columns or {"seconds": position + 1}, mark, where)
            if exposures.setdefault(image, exposure) != exposure:
                raise InputError(f"{where}: {image.name} is listed twice, with different values")
        else:
            missing += [f"{where}: {cell} is not in the folder" for cell in _image_names(cells)]
    if exposures and missing:
        raise InputError(missing[0])
    return exposures


def write_exposure_list(path: Path, exposures: dict[str, StatedExposure]) -> None:
    """Write a CSV list that `read_exposure_list` reads back exactly."""
    with atomic_path(path) as temporary, temporary.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["name", *StatedExposure._fields])
        writer.writerows([name, *exposure] for name, exposure in exposures.items())


def _split(line: str, images: Sequence[Path]) -> list[str]:
    spaced = line.split()
    # In "a.png 0,5" the comma is a decimal one.
    has_decimal_comma = len(spaced) > 1 and _find(spaced[0], images)
    for separator in ";|\t" if has_decimal_comma else ";|\t,":
        if separator in line:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            return [cell.strip() for cell in cells if cell.strip() or separator != "\t"]
    name = re.match(rf'"?(.+?(?:{"|".join(IMAGE_SUFFIXES)}))"?:?\s(.*)', line, re.IGNORECASE)
    if name and _find(name[1], images):
        spaced = [name[1], *name[2].split()]
    # A unit belongs to the number or title before it.
    cells = []
    for word in spaced:
        if cells and word.lower().strip("()[]") in {*_UNITS, "db"}:
            cells[-1] += f" {word}"
        else:
            cells.append(word)
    return cells


def _find(cell: str, images: Sequence[Path]) -> Path | None:
    name = PureWindowsPath(cell).name
    return next(
        (
            image
            for matches in (
                lambda image: image.name == name,
                lambda image: image.name.lower() == name.lower(),
                lambda image: image.stem.lower() == name.lower(),
            )
            for image in images
            if matches(image)
        ),
        None,
    )


def _is_image_name(cell: str) -> bool:
    return cell.lower().endswith(IMAGE_SUFFIXES)


def _image_names(cells: list[str]) -> list[str]:
    return [cell for cell in cells if _is_image_name(cell)]


def _meaning(title: str) -> str:
    words = title.lower().replace("_", " ")
    return next((meaning for meaning, pattern in _TITLES if re.search(pattern, words)), "ignored")


def _is_title(cell: str) -> bool:
    return not _is_image_name(cell) and _meaning(cell) != "ignored"


def _with_units(titles: list[str], cells: list[str]) -> list[str]:
    """The titles joined to a row of units under them; empty if the row is something else."""
    if any(cell.lower().strip("()[]-") not in {*_UNITS, "db"} for cell in cells):
        return []
    return [" ".join(pair).strip(" -") for pair in zip_longest(titles, cells, fillvalue="")]


def _decimal_mark(rows: list[list[str]]) -> str:
    """A comma if some number has one that cannot be separating thousands; else a point."""
    numbers = (cell for cells in rows for cell in cells if _NUMBER.fullmatch(cell.lower()))
    return "," if any("," in _THOUSANDS.sub("", number) for number in numbers) else "."


def _read_header(cells: list[str]) -> dict[str, int]:
    """The first column of each meaning; empty unless the line titles a name and an exposure."""
    if not any(
        re.fullmatch(r"(source|image)?\W*(file|image|frame|photo)?\W*(name|path)?", cell)
        for cell in (cell.lower().replace("_", " ") for cell in cells if cell)
    ):
        return {}
    columns = {_meaning(cell): i for i, cell in reversed(list(enumerate(cells)))}
    return columns if any(key.endswith(("seconds", "reciprocal")) for key in columns) else {}


def _read_row(cells: list[str], columns: dict[str, int], mark: str, where: str) -> StatedExposure:
    def value(meaning: str, unit: float = 1) -> float | None:
        if meaning not in columns or columns[meaning] >= len(cells) or not cells[columns[meaning]]:
            return None
        return _read_number(cells[columns[meaning]], meaning, unit, mark, where)

    reciprocal = value("reciprocal")
    seconds = (
        value("seconds")
        or value("milliseconds", 1e-3)
        or value("microseconds", 1e-6)
        or (reciprocal and 1 / reciprocal)
    )
    if seconds is None:
        raise InputError(f"{where}: the exposure time is missing")
    return StatedExposure(
        seconds, value("gain") or value("iso", 0.01) or value("decibels"), value("f_number")
    )


def _read_number(cell: str, meaning: str, unit: float, mark: str, where: str) -> float:
    """A decimal or a fraction, such as 0.004, 0,004, 1/250 or 4 ms."""
    plain = cell.lower()
    if grouped := _THOUSANDS.search(plain):
        whole = grouped[0].replace(grouped[1], "")
        if meaning == "iso" or plain[: grouped.start()].strip().startswith("1/"):
            plain = plain.replace(grouped[0], whole)
        elif grouped[1] != mark:
            fraction = grouped[0].replace(grouped[1], mark)
            raise InputError(f"{where}: {cell!r} is ambiguous; write {whole} or {fraction}")
    match = _NUMBER.fullmatch(plain)
    number = math.nan
    if match:
        above, below = (float((part or "1").replace(",", ".")) for part in match.groups()[:2])
        if meaning == "decibels" or match[3] == "db":
            number = 10 ** (min(above, 200) / 20)
        elif below:
            number = above / below * (_UNITS[match[3]] if match[3] else unit)
    if not 0 < number < math.inf:
        raise InputError(f"{where}: {cell!r} under {meaning} is not a positive number")
    return number
