"""Teaching objects from labelled frames."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayes_color._native.threads import fitting
from bayes_color.appearance import Backbone, load_backbone
from bayes_color.appearance.evidence import assign_folds
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.labels import LabelledFrame
from bayes_color.limits import MAX_CLASSES
from bayes_color.objects.acquisition import validation
from bayes_color.objects.acquisition.colours import fit_colours
from bayes_color.objects.acquisition.frames import TeachingSet
from bayes_color.objects.acquisition.instances import objects_in
from bayes_color.objects.acquisition.report import HeldOutFrame, Report, Score
from bayes_color.objects.acquisition.training import fit_models
from bayes_color.objects.database import ObjectDatabase
from bayes_color.progress import Progress, silent

# Each fold costs a fit. Boxes lower than this fit no window of attention.
_FOLDS, _LOWEST = 3, 12


def acquire(
    frames: Sequence[LabelledFrame],
    classes: Sequence[str],
    camera: CameraModel,
    backbone: Backbone | str | Path | None = None,
    progress: Progress = silent,
    *,
    is_quick: bool = False,
) -> tuple[ObjectDatabase, Report]:
    """Teach objects from boxes, masks or strokes, and cross-validate the result.

    Args:
        frames: Such as an `io.Dataset`. They are read several times, from several threads.
        classes: The names of labels 1, 2, ...
        camera: The model that the frames came through.
        backbone: One that is loaded, or a choice for `load_backbone`; None for the default.
        is_quick: Hold nothing out: a draft to look at while labelling. It is not calibrated.
    """
    if len({*classes}) < len(classes) or not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(f"there must be 1 to {MAX_CLASSES} classes, each with a name of its own")
    is_default = backbone is None
    if isinstance(backbone, str | Path):
        backbone = load_backbone(backbone)
    with fitting():
        teaching = TeachingSet(frames, classes, camera, progress)
        folds = np.zeros(len(teaching.frames), int) if is_quick else _folds(teaching)
        subsets = [folds != fold for fold in range(-1, folds.max() + 1 if folds.any() else 0)]
        database, *by_fold = teaching.map(
            lambda subset: _fit_colours(teaching, subset), subsets, "Finding patches"
        )
        held_out = validation.search_by_colour(teaching, folds, by_fold) if by_fold else []
        notes = _notes(teaching, database, bool(by_fold))
        by_colour = Report(classes, held_out).total
        complete = [f for f in teaching.frames if f.is_complete and len(f.labels)]
        is_boxed = any(frame.is_boxed for frame in complete)
        if not complete:
            notes.append(
                "The labels are strokes, which show no whole object, so colour decides alone. "
                "Draw boxes to teach appearance too."
            )
        elif not is_boxed and not (by_colour.missed or by_colour.invented):
            notes += ["Colour alone made no mistake on held-out frames."] * bool(by_fold)
        else:
            network = load_backbone() if is_default else backbone
            if is_default and network is None:
                notes.append("The backbone could not be had, so this is taught on colour alone.")
            learned, checked = _learn(teaching, folds, database, by_fold, network, is_quick)
            if checked and _is_better(by_colour, Report(classes, checked).total):
                notes.append("Colour alone did clearly better on held-out frames than appearance.")
            else:
                database, held_out = learned, checked
    seen = tuple(sorted(set(getattr(frames, "fingerprints", ()))))
    report = Report(classes, held_out, notes, [frame.tiles for frame in teaching.frames])
    return database.model_copy(update={"trained_on": seen}), report


def _is_better(first: Score, second: Score) -> bool:
    """Whether the first has the higher F1, and fewer mistakes by more than chance would give."""
    fewer, more = first.missed + first.invented, second.missed + second.invented
    return first.f1 > second.f1 and more - fewer > np.sqrt(more + fewer + 4)


def _folds(teaching: TeachingSet) -> np.ndarray:
    """Each frame's fold. All are 0 if only one frame holds an object."""
    labels = [[tile.label for tile in frame.tiles if tile.label] for frame in teaching.frames]
    return assign_folds(labels, min(_FOLDS, sum(map(bool, labels))))


def _fit_colours(teaching: TeachingSet, is_used: np.ndarray) -> ObjectDatabase:
    tiles = [teaching.frames[index].tiles for index in np.flatnonzero(is_used)]
    return fit_colours(tiles, teaching.classes, teaching.camera)


def _learn(
    teaching: TeachingSet,
    folds: np.ndarray,
    database: ObjectDatabase,
    by_fold: Sequence[ObjectDatabase],
    backbone: Backbone | None,
    is_quick: bool,
) -> tuple[ObjectDatabase, list[HeldOutFrame]]:
    """The database with what the boxes teach, and what that finds in held-out frames."""
    frames = [frame for frame in teaching.frames if frame.is_complete]
    folds = folds[[frame.is_complete for frame in teaching.frames]]
    used = {fold for fold, frame in zip(folds, frames, strict=True) if len(frame.labels)}
    count = len(by_fold) if len(used) > 1 else 0
    subsets = [np.flatnonzero(folds != fold) for fold in range(-1, count)]
    model, *models = fit_models(teaching, frames, subsets, backbone, is_quick)
    calibration, thresholds = model.calibration, np.full(model.classes, 0.5)
    if models:
        fitted = list(zip(by_fold, models, strict=True))
        classified = validation.classify_windows(teaching, frames, folds, fitted)
        calibration, thresholds = validation.calibrate(calibration, frames, classified)

    boxed = {label for frame in frames for label in frame.labels.tolist()}
    objects = tuple(
        known.model_copy(update={"learned_as": k, "threshold": thresholds.item(k - 1)})
        if k in boxed
        else known
        for k, known in enumerate(database.objects, start=1)
    )
    held_out = []
    if models:
        pairs = zip(frames, classified, strict=True)
        held_out = [validation.decide(*pair, calibration, objects) for pair in pairs]
    learned = replace(model, calibration=calibration).to_bytes()
    return database.model_copy(update={"objects": objects, "learned": learned}), held_out


def _notes(teaching: TeachingSet, database: ObjectDatabase, is_validated: bool) -> list[str]:
    total, labelled, used = len(teaching.source), teaching.labelled, len(teaching.frames)
    notes = [f"{total - labelled} of the {total} frames have no labels."] * (labelled < total)
    if used < labelled:
        notes.append(f"Taught from {used} of the {labelled} labelled frames, evenly spread.")
    for label, known in enumerate(database.objects, start=1):
        count = sum(label in frame.labels for frame in teaching.frames)
        if not count:
            notes.append(f"'{known.name}' is labelled in no frame, so it will never be found.")
        elif count == 1 and is_validated:
            notes.append(f"'{known.name}' is in one frame only, so it counts as missed there.")
    boxes = np.concatenate(
        [objects_in(f.boxes)[0] for f in teaching.frames if f.is_complete] or [np.empty((0, 4))]
    )
    if low := np.count_nonzero(boxes[:, 3] - boxes[:, 1] < _LOWEST):
        notes.append(
            f"{low} of {len(boxes)} boxes are under {_LOWEST} pixels high, and seldom found."
        )
    if not is_validated:
        notes.append("Only one frame holds an object, so nothing was checked. Label five or more.")
    return notes
