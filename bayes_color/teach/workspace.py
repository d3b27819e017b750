"""The data set as the page sees it: frames by id, classes with their colours, and zones."""

import contextlib
import fcntl
import functools
import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pydantic
from PIL import ImageColor

from bayes_color.draw.palette import Colours, label_palette
from bayes_color.errors import InputError
from bayes_color.evaluation.extraction import DatasetWriter
from bayes_color.hdr import CameraModel, radiance_of
from bayes_color.io.annotations.taught import STATE
from bayes_color.io.atomic import write_atomically
from bayes_color.io.dataset import default_camera
from bayes_color.io.editable_dataset import EditableDataset, Kind
from bayes_color.io.formats.yaml_file import validate
from bayes_color.io.frames import Frame
from bayes_color.radiance import Radiance
from bayes_color.teach.changes import Changes
from bayes_color.teach.importing import add_frame

# About 500 MB of radiance.
_PIXELS_KEPT = 20_000_000


class Preferences(pydantic.BaseModel):
    """What is no label, but goes into the node's parameters."""

    colours: dict[Kind, dict[str, str]] = {"materials": {}, "objects": {}}
    drivable: list[str] = []
    zones: dict[str, list[tuple[int, int]]] = {}


class Workspace:
    """Change it only while holding `changes`.

    Attributes:
        versions: How often the labels of each kind have changed, new frames included.
        edited: For each frame that has been edited, the count of all edits at its last one.
        painted, boxed: The frames that have labels of pixels, and of boxes.
    """

    def __init__(self, root: Path, camera: CameraModel | None, changes: Changes) -> None:
        self.changes, self.id = changes, short_id(str(root.resolve()))
        (root / STATE).mkdir(parents=True, exist_ok=True)
        self._lock = (root / STATE / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise InputError(f"another `teach` has {root} open; use its page, or stop it") from None
        self.dataset, self._given_camera = EditableDataset(root), camera
        self.versions, self.edits = Counter[str](), 0
        self.edited: dict[str, int] = {}
        self._file = root / STATE / "preferences.json"
        saved = json.loads(self._file.read_bytes()) if self._file.exists() else {}
        self.preferences = validate(self._file, saved, Preferences)
        self._opened: dict[str, tuple[Frame, Radiance]] = {}
        self.camera = camera or CameraModel.srgb()
        self.reload()

    def reload(self) -> None:
        """Look at the data set again."""
        dataset, self._writer = self.dataset, DatasetWriter(self.dataset.root, self._given_camera)
        dataset.list_frames()
        camera = self._writer.camera
        if not (self._given_camera or (dataset.root / "camera.yaml").exists()):
            camera = _calibrated(tuple(path for path in dataset.frames.values() if path.is_dir()))
        if camera.id != self.camera.id:
            self._opened = {}
        self.camera, self.names = camera, {short_id(name): name for name in dataset.frames}
        self.painted = {name for name in dataset.frames if dataset.labels_file(name).exists()}
        self.boxed = {name for name in dataset.frames if dataset.boxes_file(name).exists()}
        self.versions.update(["frames", "materials", "objects"])
        self.changes.announce()

    def close(self) -> None:
        """Let another process have the data set."""
        self._lock.close()

    def add(self, frames: Iterable[Frame], source: str) -> list[str]:
        """Add frames, and return their names."""
        names = []
        try:
            for frame in frames:
                with self.changes:
                    names.append(add_frame(self._writer, frame, source))
        finally:
            with self.changes:
                self.reload()
        return names

    def open(self, name: str) -> tuple[Frame, Radiance]:
        """A frame and its radiance."""
        if (opened := self._opened.get(name)) is None:
            frame = Frame(name, 0, self.dataset.frames[name])
            opened = frame, radiance_of(frame.content, self.camera)
            kept = [*self._opened.items()][::-1][: _PIXELS_KEPT // opened[1].mean[..., 0].size]
            self._opened = dict([*kept[::-1], (name, opened)])
        return opened

    def name_of(self, frame_id: str) -> str:
        """The frame that a request means."""
        with contextlib.suppress(KeyError):
            return self.names[frame_id]
        raise InputError("that frame is not in the data set")

    def note_edit(self, name: str, kind: Kind) -> None:
        """A frame's labels have been written."""
        is_boxes = kind == "objects"
        file = (self.dataset.boxes_file if is_boxes else self.dataset.labels_file)(name)
        labelled = self.boxed if is_boxes else self.painted
        (labelled.add if file.exists() else labelled.discard)(name)
        self.edits += 1
        self.edited[name] = self.edits
        self.versions[kind] += 1
        self.changes.announce()

    def prefer(self, preferences: Preferences) -> None:
        """Save new preferences."""
        write_atomically(self._file, preferences.model_dump_json().encode())
        self.preferences = preferences
        self.changes.announce()

    def colours(self, kind: Kind = "materials") -> Colours:
        """The colour of every class: the user's, or one that suits its name."""
        names, chosen = self.dataset.names[kind], self.preferences.colours[kind]
        given: Any = {name: ImageColor.getrgb(chosen[name]) for name in names if name in chosen}
        palette = label_palette(names, given)[1:].tolist()
        return dict(zip(names, map(tuple, palette), strict=False))  # type: ignore[arg-type]


def short_id(text: str) -> str:
    """What stands for a name in requests, so that none names a path."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


@functools.lru_cache(1)
def _calibrated(brackets: tuple[Path, ...]) -> CameraModel:
    return default_camera(brackets)
