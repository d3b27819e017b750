"""A data set that is changed in place, one whole file at a time."""

import io
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from bayes_color.boxes import Boxes
from bayes_color.errors import InputError
from bayes_color.io.annotations import read_classes
from bayes_color.io.annotations.class_lists import check_name, label_of
from bayes_color.io.annotations.masks import OUR_MARK
from bayes_color.io.annotations.shapes import Shape, Size
from bayes_color.io.annotations.taught import PENDING, STATE
from bayes_color.io.annotations.voc import read_voc, voc_text
from bayes_color.io.atomic import write_atomically
from bayes_color.io.formats.images import read_labels
from bayes_color.io.frame_files import has_frames, list_frames
from bayes_color.labels import UNLABELLED

Kind = Literal["materials", "objects"]
_LISTS: dict[Kind, str] = {"materials": "classes.txt", "objects": "objects.txt"}


class Box(NamedTuple):
    """A labelled object. "unknown" names a thing that is none, and `is_ignored` a crowd."""

    name: str
    corners: tuple[float, float, float, float]
    is_ignored: bool = False


class EditableDataset:
    """``images/``, ``labels/<stem>.png`` of `classes.txt`, and VOC boxes of ``objects.txt``.

    Labels are read from the disk each time, so a failed write changes nothing anywhere.

    Attributes:
        names: Those of the materials, and of the objects.
        frames: Each frame's photo or bracket folder, by name.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.names: dict[Kind, tuple[str, ...]] = {}
        self._finish_pending()
        self.list_frames()

    def list_frames(self) -> None:
        """Look for new frames."""
        images = self.root / "images"
        self.frames = list_frames(images) if has_frames(images) else {}

    def labels_file(self, frame: str) -> Path:
        """Where a frame's pixel labels are, if it has any."""
        return self.root / "labels" / f"{frame}.png"

    def boxes_file(self, frame: str) -> Path:
        """Where its boxes are, if it has any."""
        return self.root / "annotations" / f"{frame}.xml"

    def labels(self, frame: str, size: Size) -> np.ndarray:
        """A frame's material ids."""
        if not (path := self.labels_file(frame)).exists():
            return np.full(size, UNLABELLED, np.uint8)
        if (labels := read_labels(path)).shape != size:
            raise InputError(f"{path} is not the size of its image")
        return labels

    def write_labels(self, frame: str, labels: np.ndarray) -> None:
        """Replace them. A frame with none has no file."""
        if labels.min() == UNLABELLED:
            self.labels_file(frame).unlink(missing_ok=True)
        else:
            write_atomically(self.labels_file(frame), _png(labels))

    def boxes(self, frame: str) -> list[Box] | None:
        """None if the frame has not been boxed, and empty if it shows no object."""
        return self._read_boxes(self.boxes_file(frame))[0]

    def numbered_boxes(self, frame: str) -> Boxes | None:
        """The same, for teaching."""
        if (boxes := self.boxes(frame)) is None:
            return None
        names, path = self.names["objects"], self.boxes_file(frame)
        ids = [UNLABELLED if box.is_ignored else label_of(box.name, names, path) for box in boxes]
        return Boxes(np.array([box.corners for box in boxes]), np.array(ids))

    def write_boxes(self, frame: str, size: Size, boxes: Sequence[Box] | None) -> None:
        """Replace them."""
        if boxes is None:
            self.boxes_file(frame).unlink(missing_ok=True)
        else:
            write_atomically(self.boxes_file(frame), self._voc(frame, size, boxes))

    def add_class(self, kind: Kind, name: str) -> None:
        """Add a name to the end of a list."""
        check_name(name, self.names[kind])
        self._change({}, kind, [*self.names[kind], name])

    def rename_class(self, kind: Kind, old: str, new: str) -> None:
        """Rename it, in its boxes too."""
        check_name(new, [name for name in self.names[kind] if name != old])
        files = self._renamed_boxes(old, new) if kind == "objects" else {}
        self._change(files, kind, [new if name == old else name for name in self.names[kind]])

    def delete_class(self, kind: Kind, name: str) -> None:
        """Take it and its labels away. The files as they were are kept in ``.teach/deleted/``."""
        files = self._without_material(name) if kind == "materials" else self._renamed_boxes(name)
        backup = self.root / STATE / "deleted" / str(time.time_ns())
        for path in (*files, self.root / _LISTS[kind]):
            write_atomically(backup / path.relative_to(self.root), path.read_bytes())
        self._change(files, kind, [other for other in self.names[kind] if other != name])

    def _without_material(self, name: str) -> dict[Path, bytes]:
        ids, gone = np.arange(256, dtype=np.uint8), self.names["materials"].index(name) + 1
        ids[gone:UNLABELLED] -= 1
        ids[gone], files = UNLABELLED, {}
        for path in self.root.glob("labels/[!.]*.png"):
            labels = cv2.LUT(read_labels(path), ids)
            is_left = labels.min() < UNLABELLED and len(self.names["materials"]) > 1
            files[path] = _png(labels) if is_left else b""
        return files

    def _renamed_boxes(self, old: str, new: str = "") -> dict[Path, bytes]:
        files = {}
        for path in self.root.glob("annotations/[!.]*.xml"):
            boxes, size = self._read_boxes(path)
            kept = [box._replace(name=new) if box.name == old else box for box in boxes or ()]
            kept = [box for box in kept if box.name]
            is_left = new or len(self.names["objects"]) > 1
            files[path] = self._voc(path.stem, size, kept) if is_left else b""
        return files

    def _read_boxes(self, path: Path) -> tuple[list[Box] | None, Size]:
        if not path.exists():
            return None, (0, 0)
        try:
            export = read_voc(path, ElementTree.fromstring(path.read_bytes()))
        except ElementTree.ParseError:
            export = None
        if export is None:
            raise InputError(f"{path} is not a valid Pascal VOC file")
        (image,) = export.images
        boxes = [Box(s.name, (*s.points[0], *s.points[1]), s.is_ignored) for s in image.shapes]
        return boxes, image.size or (0, 0)

    def _voc(self, frame: str, size: Size, boxes: Sequence[Box]) -> bytes:
        shapes = [Shape(b.name, [b.corners[:2], b.corners[2:]], None, b.is_ignored) for b in boxes]
        return voc_text(self.frames.get(frame, Path(frame)).name, size, shapes)

    def _change(self, files: Mapping[Path, bytes], kind: Kind, names: Sequence[str]) -> None:
        """Replace some files and a list together, or not at all. An empty file is deleted."""
        text = "".join(f"{name}\n" for name in names).encode()
        (self.root / STATE).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root / STATE) as folder:
            for path, content in {**files, self.root / _LISTS[kind]: text}.items():
                write_atomically(Path(folder, "files", path.relative_to(self.root)), content)
            Path(folder, "files").rename(self.root / PENDING)
        self._finish_pending()

    def _finish_pending(self) -> None:
        if (pending := self.root / PENDING).exists():
            for path in [path for path in pending.rglob("*") if path.is_file()]:
                target = self.root / path.relative_to(pending)
                if path.stat().st_size:
                    path.replace(target)
                else:
                    target.unlink(missing_ok=True)
            shutil.rmtree(pending)
        for kind, name in _LISTS.items():
            self.names[kind] = read_classes(self.root / name) if (self.root / name).exists() else ()


def _png(labels: np.ndarray) -> bytes:
    mark, file = PngImagePlugin.PngInfo(), io.BytesIO()
    mark.add_text(*OUR_MARK)
    Image.fromarray(labels).save(file, "PNG", pnginfo=mark, compress_level=1)
    return file.getvalue()
