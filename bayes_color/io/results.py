"""The folder that `recognize` writes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.images import write_image
from bayes_color.recognition import ClassNames, Result

LABEL_IMAGES = ("materials", "lights", "objects", "confidence")


def frame_record(name: str, result: Result) -> dict[str, Any]:
    """A frame's line in ``detections.jsonl``."""
    return {
        "frame": name,
        "validity": str(result.validity),
        "detections": [asdict(detection) for detection in result.detections],
        "illumination": [asdict(light) for light in result.illumination],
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
        (root / "detections.jsonl").write_bytes(b"")

    def write(self, name: str, result: Result, overlay: np.ndarray) -> None:
        """Write one frame's images and its line."""
        for kind in LABEL_IMAGES:
            write_image(self.root / kind / f"{name}.png", getattr(result, kind))
        write_image(self.root / "overlay" / f"{name}.png", overlay)
        line = json.dumps(frame_record(name, result), default=lambda number: number.tolist())
        with (self.root / "detections.jsonl").open("a", encoding="utf-8") as lines:
            lines.write(line + "\n")
