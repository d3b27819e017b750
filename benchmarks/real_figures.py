"""The figures of each real set at default settings, for the ablations and the real-data tests.

`python real_figures.py MEASURE` prints one measure's figures as JSON.
"""

import functools
import json
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from harness import REAL_DATA, command
from hdr_measures import (
    doubled_edges,
    left_out_error,
    predicted_codes,
    split_spreads,
    true_response,
)
from roof_events_accuracy import highway_scene
from street_video import video

from bayes_color import hdr
from bayes_color.boxes import IGNORED, corners_of, is_scored, match_boxes
from bayes_color.evaluation.measures import Confusion
from bayes_color.io import Dataset, read_bracket, save_objects, save_scene, write_image
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials import SceneModel
from bayes_color.materials.training import train
from bayes_color.objects import ObjectDatabase, ObjectFinder
from bayes_color.objects.acquisition import acquire
from bayes_color.recognition import Recognizer

MOVING = {
    "street": "street/test",
    "dusk": "street/dusk",
    "trail": "trail/test",
    "water": "water/test",
}
BOXED = ("barrel", "buoys", "cones")
# Each bracket's step in pixels, and the frames that are left out in turn.
BRACKETS = {
    "skyline": (1, (2, 5, 8)),
    "window": (3, (2, 5, 9)),
    "wrong_times": (2, (2, 4)),
    "memorial": (2, (2, 6, 10, 13)),
}
Figures = Iterator[tuple[str, float]]


@functools.cache
def scene_of(teaching: str, backbone: str | None = None, teach_unknown: bool = True) -> SceneModel:
    dataset = Dataset(REAL_DATA / teaching)
    frames = dataset
    if not teach_unknown:
        frames = [replace(f, labels=f.labels | (f.labels == 0) * np.uint8(255)) for f in dataset]
    return train(frames, dataset.classes, dataset.camera, backbone=backbone)[0]


def confusion_of(scene: SceneModel, test: str, **settings: bool) -> Confusion:
    recognizer, confusion = Recognizer(scene, **settings), Confusion()
    for frame in Dataset(REAL_DATA / test):
        confusion.add(frame.labels, recognizer.recognize(frame.radiance).materials)
    return confusion


def f1_of(database: ObjectDatabase, name: str) -> float:
    finder, right, either = ObjectFinder(database), 0, 0
    for frame in Dataset(REAL_DATA / name / "test"):
        found = sorted(finder.find(frame.radiance).detections, key=lambda d: -d.probability)
        boxes, labels = corners_of([d.box for d in found]), [d.label for d in found]
        matches = match_boxes(boxes, labels, frame.boxes)
        right += (matches >= 0).sum()
        either += (matches != IGNORED).sum() + is_scored(frame.boxes).sum()
    return 2 * right / either


def database_of(name: str, backbone: str | None = None) -> ObjectDatabase:
    frames = Dataset(REAL_DATA / name / "train")
    return acquire(frames, frames.classes, frames.camera, backbone)[0]


def bracket_of(name: str, step: int = 1) -> hdr.Bracket:
    bracket = read_bracket(REAL_DATA / "brackets" / name)
    return hdr.Bracket(bracket.stack[bracket.order, ::step, ::step], np.sort(bracket.exposures))


def moving(
    backbone: str | None = None, teachings: tuple = ("train", "scribbles"), **settings: bool
) -> Figures:
    """Mean IoU in percent: the mean of teaching from whole labels and from strokes."""
    for name, test in MOVING.items():
        site = test.partition("/")[0]
        scenes = (scene_of(f"{site}/{part}", backbone, **settings) for part in teachings)
        yield name, 100 * np.mean([confusion_of(scene, test).mean_iou() for scene in scenes])


def wrongly_free() -> Figures:
    """The percentage of unknown pixels that are called drivable with a confidence of 0.9."""
    for name, drivable in ("street", "pavement"), ("dusk", "pavement"), ("water", "water"):
        scene, shares = scene_of(MOVING[name].partition("/")[0] + "/train"), []
        for frame in Dataset(REAL_DATA / MOVING[name]):
            result = Recognizer(scene).recognize(frame.radiance)
            is_free = result.materials == scene.classes.index(drivable) + 1
            shares.append((is_free & (result.confidence >= 230))[frame.labels == UNKNOWN])
        yield name, 100 * np.concatenate(shares).mean()


def fixed() -> Figures:
    """Mean IoU in percent; on highway, the F1 of the changed pixels."""
    for site in ("carpark", "chamonix"):
        yield site, 100 * confusion_of(scene_of(f"{site}/train"), f"{site}/test").mean_iou()
    recognizer, right, either = Recognizer(highway_scene()), 0, 0
    for frame in Dataset(REAL_DATA / "highway/test")[::2]:
        result, is_car = recognizer.recognize(frame.radiance), frame.labels == UNKNOWN
        changed = result.scene_labels and result.scene_labels.changed
        changed = result.materials == UNKNOWN if changed is None else changed
        right += np.count_nonzero(changed & is_car)
        either += np.count_nonzero(changed & (frame.labels != UNLABELLED)) + is_car.sum()
    yield "highway", 200 * right / either


def draws_of(name: str) -> Iterator[ObjectDatabase]:
    """The default database, and three from other random draws. Their F1 differs by up to 0.06."""
    seeded = np.random.default_rng
    yield database_of(name)
    for draw in 1, 2, 3:
        with mock.patch.object(
            np.random, "default_rng", lambda s, d=draw: seeded([d, *np.ravel(s)])
        ):
            database = database_of(name)
        yield database


def boxes() -> Figures:
    """F1 in percent: the mean of four draws."""
    return ((name, 100 * np.mean([f1_of(d, name) for d in draws_of(name)])) for name in BOXED)


def false_finds() -> Figures:
    """Detections in a frame of the other two sets: the mean of four draws."""
    frames = {name: [f.radiance for f in Dataset(REAL_DATA / name / "test")[::2]] for name in BOXED}
    for name in BOXED:
        others = [frame for other in BOXED if other != name for frame in frames[other]]
        finders = map(ObjectFinder, draws_of(name))
        yield name, np.mean([len(f.find(frame).detections) for f in finders for frame in others])


def colours() -> Figures:
    """By colour alone: the chart's patches that are right, and F1 on two boxed sets, in percent."""
    finder, confusion = ObjectFinder(database_of("chart")), Confusion()
    for frame in Dataset(REAL_DATA / "chart/test"):
        confusion.add(frame.labels, finder.find(frame.radiance).labels)
    yield "chart", 100 * (1 - confusion.error())
    for name in ("barrel", "buoys"):
        taught = database_of(name, "none")
        plain = {"learned_as": None, "threshold": None}
        objects = tuple(known.model_copy(update=plain) for known in taught.objects)
        yield name, 100 * f1_of(taught.model_copy(update={"objects": objects}), name)


def left_out() -> Figures:
    """The mean absolute error, in codes, of predicting an exposure from the others."""
    for name, (step, frames) in BRACKETS.items():
        bracket = bracket_of(name, step)
        yield name, np.mean([left_out_error(bracket, k)[0] for k in frames])


def variance(is_calibrated: bool = True) -> Figures:
    """The largest factor by which the stated deviation is off, in any band of brightness."""
    for name in BRACKETS:
        bracket = bracket_of(name)
        camera = hdr.calibrate(bracket) if is_calibrated else hdr.CameraModel.srgb()
        halves = (hdr.fuse(bracket.select(bracket.order[i::2]), camera) for i in (0, 1))
        yield name, np.exp(np.abs(np.log(split_spreads(*halves))).max())


def double_edges() -> Figures:
    """Edges that the middle exposure lacks, in 1,000 pixels."""
    for name in ("handheld", "people"):
        bracket = bracket_of(name)
        camera = hdr.calibrate(bracket)
        mean, response = hdr.fuse(bracket, camera).mean, true_response(camera)
        codes = predicted_codes(mean, bracket.exposures[1], response)
        yield name, doubled_edges(codes, bracket.frames[1])


def milliseconds() -> Figures:
    """CPU time for a photo through `recognize`, start-up aside."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        save_scene(folder / "street.npz", scene_of("street/train"))
        save_objects(folder / "cones.yaml", database_of("cones"))
        for index, photo in enumerate(video((1920, 1080), 30)):
            write_image(folder / "street" / f"{index}.jpg", photo)
        for name, photos, *model in (
            ("street at 1080p", folder / "street", "--scene", folder / "street.npz"),
            ("cones", REAL_DATA / "cones/test/images", "--objects", folder / "cones.yaml"),
        ):
            for run in ("warm", "timed"):
                start = time.process_time()
                command("recognize", photos, *model, "-o", folder / run / name)
            yield name, 1000 * (time.process_time() - start) / len(list(photos.iterdir()))


MEASURES: dict[str, Callable[[], Figures]] = {
    "IoU": moving,
    "IoU, colour alone": functools.partial(moving, "none"),
    "IoU, no label 0": functools.partial(moving, teachings=("train",), teach_unknown=False),
    "Wrongly free": wrongly_free,
    "IoU, fixed": fixed,
    "F1": boxes,
    "False finds": false_finds,
    "F1, colour alone": colours,
    "Codes": left_out,
    "Variance": variance,
    "Variance, as sRGB": functools.partial(variance, False),
    "Double edges": double_edges,
    "Time": milliseconds,
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(json.dumps({name: float(figure) for name, figure in MEASURES[sys.argv[1]]()}))
