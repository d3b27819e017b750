"""Events on a rooftop camera's photos, and track ids in a video of traffic."""

import time
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
from harness import REAL_DATA, has_real_data, print_table

from bayes_color.io.dataset import Dataset
from bayes_color.io.photo_times import photo_times
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials import SceneModel
from bayes_color.materials.training import train
from bayes_color.recognition import Recognizer, Stream

# A `left` is false if this much of its box is still car.
STILL_CAR = 0.4
# An arrival is a piece of car of this many pixels, this far from every car in the frame before.
LEAST_ARRIVAL, DRIFT = 300, 6
# It raises `appeared` if half of it lies in the box of an event that is a tenth new car or more.
LEAST_NEW_SHARE_OF_BOX = 0.1


def window(box: tuple[int, int, int, int]) -> tuple[slice, slice]:
    x, y, width, height = box
    return np.s_[y : y + height, x : x + width]


def score_events(scene: SceneModel, test: Dataset) -> Counter[str]:
    """Counts of true and false events, and the seconds that the stream took."""
    stream, times, counts = Stream(Recognizer(scene)), photo_times(test.paths), Counter[str]()
    stream.recognizer.warm_up()
    day, before = "", np.empty(0, np.uint8)
    for frame in test:
        start = time.perf_counter()
        events = stream.recognize(frame.radiance, times[frame.name] / 1e9).events
        counts["seconds"] += time.perf_counter() - start
        cars = frame.labels == UNKNOWN
        appeared = [window(e.detection.box) for e in events if e.kind == "appeared"]
        left = [window(e.detection.box) for e in events if e.kind == "left"]
        counts["left"] += len(left)
        counts["false left"] += sum(cars[box].mean() >= STILL_CAR for box in left)
        counts["empty frames"] += not cars.any()
        counts["appeared in empty frames"] += 0 if cars.any() else len(appeared)
        if frame.name[:10] == day:
            new = cars & ~cv2.dilate(before, np.ones((2 * DRIFT + 1,) * 2, np.uint8)).view(bool)
            boxed = np.zeros_like(new)
            for box in appeared:
                boxed[box] |= new[box].mean() >= LEAST_NEW_SHARE_OF_BOX
            pieces = cv2.connectedComponents(new.view(np.uint8))[1][new]
            areas, covered = np.bincount(pieces), np.bincount(pieces, boxed[new])
            counts["arrivals"] += int((areas >= LEAST_ARRIVAL).sum())
            counts["raised"] += int(((areas >= LEAST_ARRIVAL) & (2 * covered >= areas)).sum())
        day, before = frame.name[:10], cars.view(np.uint8)
    return counts


def highway_scene() -> SceneModel:
    """Its training frames have no labels, so a patch of road and one of trees are added."""
    frames, labels = Dataset(REAL_DATA / "highway/train"), np.full((240, 320), UNLABELLED, np.uint8)
    labels[200:230, 120:200], labels[20:80, 10:60] = 1, 2
    return train([replace(f, labels=labels) for f in frames], ("road", "trees"), frames.camera)[0]


def score_tracks(scene: SceneModel, post_rows: int = 0, missing: int = 0) -> tuple[int, int, int]:
    """The cars that cross the middle of the road, those that keep their id, and the events.

    Args:
        post_rows: The height of a simulated bar across the view, which shows the empty road.
        missing: One frame in this many shows no car at all.
    """
    frames = list(Dataset(REAL_DATA / "highway/test"))
    empty = np.median([frame.radiance.mean for frame in frames], axis=0)
    stream, cars, ids, appeared = Stream(Recognizer(scene)), np.zeros((240, 320), int), {}, 0
    for index, frame in enumerate(frames):
        cars = _follow_truth(cars, frame.labels == UNKNOWN, index)
        mean, is_missed = frame.radiance.mean.copy(), missing and index % missing == missing - 1
        hidden = np.s_[:] if is_missed else np.s_[120 : 120 + post_rows]
        mean[hidden] = empty[hidden]
        result = stream.recognize(replace(frame.radiance, mean=mean), index / 10)
        appeared += sum(event.kind == "appeared" for event in result.events)
        for found in result.detections:
            under = np.bincount(cars[window(found.box)][found.mask], minlength=2)
            if under[1:].max() > found.area / 3:
                ids.setdefault(under[1:].argmax(), []).append((found.centroid[1], found.track_id))
    ends = [
        ([id_ for y, id_ in path if y < 100][-1:], [id_ for y, id_ in path if y > 170][:1])
        for path in ids.values()
    ]
    crossed = [first == last for first, last in ends if first and last]
    return len(crossed), sum(crossed), appeared


def _follow_truth(before: np.ndarray, is_car: np.ndarray, index: int) -> np.ndarray:
    """Numbers the true blobs. One keeps the number that it overlaps most in the frame before."""
    count, blobs = cv2.connectedComponents(is_car.view(np.uint8))
    numbers = np.zeros(count, int)
    for blob in np.argsort(-np.bincount(blobs.ravel())[1:]) + 1:
        overlap = np.bincount(before[blobs == blob], minlength=2)
        best = overlap[1:].argmax() + 1
        numbers[blob] = best if overlap[best] and best not in numbers else 100 * index + blob
    return numbers[blobs]


if __name__ == "__main__" and has_real_data("events on carpark and highway"):
    training, test = (Dataset(REAL_DATA / "carpark" / name) for name in ("train", "test"))
    rows = []
    for title, backbone in (("Default", None), ("--backbone none", "none")):
        scene = train(training, training.classes, training.camera, backbone=backbone)[0]
        n = score_events(scene, test)
        shares = ("false left", "left"), ("raised", "arrivals")
        cells = [f"{n[part]} of {n[whole]}" for part, whole in shares]
        false = f"{n['appeared in empty frames']} in {n['empty frames']}"
        rows.append((title, *cells, false, 1000 * n["seconds"] / len(test)))
    columns = ["Scene", "False left", "Arrivals raised", "Appeared in empty frames", "ms a frame"]
    print_table("Events on carpark/test", columns, rows)
    scene = highway_scene()
    cases = {"As filmed": (0, 0), "One frame in 5 missed": (0, 5), "Behind a bar": (30, 0)}
    rows = [(title, *score_tracks(scene, *case)) for title, case in cases.items()]
    print_table("Tracks on highway/test", ["Video", "Cars", "Kept their id", "Appeared"], rows)
