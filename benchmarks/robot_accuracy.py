"""How much is wrongly called free, on a car's camera."""

import numpy as np
from harness import REAL_DATA, has_real_data, print_table

from bayes_color.ground import free_pixels
from bayes_color.io.dataset import Dataset
from bayes_color.labels import UNKNOWN
from bayes_color.materials.training import train
from bayes_color.recognition import Recognizer, Validity


def shares(recognizer: Recognizer, frames: Dataset, road: int) -> tuple[float, float, int]:
    """Percent of the 0-pixels and of the road that are called free, and the blind frames."""
    pixels, free, blind = np.zeros(256), np.zeros(256), 0
    for frame in frames:
        result = recognizer.recognize(frame.radiance)
        is_free = free_pixels(result.materials, result.confidence, [road])
        pixels += np.bincount(frame.labels.ravel(), minlength=256)
        free += np.bincount(frame.labels[is_free], minlength=256)
        blind += result.validity is not Validity.OK
    return 100 * free[UNKNOWN] / pixels[UNKNOWN], 100 * free[road] / pixels[road], blind


def main() -> None:
    training = Dataset(REAL_DATA / "street" / "train")
    recognizer = Recognizer(train(training, training.classes, training.camera)[0])
    road = training.classes.index("pavement") + 1
    print_table(
        "Pixels called free, before any ray is stopped (street, default settings)",
        ["Set", "Buildings, signs and road users (%)", "Road (%)", "Blind frames"],
        (
            (name, *shares(recognizer, Dataset(REAL_DATA / "street" / name), road))
            for name in ("test", "dusk")
        ),
    )


if __name__ == "__main__" and has_real_data("free space on street"):
    main()
