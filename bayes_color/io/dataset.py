"""Folders of frames, and data sets: frames with their classes and labels."""

import contextlib
import copy
import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel, calibrate, radiance_of
from bayes_color.io.annotations import Annotations, labelme
from bayes_color.io.annotations.listing import by_lower_name, fold, some_names
from bayes_color.io.brackets import read_bracket
from bayes_color.io.fingerprint import fingerprint
from bayes_color.io.formats.camera import load_camera
from bayes_color.io.frame_files import (
    by_name,
    files_among,
    frame_name,
    images_folder,
    is_frame,
    warn_of_unread,
)
from bayes_color.io.frames import read_content
from bayes_color.labels import LabelledFrame
from bayes_color.radiance import Radiance

_LABEL_FOLDER = re.compile(r"(^|/)(label|ann|mask|seg|gt|ground.?truth)[^/]*(/|$)", re.I)
_LABEL_FILE = re.compile(
    r".*\.(json|jsonl|ndjson|xml|npy|h5|hdf5|ilp|mat|tfrecord)"
    r"|.*(annot|label|mask|segment|_gt\b).*\.\w+",
    re.I,
)
_NO_LABEL_FILE = re.compile(
    r"\..*|labelmap\.txt|label_next\.txt|(metrics|notes)\.json|.*\.db", re.I
)
_BRACKETS_TO_CALIBRATE = 4

_log = logging.getLogger(__name__)


def read_radiance(path: Path, camera: CameraModel) -> Radiance:
    """Linearise a photo, fuse a bracket folder, or read radiance that `camera` produced."""
    content = radiance_of(read_content(path), camera)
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
        files = list(files_among(self._annotations.images))
        warn_of_unread(files, source)
        self.paths = by_name(((frame_name(p), p) for p in filter(is_frame, files)), source)
        self._names = list(self.paths)
        self._fingerprints: dict[str, str] = {}
        self._are_pixels_read = True
        self.classes = self._annotations.classes
        self._check_names()
        if not self.is_labelled:
            _refuse_unread_labels(split.home)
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
        """The fingerprints of the frames read so far, which a model that is taught records."""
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
        annotations, names = self._annotations, {fold(name) for name in self._names}
        files = {name: annotations.box_file_of(name) for name in annotations.frame_names()}
        labelled = {name: file for name, file in (files | annotations.files).items() if file}
        unused = {name: file for name, file in labelled.items() if name not in names}
        if unused and not any(map(self.has_labels, self._names)):
            name = min(unused)
            raise InputError(f"no label file is named as an image is; see {unused[name]} ({name})")
        if unused:
            shown = (f.name if n in fold(f.name) else f"{n} in {f.name}" for n, f in unused.items())
            _log.warning("No image is named as these labels are: %s", some_names(map(Path, shown)))


def _refuse_unread_labels(home: Path) -> None:
    """Refuse a data set that seems to have no labels, but holds files that may be labels."""
    for folder, folders, names in os.walk(home):
        folders[:] = sorted(n for n in folders if n[0] != "." and not n.endswith("_overlays"))
        place = "/".join(Path(folder).relative_to(home).parts)
        for name in sorted(names):
            is_label = _LABEL_FOLDER.search(place) or _LABEL_FILE.fullmatch(name)
            if is_label and not (_NO_LABEL_FILE.fullmatch(name) or _is_drawing(Path(folder, name))):
                raise InputError(
                    f"{Path(folder, name)} looks like labels, but none of the data set's can be "
                    "read: it is neither a PNG in labels/ or SegmentationClass/, nor LabelMe's "
                    "shapes, nor boxes. To train without labels, move such files away"
                )


def _is_drawing(path: Path) -> bool:
    """Whether a LabelMe file holds shapes. It also saves one for a photo that was only opened."""
    with contextlib.suppress(InputError):
        return path.suffix.lower() == ".json" and labelme.read_drawing(path) is not None
    return False
