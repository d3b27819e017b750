"""COCO's JSON files of instances."""

from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import pydantic

from bayes_color.errors import InputError
from bayes_color.io.annotations.shapes import (
    Coordinate,
    Export,
    ImageShapes,
    Point,
    Shape,
    rectangle,
    stated_size,
)
from bayes_color.io.formats.yaml_file import validate

_Id = int | str


class _Image(pydantic.BaseModel):
    id: _Id
    file_name: str
    height: Coordinate | None = None
    width: Coordinate | None = None


class _Category(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(str_strip_whitespace=True)

    id: _Id
    name: str = pydantic.Field(min_length=1)
    supercategory: str | None = None


class _Attributes(pydantic.BaseModel):
    """CVAT's. Its ``bbox`` is the box before it is turned."""

    rotation: Coordinate = 0


class _Annotation(pydantic.BaseModel):
    image_id: _Id
    category_id: _Id
    bbox: list[Coordinate] | None = None
    segmentation: list[list[Coordinate]] | list[Coordinate] | dict | None = None
    iscrowd: bool | None = False
    ignore: bool | None = False
    attributes: _Attributes | Any = pydantic.Field(None, union_mode="left_to_right")


class _Instances(pydantic.BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_coco(path: Path, content: Any) -> Export | None:
    """The boxes in a JSON file's content; None if it is not COCO's. Crowds are to be ignored."""
    if not _has_instances(content):
        return None
    file = validate(path, content, _Instances)
    names = {str(category.id): category.name for category in file.categories}
    images = {
        str(image.id): ImageShapes(
            path, PureWindowsPath(image.file_name).stem, size=stated_size(image.height, image.width)
        )
        for image in file.images
    }
    if len(images) < len(file.images) or len(names) < len(file.categories):
        raise InputError(f"{path}: two images, or two categories, have the same id")
    for index, entry in enumerate(file.annotations):
        where = f"{path}: annotations.{index}"
        image, name = images.get(str(entry.image_id)), names.get(str(entry.category_id))
        if image is None:
            raise InputError(f"{where}: no image has the id {entry.image_id}")
        if name is None:
            raise InputError(f"{where}: no category has the id {entry.category_id}")
        image.shapes.append(_shape(entry, name, where))
    used = {str(entry.category_id) for entry in file.annotations}
    # Roboflow lists the parent of its classes as a category.
    parents = {c.supercategory for c in file.categories if c.supercategory != c.name}
    kept = [c for c in file.categories if str(c.id) in used or c.name not in parents]
    return Export([category.name for category in kept], list(images.values()))


def _has_instances(content: Any) -> bool:
    """Whether it lists objects. COCO's captions and panoptic files have the same outer keys."""
    if not (isinstance(content, dict) and "images" in content and content.get("categories")):
        return False
    entries = content.get("annotations")
    if not (entries and isinstance(entries, list)):
        return entries is not None
    return any(isinstance(x, dict) and (x.get("bbox") or x.get("segmentation")) for x in entries)


def _shape(entry: _Annotation, name: str, where: str) -> Shape:
    polygons = _polygons(entry.segmentation)
    if entry.bbox:
        if len(entry.bbox) != 4 or min(entry.bbox[2:]) < 0:
            raise InputError(f"{where}: the bbox {entry.bbox} is not x, y, width and height")
        x, y, width, height = entry.bbox
        degrees = entry.attributes.rotation if isinstance(entry.attributes, _Attributes) else 0
        centre = (x + width / 2, y + height / 2)
        shape = rectangle(name, (x, y), (x + width, y + height), degrees, centre)
    elif polygons:
        shape = Shape(name, [point for polygon in polygons for point in polygon])
    else:
        raise InputError(f"{where} has neither a bbox nor a polygon")
    # An object that something cuts in two has a polygon for each part.
    outline = max(polygons, key=_area) if polygons[1:] else next(iter(polygons), shape.outline)
    # CVAT marks every object that was drawn with a brush as a crowd.
    is_brushed = isinstance(entry.segmentation, dict) and entry.attributes is not None
    is_ignored = bool(entry.ignore or (entry.iscrowd and not is_brushed))
    return Shape(name, shape.points, outline, is_ignored)


def _polygons(segmentation: Any) -> list[list[Point]]:
    """The polygons of a segmentation. Run lengths have none."""
    if not segmentation or isinstance(segmentation, dict):
        return []
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return [list(zip(part[::2], part[1::2], strict=False)) for part in parts if len(part) >= 6]


def _area(polygon: list[Point]) -> float:
    return cv2.contourArea(np.array(polygon, np.float32))
