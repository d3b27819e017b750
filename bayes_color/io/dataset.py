"""Folders of frames, and data sets: frames with their classes and labels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel, calibrate, fuse
from bayes_color.io.brackets import read_bracket
from bayes_color.io.camera_file import load_camera
from bayes_color.io.fingerprint import fingerprint
from bayes_color.io.images import is_image, read_labels, read_photo
from bayes_color.labels import CAST_SHADOW, UNLABELLED, LabelledFrame
from bayes_color.limits import MAX_CLASSES
from bayes_color.radiance import Radiance

_BRACKETS_TO_CALIBRATE = 4


def list_frames(source: str | Path) -> dict[str, Path]:
    """Name a photo, or each photo and bracket sub-folder of a folder, by its stem."""
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if source.is_file():
        return {source.stem: source}
    frames: dict[str, Path] = {}
    for path in sorted(source.iterdir()):
        is_bracket = path.is_dir() and path.name[0] != "." and any(map(is_image, path.iterdir()))
        if is_bracket or is_image(path):
            name = path.name if is_bracket else path.stem
            if name in frames:
                raise InputError(f"{frames[name]} and {path} have the same stem; rename one")
            frames[name] = path
    if not frames:
        raise InputError(f"{source} holds no photos and no bracket folders")
    return frames


def read_radiance(path: Path, camera: CameraModel) -> Radiance:
    """Linearise a photo, or fuse a bracket folder."""
    if path.is_dir():
        return fuse(read_bracket(path), camera)
    return camera.linearize(read_photo(path))


def default_camera(paths: Sequence[Path]) -> CameraModel:
    """The camera model when none is given: calibrated from the brackets, or sRGB for photos."""
    brackets = [path for path in paths if path.is_dir()]
    if not brackets:
        return CameraModel.srgb()
    step = -(-len(brackets) // _BRACKETS_TO_CALIBRATE)
    return calibrate([read_bracket(path) for path in brackets[::step]])


def read_classes(path: Path) -> tuple[str, ...]:
    """Read class names, one a line. Blank lines and lines that start with # are skipped."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    # Spreadsheets pad rows with separators and quote names.
    cells = (line.strip().strip(",;").strip().strip('"') for line in lines)
    names = tuple(name for name in cells if name and not name.startswith("#"))
    if not 1 <= len(names) <= MAX_CLASSES:
        raise InputError(f"{path} names {len(names)} classes; it needs 1 to {MAX_CLASSES}")
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{path} names '{name}' {count} times")
        if re.search(r"[,;\t\0]", name):
            raise InputError(f"{path}: {name!r} is not one name; write one class on each line")
    return names


class Dataset(Sequence[LabelledFrame]):
    """A data set folder. Frames are read when asked for, so memory does not grow with their number.

    Attributes:
        classes: The names of ids 1, 2, ...; empty if there is no ``classes.txt``.
        camera: The model that frames are read through: the one given, else the folder's
            ``camera.yaml``, else the `default_camera`.
        paths: Each frame's photo or bracket folder, by name.
    """

    def __init__(self, root: str | Path, camera: CameraModel | None = None) -> None:
        self.root = Path(root)
        if not self.root.is_dir():
            raise InputError(f"{self.root} is not a folder")
        entries = _by_lower_name(self.root)
        if "images" not in entries:
            raise InputError(f"{self.root} is not a data set: it has no images/ folder")
        self.paths = list_frames(entries["images"])
        self._names = list(self.paths)
        self._fingerprints: dict[str, str] = {}
        self._shared_labels = entries.get("labels.png")
        self._label_files = _by_lower_name(entries.get("labels"))
        self._light_files = _by_lower_name(entries.get("lights"))
        self.classes = read_classes(entries["classes.txt"]) if "classes.txt" in entries else ()
        if self.is_labelled and not self.classes:
            raise InputError(f"{self.root} has labels but no classes.txt to name them")
        if self._label_files and not any(map(self._label_file, self._names)):
            raise InputError(f"no file in {entries['labels']} is named <stem of an image>.png")
        if camera is None and "camera.yaml" in entries:
            camera = load_camera(entries["camera.yaml"])
        self.camera = camera or default_camera(list(self.paths.values()))

    @property
    def is_labelled(self) -> bool:
        """Whether there is any label image."""
        return bool(self._shared_labels or self._label_files)

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """Those of the frames read so far: what a model that was taught from them has seen."""
        return tuple(self._fingerprints.values())

    def has_labels(self, name: str) -> bool:
        """Whether a frame has labels."""
        return self._label_file(name) is not None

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
        labels = _read_ids(self._label_file(name), radiance.shape, len(self.classes))
        lights = _read_ids(
            self._light_files.get(f"{name.lower()}.png"), radiance.shape, CAST_SHADOW
        )
        return LabelledFrame(name, radiance, labels, lights)

    def _label_file(self, name: str) -> Path | None:
        return self._label_files.get(f"{name.lower()}.png", self._shared_labels)


def _by_lower_name(folder: Path | None) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.iterdir()} if folder else {}


def _read_ids(path: Path | None, shape: tuple[int, int], highest: int) -> np.ndarray | None:
    if path is None:
        return None
    ids = read_labels(path)
    if ids.shape != shape:
        raise InputError(
            f"{path} is {ids.shape[1]}x{ids.shape[0]}, but its image is {shape[1]}x{shape[0]}"
        )
    stray = ids[(ids > highest) & (ids != UNLABELLED)]
    if stray.size:
        raise InputError(
            f"{path} holds the id {stray[0]}; it may hold 0 to {highest}, and 255 for unlabelled"
        )
    return ids
