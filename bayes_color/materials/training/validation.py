"""Cross-validation: the error to expect, the unknown threshold and the calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials.beliefs import believe
from bayes_color.materials.inference import most_probable
from bayes_color.materials.model import SceneModel
from bayes_color.materials.options import MaterialOptions
from bayes_color.materials.training.frames import Frame
from bayes_color.materials.training.reflectances import Samples
from bayes_color.progress import Progress

_FOLDS = 3
_FRAMES_PER_FOLD = 7
_CELLS_PER_FRAME = 20_000
_FEWEST_UNKNOWN = 200
_FLAGGED_SHARE = 0.02
_THRESHOLD_RANGE = (0.5, 0.9)
_LEVELS = np.linspace(0, 1, 256)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What models said about N labelled cells that they had not learned from."""

    truth: np.ndarray
    given: np.ndarray
    probability: np.ndarray
    unknown: np.ndarray

    @property
    def has_unknown(self) -> bool:
        """Whether enough cells are labelled 0 to learn from."""
        return bool((self.truth == UNKNOWN).sum() >= _FEWEST_UNKNOWN)


def hold_out(
    frames: Sequence[Frame],
    samples: Samples,
    by_place: bool,
    refit: Callable[[Samples, Sequence[Frame]], SceneModel],
    progress: Progress,
) -> HeldOut:
    """Label each part of the data with materials that were learned from the other parts.

    Parts are runs of frames or, `by_place`, stripes through each class's labels: a fixed camera's
    other frames show the very same ground.
    """
    parts = _parts_by_place(frames) if by_place else _parts_by_frame(frames)
    sample_parts = np.empty(len(samples.label), int)
    for number, part in enumerate(parts):
        own = samples.frame == number
        sample_parts[own] = part.ravel()[samples.cell[own]]
    rng, results = np.random.default_rng(0), []
    for fold in progress(range(_FOLDS), "Cross-validating"):
        learned = sample_parts != fold
        # A class that only this part shows cannot be tested, but the model needs it.
        untested = np.setdiff1d(samples.label, samples.label[learned])
        learned |= np.isin(samples.label, untested)
        tested = [number for number, part in enumerate(parts) if (part == fold).any()]
        others = [f for number, f in enumerate(frames) if number not in tested]
        scene = refit(samples.select(learned), others)
        step = -(-len(tested) // _FRAMES_PER_FOLD) or 1
        for number in tested[fold % step :: step]:
            frame = frames[number]
            beliefs = believe(scene, frame.cells, MaterialOptions())
            index = np.flatnonzero(
                (parts[number] == fold) & ~np.isin(frame.labels, [*untested, UNLABELLED])
            )
            index = rng.permutation(index)[:_CELLS_PER_FRAME]
            planes = frame.labels, *most_probable(beliefs.materials), beliefs.unknown
            results.append([plane.ravel()[index] for plane in planes])
    return HeldOut(*map(np.concatenate, zip(*results, strict=True)))


def calibration(held: HeldOut, class_count: int) -> np.ndarray:
    """See `SceneModel.calibration`. With no 0 labels, it is set to flag few known cells."""
    known = held.truth != UNKNOWN
    groups = [held.given == label for label in range(1, class_count + 1)]
    is_right = held.given == held.truth
    right = [_platt(held.probability[own & known], is_right[own & known]) for own in groups]
    if held.has_unknown:
        return np.array([right, [_platt(held.unknown[own], ~known[own]) for own in groups]])
    middle = np.quantile(held.unknown[known], 1 - _FLAGGED_SHARE) if known.any() else 0
    doubt = expit(2 * (_log_odds(_LEVELS) - logit(np.clip(middle, *_THRESHOLD_RANGE))))
    return np.array([right, [doubt] * class_count])


def unknown_threshold(held: HeldOut, doubt: np.ndarray) -> float:
    """The threshold on the cells' calibrated `doubt`, in 255ths, with the least unknown error."""
    if not held.has_unknown or not held.truth.any():
        return 0.5
    missed, kept = (
        np.bincount(doubt[own], minlength=256).cumsum() / own.sum()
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


def _parts_by_frame(frames: Sequence[Frame]) -> list[np.ndarray]:
    return [
        np.broadcast_to(number * _FOLDS // len(frames), frame.labels.shape)
        for number, frame in enumerate(frames)
    ]


def _parts_by_place(frames: Sequence[Frame]) -> list[np.ndarray]:
    parts = []
    for frame in frames:
        part = np.full(frame.labels.shape[::-1], _FOLDS, np.uint8)
        for label in np.flatnonzero(np.bincount(frame.labels.ravel())[:UNLABELLED]):
            own = label == frame.labels.T
            part[own] = np.arange(own.sum()) * _FOLDS // own.sum()
        parts.append(part.T)
    return parts
