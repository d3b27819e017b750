"""Training time, and `classify` beside scikit-learn's QDA as the classes grow."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from harness import REAL_DATA, command, has_real_data, median_ms, print_table
from peers import Gaussian, as_taken, labelled_photos

from bayes_color.io import Dataset, load_scene
from bayes_color.materials import SceneModel, classify
from bayes_color.materials.training import train


def with_copies(scene: SceneModel, copies: int) -> SceneModel:
    """The scene with each material several times over."""
    modes, count = scene.reflectances, len(scene.classes)
    known = np.flatnonzero(modes.label)
    many = modes.select(np.concatenate([np.flatnonzero(modes.label == 0), *[known] * copies]))
    many.label[many.label > 0] += np.repeat(count * np.arange(copies), len(known))
    rows = [0, *list(range(1, count + 1)) * copies]
    classes = tuple(f"{name}{copy}" for copy in range(copies) for name in scene.classes)
    changes = {"reflectances": many, "layout": scene.layout[rows], "appearance": None}
    return replace(
        scene, classes=classes, calibration=np.tile(scene.calibration, (1, copies, 1)), **changes
    )


def class_rows(scene: SceneModel) -> Iterator[tuple]:
    photo = cv2.resize(labelled_photos(REAL_DATA / "street" / "test")[0][0], (640, 480))
    radiance, pixels = scene.camera.linearize(photo), as_taken(photo).reshape(-1, 3)
    for copies in (1, 10):
        many = with_copies(scene, copies)
        qda = Gaussian().model.fit(pixels[::50], np.arange(len(pixels[::50])) % len(many.classes))
        yield (
            len(many.classes),
            median_ms(lambda: classify(many, radiance)),  # noqa: B023
            median_ms(lambda: qda.predict(pixels)),  # noqa: B023
        )


def many_classes_seconds() -> float:
    """`train` from Python, with each of street's materials cut into 20 upright stripes."""
    frames = Dataset(REAL_DATA / "street" / "train")
    names = [f"{name}{stripe}" for name in frames.classes for stripe in range(20)]
    stripes = np.linspace(0, 20, frames[0].labels.shape[1], endpoint=False).astype(np.uint8)
    cut = [
        replace(f, labels=np.where(f.labels % 255 > 0, 20 * (f.labels - 1) + stripes + 1, f.labels))
        for f in frames
    ]
    start = time.perf_counter()
    train(cut, names, frames.camera)
    return time.perf_counter() - start


def main(folder: Path) -> None:
    scenes, rows = {}, []
    for site in ("street", "carpark"):
        start = time.perf_counter()
        command("train", REAL_DATA / site / "train", "-o", folder / f"{site}.npz")
        rows.append((site, time.perf_counter() - start))
        scenes[site] = load_scene(folder / f"{site}.npz")
    rows.append(("street, cut into 60 classes", many_classes_seconds()))
    print_table("The train command, with its overlays", ["Set", "Seconds"], rows)
    print_table(
        "Cost by classes at 640x480 (ms)",
        ["Classes", "classify", "QDA predict"],
        class_rows(scenes["street"]),
    )


if __name__ == "__main__" and has_real_data("the speed of materials"):
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
