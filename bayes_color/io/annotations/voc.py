"""Pascal VOC's XML files, one an image."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bayes_color.errors import InputError
from bayes_color.io.annotations.shapes import (
    Export,
    ImageShapes,
    Shape,
    Size,
    rectangle,
    stated_size,
)
from bayes_color.io.annotations.xml_values import number

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(path: Path, root: Element) -> Export | None:
    """The boxes under an XML file's root; None if it is not VOC's. Difficult ones are ignored."""
    if root.tag != "annotation" or root.find("imagesize") is not None:
        return None
    texts = {side: root.findtext(f"size/{side}") or "0" for side in ("height", "width")}
    size = stated_size(*(number(text, side, str(path)) for side, text in texts.items()))
    low, high = _origin(root)
    # The file's own name finds the image: <filename> goes stale when photos are renamed.
    image = ImageShapes(path, path.stem, size=size)
    for index, entry in enumerate(root.findall("object"), 1):
        where, name = f"{path}, object {index}", (entry.findtext("name") or "").strip()
        if not name:
            raise InputError(f"{where}: name is missing")
        x0, y0, x1, y1 = (number(entry.findtext(f"bndbox/{key}"), key, where) for key in _CORNERS)
        if x1 < x0 or y1 < y0:
            raise InputError(f"{where}: xmax or ymax is less than xmin or ymin")
        # CVAT gives a turned box as it was before, and its angle as an attribute.
        angle = entry.findtext("attributes/attribute[name='rotation']/value") or "0"
        degrees, centre = number(angle, "rotation", where), ((x0 + x1) / 2, (y0 + y1) / 2)
        shape = rectangle(name, (x0 - low, y0 - low), (x1 - high, y1 - high), degrees, centre)
        is_difficult = (entry.findtext("difficult") or "").strip().lower() in ("1", "true")
        image.shapes.append(Shape(name, shape.points, shape.outline, is_difficult))
    return Export((), [image])


def voc_text(file_name: str, size: Size, shapes: Sequence[Shape]) -> bytes:
    """A file that `read_voc` reads, of shapes that are two corners each."""
    root = Element("annotation")

    def add(parent: Element, **values: object) -> None:
        for tag, value in values.items():
            SubElement(parent, tag).text = str(value)

    add(root, filename=file_name)
    add(SubElement(root, "source"), database="bayes_color")
    add(SubElement(root, "size"), width=size[1], height=size[0], depth=3)
    for shape in shapes:
        add(entry := SubElement(root, "object"), name=shape.name, difficult=int(shape.is_ignored))
        corners = (f"{value:g}" for point in shape.points for value in point)
        add(SubElement(entry, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
    indent(root)
    return tostring(root, "utf-8")


def _origin(root: Element) -> tuple[int, int]:
    """What to take from the low and the high corner to put them on pixel edges from 0.

    The challenge's files give the first and last pixel, counted from 1. Roboflow adds 1 to both
    edges. labelImg, CVAT and Label Studio write the edges from 0.
    """
    database = (root.findtext("source/database") or "").lower()
    return (1, 0) if "voc" in database else (1, 1) if "roboflow" in database else (0, 0)
