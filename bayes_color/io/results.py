"""The folder that `recognize` writes."""

import contextlib
import itertools
import json
import logging
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.annotations.listing import fold, some_names
from bayes_color.io.atomic import atomic_path, write_atomically
from bayes_color.io.fingerprint import Fingerprints, fingerprint
from bayes_color.io.formats.quick_png import write_quick_png
from bayes_color.io.frames import Frame
from bayes_color.radiance import Radiance
from bayes_color.recognition import ClassNames, Result
from bayes_color.recognition.stream.clock import is_unix_time

LABEL_IMAGES = ("materials", "lights", "objects", "confidence")
FOLDERS = (*LABEL_IMAGES, "overlay")
_ENTRIES = (*FOLDERS, "events", "classes.json", "detections.jsonl")
_AFTER_NAME = b'", "validity": '

_log = logging.getLogger(__name__)


def frame_record(name: str, result: Result) -> dict[str, Any]:
    """A frame's line in ``detections.jsonl``."""
    return {
        "frame": name,
        "validity": str(result.validity),
        "detections": [asdict(detection, dict_factory=_entries) for detection in result.detections],
        "illumination": [asdict(light) for light in result.illumination],
        "events": [asdict(event, dict_factory=_entries) for event in result.events],
        "zones": result.zones and [asdict(zone) for zone in result.zones],
        "notes": list(result.notes),
    }


def readable_time(nanoseconds: int) -> str:
    """A stamp as local time with its zone or, if it gives no date, as h:mm:ss."""
    milliseconds = nanoseconds // 10**6
    if not is_unix_time(milliseconds / 1000):
        minutes, rest = divmod(milliseconds, 60_000)
        return f"{minutes // 60}:{minutes % 60:02d}:{rest / 1000:06.3f}"
    moment = datetime.fromtimestamp(milliseconds / 1000, timezone.utc).astimezone()
    return moment.isoformat(" ", "milliseconds" if milliseconds % 1000 else "seconds")


def _entries(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """The fields for JSON, without the mask, which is in the label image."""
    return {name: value for name, value in fields if name != "mask"}


class ResultFolder:
    """Writes results frame by frame, so that an interrupted run keeps what it had.

    Earlier results stay, unless the same picture comes again under their name. Those with other
    classes move to ``earlier_1/``, since ``classes.json`` no longer explains their ids.
    """

    def __init__(self, root: Path, names: ClassNames) -> None:
        self.root, self._lines_file = root, root / "detections.jsonl"
        _check_is_ours(root)
        classes = {kind: dict(enumerate(ids, start=1)) for kind, ids in asdict(names).items()}
        text, classes_file = json.dumps(classes, indent=2).encode() + b"\n", root / "classes.json"
        if classes_file.exists() and classes_file.read_bytes() != text:
            _set_aside(root)
        if not classes_file.exists():
            write_atomically(classes_file, text)
        self._lines_file.touch()
        for kind in FOLDERS:
            (root / kind).mkdir(exist_ok=True)
        self._earlier = _earlier_frames(self._lines_file)
        self._renamed: list[Path] = []

    def write(
        self,
        frame: Frame,
        radiance: Radiance,
        result: Result,
        overlay: np.ndarray,
        snapshots: Iterable[bytes],
    ) -> None:
        """Write one frame's images, a JPEG for each of its events, and its line."""
        content = fingerprint(radiance)
        name = self._free_name(frame.name, content)
        images = {kind: getattr(result, kind) for kind in LABEL_IMAGES} | {"overlay": overlay}
        for kind, image in images.items():
            write_quick_png(self.root / kind / f"{name}.png", image)
        record = frame_record(name, result)
        record["seconds"], record["fingerprint"] = frame.nanoseconds / 1e9, content
        for number, (event, jpeg) in enumerate(zip(record["events"], snapshots, strict=True), 1):
            event |= {"time": readable_time(frame.nanoseconds)}
            event |= {"snapshot": f"events/{name}_{number}.jpg"}
            write_atomically(self.root / event["snapshot"], jpeg)
        with self._lines_file.open("a", encoding="utf-8") as lines:
            lines.write(json.dumps(record, default=lambda number: number.tolist()) + "\n")

    def close(self) -> None:
        """Finish, with one line for each frame."""
        if self._renamed:
            _log.warning(
                "%s has results for other pictures of these names, so %d frames are saved as %s",
                *(self.root, len(self._renamed), some_names(self._renamed)),
            )
        if self._earlier:
            _keep_last_lines(self._lines_file)

    def _free_name(self, own: str, content: str) -> str:
        """A frame's own name, or that with a number if another picture's results have it."""
        name, numbers = own, itertools.count(2)
        while (other := self._earlier.get(fold(name))) is not None:
            if Fingerprints([other]).find(content):
                break
            name = f"{own}_{next(numbers)}"
        if name != own:
            self._earlier[fold(name)] = content
            self._renamed.append(Path(name))
        return name


def _earlier_frames(path: Path) -> dict[str, str]:
    """Each frame's fingerprint by its name. A last line that a full disk cut short is removed."""
    frames = {}
    with path.open("r+b") as lines:
        for line in iter(lines.readline, b""):
            if not line.endswith(b"\n"):
                lines.truncate(lines.tell() - len(line))
            with contextlib.suppress(ValueError, KeyError, TypeError):
                record = json.loads(line)
                frames[fold(record["frame"])] = record.get("fingerprint", "")
    return frames


def _check_is_ours(root: Path) -> None:
    is_ours = (root / "classes.json").exists() and (root / "detections.jsonl").exists()
    is_taken = any((root / name).exists() for name in _ENTRIES)
    is_dataset = any((root / name).exists() for name in ("classes.txt", "images", "labels"))
    if is_dataset or (is_taken and not is_ours):
        raise InputError(
            f"{root} holds a data set, or files that `recognize` did not write; "
            "choose another output folder"
        )


def _set_aside(root: Path) -> None:
    folder = next(f for n in itertools.count(1) if not (f := root / f"earlier_{n}").exists())
    folder.mkdir()
    for path in filter(Path.exists, (root / name for name in _ENTRIES)):
        path.rename(folder / path.name)
    _log.warning("Moved the earlier results, whose classes differ, to %s", folder)


def _keep_last_lines(path: Path) -> None:
    with path.open("rb") as lines, atomic_path(path) as temporary, temporary.open("wb") as kept:
        last = {line.partition(_AFTER_NAME)[0]: number for number, line in enumerate(lines)}
        lines.seek(0)
        numbers = set(last.values())
        kept.writelines(line for number, line in enumerate(lines) if number in numbers)
