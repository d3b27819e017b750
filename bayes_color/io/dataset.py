"""Folders of frames, and data sets: frames with their classes and labels."""

import copy
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr import Bracket, CameraModel, calibrate, fuse
from bayes_color.io.annotations import Annotations, read_classes
from bayes_color.io.annotations.folder import EXPORTED_NAMES
from bayes_color.io.annotations.listing import by_lower_name, some_names
from bayes_color.io.brackets import read_bracket
from bayes_color.io.camera_file import load_camera
from bayes_color.io.fingerprint import fingerprint
from bayes_color.io.images import is_image, read_photo
from bayes_color.io.radiance_file import load_radiance
from bayes_color.labels import LabelledFrame
from bayes_color.radiance import Radiance

__all__ = [
    "Dataset",
    "default_camera",
    "frame_name",
    "has_frames",
    "images_folder",
    "list_frames",
    "read_classes",
    "read_content",
    "read_radiance",
]

Content = np.ndarray | Bracket | Radiance
"""A frame as it was recorded: a photo, a bracket, or radiance."""

RADIANCE_SUFFIX = ".radiance.npz"
_BRACKETS_TO_CALIBRATE = 4

_log = logging.getLogger(__name__)


def images_folder(root: Path) -> Path | None:
    """A data set's folder of frames. LabelMe's VOC export calls it ``JPEGImages``."""
    entries = by_lower_name(root)
    return entries.get("images") or entries.get("jpegimages")


def has_frames(folder: Path) -> bool:
    """Whether `list_frames` would find any."""
    return any(map(_is_frame, by_lower_name(folder).values()))


def list_frames(source: str | Path) -> dict[str, Path]:
    """Name a photo, or a folder's photos, bracket sub-folders and radiance files, by stem."""
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source} does not exist")
    paths = [source] if source.is_file() else filter(_is_frame, sorted(source.iterdir()))
    return _by_stem(paths, source)


def frame_name(path: Path) -> str:
    """The name of a photo, a bracket folder or a radiance file."""
    return path.name if path.is_dir() else path.stem.removesuffix(".radiance")


def _by_stem(paths: Iterable[Path], source: Path) -> dict[str, Path]:
    frames: dict[str, Path] = {}
    for path in paths:
        if (name := frame_name(path)) in frames:
            raise InputError(f"{frames[name]} and {path} have the same stem; rename one")
        frames[name] = path
    if not frames:
        raise InputError(f"{source} holds no photos and no bracket folders")
    return frames


def read_content(path: Path) -> Content:
    """Read what `list_frames` found."""
    if path.is_dir():
        return read_bracket(path)
    return load_radiance(path) if path.suffix.lower() == ".npz" else read_photo(path)


def read_radiance(path: Path, camera: CameraModel) -> Radiance:
    """Linearise a photo, fuse a bracket folder, or read radiance that `camera` produced."""
    content = read_content(path)
    if not isinstance(content, Radiance):
        return fuse(content, camera) if isinstance(content, Bracket) else camera.linearize(content)
    if content.camera_id not in ("", camera.id):
        raise InputError(
            f"{path} comes from camera model {content.camera_id}, not {camera.id}; "
            "fuse it again with --camera, or train through the model that made it"
        )
    return content


def default_camera(paths: Sequence[Path]) -> CameraModel:
    """The camera model when none is given: calibrated from the brackets, or sRGB for photos."""
    brackets = [path for path in paths if path.is_dir()]
    if not brackets:
        return CameraModel.srgb()
    step = -(-len(brackets) // _BRACKETS_TO_CALIBRATE)
    return calibrate([read_bracket(path) for path in brackets[::step]])


class Dataset(Sequence[LabelledFrame]):
    """A data set. Frames are read when asked for, so memory does not grow with their number.

    `root` is its folder, or its ``data.yaml``, JSON or XML file of boxes. Of a data set with
    splits, the training split is read.

    Attributes:
        classes: The names of ids 1, 2, ...; empty if nothing names any.
        camera: The model that frames are read through: the one given, else the folder's
            ``camera.yaml``, else the `default_camera`.
        paths: Each frame's photo or bracket folder, by name.
    """

    def __init__(self, root: str | Path, camera: CameraModel | None = None) -> None:
        self.root = Path(root)
        if not self.root.exists():
            raise InputError(f"{self.root} is not a folder: it does not exist")
        self._annotations = Annotations(self.root, for_training=True)
        (split,) = self._annotations.splits
        if not self.is_labelled and self.root.is_file():
            raise InputError(f"{self.root} gives no boxes")
        if not self.is_labelled and not images_folder(split.home):
            raise InputError(
                f"{self.root} is not a data set: it has no images/ folder, "
                "and no labels beside its photos"
            )
        source = split.images[0] if split.images else split.home
        self.paths = _by_stem(filter(_is_frame, self._annotations.images), source)
        self._names = list(self.paths)
        self._fingerprints: dict[str, str] = {}
        self._are_pixels_read = True
        self.classes = self._annotations.classes
        self._check_names()
        if not self.is_labelled and (strays := by_lower_name(split.home / "labels")):
            raise InputError(
                f"{min(strays.values())} is neither a PNG nor LabelMe's shapes, nor boxes"
            )
        if camera is None and (camera_file := by_lower_name(split.home).get("camera.yaml")):
            camera = load_camera(camera_file)
        self.camera = camera or default_camera(list(self.paths.values()))

    @property
    def is_labelled(self) -> bool:
        """Whether there are any labels, of pixels or boxes."""
        return self.has_pixel_labels or self.has_boxes

    @property
    def has_pixel_labels(self) -> bool:
        """Whether there is any mask or drawing, which materials are taught from."""
        return bool(self._annotations.shared or self._annotations.files)

    @property
    def has_boxes(self) -> bool:
        """Whether any frame has box labels."""
        return self._annotations.has_boxes

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """Those of the frames read so far: what a model that was taught from them has seen."""
        return tuple(self._fingerprints.values())

    def for_objects(self) -> "Dataset":
        """What objects are taught from. Beside an ``objects.txt``, that is the boxes alone."""
        if not (self._annotations.objects_name_boxes and self.has_boxes):
            return self
        boxed = copy.copy(self)
        boxed.classes, boxed._are_pixels_read = self._annotations.objects, False
        return boxed

    def has_labels(self, name: str) -> bool:
        """Whether a frame has labels, of pixels or boxes."""
        return bool(self._annotations.file_of(name) or self._annotations.box_file_of(name))

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[LabelledFrame]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        name = self._names[index]
        radiance = read_radiance(self.paths[name], self.camera)
        self._fingerprints[name] = fingerprint(radiance)
        annotations, size = self._annotations, radiance.shape
        labels = annotations.labels(name, size) if self._are_pixels_read else None
        lights = annotations.lights(name, size)
        return LabelledFrame(name, radiance, labels, lights, annotations.boxes(name, size))

    def _check_names(self) -> None:
        """Warn of labels that no image is named as, and refuse a set in which none is."""
        annotations, names = self._annotations, {name.lower() for name in self._names}
        files = {name: annotations.box_file_of(name) for name in annotations.frame_names()}
        labelled = {name: file for name, file in (files | annotations.files).items() if file}
        unused = {name: file for name, file in labelled.items() if name not in names}
        if unused and not any(map(self.has_labels, self._names)):
            name = min(unused)
            raise InputError(f"no label file is named as an image is; see {unused[name]} ({name})")
        if unused:
            shown = (
                f.name if n in f.name.lower() else f"{n} in {f.name}" for n, f in unused.items()
            )
            _log.warning("No image is named as these labels are: %s", some_names(map(Path, shown)))


def _is_frame(path: Path) -> bool:
    if path.name[0] == ".":
        return False
    if path.is_dir():
        return any(map(is_image, path.iterdir())) and not (path / EXPORTED_NAMES).exists()
    return is_image(path) or path.name.endswith(RADIANCE_SUFFIX)
