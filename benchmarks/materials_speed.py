"""Training time, and the MAP kernel beside scikit-learn's QDA as the classes grow."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from harness import REAL_DATA, has_real_data, median_ms, print_table
from materials_accuracy import command
from peers import Gaussian, as_taken, labelled_photos

from bayes_color.io import load_scene
from bayes_color.materials import SceneModel, classify
from bayes_color.materials.features import extract_features
from bayes_color.materials.hypotheses import hypotheses
from bayes_color.materials.illumination import posterior
from bayes_color.materials.options import MaterialOptions
from bayes_color.materials.posterior import infer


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
    """The kernel scores every pixel here, as QDA does; `classify` gives it a quarter as many."""
    photo = cv2.resize(labelled_photos(REAL_DATA / "street" / "test")[0][0], (640, 480))
    radiance, pixels = scene.camera.linearize(photo), as_taken(photo).reshape(-1, 3)
    for copies in (1, 10):
        many, cells = with_copies(scene, copies), extract_features(radiance, 1)
        light = infer(many, cells, MaterialOptions()).state.light
        priors = np.ones((len(many.classes) + 1, cells.shape[1]))
        qda = Gaussian().model.fit(pixels[::50], np.arange(len(pixels[::50])) % len(many.classes))
        yield (
            len(many.classes),
            len(hypotheses(many.reflectances, light.parameters, light.shadow).table),
            median_ms(lambda: posterior(many.reflectances, light, cells, priors)),  # noqa: B023
            median_ms(lambda: classify(many, radiance)),  # noqa: B023
            median_ms(lambda: qda.predict(pixels)),  # noqa: B023
        )


def main(folder: Path) -> None:
    scenes, rows = {}, []
    for site in ("street", "carpark"):
        start = time.perf_counter()
        command("train", REAL_DATA / site / "train", "-o", folder / f"{site}.npz")
        rows.append((site, time.perf_counter() - start))
        scenes[site] = load_scene(folder / f"{site}.npz")
    print_table("The train command, with its overlays", ["Set", "Seconds"], rows)
    print_table(
        "Cost by classes at 640x480 (ms)",
        ["Classes", "Hypotheses", "MAP kernel on every pixel", "classify", "QDA predict"],
        class_rows(scenes["street"]),
    )


if __name__ == "__main__" and has_real_data("the speed of materials"):
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
