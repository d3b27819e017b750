"""A linear probe on DINOv2: logistic regression on the patch tokens of facebook/dinov2-small.

The network runs in ONNX Runtime. It is exported once for each input size, to .build/probe.
"""

import functools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from peers import Photos
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from bayes_color._native.threads import thread_count
from bayes_color.labels import UNLABELLED

WIDTH, PATCH = 448, 14
_MEAN, _STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
_PIXELS_PER_CLASS = 4000
_INVERSE_PENALTY = 0.01
_EXPORTER = Path(__file__).with_name("probe_export.py")
_CACHE = Path(__file__).parents[1] / ".build" / "probe"


def has_probe() -> bool:
    """Whether there is a PyTorch environment to export with. If not, says what is skipped."""
    if not (python := os.environ.get("BAYES_COLOR_TORCH_PYTHON")):
        print(
            "\nSkipped the DINOv2 probe: set BAYES_COLOR_TORCH_PYTHON to a Python that has"
            " requirements/benchmarks/probe.txt."
        )
    return bool(python)


def tokens(photo: np.ndarray) -> np.ndarray:
    """The (rows, 32, 384) patch tokens of a uint8 RGB photo, resized to a width of 448."""
    rows = max(round(photo.shape[0] * WIDTH / photo.shape[1] / PATCH), 1)
    how = cv2.INTER_AREA if photo.shape[1] > WIDTH else cv2.INTER_CUBIC
    image = cv2.resize(photo, (WIDTH, rows * PATCH), interpolation=how).astype(np.float32)
    image = ((image / 255 - _MEAN) / _STD).transpose(2, 0, 1)[None]
    return _network(rows * PATCH)(np.ascontiguousarray(image)).reshape(rows, WIDTH // PATCH, -1)


class Probe:
    """Fitted to labelled photos, with 0 as a class.

    Each class gives the same number of pixels, whose tokens are interpolated as the scores will
    be. So a stroke that is thinner than a patch teaches too.
    """

    def __init__(self, photos: Photos) -> None:
        rng = np.random.default_rng(0)
        counts = sum(np.bincount(labels.ravel(), minlength=256) for _, labels in photos)
        chances = _PIXELS_PER_CLASS / np.maximum(counts, 1)
        chances[UNLABELLED] = 0
        features, targets = [], []
        for photo, labels in photos:
            chosen = rng.random(labels.shape) < chances[labels]
            if chosen.any():
                features.append(_interpolate(tokens(photo), chosen))
                targets.append(labels[chosen])
        scaler = StandardScaler()
        model = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=1000)
        model.fit(scaler.fit_transform(np.concatenate(features)), np.concatenate(targets))
        self.labels = model.classes_.astype(np.uint8)
        self._weights = (model.coef_ / scaler.scale_).T.astype(np.float32)
        self._bias = (model.intercept_ - scaler.mean_ @ self._weights).astype(np.float32)

    def predict(self, photo: np.ndarray) -> np.ndarray:
        """The label image of a uint8 RGB photo, at its size. This is the call to time."""
        # The head is linear, so only its scores need enlarging.
        scores = cv2.resize(tokens(photo) @ self._weights + self._bias, photo.shape[1::-1])
        # For two classes scikit-learn keeps one score, the log odds of the second.
        best = scores.argmax(axis=2) if scores.ndim == 3 else (scores > 0).view(np.uint8)
        return self.labels[best]


def _interpolate(grid: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The (n, channels) bilinear samples of a grid at the chosen pixels of the whole frame."""
    y, x = (
        ((pixels + 0.5) * cells / size - 0.5).clip(0, cells - 1)[:, None]
        for pixels, cells, size in zip(chosen.nonzero(), grid.shape, chosen.shape, strict=False)
    )
    top, left = y[:, 0].astype(int), x[:, 0].astype(int)
    padded = np.pad(grid, ((0, 1), (0, 1), (0, 0)))
    upper, lower = (
        (1 - x % 1) * padded[row, left] + x % 1 * padded[row, left + 1] for row in (top, top + 1)
    )
    return ((1 - y % 1) * upper + y % 1 * lower).astype(np.float32)


@functools.cache
def _network(height: int) -> Callable[[np.ndarray], np.ndarray]:
    """DINOv2 for one input height, on our number of threads."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    graph = _CACHE / f"dinov2-small_{WIDTH}x{height}.onnx"
    if not graph.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        # The ROS environment's packages would come before that Python's own.
        env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
        python = os.environ["BAYES_COLOR_TORCH_PYTHON"]
        subprocess.run([python, _EXPORTER, str(height), str(WIDTH), graph], env=env, check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    # Its threads spin within a frame, as by default, but not on into the job that is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
    return lambda image: session.run(None, {"image": image})[0]
