"""Cross-validation: the error to expect, the sources' weights, and the calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from bayes_color._native.threads import map_threads
from bayes_color.appearance.evidence import Calibration
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials.appearance import AppearanceScores, colour_odds, join
from bayes_color.materials.inference import calibrated, most_probable, neighbourhood
from bayes_color.materials.model import SceneModel
from bayes_color.materials.options import MaterialOptions
from bayes_color.materials.posterior import ColourPosterior, infer
from bayes_color.materials.training.fitting import Fitting
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.progress import Progress

# These bound the time that validation takes.
_FOLDS, _FRAMES_PER_FOLD, _CELLS_PER_FRAME = 3, 7, 20_000
# The sources are weighed on this many cells of a frame, which count as far fewer. Held-out frames
# share their site with the rest, and overrate colour, which changes most from place to place.
_WEIGHING_CELLS, _INDEPENDENT_CELLS = 300, 1
# With fewer cells labelled 0, the threshold is set to flag this share of the known ones instead.
_FEWEST_UNKNOWN, _FLAGGED_SHARE, _THRESHOLD_RANGE = 200, 0.02, (0.5, 0.9)
_LEVELS = np.linspace(0, 1, 256)


@dataclass(frozen=True, eq=False)
class HeldOutCells:
    """What models said about N labelled cells that they had not learned from."""

    truth: np.ndarray
    given: np.ndarray
    probability: np.ndarray
    unknown: np.ndarray

    @property
    def has_unknown(self) -> bool:
        """Whether enough cells are labelled 0 to learn from."""
        return bool((self.truth == UNKNOWN).sum() >= _FEWEST_UNKNOWN)


class _Tested(NamedTuple):
    """A frame under the model of one fold, with the flat indices of the cells to count."""

    frame: TrainingFrame
    chosen: np.ndarray
    colour: ColourPosterior
    scores: AppearanceScores | None


def is_by_place(model: Fitting) -> bool:
    """Whether stripes of each class are held out, and not runs of frames.

    A fixed camera's other frames show the very same ground.
    """
    return model.site is not None or len(model.labelled) < _FOLDS


def cross_validate(
    model: Fitting, progress: Progress
) -> tuple[SceneModel, HeldOutCells, np.ndarray]:
    """The calibrated scene, its held-out cells, and which of those are flagged as unknown."""
    frames = model.labelled
    parts = _parts_by_place(frames) if is_by_place(model) else _parts_by_frame(frames)
    results: list = map_threads(
        lambda fold: model.scene() if fold < 0 else _test_fold(model, parts, fold),
        range(-1, _FOLDS),
        progress,
        "Fitting and cross-validating",
    )
    scene, tested = results[0], [one for fold in results[1:] for one in fold]
    if scene.appearance is None:
        held = _held_out(scene, tested, [one.colour.labels for one in tested])
        curves = calibration(held, len(scene.classes))
        p_unknown = calibrated(curves[1], held.given, held.unknown)
        threshold = unknown_threshold(held, p_unknown)
        scene = replace(scene, unknown_threshold=threshold, calibration=curves)
        return scene, held, p_unknown > 255 * threshold

    weighed, priors = scene.appearance.calibration, np.ones(len(scene.classes) + 1)
    # Strokes lie where a material is plain to see, and would make the weights overconfident.
    if not is_by_place(model) and is_dense(frames):
        weighed = _weigh_sources(weighed, tested)
    joints = [join(one.scores, one.colour.labels, weighed, priors) for one in tested if one.scores]
    held = _held_out(scene, tested, joints)
    scene = replace(scene, appearance=replace(scene.appearance, calibration=weighed))
    return scene, held, held.unknown > scene.unknown_threshold


def is_dense(frames: Sequence[TrainingFrame]) -> bool:
    """Whether the frames are labelled all over, and not with strokes or patches."""
    return bool(np.mean([(frame.labels != UNLABELLED).mean() for frame in frames]) > 0.5)


def _test_fold(model: Fitting, parts: Sequence[np.ndarray], fold: int) -> list[_Tested]:
    """Label one part of the data with a model that was learned from the other parts."""
    frames, rng = model.labelled, np.random.default_rng(fold)
    samples, held_out = model.samples, [part == fold for part in parts]
    learned = samples.label[~model.is_held_out(held_out)]
    # A class that only this part shows cannot be tested, but the model needs it.
    is_tested = np.isin(np.arange(256), learned)
    held_out = [
        mask & is_tested[frame.labels] for mask, frame in zip(held_out, frames, strict=True)
    ]
    numbers, results = [number for number, mask in enumerate(held_out) if mask.any()], []
    scene, step = model.scene(held_out), -(-len(numbers) // _FRAMES_PER_FOLD) or 1
    for number in numbers[fold % step :: step]:
        frame, scores = frames[number], None
        if scene.appearance and model.prepared.views:
            scores = scene.appearance.scores(
                model.prepared.views.views[model.frames.index(frame)].maps
            )
        index = rng.permutation(np.flatnonzero(held_out[number]))[:_CELLS_PER_FRAME]
        results.append(_Tested(frame, index, infer(scene, frame.cells, MaterialOptions()), scores))
    return results


def _held_out(
    scene: SceneModel, tested: Sequence[_Tested], posteriors: Sequence[np.ndarray]
) -> HeldOutCells:
    """The answers for the chosen cells, from each frame's (labels, h, w) posterior."""
    rows = [[np.empty(0, kind) for kind in (np.uint8, np.uint8, np.float32, np.float32)]]
    for one, joint in zip(tested, posteriors, strict=True):
        materials, unknown = neighbourhood(one.frame.cells, scene).make_coherent(joint)
        planes = one.frame.labels, *most_probable(materials), unknown
        rows.append([plane.ravel()[one.chosen] for plane in planes])
    return HeldOutCells(*map(np.concatenate, zip(*rows, strict=True)))


def _weigh_sources(prior: Calibration, tested: Sequence[_Tested]) -> Calibration:
    evidence, labels = [], []
    for frame, index, colour, scores in tested:
        assert scores is not None
        index, size = index[:_WEIGHING_CELLS], frame.labels.shape[::-1]
        odds = [cv2.resize(plane, size).ravel()[index] for plane in scores.odds]
        by_colour = colour_odds(colour.labels.reshape(len(colour.labels), -1)[:, index])
        evidence.append(np.transpose([odds, by_colour]))
        labels.append(frame.labels.ravel()[index])
    worth = _INDEPENDENT_CELLS / _WEIGHING_CELLS
    return prior.refit(np.concatenate(evidence), np.concatenate(labels), worth) if tested else prior


def calibration(held: HeldOutCells, class_count: int) -> np.ndarray:
    """See `SceneModel.calibration`. With no 0 labels, it is set to flag few known cells."""
    known = held.truth != UNKNOWN
    groups = [held.given == label for label in range(1, class_count + 1)]
    is_right = held.given == held.truth
    right = [_platt(held.probability[own & known], is_right[own & known]) for own in groups]
    if held.has_unknown:
        return np.array([right, [_platt(held.unknown[own], ~known[own]) for own in groups]])
    middle = np.quantile(held.unknown[known], 1 - _FLAGGED_SHARE) if known.any() else 0
    p_unknown = expit(2 * (_log_odds(_LEVELS) - logit(np.clip(middle, *_THRESHOLD_RANGE))))
    return np.array([right, [p_unknown] * class_count])


def unknown_threshold(held: HeldOutCells, p_unknown: np.ndarray) -> float:
    """The threshold on the calibrated `p_unknown`, in 255ths, with the least unknown error."""
    if not held.has_unknown or not held.truth.any():
        return 0.5
    missed, kept = (
        np.bincount(p_unknown[own], minlength=256).cumsum() / own.sum()
        for own in (held.truth == UNKNOWN, held.truth != UNKNOWN)
    )
    # Of equally good thresholds, the middle one is the safest.
    best = np.flatnonzero(kept - missed >= (kept - missed).max() - 1e-3)
    return float(np.clip((best[len(best) // 2] + 0.5) / 255, 0.05, 0.95))


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, 0.002, 0.998))


def _platt(raw: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """A logistic curve through the outcomes, which a weak prior draws to the raw probability."""
    levels = np.round(255 * raw).astype(int)
    totals = np.bincount(levels, minlength=256) / max(len(raw), 1)
    hits = np.bincount(levels, outcomes, minlength=256) / max(len(raw), 1)
    odds = _log_odds(_LEVELS)

    def cost(curve: np.ndarray) -> float:
        fitted = curve[0] * odds + curve[1]
        misfit = totals @ np.logaddexp(0, fitted) - hits @ fitted
        return float(misfit + 1e-3 * ((curve[0] - 1) ** 2 + curve[1] ** 2))

    slope, offset = minimize(cost, [1.0, 0.0], bounds=[(0.1, 5), (-5, 5)]).x
    return expit(slope * odds + offset)


def _parts_by_frame(frames: Sequence[TrainingFrame]) -> list[np.ndarray]:
    return [
        np.broadcast_to(number * _FOLDS // len(frames), frame.labels.shape)
        for number, frame in enumerate(frames)
    ]


def _parts_by_place(frames: Sequence[TrainingFrame]) -> list[np.ndarray]:
    parts = []
    for frame in frames:
        part = np.full(frame.labels.shape[::-1], _FOLDS, np.uint8)
        for label in np.flatnonzero(np.bincount(frame.labels.ravel())[:UNLABELLED]):
            own = label == frame.labels.T
            part[own] = np.arange(own.sum()) * _FOLDS // own.sum()
        parts.append(part.T)
    return parts
