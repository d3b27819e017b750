"""Cars reported and false detections on a rooftop camera, beside OpenCV's MOG2."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from harness import REAL_DATA, has_real_data, print_table

from bayes_color.io.dataset import Dataset
from bayes_color.io.formats.images import read_photo
from bayes_color.labels import UNKNOWN
from bayes_color.materials.training import train
from bayes_color.recognition import Recognizer

Box = tuple[int, int, int, int]
# A box over most of the view must not count for the cars in it.
LEAST_CAR_SHARE_OF_BOX = 0.1


class Score:
    """A blob of car pixels is reported when boxes cover half of it."""

    def __init__(self) -> None:
        self.reported: list[bool] = []
        self.on_empty_frames: list[int] = []

    def add(self, truth: np.ndarray, boxes: Sequence[Box]) -> None:
        """Count one frame."""
        cars = truth == UNKNOWN
        if not cars.any():
            self.on_empty_frames.append(len(boxes))
            return
        covered = np.zeros_like(cars)
        for x, y, width, height in boxes:
            window = np.s_[y : y + height, x : x + width]
            covered[window] |= cars[window].mean() >= LEAST_CAR_SHARE_OF_BOX
        blobs = cv2.connectedComponents(cars.view(np.uint8))[1]
        self.reported += list(
            np.bincount(blobs[cars], covered[cars])[1:] >= np.bincount(blobs[cars])[1:] / 2
        )

    def row(self, name: str) -> tuple[str, str, float, float]:
        """The table's row."""
        count = f"{sum(self.reported)} of {len(self.reported)}"
        return name, count, 100 * np.mean(self.reported), np.mean(self.on_empty_frames)


def ours(training: Dataset, test: Dataset) -> tuple:
    recognizer, score = Recognizer(train(training, training.classes, training.camera)[0]), Score()
    for frame in test:
        score.add(frame.labels, [d.box for d in recognizer.recognize(frame.radiance).detections])
    return score.row("bayes_color, default settings")


def mog2(training: Dataset, test: Dataset) -> Iterator[tuple]:
    """Taught the same frames, with its own shadow detection, at several sizes of blob."""
    model = cv2.createBackgroundSubtractorMOG2(len(training))
    for path in training.paths.values():
        model.apply(read_photo(path))
    scores = {area: Score() for area in (100, 400, 1600)}
    for frame, path in zip(test, test.paths.values(), strict=True):
        mask = (model.apply(read_photo(path), learningRate=0) == 255).view(np.uint8)
        for step in (cv2.MORPH_OPEN, cv2.MORPH_CLOSE):
            mask = cv2.morphologyEx(mask, step, np.ones((5, 5), np.uint8))
        blobs = cv2.connectedComponentsWithStats(mask)[2][1:]
        for area, score in scores.items():
            score.add(frame.labels, blobs[blobs[:, cv2.CC_STAT_AREA] >= area, :4])
    return (score.row(f"MOG2, blobs of {area} pixels or more") for area, score in scores.items())


if __name__ == "__main__" and has_real_data("cars on carpark"):
    sets = [Dataset(REAL_DATA / "carpark" / name) for name in ("train", "test")]
    print_table(
        "Cars on carpark/test",
        ["Detector", "Car blobs reported", "%", "Detections on an empty frame"],
        [ours(*sets), *mog2(*sets)],
    )
