"""Cross-validation: each frame is searched by a model that has not seen it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes_color.appearance.evidence import Calibration
from bayes_color.boxes import IGNORED, Boxes, corners_of, match_boxes
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.objects.acquisition.frames import TeachingFrame, TeachingSet
from bayes_color.objects.acquisition.instances import objects_in
from bayes_color.objects.acquisition.report import HeldOutFrame
from bayes_color.objects.candidate import Candidate
from bayes_color.objects.colour.palette import build_palette
from bayes_color.objects.database import KnownObject, ObjectDatabase
from bayes_color.objects.decision import Decisions, is_duplicate
from bayes_color.objects.finder import ObjectFinder
from bayes_color.objects.illumination.estimate import LightModel
from bayes_color.objects.masks import pixel_box
from bayes_color.objects.search import Search
from bayes_color.objects.windows.model import WindowModel
from bayes_color.objects.windows.search import ClassifiedWindows, WindowSearch

# Under the first, a few frames cannot tell finds from noise. The second is the MAP decision.
_THRESHOLDS = (0.2, 0.5)


def search_by_colour(
    teaching: TeachingSet, folds: np.ndarray, databases: Sequence[ObjectDatabase]
) -> list[HeldOutFrame]:
    """Search each frame by colour alone, with the database of its fold."""
    finders = [ObjectFinder(database) for database in databases]

    def search(position: int) -> HeldOutFrame:
        frame = teaching.frames[position]
        labelled = teaching.source[frame.index]
        found = finders[folds[position]].find(labelled.radiance)
        held_out = HeldOutFrame(
            frame.index, frame.name, frame.boxes, found.detections, found.rejected
        )
        return held_out if frame.is_complete else _against_strokes(held_out, labelled.labels)

    return teaching.map(search, range(len(folds)), "Checking colour alone")


def classify_windows(
    teaching: TeachingSet,
    frames: Sequence[TeachingFrame],
    folds: np.ndarray,
    fitted: Sequence[tuple[ObjectDatabase, WindowModel]],
) -> list[list[ClassifiedWindows]]:
    """Each frame's windows, as classified by the patches and the model of its fold."""
    classes = np.arange(1, len(teaching.classes) + 1)
    searches = [WindowSearch(model, LightModel(build_palette(db)), classes) for db, model in fitted]

    def classify(position: int) -> list[ClassifiedWindows]:
        pyramid = teaching.pyramid(frames[position])
        return list(searches[folds[position]].classify(pyramid, np.zeros(pyramid.shape, np.uint8)))

    return teaching.map(classify, range(len(frames)), "Checking on held-out frames")


def calibrate(
    prior: Calibration,
    frames: Sequence[TeachingFrame],
    classified: Sequence[Sequence[ClassifiedWindows]],
) -> tuple[Calibration, np.ndarray]:
    """The calibration that fits the held-out windows, and each class's threshold.

    With calibrated probabilities, F1 is greatest at a threshold of half that greatest F1 (Lipton,
    Elkan and Naryanaswamy, 2014). That is steadier than the best threshold on a few frames.
    """
    classes = len(prior.biases)
    evidence, labels = [np.empty((0, classes, len(prior.weights)))], [np.empty(0, int)]
    for frame, batches in zip(frames, classified, strict=True):
        if not batches:
            continue
        _, corners, own = map(np.concatenate, zip(*batches, strict=True))
        kept: list[int] = []
        chances = prior.posterior(own)
        names = chances.argmax(axis=1)
        for index in np.argsort(-chances.max(axis=1), kind="stable").tolist():
            if not is_duplicate(corners[index], corners[kept], names[kept] == names[index]):
                kept.append(index)
        # Matched whatever their names, so that a wrong name teaches the right one.
        truth, is_object = frame.boxes, ~np.isin(frame.boxes.labels, (UNKNOWN, UNLABELLED))
        nameless = Boxes(truth.corners, np.where(is_object, 1, truth.labels))
        matches = match_boxes(corners[kept], np.ones(len(kept)), nameless, 0)
        evidence.append(own[kept][matches != IGNORED])
        labels.append(np.append(truth.labels, UNKNOWN)[matches[matches != IGNORED]])
    calibration = prior.refit(np.concatenate(evidence), np.concatenate(labels))

    posterior, given = calibration.posterior(np.concatenate(evidence)), np.concatenate(labels)
    wanted = np.bincount(np.concatenate([frame.labels for frame in frames]), minlength=classes + 1)
    right = np.cumsum(given[np.argsort(-posterior, axis=0)] == np.arange(1, classes + 1), axis=0)
    # One more right find, so that a class with few boxes keeps a high threshold.
    scores = 2 * (right + 1) / (np.arange(1, len(given) + 1)[:, None] + wanted[1:] + 2)
    return calibration, np.clip(scores.max(axis=0, initial=0) / 2, *_THRESHOLDS).round(2)


def decide(
    frame: TeachingFrame,
    batches: Sequence[ClassifiedWindows],
    calibration: Calibration,
    objects: Sequence[KnownObject],
) -> HeldOutFrame:
    """What the finder would report of a frame's classified windows."""
    decisions = Decisions(objects, Search(), frame.shape)
    for _, corners, evidence in batches:
        chances = calibration.posterior(evidence)
        for index in np.argsort(-chances.max(axis=1), kind="stable").tolist():
            x0, y0, x1, y1 = pixel_box(corners[index], frame.shape)
            whole = x0, y0, np.ones((y1 - y0, x1 - x0), bool)
            decisions.decide(Candidate((x0, y0), corners[index], chances[index], lambda w=whole: w))  # type: ignore[misc]
    found = decisions.result()
    detections = tuple(replace(detection, mask=None) for detection in found.detections)
    return HeldOutFrame(frame.index, frame.name, frame.boxes, detections, found.rejected)


def _against_strokes(held_out: HeldOutFrame, labels: np.ndarray | None) -> HeldOutFrame:
    """Give each stroke the box of the detection over it, and drop detections on no stroke."""
    assert labels is not None
    (corners, names), detections = objects_in(held_out.truth), []
    for detection in held_out.detections:
        x, y, width, height = detection.box
        under = labels[y : y + height, x : x + width][detection.mask]
        if (under != UNLABELLED).any():
            detections.append(detection)
            box = corners_of(detection.box)
            centres = (corners[:, :2] + corners[:, 2:]) / 2
            is_inside = ((centres >= box[:, :2]) & (centres <= box[:, 2:])).all(axis=1)
            corners[is_inside & np.isin(names, under)] = box
    # Several strokes on one object are one object.
    rows = np.unique(np.c_[corners, names], axis=0)
    return held_out._replace(truth=Boxes(rows[:, :4], rows[:, 4]), detections=tuple(detections))
