"""Mean IoU of materials from a moving camera, beside a DINOv2 probe and a texture forest.

Arguments choose among the parts: ours, colour (ours with `--backbone none`), probe and forest.
"""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import REAL_DATA, command, has_real_data, print_table
from peers import TextureForest, TrainedPeer, labelled_photos
from probe import Probe, has_probe

from bayes_color.evaluation.measures import Confusion
from bayes_color.io.dataset import Dataset

SITES = {"street": ["test", "dusk"], "trail": ["test"], "water": ["test"]}
TEACHING = ("train", "scribbles")

Method = Callable[[Path, list[Path]], Iterator[float]]
"""Learns from one data set, and yields the mean IoU of each test set."""


def mean_iou(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """From the true and the given label image of each frame."""
    confusion = Confusion()
    for truth, given in pairs:
        confusion.add(truth, given)
    return confusion.mean_iou()


def ours(teaching: Path, tests: list[Path], options: tuple[str, ...] = ()) -> Iterator[float]:
    """Through the commands, with default settings but for `train`'s options."""
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.npz")
        command("train", teaching, "-o", scene, *options)
        for test in tests:
            out = Path(folder, test.name)
            command("recognize", test / "images", "--scene", scene, "-o", out)
            yield mean_iou(
                (frame.labels, _read_ids(out / "materials" / f"{frame.name}.png"))
                for frame in Dataset(test)
            )


def probe(teaching: Path, tests: list[Path]) -> Iterator[float]:
    model = Probe(labelled_photos(teaching))
    for test in tests:
        yield mean_iou((truth, model.predict(photo)) for photo, truth in labelled_photos(test))


def forest(teaching: Path, tests: list[Path]) -> Iterator[float]:
    """With 0 as a class, and its smoothing picked on the answers."""
    model = TrainedPeer(TextureForest, labelled_photos(teaching))
    return (model.mean_iou(labelled_photos(test)) for test in tests)


METHODS: dict[str, tuple[str, Method]] = {
    "ours": ("bayes_color", ours),
    "colour": ("`--backbone none`", functools.partial(ours, options=("--backbone", "none"))),
    "probe": ("DINOv2 probe", probe),
    "forest": ("Texture forest", forest),
}


def rows(parts: list[str]) -> Iterator[tuple]:
    for title, method in (METHODS[part] for part in parts):
        for teaching in TEACHING:
            scores = [
                100 * score
                for site, tests in SITES.items()
                for score in method(
                    REAL_DATA / site / teaching, [REAL_DATA / site / test for test in tests]
                )
            ]
            yield title, f"{teaching}/", *(f"{s:.1f}" for s in (*scores, np.mean(scores)))


def _read_ids(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def main(parts: list[str]) -> None:
    if strange := [part for part in parts if part not in METHODS]:
        sys.exit(f"no part is called {strange[0]}; choose among {', '.join(METHODS)}")
    parts = [part for part in parts if part != "probe" or has_probe()]
    sets = [f"{site}/{test}" for site, tests in SITES.items() for test in tests]
    header = ["Method", "Taught from", *sets, "Mean"]
    print_table("Materials from a moving camera: mean IoU (%)", header, rows(parts))


if __name__ == "__main__" and has_real_data("materials from a moving camera"):
    main(sys.argv[1:] or list(METHODS))
