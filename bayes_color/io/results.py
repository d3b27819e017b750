"""The folder that `recognize` writes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.images import write_image
from bayes_color.io.quick_png import write_quick_png
from bayes_color.recognition import ClassNames, Result

if TYPE_CHECKING:
    from bayes_color.io.frames import Frame

LABEL_IMAGES = ("materials", "lights", "objects", "confidence")


def frame_record(name: str, result: Result) -> dict[str, Any]:
    """A frame's line in ``detections.jsonl``."""
    return {
        "frame": name,
        "validity": str(result.validity),
        "detections": [asdict(detection) for detection in result.detections],
        "illumination": [asdict(light) for light in result.illumination],
        "events": [asdict(event) for event in result.events],
        "notes": list(result.notes),
    }


class ResultFolder:
    """Writes results frame by frame, so that an interrupted run keeps what it had."""

    def __init__(self, root: Path, names: ClassNames) -> None:
        self.root = root
        is_ours = (root / "classes.json").exists()
        taken = [kind for kind in (*LABEL_IMAGES, "overlay") if (root / kind).exists()]
        if (root / "classes.txt").exists() or (taken and not is_ours):
            raise InputError(
                f"{root} holds a data set or label folders that `recognize` did not write; "
                "choose another output folder"
            )
        root.mkdir(parents=True, exist_ok=True)
        classes = {kind: dict(enumerate(ids, start=1)) for kind, ids in asdict(names).items()}
        (root / "classes.json").write_text(json.dumps(classes, indent=2) + "\n", encoding="utf-8")
        for kind in (*LABEL_IMAGES, "overlay"):
            (root / kind).mkdir(exist_ok=True)
        self._lines = (root / "detections.jsonl").open("w", buffering=1, encoding="utf-8")

    def write(self, frame: "Frame", result: Result, overlay: np.ndarray) -> None:
        """Write one frame's images and its line."""
        images = {kind: getattr(result, kind) for kind in LABEL_IMAGES} | {"overlay": overlay}
        for kind, image in images.items():
            path = self.root / kind / f"{frame.name}.png"
            if frame.is_video:
                write_quick_png(path, image, is_flat=kind not in ("confidence", "overlay"))
            else:
                write_image(path, image)
        record = frame_record(frame.name, result) | {"seconds": frame.nanoseconds / 1e9}
        self._lines.write(json.dumps(record, default=lambda number: number.tolist()) + "\n")

    def close(self) -> None:
        """Finish."""
        self._lines.close()
