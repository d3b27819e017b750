"""Adds frames to a data set. It changes no file that is there."""

import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from bayes_color.draw.tone_map import tone_map
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel, Content, radiance_of
from bayes_color.io.annotations.folder import by_lower_name
from bayes_color.io.atomic import write_atomically
from bayes_color.io.brackets import write_bracket
from bayes_color.io.dataset import read_radiance
from bayes_color.io.fingerprint import SAME_VIEW, Fingerprints, fingerprint
from bayes_color.io.formats.camera import load_camera, save_camera
from bayes_color.io.formats.images import write_image
from bayes_color.io.formats.radiance import save_radiance
from bayes_color.io.frame_files import RADIANCE_SUFFIX, has_frames, images_folder, list_frames
from bayes_color.io.frames import Frame
from bayes_color.io.sources import Recording
from bayes_color.radiance import Radiance


class DatasetWriter:
    """A new or growing data set.

    Attributes:
        camera: The one given, else the data set's, else sRGB.
        to_label: The folder of the pictures to draw on.
    """

    def __init__(self, root: Path, camera: CameraModel | None) -> None:
        self._root, self._images = root, images_folder(root) or root / "images"
        camera_file = by_lower_name(root).get("camera.yaml")
        kept = load_camera(camera_file) if camera_file else None
        if camera and kept and camera.id != kept.id:
            raise InputError(f"{camera_file} is another camera model; use a new data set")
        self._unsaved_camera = None if kept else camera
        self.camera = camera or kept or CameraModel.srgb()
        self._present = list_frames(self._images) if has_frames(self._images) else {}
        self.to_label = self._images

    def holds_another(self, frame: Frame) -> bool:
        """Whether the frame's name is that of another picture."""
        if frame.name not in self._present:
            return False
        there = Fingerprints([fingerprint(read_radiance(self._present[frame.name], self.camera))])
        return not there.find(fingerprint(radiance_of(frame.content, self.camera)), SAME_VIEW)

    def _check_camera(self, content: Content) -> None:
        """Refuse radiance that `train` could not use, since its camera model is missing."""
        if isinstance(content, Radiance) and content.camera_id not in ("", self.camera.id):
            raise InputError(
                f"its radiance comes from camera model {content.camera_id}; give that model's "
                "file with --camera"
            )

    def take(self, recording: Recording, names: Collection[str]) -> Iterator[tuple[str, bool]]:
        """Add the named frames of a recording, and say of each whether it is new."""
        left = set(filter(recording.may_hold, names))
        for frame in recording.frames() if left else ():
            if frame.name in left:
                left.remove(frame.name)
                yield frame.name, self.add(frame)
            if not left:
                return

    def add(self, frame: Frame) -> bool:
        """Add a frame, and say whether it is new."""
        content = frame.in_colour()
        self._check_camera(content)
        if not isinstance(content, np.ndarray):
            self.to_label = self._root / "previews"
        if self.holds_another(frame):
            path = self._present[frame.name]
            raise InputError(f"{path} is another picture of the same name; rename the recording")
        if frame.name in self._present:
            return False
        self._images.mkdir(parents=True, exist_ok=True)
        if self._unsaved_camera:
            save_camera(self._root / "camera.yaml", self._unsaved_camera)
            self._unsaved_camera = None
        self._present[frame.name] = self._save(frame, content)
        return True

    def _save(self, frame: Frame, content: Content) -> Path:
        if isinstance(frame.source, Path) and isinstance(content, np.ndarray):
            path = self._images / f"{frame.name}{frame.source.suffix}"
            write_atomically(path, frame.source.read_bytes())
            return path
        if isinstance(content, np.ndarray):
            _write_new_image(path := self._images / f"{frame.name}.png", content)
            return path
        preview = tone_map(radiance_of(frame.content, self.camera))
        _write_new_image(self.to_label / f"{frame.name}.png", preview)
        if isinstance(content, Radiance):
            save_radiance(path := self._images / f"{frame.name}{RADIANCE_SUFFIX}", content)
            return path
        with tempfile.TemporaryDirectory(dir=self._images, prefix=".") as unfinished:
            write_bracket(Path(unfinished, "bracket"), content)
            return Path(unfinished, "bracket").rename(self._images / frame.name)


def _write_new_image(path: Path, image: np.ndarray) -> None:
    if not path.exists():
        write_image(path, image)
