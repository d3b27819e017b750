"""Whether the frames that `extract` picks teach more than evenly spaced ones."""

from collections.abc import Iterator

import numpy as np
from harness import REAL_DATA, has_real_data, print_table

from bayes_color.evaluation.measures import Confusion
from bayes_color.evaluation.sampling import describe_light, span
from bayes_color.io import Dataset
from bayes_color.materials.training import train
from bayes_color.recognition import Recognizer


def rows(name: str) -> Iterator[list[object]]:
    teach, test = (Dataset(REAL_DATA / name / part) for part in ("train", "test"))
    lights = np.array([describe_light(frame.radiance) for frame in teach])
    for count in (3, 6):
        spaced = ((np.arange(count) + 0.5) * len(teach) / count).astype(int).tolist()
        choices = (sorted(span(lights, count)), spaced)
        scenes = [train([teach[i] for i in c], teach.classes, teach.camera)[0] for c in choices]
        scores = {Recognizer(scene, no_unknown=True): Confusion() for scene in scenes}
        for frame in test:
            for recognizer, confusion in scores.items():
                confusion.add(frame.labels, recognizer.recognize(frame.radiance).materials)
        yield [name, count, *(100 * confusion.error() for confusion in scores.values())]


if __name__ == "__main__" and has_real_data("the choice of frames"):
    print_table(
        "Material error on the test frames, %",
        ["Set", "Frames trained on", "Spanning the light", "Evenly spaced"],
        (row for name in ("carpark", "chamonix", "street") for row in rows(name)),
    )
