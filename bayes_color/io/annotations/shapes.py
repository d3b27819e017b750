"""Objects as annotation tools record them, and their boxes on a frame."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pydantic

from bayes_color.boxes import Boxes
from bayes_color.errors import InputError
from bayes_color.io.annotations.class_lists import label_of
from bayes_color.io.formats.images import ORIENTATION_TAG, open_image
from bayes_color.labels import UNLABELLED

Size = tuple[int, int]
Point = tuple[float, float]
Coordinate = Annotated[float, pydantic.Field(gt=-1e5, lt=1e5)]

# For each EXIF orientation that swaps the sides: whether x and y are mirrored after the swap.
_MIRRORS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
_ASPECT_TOLERANCE = 0.01

_log = logging.getLogger(__name__)


class Shape(NamedTuple):
    """One object: its class name, and points whose extent is its box."""

    name: str
    points: Sequence[Point]
    outline: Sequence[Point] | None = None
    is_ignored: bool = False


@dataclass
class ImageShapes:
    """All the objects on one image.

    Attributes:
        source: The annotation file.
        stem: That of the image's name.
        size: The height and width that the file states, if it does.
        is_relative: Whether points are shares of the image's sides, and not pixels.
        subset: The split that the file puts the image in, if it does.
        is_upload: Whether Label Studio has put a prefix before the stem.
    """

    source: Path
    stem: str
    shapes: list[Shape] = field(default_factory=list)
    size: Size | None = None
    is_relative: bool = False
    subset: str = ""
    is_upload: bool = False


class Export(NamedTuple):
    """What a reader returns: the class names that a file declares, in order, and its images."""

    names: Sequence[str]
    images: list[ImageShapes]


def stated_size(height: float | None, width: float | None) -> Size | None:
    """A height and width, or None for the zeros that tools write when they know neither."""
    return (round(height), round(width)) if height and width and min(height, width) >= 1 else None


def rectangle(name: str, low: Point, high: Point, degrees: float, pivot: Point) -> Shape:
    """A rectangle that is turned clockwise about a pivot. A turned one keeps its outline."""
    if not degrees % 360:
        return Shape(name, [low, high])
    corners = turned([low, (high[0], low[1]), high, (low[0], high[1])], degrees, pivot)
    return Shape(name, corners, corners)


def ellipse(name: str, centre: Point, radii: Point, degrees: float = 0) -> Shape:
    """An ellipse that is turned clockwise about its centre, as a polygon."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1) * radii + centre
    outline = turned(points.tolist(), degrees, centre)
    return Shape(name, outline, outline)


def turned(points: Sequence[Point], degrees: float, pivot: Point) -> list[Point]:
    """Points turned about a pivot, clockwise as the image is seen."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = ((x - pivot[0], y - pivot[1]) for x, y in points)
    return [(pivot[0] + x * cos - y * sin, pivot[1] + x * sin + y * cos) for x, y in offsets]


def to_boxes(image: ImageShapes, size: Size, classes: Sequence[str], photo: Path | None) -> Boxes:
    """An image's shapes on its upright frame of (height, width), clipped to it.

    Shapes with no area inside the frame are left out, with a warning.
    """
    matrix, offset = _transform(image, size, photo)

    def place(points: Sequence[Point]) -> np.ndarray:
        return np.clip(np.array(points) @ matrix + offset, 0, size[::-1])

    corners, labels, outlines = [], [], []
    for shape in list(image.shapes):
        points = place(shape.points)
        low, high = points.min(axis=0), points.max(axis=0)
        if (high <= low).any():
            fault = f"a '{shape.name}' has no area inside the frame {image.stem}"
            _log.warning("%s: %s, and is left out", image.source, fault)
            # Frames are read many times over, and one warning is enough.
            image.shapes.remove(shape)
            continue
        corners.append([*low, *high])
        label = UNLABELLED if shape.is_ignored else label_of(shape.name, classes, image.source)
        labels.append(label)
        outlines.append(place(shape.outline) if shape.outline else None)
    has_outlines = any(outline is not None for outline in outlines)
    return Boxes(np.array(corners), np.array(labels), tuple(outlines) if has_outlines else ())


def _transform(image: ImageShapes, size: Size, photo: Path | None) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and offset that take the file's x and y to the frame's."""
    sides = np.array(size[::-1], float)
    if image.is_relative:
        return np.diag(sides), np.zeros(2)
    if not image.shapes or image.size is None or image.size == size:
        return np.eye(2), np.zeros(2)
    scale = sides / image.size[::-1]
    if abs(scale[0] / scale[1] - 1) <= _ASPECT_TOLERANCE:
        return np.diag(scale), np.zeros(2)
    if image.size == size[::-1] and photo and photo.is_file():
        with open_image(photo) as header:
            mirrors = _MIRRORS.get(header.getexif().get(ORIENTATION_TAG, 1))
        if mirrors:
            # The tool showed the pixels as they are stored, and we read them upright.
            return np.eye(2)[::-1] * np.where(mirrors, -1, 1), sides * mirrors
    raise InputError(
        f"{image.source} gives {image.stem} as {image.size[1]}x{image.size[0]}, but the image is "
        f"{size[1]}x{size[0]}; use the images that were labelled"
    )
