"""Mean IoU as rounds of repairs are added to the strokes, beside a DINOv2 probe.

A round adds three short strokes to each frame, from its whole labels, on our largest errors.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from harness import REAL_DATA, has_real_data, print_table
from materials_moving_accuracy import SITES, mean_iou
from peers import labelled_photos
from probe import Probe, has_probe

from bayes_color.io.dataset import Dataset
from bayes_color.labels import UNLABELLED
from bayes_color.materials.training import calibrate, prepare
from bayes_color.recognition import Recognizer

ROUNDS = 3


def repair(strokes: np.ndarray, truth: np.ndarray, given: np.ndarray, count: int = 3) -> None:
    """Paint strokes of 31x7 pixels in the middles of the largest errors."""
    is_wrong = (given != truth) & (truth != UNLABELLED)
    depth = cv2.distanceTransform(is_wrong.view(np.uint8), cv2.DIST_L2, 3)
    for _ in range(count):
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        stroke = np.s_[max(y - 3, 0) : y + 4, max(x - 15, 0) : x + 16]
        strokes[stroke][truth[stroke] == truth[y, x]] = truth[y, x]
        cv2.circle(depth, (int(x), int(y)), 40, 0, cv2.FILLED)


def rounds(site: str) -> Iterator[tuple[float, float, float]]:
    """Ours on `test/`, ours on the frames of `train/` that have no strokes, and the probe's."""
    taught, whole, test = (Dataset(REAL_DATA / site / k) for k in ("scribbles", "train", "test"))
    prepared, truths = prepare(taught, taught.camera), {frame.name: frame.labels for frame in whole}
    strokes = {frame.name: frame.labels.copy() for frame in taught}
    photos = [photo for photo, _ in labelled_photos(REAL_DATA / site / "scribbles")]
    for _ in range(ROUNDS + 1):
        model = Recognizer(calibrate(prepared, taught.classes, strokes)[0])
        ours = [
            mean_iou((frame.labels, model.recognize(frame.radiance).materials) for frame in frames)
            for frames in (test, [frame for frame in whole if frame.name not in strokes])
        ]
        probe = Probe(list(zip(photos, strokes.values(), strict=True)))
        tests = labelled_photos(REAL_DATA / site / "test")
        yield *ours, mean_iou((truth, probe.predict(photo)) for photo, truth in tests)
        for frame in taught:
            given = model.recognize(frame.radiance).materials
            repair(strokes[frame.name], truths[frame.name], given)


def rows() -> Iterator[tuple]:
    titles = ("bayes_color", "bayes_color, unpainted frames of train/", "DINOv2 probe")
    for site in SITES:
        for title, scores in zip(titles, zip(*rounds(site), strict=True), strict=True):
            yield site, title, *(f"{100 * score:.1f}" for score in scores)


if __name__ == "__main__" and has_real_data("repairs") and has_probe():
    header = ["Set", "Method", *(f"Round {number}" for number in range(ROUNDS + 1))]
    print_table("Rounds of repairs: mean IoU (%)", header, rows())
