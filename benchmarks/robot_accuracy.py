"""How much is wrongly called free on a car's camera, in clean frames and under faults.

Scene files given as arguments are measured in place of the models that this trains.
"""

import itertools
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from faults import FAULTS, Fault
from harness import REAL_DATA, has_real_data, print_table, run_command
from materials_moving_accuracy import TEACHING

from bayes_color.evaluation.free_space import SHARES
from bayes_color.ground import free_pixels
from bayes_color.io import load_scene
from bayes_color.io.dataset import Dataset
from bayes_color.io.formats.images import read_photo
from bayes_color.labels import UNKNOWN
from bayes_color.materials import SceneModel
from bayes_color.materials.training import train
from bayes_color.recognition import Recognizer, Validity

COLUMNS = ["Obstacle or hidden (%)", "Hidden alone (%)", "Visible road (%)", "Blind frames"]


def shares(recognizer: Recognizer, frames: Dataset, fault: Fault | None = None) -> list[object]:
    """A row of `COLUMNS`: the percent of each kind of pixel that is called free."""
    road, rng = recognizer.names.materials.index("pavement") + 1, np.random.default_rng(0)
    pixels, free, blind = np.zeros(3), np.zeros(3), 0
    for frame in frames:
        photo, hidden = read_photo(frames.paths[frame.name]), np.zeros(frame.labels.shape, bool)
        if fault:
            photo, hidden = fault(photo, rng)
        result = recognizer.recognize(recognizer.camera.linearize(photo))
        is_free = free_pixels(result.materials, result.confidence, [road])
        kinds = np.array([(frame.labels == UNKNOWN) | hidden, hidden, frame.labels == road])
        kinds[2] &= ~hidden
        pixels += kinds.sum(axis=(1, 2))
        free += (kinds & is_free).sum(axis=(1, 2))
        blind += result.validity is not Validity.OK
    return [*(100 * f / p if p else "" for f, p in zip(free, pixels, strict=True)), blind]


def rows(recognizer: Recognizer) -> Iterator[tuple]:
    day, dusk = (Dataset(REAL_DATA / "street" / name) for name in ("test", "dusk"))
    yield "clean, by day", *shares(recognizer, day)
    yield "clean, at dusk", *shares(recognizer, dusk)
    for name, fault in FAULTS.items():
        yield name, *shares(recognizer, day, fault)


def scenes(files: list[Path]) -> Iterator[tuple[str, SceneModel]]:
    if files:
        yield from ((file.name, load_scene(file)) for file in files)
        return
    frames = Dataset(REAL_DATA / "street" / "train")
    yield "default settings", train(frames, frames.classes, frames.camera)[0]
    yield "no backbone", train(frames, frames.classes, frames.camera, backbone="none")[0]


def costmap_rows(folder: Path) -> Iterator[tuple]:
    """Through `train` and `evaluate`."""
    pose = ["--camera-height", 1.3, "--camera-pitch", 3, "--focal-length", 450]
    sites = {"street": (["test", "dusk"], ["pavement", *pose]), "water": (["test"], ["water"])}
    for (site, (tests, options)), teaching in itertools.product(sites.items(), TEACHING):
        scene, inputs = folder / "scene.npz", [REAL_DATA / site / test for test in tests]
        run_command("train", REAL_DATA / site / teaching, "-o", scene)
        run_command("evaluate", *inputs, "--scene", scene, "-o", folder, "--drivable", *options)
        metrics = json.loads((folder / "metrics.json").read_text())
        for run in [*metrics["recordings"], *[metrics["pooled"]] * (len(tests) > 1)]:
            found = run["free_space"]
            cells = (f"{100 * found[key]:.2f}" if key in found else "" for key in SHARES)
            yield f"{site}, {run.get('name', 'pooled')}", f"{teaching}/", *cells


def main(files: list[Path]) -> None:
    if not files:
        with tempfile.TemporaryDirectory() as folder:
            header = ["Set", "Taught from", *SHARES.values()]
            print_table("What a costmap gets (%)", header, costmap_rows(Path(folder)))
    for name, scene in scenes(files):
        title = f"Pixels called free, before any ray is stopped (street, {name})"
        print_table(title, ["View", *COLUMNS], rows(Recognizer(scene)))


if __name__ == "__main__" and has_real_data("free space on street"):
    main([Path(word) for word in sys.argv[1:]])
