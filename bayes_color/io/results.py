"""The folder that `recognize` writes."""

import itertools
import json
import logging
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.atomic import atomic_path, write_atomically
from bayes_color.io.quick_png import write_quick_png
from bayes_color.recognition import ClassNames, Result
from bayes_color.recognition.stream.clock import is_unix_time

if TYPE_CHECKING:
    from bayes_color.io.frames import Frame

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
    """Masks are in the label image."""
    return {name: value for name, value in fields if name != "mask"}


class ResultFolder:
    """Writes results frame by frame, so that an interrupted run keeps what it had.

    Earlier results stay, unless their frame comes again. Those with other classes move to
    ``earlier_1/``, since ``classes.json`` no longer explains their ids.
    """

    def __init__(self, root: Path, names: ClassNames) -> None:
        self.root, self._lines_file = root, root / "detections.jsonl"
        _check_is_ours(root)
        classes = {kind: dict(enumerate(ids, start=1)) for kind, ids in asdict(names).items()}
        text, classes_file = json.dumps(classes, indent=2).encode() + b"\n", root / "classes.json"
        if classes_file.exists() and classes_file.read_bytes() != text:
            _set_aside(root)
        for kind in FOLDERS:
            (root / kind).mkdir(parents=True, exist_ok=True)
        classes_file.write_bytes(text)
        self._lines = self._lines_file.open("a", buffering=1, encoding="utf-8")
        self._has_earlier_lines = self._lines.tell() > 0

    def write(
        self, frame: "Frame", result: Result, overlay: np.ndarray, snapshots: Iterable[bytes] = ()
    ) -> None:
        """Write one frame's images, a JPEG for each of its events, and its line."""
        images = {kind: getattr(result, kind) for kind in LABEL_IMAGES} | {"overlay": overlay}
        for kind, image in images.items():
            write_quick_png(self.root / kind / f"{frame.name}.png", image)
        record = frame_record(frame.name, result)
        record["seconds"] = frame.nanoseconds / 1e9
        for number, (event, jpeg) in enumerate(zip(record["events"], snapshots, strict=False), 1):
            name = f"events/{frame.name}_{number}.jpg"
            write_atomically(self.root / name, jpeg)
            event |= {"time": readable_time(frame.nanoseconds), "snapshot": name}
        self._lines.write(json.dumps(record, default=lambda number: number.tolist()) + "\n")

    def close(self) -> None:
        """Finish, with one line for each frame."""
        self._lines.close()
        if self._has_earlier_lines:
            _keep_last_lines(self._lines_file)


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
