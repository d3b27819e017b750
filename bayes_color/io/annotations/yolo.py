"""YOLO's text files, one an image, and the lists that name their classes."""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path

import pydantic

from bayes_color.errors import InputError
from bayes_color.io.annotations.class_lists import read_lines, read_names, read_numbered_names
from bayes_color.io.annotations.listing import by_lower_name
from bayes_color.io.annotations.shapes import Export, ImageShapes, Shape
from bayes_color.io.formats.yaml_file import parse_yaml, validate

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_NAMES_KEY = re.compile(rb"(^|[\r\n])\W*names\W*:")
_ROW = re.compile(rb"^\W*\d[\d.]*([ \t,;]+[-+.\deE]+){4}", re.M)
# A box may reach past the frame's edge, but coordinates in pixels reach much further.
_LOWEST, _HIGHEST = -0.5, 1.5

_log = logging.getLogger(__name__)


class _Config(pydantic.BaseModel):
    """What the rows need from Ultralytics' ``data.yaml``."""

    names: dict[pydantic.NonNegativeInt, str | int]
    kpt_shape: tuple[int, int] | None = None

    @pydantic.field_validator("names", mode="before")
    @classmethod
    def _number(cls, names: object) -> object:
        return dict(enumerate(names)) if isinstance(names, list) else names


def find_config(folder: Path) -> Path | None:
    """A folder's ``data.yaml``, or its only other YAML file that names classes."""
    entries = by_lower_name(folder)
    if "data.yaml" in entries and _NAMES_KEY.search(entries["data.yaml"].read_bytes()):
        return entries["data.yaml"]
    files = (path for name, path in entries.items() if name.endswith((".yaml", ".yml")))
    configs = [path for path in files if path.is_file() and _NAMES_KEY.search(path.read_bytes())]
    return configs[0] if len(configs) == 1 else None


def find_names(label_file: Path, home: Path) -> Path:
    """The nearest list of names: beside a label file, or above it as far as `home`'s parent."""
    for folder in _folders_up(label_file, home):
        entries = by_lower_name(folder)
        lists = [entries[name] for name in _NAME_LISTS if name in entries]
        lists += [path for name, path in entries.items() if name.endswith(".names")]
        if found := find_config(folder) or next(iter(lists), None):
            return found
    raise InputError(
        f"{label_file} has YOLO's boxes, but no classes.txt, data.yaml or obj.names names them"
    )


def has_rows(path: Path) -> bool:
    """Whether a text file has a line that looks like a class number and coordinates."""
    return bool(_ROW.search(path.read_bytes()))


def read_yolo(files: list[Path], name_list: Path) -> Export:
    """Read boxes, polygons, oriented boxes and poses. An empty file has no object."""
    if name_list.suffix.lower() in (".yaml", ".yml"):
        config = validate(name_list, parse_yaml(name_list), _Config)
    else:
        config = _Config(names=dict(enumerate(read_numbered_names(name_list))))
    names = {number: str(name).strip() for number, name in sorted(config.names.items())}
    other = name_list.with_name("classes.txt")
    if other != name_list and other.exists() and read_names(other) != list(names.values()):
        _log.warning("%s and %s differ; the names of the first are used", name_list, other)
    images = [ImageShapes(path, path.stem, is_relative=True) for path in files]
    for image in images:
        for number, line in enumerate(read_lines(image.source), 1):
            if cells := line.partition("#")[0].split():
                try:
                    shape = _shape(cells, names, name_list, config.kpt_shape)
                except ValueError as error:
                    raise InputError(f"{image.source}, line {number}: {error}") from None
                if shape:
                    image.shapes.append(shape)
                else:
                    _log.warning("%s, line %d: left out a box of no area", image.source, number)
    return Export(list(names.values()), images)


def _folders_up(label_file: Path, home: Path) -> Iterator[Path]:
    for folder in label_file.absolute().parents:
        yield folder
        if not folder.is_relative_to(home.absolute()):
            return


def _shape(
    cells: list[str], names: dict[int, str], name_list: Path, keypoints: tuple[int, int] | None
) -> Shape | None:
    number, *values = map(_number, cells)
    if len(values) < 4:
        raise ValueError(f"it has {len(cells)} values; a box is CLASS X Y WIDTH HEIGHT")
    if not number.is_integer() or int(number) not in names:
        raise ValueError(
            f"class {cells[0]} is not in {name_list}, which names {len(names)}, counted from 0"
        )
    is_box = _is_box(values, keypoints)
    for value in values[:4] if is_box else values:
        if not _LOWEST <= value <= _HIGHEST:
            raise ValueError(f"{value:g} is not from 0 to 1; divide pixels by the image's size")
    if not is_box:
        points = list(zip(values[::2], values[1::2], strict=True))
        return Shape(names[int(number)], points, points)
    x, y, width, height = values[:4]
    if min(width, height) < 0:
        raise ValueError("the width or height is negative")
    corners = [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]
    return Shape(names[int(number)], corners) if width and height else None


def _is_box(values: list[float], keypoints: tuple[int, int] | None) -> bool:
    """Whether a row starts with a box, before any confidence or keypoints, or is a polygon."""
    rest = values[4:]
    if len(rest) <= 1 or (keypoints and len(rest) == math.prod(keypoints)):
        return True
    if keypoints:
        raise ValueError(f"{len(rest)} values follow the box, but kpt_shape is {list(keypoints)}")
    # Keypoints are x, y and a visibility of 0, 1 or 2. No polygon has a coordinate of 2.
    flags = set(rest[2::3])
    if len(rest) % 3 == 0 and flags <= {0, 1, 2} and (2 in flags or len(rest) % 2 or not any(rest)):
        return True
    if len(rest) % 2:
        raise ValueError(f"its {len(values)} coordinates are neither a box nor pairs of x and y")
    return False


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        raise ValueError(
            f"'{cell[:40]}' is not a number; a box is CLASS X Y WIDTH HEIGHT, "
            "with spaces between and decimal points"
        ) from None
