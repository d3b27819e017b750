"""Material, unknown and light errors on real and simulated sites, beside the peers.

Arguments choose among the parts: ours, peers, rig, variance and crops. The peers take five minutes.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from harness import REAL_DATA, command, has_real_data, print_table
from materials_scores import Scores, percent
from materials_simulated import FORCED, crop_table, rig_table, without_variance
from peers import PEERS, best_errors, fixed_camera_errors, labelled_photos

from bayes_color.evaluation.measures import Confusion
from bayes_color.io.dataset import Dataset
from bayes_color.labels import LabelledFrame
from bayes_color.materials import classify
from bayes_color.materials.training import train

SITES = {"carpark": ["test"], "chamonix": ["test"], "street": ["test", "dusk"]}


def ours(folder: Path) -> Iterator[tuple]:
    """Through the commands, with default settings."""

    def read(run: str, kind: str, name: str) -> np.ndarray:
        return cv2.imread(str(results / run / kind / f"{name}.png"), cv2.IMREAD_GRAYSCALE)

    for site, tests in SITES.items():
        scene = folder / f"{site}.npz"
        command("train", REAL_DATA / site / "train", "-o", scene)
        for test in tests:
            root, results, scores = REAL_DATA / site / test, folder / site / test, Scores()
            recognize = ("recognize", root / "images", "--scene", scene, "-o")
            command(*recognize, results / "usual")
            command(*recognize, results / "forced", "--no-unknown")
            names = json.loads((results / "usual" / "classes.json").read_text())["lights"]
            for frame in Dataset(root):
                scores.add(
                    frame,
                    read("forced", "materials", frame.name),
                    *(read("usual", k, frame.name) for k in ("materials", "confidence", "lights")),
                    list(names.values()),
                )
            yield f"{site}/{test}", *scores.row()


def peers() -> Iterator[tuple]:
    for site, tests in SITES.items():
        train, *photos = (labelled_photos(REAL_DATA / site / part) for part in ("train", *tests))
        for name, kind in PEERS.items():
            for test, errors in zip(tests, best_errors(kind, train, photos), strict=True):
                yield f"{site}/{test}", name, *map(percent, vars(errors).values())
        if site != "street":
            errors = fixed_camera_errors(train, *photos)
            yield f"{site}/test", "with position", *map(percent, vars(errors).values())


def no_variance() -> Iterator[tuple]:
    def frames(part: str) -> list[LabelledFrame]:
        dataset = Dataset(REAL_DATA / "street" / part)
        return [replace(frame, radiance=without_variance(frame.radiance)) for frame in dataset]

    training = Dataset(REAL_DATA / "street" / "train")
    scene, _ = train(frames("train"), training.classes, training.camera)
    for test in SITES["street"]:
        confusion = Confusion()
        for frame in frames(test):
            confusion.add(frame.labels, classify(scene, frame.radiance, FORCED).materials)
        yield f"street/{test}", percent(confusion.error())


def main(parts: list[str]) -> None:
    if "ours" in parts:
        with tempfile.TemporaryDirectory() as folder:
            print_table("bayes_color: errors (%)", ["Set", *Scores.COLUMNS], ours(Path(folder)))
    if "peers" in parts:
        print_table(
            "Peers at their best: errors (%)", ["Set", "Peer", *Scores.COLUMNS[:3]], peers()
        )
    if "rig" in parts:
        rig_table()
    if "variance" in parts:
        print_table("Material error with no variance (%)", ["Set", "Error"], no_variance())
    if "crops" in parts:
        crop_table()


if __name__ == "__main__" and has_real_data("materials"):
    main(sys.argv[1:] or ["ours", "peers", "rig", "variance", "crops"])
