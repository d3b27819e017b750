"""Label Studio's JSON and JSON-MIN exports, and the names that it gives to uploads."""

import logging
import re
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import pydantic

from bayes_color.errors import InputError
from bayes_color.io.annotations.shapes import (
    Coordinate,
    Export,
    ImageShapes,
    Shape,
    ellipse,
    rectangle,
    stated_size,
)
from bayes_color.io.formats.images import IMAGE_SUFFIXES
from bayes_color.io.formats.yaml_file import validate

_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")

_log = logging.getLogger(__name__)


class _StudioRegion(pydantic.BaseModel):
    """A region as JSON-MIN has it. Lengths are percentages of the image's sides."""

    original_width: pydantic.PositiveInt
    original_height: pydantic.PositiveInt
    names: list[str] = pydantic.Field([], validation_alias=pydantic.AliasChoices(*_LABEL_KEYS))
    x: Coordinate | None = None
    y: Coordinate | None = None
    width: Coordinate | None = None
    height: Coordinate | None = None
    radius_x: Coordinate | None = pydantic.Field(None, alias="radiusX")
    radius_y: Coordinate | None = pydantic.Field(None, alias="radiusY")
    rotation: Coordinate | None = None
    points: list[tuple[Coordinate, Coordinate]] = []


class _StudioResult(pydantic.BaseModel):
    id: str | int | None = None
    original_width: Any = None
    original_height: Any = None
    value: dict[str, Any] = {}


class _Completion(pydantic.BaseModel):
    result: list[_StudioResult] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _LabellingTask(pydantic.BaseModel):
    data: dict[str, Any]
    annotations: list[_Completion] = pydantic.Field(
        [], validation_alias=pydantic.AliasChoices("annotations", "completions")
    )


def without_prefix(stem: str) -> str:
    """A stem without the eight hex digits that Label Studio puts before it."""
    return re.sub(r"^[0-9a-f]{8}(-|__)(?=.)", "", stem)


def as_uploaded(stem: str) -> str:
    """A stem as an upload stores it: with underscores for spaces, and no punctuation."""
    return re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))


def read_label_studio(path: Path, content: Any) -> Export | None:
    """The objects in a JSON file's content; None if it is not Label Studio's.

    Of a task's annotations, the one marked as ground truth is read, else the latest. A task that
    was skipped, or has only predictions, gives no image.
    """
    if not (isinstance(content, list) and content and all(isinstance(t, dict) for t in content)):
        return None
    if not any("data" in task or "annotation_id" in task for task in content):
        return None
    images, skipped = dict[str, ImageShapes](), Counter[str]()
    # JSON-MIN has a row for each annotation, and the latest replaces the others.
    for index, task in sorted(enumerate(content, 1), key=lambda row: str(row[1].get("updated_at"))):
        where = f"{path}, task {task.get('id', index)}"
        data, regions = _full(task, where) if "data" in task else _minimal(task)
        if regions is None:
            skipped["tasks that were skipped or not annotated"] += 1
            continue
        address = _address(data, where)
        image = ImageShapes(path, PureWindowsPath(address).stem, is_upload="upload/" in address)
        for entries in regions:
            region = validate(where, entries, _StudioRegion)
            image.size = stated_size(region.original_height, region.original_width)
            if shape := _shape(region):
                image.shapes.append(shape)
            else:
                skipped["regions that are no labelled rectangle, polygon or ellipse"] += 1
        # An image with only such regions is not known to be empty.
        if image.shapes or not regions:
            images[address] = image
    if skipped:
        counts = " and ".join(f"{count} {what}" for what, count in skipped.items())
        _log.warning("%s: left out %s", path, counts)
    return Export((), list(images.values()))


def _full(content: dict, where: str) -> tuple[dict, list[dict] | None]:
    """A task's data, and its regions as JSON-MIN has them."""
    task = validate(where, content, _LabellingTask)
    done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
    if not done:
        return task.data, None
    chosen = max(reversed(done), key=lambda one: (one.ground_truth, one.updated_at or ""))
    # A <Rectangle> and its <Labels> are two results with one id.
    regions: dict[object, dict] = {}
    for index, result in enumerate(chosen.result):
        if result.original_width is not None or {"x", "points"} & set(result.value):
            size = result.model_dump(include={"original_width", "original_height"})
            regions.setdefault(result.id or (index,), {}).update(result.value | size)
    return task.data, list(regions.values())


def _minimal(row: dict) -> tuple[dict, list[dict] | None]:
    lists = (value for value in row.values() if isinstance(value, list))
    regions = [
        x for entries in lists for x in entries if isinstance(x, dict) and "original_width" in x
    ]
    return row, regions if regions or row.get("annotation_id") else None


def _address(data: dict, where: str) -> str:
    """The path of a task's image, from an upload's, a local file's or a bucket's URL."""
    for value in (data.get("image"), *data.values()):
        if isinstance(value, str):
            url = urlsplit(value)
            address = parse_qs(url.query).get("d", [unquote(url.path)])[0]
            if address.lower().endswith(IMAGE_SUFFIXES):
                return address
    if isinstance(data.get("image"), str):
        return unquote(urlsplit(data["image"]).path)
    raise InputError(f"{where} names no image file")


def _shape(region: _StudioRegion) -> Shape | None:
    if not region.names:
        return None
    name, degrees = region.names[0].strip(), region.rotation or 0
    across, down = region.original_width / 100, region.original_height / 100
    if region.points:
        points = [(x * across, y * down) for x, y in region.points]
        return Shape(name, points, points)
    if region.x is None or region.y is None:
        return None
    x, y = region.x * across, region.y * down
    if region.radius_x is not None and region.radius_y is not None:
        return ellipse(name, (x, y), (region.radius_x * across, region.radius_y * down), degrees)
    if region.width is None or region.height is None:
        return None
    # A rectangle turns about its top left corner.
    far = (x + region.width * across, y + region.height * down)
    return rectangle(name, (x, y), far, degrees, (x, y))
