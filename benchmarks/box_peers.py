"""Object finders to compare with: histogram back-projection, and a fine-tuned detector.

Each is taught from the same boxes as we are. Its thresholds are then picked on the test answers.
Found boxes are rows of x0, y0, x1, y1, score and label, with labels from 1.
"""

import hashlib
import itertools
import json
import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bayes_color._native.threads import thread_count
from bayes_color.boxes import IGNORED, Boxes, corners_of, is_scored, match_boxes
from bayes_color.io import Dataset
from bayes_color.io.formats.images import read_photo

THRESHOLDS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
CLOSINGS = (1, 5, 11, 21)
MARGINS = (0.0, 0.2)
"""The share of a teaching box that is left out at each side, where it may hold background."""

_HUE_SATURATION, _BINS, _RANGES = [0, 1], [30, 32], [0, 180, 0, 256]
_MIN_AREA = 10
_DETECTOR = Path(__file__).with_name("detector.py")
_CACHE = Path(__file__).parents[1] / ".build" / "detector"


def best_f1(found: Sequence[np.ndarray], truths: Sequence[Boxes]) -> float:
    """F1 pooled over the frames, at the best threshold on the boxes' scores."""
    found = [boxes[np.argsort(-boxes[:, 4], kind="stable")] for boxes in found]
    matches = np.concatenate(
        [match_boxes(b[:, :4], b[:, 5], t) for b, t in zip(found, truths, strict=True)]
    )
    counts = matches != IGNORED
    # Boxes of equal score pass a threshold together.
    _, rank = np.unique(-np.concatenate(found)[counts, 4], return_inverse=True)
    kept, right = np.bincount(rank).cumsum(), np.bincount(rank, matches[counts] >= 0).cumsum()
    wanted = sum(is_scored(truth).sum() for truth in truths)
    return float((2 * right / (kept + wanted)).max(initial=0))


def back_projection_f1(train: Path, test: Path, frames: Sequence[int] = ()) -> float:
    """The best F1 of hue-saturation back-projection over margin, threshold, closing and least area.

    `frames` picks the teaching frames by position, and is empty for all of them.
    """
    teaching = _hsv_frames(train)
    teaching = [teaching[index] for index in frames] or teaching
    photos, truths = zip(*_hsv_frames(test), strict=True)
    scores = []
    for margin in MARGINS:
        ratios = _ratio_histograms(teaching, margin)
        projections = [_back_project(hsv, ratios) for hsv in photos]
        for threshold, closing in itertools.product(THRESHOLDS, CLOSINGS):
            found = [_components(maps, threshold, closing) for maps in projections]
            scores.append(best_f1(found, truths))
    return max(scores)


def _hsv_frames(root: Path) -> list[tuple[np.ndarray, Boxes]]:
    dataset = Dataset(root)
    return [
        (cv2.cvtColor(read_photo(dataset.paths[name]), cv2.COLOR_RGB2HSV), truth)
        for name, truth in _truths(dataset).items()
    ]


def _truths(dataset: Dataset) -> dict[str, Boxes]:
    return {frame.name: frame.boxes or Boxes(np.empty((0, 4)), np.empty(0)) for frame in dataset}


def _ratio_histograms(
    frames: Sequence[tuple[np.ndarray, Boxes]], margin: float
) -> dict[int, np.ndarray]:
    """For each label, the share of each colour's pixels that lie in its boxes."""

    def histogram(hsv: np.ndarray) -> np.ndarray:
        return cv2.calcHist([hsv], _HUE_SATURATION, None, _BINS, _RANGES)

    inside: dict[int, np.ndarray] = {}
    for hsv, truth in frames:
        inward = np.roll(truth.corners, 2, axis=1) - truth.corners
        corners = (truth.corners + margin * inward).round().astype(int).clip(0)
        for (x0, y0, x1, y1), label in zip(corners, truth.labels, strict=True):
            if 0 < label < 255 and (crop := hsv[y0:y1, x0:x1]).size:
                inside[label] = inside.get(label, 0) + histogram(crop)
    everywhere = sum(histogram(hsv) for hsv, _ in frames)
    return {label: counts / (everywhere + 1) for label, counts in inside.items()}


def _back_project(hsv: np.ndarray, ratios: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    return {
        label: cv2.calcBackProject([hsv], _HUE_SATURATION, ratio, _RANGES, 255 / ratio.max())
        for label, ratio in ratios.items()
    }


def _components(projections: dict[int, np.ndarray], threshold: float, closing: int) -> np.ndarray:
    """A box for each component. Its score is its area, so that `best_f1` picks the least area."""
    square, rows = np.ones((closing, closing), np.uint8), []
    for label, projection in projections.items():
        mask = (projection > int(255 * threshold)).view(np.uint8)
        stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square))[
            2
        ][1:]
        stats = stats[stats[:, 4] >= _MIN_AREA]
        rows.append(np.c_[corners_of(stats[:, :4]), stats[:, 4], np.full(len(stats), label)])
    return np.concatenate(rows)


@dataclass(frozen=True)
class DetectorRun:
    """What detector.py wrote.

    Attributes:
        seconds: The time that teaching took when it ran, perhaps on an earlier day.
        boxes: All that it found in each test image, by the image's stem.
        onnx: The exported detector.
    """

    seconds: float
    boxes: dict[str, np.ndarray]
    onnx: Path


def run_detector(
    train: Path, test: Path, frames: Sequence[int] = (), options: Sequence[str] = ()
) -> DetectorRun | None:
    """Fine-tune the detector and run it on `test`, or read the same run from .build/detector.

    `frames` is as for `back_projection_f1`, and `options` go to detector.py. With no PyTorch
    environment, says so and returns None.
    """
    if not (python := os.environ.get("BAYES_COLOR_TORCH_PYTHON")):
        print(
            "\nSkipped the fine-tuned detector: set BAYES_COLOR_TORCH_PYTHON to a Python that has"
            " requirements/benchmarks/detector.txt."
        )
        return None
    options = [*options, *(["--frames", *map(str, frames)] if len(frames) else [])]
    digest = hashlib.sha256(repr(options).encode())
    for path in (_DETECTOR, *sorted(train.rglob("*")), *sorted((test / "images").iterdir())):
        if path.is_file():
            digest.update(path.name.encode() + path.read_bytes())
    out = _CACHE / digest.hexdigest()[:16]
    if not (out / "result.json").exists():
        # The ROS environment's packages would come before that Python's own.
        env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
        subprocess.run(
            [python, _DETECTOR, train, test / "images", out, *options], env=env, check=True
        )
    result = json.loads((out / "result.json").read_text())
    boxes = {name: np.reshape(rows, (-1, 6)) for name, rows in result["boxes"].items()}
    return DetectorRun(result["seconds"], boxes, out / "detector.onnx")


def detector_f1(run: DetectorRun, test: Path) -> float:
    """The detector's F1 at its best threshold."""
    truths = _truths(Dataset(test))
    return best_f1([run.boxes[name] for name in truths], list(truths.values()))


def onnx_detector(run: DetectorRun) -> Callable[[np.ndarray], np.ndarray]:
    """The detector in ONNX Runtime, on our number of threads: from uint8 RGB to boxes."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    # Its threads spin within a frame, as by default, but not on into the job that is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(str(run.onnx), options, ["CPUExecutionProvider"])
    return lambda frame: session.run(None, {"frame": frame})[0]
