"""LabelMe's JSON files."""

import io
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic
from PIL import Image, ImageDraw

from bayes_color.errors import InputError
from bayes_color.io.annotations.class_lists import label_of
from bayes_color.io.annotations.shapes import (
    Coordinate,
    Export,
    ImageShapes,
    Shape,
    ellipse,
    stated_size,
)
from bayes_color.io.formats.images import load_image
from bayes_color.io.formats.yaml_file import validate
from bayes_color.labels import UNLABELLED

# The sizes at which LabelMe itself exports lines and points.
_LINE_WIDTH, _POINT_RADIUS = 10, 5
_FEWEST_POINTS = {"polygon": 3, "oriented_rectangle": 4, "point": 1, "points": 1}


class _LabelMeShape(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(str_strip_whitespace=True)

    label: str = pydantic.Field(min_length=1)
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: (
        Literal[
            "polygon",
            "rectangle",
            "oriented_rectangle",
            "circle",
            "line",
            "linestrip",
            "point",
            "points",
            "mask",
        ]
        | None
    ) = None
    mask: pydantic.Base64Bytes | None = None


class Drawing(pydantic.BaseModel):
    """The shapes on one image."""

    shapes: list[_LabelMeShape]
    height: int | None = pydantic.Field(None, alias="imageHeight")
    width: int | None = pydantic.Field(None, alias="imageWidth")


def read_drawing(path: Path) -> Drawing | None:
    """The shapes in a file; None if it is some other tool's JSON."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    return _drawing(path, content)


def read_labelme(path: Path, content: Any) -> Export | None:
    """`read_rectangles` of a JSON file's content; None if it is some other tool's."""
    drawing = _drawing(path, content)
    return read_rectangles(path, drawing) if drawing else None


def read_rectangles(path: Path, drawing: Drawing) -> Export:
    """A drawing's objects, one for each shape with an area. Points are taken for keypoints.

    A drawing with no rectangle, or with lines, marks patches of materials, and gives no image.
    """
    kinds = {shape.shape_type for shape in drawing.shapes}
    if kinds and (not kinds & {"rectangle", "oriented_rectangle"} or kinds & {"line", "linestrip"}):
        return Export((), [])
    image = ImageShapes(path, path.stem, size=stated_size(drawing.height, drawing.width))
    for shape in drawing.shapes:
        _check_points(shape, path)
        name, points = shape.label, shape.points
        if shape.shape_type == "circle":
            radius = math.dist(*points[:2])
            image.shapes.append(ellipse(name, points[0], (radius, radius)))
        elif shape.shape_type in ("rectangle", "mask"):
            image.shapes.append(Shape(name, points))
        elif shape.shape_type not in ("point", "points"):
            image.shapes.append(Shape(name, points, points))
    return Export((), [image])


def paint(
    drawing: Drawing, size: tuple[int, int], classes: Sequence[str], path: Path
) -> np.ndarray:
    """The label image. Later shapes cover earlier ones, and the rest is unlabelled."""
    height, width = drawing.height or size[0], drawing.width or size[1]
    if (height, width) != size:
        raise InputError(f"{path} is {width}x{height}, but its image is {size[1]}x{size[0]}")
    canvas = Image.new("L", (width, height), UNLABELLED)
    for shape in drawing.shapes:
        _check_points(shape, path)
        _draw(canvas, shape, label_of(shape.label, classes, path), path)
    return np.array(canvas)


def _drawing(path: Path, content: Any) -> Drawing | None:
    is_labelme = isinstance(content, dict) and "shapes" in content
    return validate(path, content, Drawing) if is_labelme else None


def _check_points(shape: _LabelMeShape, path: Path) -> None:
    kind = shape.shape_type or "polygon"
    if len(shape.points) < _FEWEST_POINTS.get(kind, 2):
        raise InputError(f"{path}: a {kind} of '{shape.label}' has too few points; redraw it")


def _draw(canvas: Image.Image, shape: _LabelMeShape, label: int, path: Path) -> None:
    pen, points = ImageDraw.Draw(canvas), shape.points
    low, high = np.min(points, axis=0).tolist(), np.max(points, axis=0).tolist()
    match shape.shape_type:
        case "rectangle":
            pen.rectangle((*low, *high), label)
        case "line" | "linestrip":
            pen.line(points, label, _LINE_WIDTH)
        case "circle":
            _disc(pen, points[0], math.dist(*points[:2]), label)
        case "point" | "points":
            for point in points:
                _disc(pen, point, _POINT_RADIUS, label)
        case "mask":
            patch = load_image(io.BytesIO(shape.mask or b""), f"a mask in {path}")
            stencil = Image.fromarray(np.asarray(patch.convert("L")) > 0)
            canvas.paste(label, (round(low[0]), round(low[1])), stencil)
        case _:
            pen.polygon(points, label, label)


def _disc(pen: ImageDraw.ImageDraw, centre: tuple[float, float], radius: float, label: int) -> None:
    x, y = centre
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), label, label)
