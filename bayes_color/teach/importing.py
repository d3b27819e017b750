"""Brings frames and other tools' labels into a data set that the page can edit."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.evaluation.extraction import DatasetWriter
from bayes_color.hdr import CameraModel
from bayes_color.io.annotations import Annotations, taught
from bayes_color.io.annotations.class_lists import find_class
from bayes_color.io.annotations.listing import fold
from bayes_color.io.annotations.masks import OUR_MARK
from bayes_color.io.annotations.splits import IMAGE_FOLDERS
from bayes_color.io.atomic import write_atomically
from bayes_color.io.dataset import Dataset
from bayes_color.io.editable_dataset import Box, EditableDataset, Kind
from bayes_color.io.formats.images import open_image, read_labels
from bayes_color.io.frame_files import has_frames, list_frames
from bayes_color.io.frames import Frame
from bayes_color.io.sources import file_stem
from bayes_color.labels import UNKNOWN, UNLABELLED, LabelledFrame
from bayes_color.progress import Progress

_BOX_FILES = (".yaml", ".yml", ".json", ".xml")


def is_dataset(path: Path) -> bool:
    """Whether an input has labels."""
    if path.is_file():
        return path.suffix.lower() in _BOX_FILES and path.name != "metadata.yaml"
    # Whoever names the folder of photos in a data set wants those alone.
    if not path.is_dir() or path.name.lower() in IMAGE_FOLDERS or (path / "metadata.yaml").exists():
        return False
    return bool((found := Annotations(path, for_training=True)).frame_names() or found.shared)


def editable_folder(root: Path, camera: CameraModel | None, progress: Progress) -> Path:
    """The folder to edit: `root` if its labels are ours, or else a copy of it within it."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file; a data set is a folder")
    copy = root / taught.FOLDER
    if (copy / taught.COPIED).exists():
        return copy
    if not root.exists() or (root / taught.PENDING).exists() or _is_ours(root):
        return root
    if copy.exists():
        raise InputError(f"{copy} is in the way of the page's own labels; rename it")
    # Under a hidden name until it is whole, so that a kill leaves no half of it.
    shutil.rmtree(unfinished := root / f".{taught.FOLDER}", ignore_errors=True)
    if is_dataset(root):
        import_dataset(root, EditableDataset(unfinished), camera, progress)
    else:
        writer = DatasetWriter(unfinished, camera)
        folder = Annotations(root, for_training=True).splits[0].images[0]
        for name, path in progress([*list_frames(folder).items()], "Copying the frames"):
            writer.add(Frame(name, 0, path))
    write_atomically(unfinished / taught.COPIED, b"")
    return unfinished.rename(copy)


def import_dataset(
    source: Path, target: EditableDataset, camera: CameraModel | None, progress: Progress
) -> None:
    """Add a data set's frames and labels. A frame that has labels already keeps its own."""
    dataset = Dataset(source, camera)
    boxed = dataset.for_objects()
    is_plain = dataset.camera.id == CameraModel.srgb().id
    writer = DatasetWriter(target.root, None if is_plain else dataset.camera)
    materials = _ids(target, "materials", dataset.classes if dataset.has_pixel_labels else ())
    # Beside painted labels, LabelMe's rectangles are patches of materials.
    has_objects = dataset.has_boxes and (boxed is not dataset or not dataset.has_pixel_labels)
    objects = _ids(target, "objects", boxed.classes if has_objects else ())
    for index in progress(range(len(dataset)), f"Copying {source.name}"):
        frame: LabelledFrame = dataset[index]
        name = add_frame(writer, Frame(frame.name, 0, dataset.paths[frame.name]), source.name)
        target.frames.setdefault(name, dataset.paths[frame.name])
        if frame.labels is not None and not target.labels_file(name).exists():
            target.write_labels(name, cv2.LUT(frame.labels, materials))
        if frame.lights is not None:
            lights = cv2.imencode(".png", frame.lights)[1].tobytes()
            write_atomically(target.root / "lights" / f"{name}.png", lights)
        if has_objects and frame.boxes is not None and target.boxes(name) is None:
            names = dict(enumerate(target.names["objects"], start=1))
            pairs = zip(frame.boxes.corners.tolist(), frame.boxes.labels.tolist(), strict=True)
            boxes = [
                Box(names.get(objects[label], "unknown"), tuple(corners), label == UNLABELLED)
                for corners, label in pairs
            ]
            target.write_boxes(name, frame.radiance.shape, boxes)
    target.list_frames()


def add_frame(writer: DatasetWriter, frame: Frame, source: str) -> str:
    """Add a frame, and return its name. It gets its source's too if its own is taken."""
    while writer.holds_another(frame):
        frame = replace(frame, name=f"{file_stem(source)}__{frame.name}")
    writer.add(frame)
    return frame.name


def _ids(target: EditableDataset, kind: Kind, names: Sequence[str]) -> np.ndarray:
    """The (256,) table from these names' ids to the target's, which gains those that it lacks."""
    ids = np.full(256, UNLABELLED, np.uint8)
    ids[UNKNOWN] = UNKNOWN
    for label, name in enumerate(names, start=1):
        if not find_class(name, target.names[kind]):
            target.add_class(kind, name)
        ids[label] = find_class(name, target.names[kind])
    return ids


def _is_ours(root: Path) -> bool:
    """Whether the folder has no labels but those that `EditableDataset` would write."""
    found, ours = Annotations(root, for_training=True), EditableDataset(root)
    if found.shared or found.splits[0].name or (has_frames(root) and not ours.frames):
        return False
    names = {fold(name): name for name in ours.frames}
    if ours.names["materials"] != found.classes and found.files:
        return False
    for key in found.frame_names() & names.keys():
        name, pixels, boxes = names[key], found.files.get(key), found.box_file_of(key)
        if boxes and not (
            boxes == ours.boxes_file(name) and b">bayes_color<" in boxes.read_bytes()
        ):
            return False
        if pixels and not (pixels == ours.labels_file(name) and _is_plain(pixels, found, name)):
            return False
    return bool(ours.frames) or not found.frame_names()


def _is_plain(path: Path, found: Annotations, name: str) -> bool:
    """Whether a label image holds its ids as they are, and is no tool's palette or colours."""
    with open_image(path) as image:
        if image.info.get(OUR_MARK[0]) == OUR_MARK[1]:
            return True
        if image.mode != "L":
            return False
    ids = read_labels(path)
    return np.array_equal(ids, found.labels(name, ids.shape))  # type: ignore[arg-type]
