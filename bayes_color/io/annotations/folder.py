"""Finds the labels in a data set's folder, whichever tool made them."""

import functools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayes_color.boxes import Boxes
from bayes_color.errors import InputError
from bayes_color.io.annotations import labelme, masks
from bayes_color.io.annotations.box_set import BoxSet
from bayes_color.io.annotations.class_lists import (
    check_classes,
    class_names,
    read_classes,
    read_colours,
    read_names,
)
from bayes_color.io.annotations.listing import by_lower_name, fold
from bayes_color.io.annotations.orientation import on_upright_photo
from bayes_color.io.annotations.shapes import Size, to_boxes
from bayes_color.io.annotations.splits import (
    IMAGE_FOLDERS,
    find_splits,
    holding,
    training_split,
    whole,
)
from bayes_color.io.annotations.taught import current_labels
from bayes_color.io.formats.images import is_image, is_in_colour, label_ids, load_image, read_labels
from bayes_color.labels import CAST_SHADOW, UNLABELLED

EXPORTED_NAMES = "label_names.txt"
"""Marks the folder into which LabelMe exports one image's labels."""
# Older versions of LabelMe put arrays into the second, and PNG files into the third.
_MASK_FOLDERS = ("labels", "segmentationclass", "segmentationclasspng")
_DRAWING_FOLDERS = ("labels", "images", "previews")

_log = logging.getLogger(__name__)


class Annotations:
    """The labels of a data set, by the name of their frame, in any case.

    Args:
        root: A data set's folder, a split's folder, or a ``data.yaml``, JSON or XML file of boxes.
        inputs: The photos, or their folders, that labels are wanted for. Of a data set with
            splits, only the splits that hold them are read; all are if none does.
        for_training: Read the training split alone.

    Attributes:
        classes: The names of ids 1, 2, ...: from ``classes.txt``, else from the tool's files.
        objects: From ``objects.txt``: the names of the ids in ``objects/``, or else of boxes.
        objects_name_boxes: Whether `objects` does name the boxes.
        box_classes: The names of the boxes' ids: `objects` in that case, else `classes`.
        files: Each frame's own file of pixel labels, by its lower-case name.
        shared: The file that labels all other frames of a fixed camera.
        splits: Those that are read. A data set without any is one split.
        images: What the splits' image folders hold, and the images that their lists name.
    """

    def __init__(self, root: Path, inputs: Iterable[Path] = (), for_training: bool = False) -> None:
        root = current_labels(root)
        self._open(root)
        is_whole = self.files or self.shared
        splits = [whole(root)] if is_whole else find_splits(root)
        self.splits = [training_split(splits, root)] if for_training else holding(splits, inputs)
        if len(self.splits) == 1 and self.splits[0].home != root:
            self._open(self.splits[0].home)
        self._lights = by_lower_name(self._entries.get("lights"))
        self._objects = by_lower_name(self._entries.get("objects"))
        colours, objects = self._entries.get("labelmap.txt"), self._entries.get("objects.txt")
        self._colours = read_colours(colours) if colours else {}
        self.objects = read_classes(objects) if objects else ()
        self.objects_name_boxes = bool(self.objects and not self._objects)
        self._is_listed = "classes.txt" in self._entries
        self.classes = self._find_classes()
        self._other_sizes: set[Size] = set()
        self._boxed = self._read_boxes()
        self.box_classes, self.images = self._boxed.classes, self._boxed.images
        self.classes = self.classes if self.objects_name_boxes else self.box_classes

    @property
    def has_boxes(self) -> bool:
        """Whether any frame has box labels."""
        return bool(self._boxed.frames)

    def box_file_of(self, name: str) -> Path | None:
        """The file that gives a frame's boxes, or says that it has no object."""
        image = self._boxed.frames.get(fold(name))
        return image.source if image else None

    def boxes(self, name: str, size: Size) -> Boxes | None:
        """A frame's boxes, clipped to its (height, width); None if it has no box labels."""
        image, photo = self._boxed.frames.get(fold(name)), self._boxed.photos.get(fold(name))
        if image is None:
            return None
        boxes = to_boxes(image, size, self.box_classes, photo)
        if len(boxes) and image.size and image.size not in (size, *self._other_sizes):
            self._other_sizes.add(image.size)
            _log.warning(
                "%s gives %s as %dx%d, but it is %dx%d; such boxes are scaled or turned to fit",
                *(image.source, name, *image.size[::-1], *size[::-1]),
            )
        return boxes

    def file_of(self, name: str) -> Path | None:
        """The file that labels a frame's pixels."""
        return self.files.get(fold(name), self.shared)

    def frame_names(self) -> set[str]:
        """The lower-case names of the frames that have labels of their own, of any kind."""
        masks = [*self._lights, *(self._objects if self.objects else ())]
        stems = (name[:-4] for name in masks if name.endswith(".png"))
        return {*self.files, *self._boxed.frames, *stems}

    def labels(self, name: str, size: Size) -> np.ndarray | None:
        """A frame's class ids."""
        path = self.file_of(name)
        if path is None:
            return None
        if path in self._drawings:
            return labelme.paint(self._drawings[path], size, self.classes, path)
        ids = self._read_mask(path)
        if not self._name_list(path):
            ids = self._on_photo(ids, path, name, size)
        return _checked(ids, path, size, len(self.classes))

    def lights(self, name: str, size: Size) -> np.ndarray | None:
        """A frame's `LIT` and `CAST_SHADOW`."""
        path = self._lights.get(f"{fold(name)}.png")
        return self._read_ids(path, name, size, CAST_SHADOW) if path else None

    def object_ids(self, name: str, size: Size) -> np.ndarray | None:
        """A frame's ids of `objects`."""
        path = self._objects.get(f"{fold(name)}.png") if self.objects else None
        return self._read_ids(path, name, size, len(self.objects)) if path else None

    def _read_ids(self, path: Path, name: str, size: Size, highest: int) -> np.ndarray:
        return _checked(self._on_photo(read_labels(path), path, name, size), path, size, highest)

    def _on_photo(self, ids: np.ndarray, path: Path, name: str, size: Size) -> np.ndarray:
        photo = self._boxed.photos.get(fold(name))
        return on_upright_photo(ids, path, photo, size) if photo and is_image(photo) else ids

    def _open(self, root: Path) -> None:
        self._root, self._entries = root, by_lower_name(root)
        self._drawings: dict[Path, labelme.Drawing] = {}
        self.files = self._find_files()
        shared = [self._entries.get(f"labels.{suffix}") for suffix in ("png", "json")]
        self.shared = next((f for f in shared if f and self._is_label_file(f)), None)

    def _read_boxes(self) -> BoxSet:
        names = self.objects if self.objects_name_boxes else self.classes
        if not (self.files or self.shared):
            return BoxSet(self.splits, self._drawings, names)
        try:
            return BoxSet(self.splits, self._drawings, names, painted=self.files)
        except InputError as error:
            # Pixel labels are of use without the boxes that lie among them.
            _log.warning("The boxes in %s are not read: %s", self._root, error)
            bare = [replace(split, files=()) for split in self.splits]
            return BoxSet(bare, {}, names, painted=self.files)

    def _find_files(self) -> dict[str, Path]:
        files: dict[str, Path] = {}
        for key in sorted({*_MASK_FOLDERS, *_DRAWING_FOLDERS, ""}):
            for path in _files_below(self._entries.get(key)) if key else self._loose_drawings():
                is_candidate = key in _MASK_FOLDERS or path.suffix.lower() == ".json"
                if is_candidate and self._is_label_file(path):
                    other = files.setdefault(fold(path.stem), path)
                    if other != path:
                        raise InputError(f"{other} and {path} label the same frame; keep one")
        for folder in self._listing(_DRAWING_FOLDERS):
            if (folder / EXPORTED_NAMES).exists():
                # Where the JSON is still there, it is the newer of the two.
                files.setdefault(fold(folder.name).removesuffix("_json"), folder / "label.png")
        return files

    def _loose_drawings(self) -> list[Path]:
        """The JSON files beside their photos, in a data set with no ``images/``."""
        if any(folder in self._entries for folder in IMAGE_FOLDERS):
            return []
        stems = {path.stem for path in self._entries.values() if is_image(path)} - {"labels"}
        return [
            p for p in self._entries.values() if p.suffix.lower() == ".json" and p.stem in stems
        ]

    def _listing(self, folders: Iterable[str]) -> list[Path]:
        listings = (by_lower_name(self._entries.get(folder)) for folder in sorted(folders))
        return [path for listing in listings for path in listing.values()]

    def _is_label_file(self, path: Path) -> bool:
        if path.suffix.lower() != ".json":
            return path.suffix.lower() == ".png"
        drawing = labelme.read_drawing(path)
        if drawing and drawing.shapes:
            self._drawings[path] = drawing
        return path in self._drawings

    def _find_classes(self) -> tuple[str, ...]:
        if self._is_listed:
            return read_classes(self._entries["classes.txt"])
        files = [*self.files.values(), *filter(None, [self.shared])]
        lists = dict.fromkeys(self._name_list(f) for f in files if f not in self._drawings)
        drawn = (shape.label for drawing in self._drawings.values() for shape in drawing.shapes)
        listed = (name for path in lists if path for name in read_names(path))
        names = class_names([*self._colours.values(), *listed, *sorted(drawn)])
        if (None in lists and not self._colours) or (files and not names):
            raise InputError(f"{self._root} has labels but no classes.txt to name them")
        return check_classes(names, self._root) if files else ()

    def _name_list(self, mask: Path) -> Path | None:
        """LabelMe's list of the names of a mask's indices."""
        beside = mask.with_name(EXPORTED_NAMES)
        return beside if beside.exists() else self._entries.get("class_names.txt")

    def _read_mask(self, path: Path) -> np.ndarray:
        image, name_list = load_image(path), self._name_list(path)
        if masks.holds_grey_ids(image, self._colours, len(self.classes)):
            image = image.convert("LA")
        has_palette = image.mode == "P"
        if name_list and (has_palette or not self._is_listed) and not is_in_colour(image):
            ids = label_ids(image, path)
            return masks.labels_by_name(ids, read_names(name_list), self.classes, path)
        if is_in_colour(image) or (self._colours and image.mode in ("P", "RGB", "RGBA")):
            return masks.labels_by_colour(image, self._colours, self.classes, path)
        if has_palette:
            return masks.labels_by_index(image, len(self.classes))
        if self._colours and not self._is_listed:
            names = list(self._colours.values())
            return masks.labels_by_name(label_ids(image, path), names, self.classes, path)
        ids = label_ids(image, path)
        if not masks.is_black_and_white(image) or not self._are_all_black_and_white:
            return ids
        if len(self.classes) > 1:
            raise InputError(
                f"{path} holds only 0 and 255, like every mask of the data set. That marks "
                f"one class, but {len(self.classes)} are listed; save each as its id, from 1"
            )
        return ids // UNLABELLED

    @functools.cached_property
    def _are_all_black_and_white(self) -> bool:
        """Whether all masks are binary. White is then the class; otherwise it is unlabelled."""
        paths = [*self.files.values(), *filter(None, [self.shared])]
        return all(
            path not in self._drawings and masks.is_black_and_white(load_image(path))
            for path in paths
        )


def _files_below(folder: Path | None) -> Iterator[Path]:
    """The files in a folder and its sub-folders, but for LabelMe's exports."""
    for path in by_lower_name(folder).values():
        if not path.is_dir():
            yield path
        elif not (path / EXPORTED_NAMES).exists():
            yield from _files_below(path)


def _checked(ids: np.ndarray, path: Path, size: Size, highest: int) -> np.ndarray:
    if ids.shape != size:
        raise InputError(
            f"{path} is {ids.shape[1]}x{ids.shape[0]}, but its image is {size[1]}x{size[0]}"
        )
    stray = ids[(ids > highest) & (ids != UNLABELLED)]
    if stray.size:
        raise InputError(
            f"{path} holds the id {stray[0]}; it may hold 0 to {highest}, and 255 for unlabelled"
        )
    return ids
