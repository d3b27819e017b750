"""How much is wrongly called free on a car's camera, in clean frames and under faults.

Scene files given as arguments are measured in place of the models that this trains.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from faults import FAULTS, Fault
from harness import REAL_DATA, has_real_data, print_table

from bayes_color.ground import free_pixels
from bayes_color.io import load_scene
from bayes_color.io.dataset import Dataset
from bayes_color.io.images import read_photo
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


def main(files: list[Path]) -> None:
    for name, scene in scenes(files):
        title = f"Pixels called free, before any ray is stopped (street, {name})"
        print_table(title, ["View", *COLUMNS], rows(Recognizer(scene)))


if __name__ == "__main__" and has_real_data("free space on street"):
    main([Path(word) for word in sys.argv[1:]])
