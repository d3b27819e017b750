"""CVAT's own XML, for images and for video."""

import logging
from collections import Counter
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from bayes_color.errors import InputError
from bayes_color.io.annotations.shapes import (
    Export,
    ImageShapes,
    Shape,
    Size,
    ellipse,
    rectangle,
    stated_size,
)
from bayes_color.io.annotations.xml_values import number

_NO_BOX = ("tag", "points", "polyline", "skeleton", "cuboid")

_log = logging.getLogger(__name__)


def read_cvat(path: Path, root: Element) -> Export | None:
    """The objects under an XML file's root; None if it is not CVAT's."""
    if root.tag != "annotations":
        return None
    images, skipped = [], Counter[str]()

    def add(image: ImageShapes, entry: Element, label: str | None) -> None:
        if shape := _shape(entry, label, f"{path}, a {entry.tag} on {image.stem}"):
            image.shapes.append(shape)
        else:
            skipped[entry.tag] += 1

    for frame in root.findall("image"):
        if not (stem := PureWindowsPath(frame.get("name", "")).stem):
            raise InputError(f"{path}: image {frame.get('id')} has no name")
        size = _size(frame.get("height"), frame.get("width"), path)
        images.append(ImageShapes(path, stem, size=size, subset=frame.get("subset", "")))
        for entry in frame:
            add(images[-1], entry, entry.get("label"))
    if tracks := root.findall("track"):
        if root.find("meta/project") is not None:
            raise InputError(f"{path} has a project's tracks; export it as 'CVAT for images'")
        sides = (root.findtext(f"meta//original_size/{side}") for side in ("height", "width"))
        size, frames = _size(next(sides), next(sides), path), dict[int, ImageShapes]()
        # The export holds every frame of a track, and not its key frames alone.
        for track in tracks:
            for entry in track.findall("*[@frame]"):
                index = int(number(entry.get("frame"), "frame", f"{path}, track {track.get('id')}"))
                image = frames.setdefault(index, ImageShapes(path, f"frame_{index:06d}", size=size))
                if entry.get("outside") != "1":
                    add(image, entry, track.get("label"))
        images += frames.values()
    if skipped:
        counts = ", ".join(f"{count} {tag}" for tag, count in skipped.items())
        _log.warning("%s: left out what has no box or no label: %s", path, counts)
    labels = root.findall("meta//labels/label")
    boxed = (x for x in labels if x.findtext("type") not in _NO_BOX)
    return Export([name for x in boxed if (name := (x.findtext("name") or "").strip())], images)


def _size(height: str | None, width: str | None, path: Path) -> Size | None:
    where = str(path)
    return stated_size(number(height or "0", "height", where), number(width or "0", "width", where))


def _shape(entry: Element, label: str | None, where: str) -> Shape | None:
    def values(*keys: str) -> list[float]:
        return [number(entry.get(key), key, where) for key in keys]

    name = (label or "").strip()
    if not name or entry.tag not in ("box", "polygon", "ellipse", "mask"):
        return None
    degrees = number(entry.get("rotation", "0"), "rotation", where)
    if entry.tag == "box":
        x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
        return rectangle(name, (x0, y0), (x1, y1), degrees, ((x0 + x1) / 2, (y0 + y1) / 2))
    if entry.tag == "ellipse":
        x, y, x_radius, y_radius = values("cx", "cy", "rx", "ry")
        return ellipse(name, (x, y), (x_radius, y_radius), degrees)
    if entry.tag == "mask":
        x, y, width, height = values("left", "top", "width", "height")
        return Shape(name, [(x, y), (x + width, y + height)])
    pairs = (pair.partition(",") for pair in entry.get("points", "").split(";"))
    points = [(number(x, "an x", where), number(y, "a y", where)) for x, _, y in pairs]
    return Shape(name, points, points)
