"""Sources of evidence, and how cross-validation weighs them into one posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

Samples_contra = TypeVar("Samples_contra", contravariant=True)

# Prior deviations: of a weight as a share of its first value, of the bias, and of one class's bias.
_WEIGHT_SPREAD, _BIAS_SPREAD, _CLASS_SPREAD = 0.5, 1.0, 0.5


class Evidence(Protocol[Samples_contra]):
    """A source of evidence that has been fitted to labelled frames."""

    def log_likelihoods(self, samples: Samples_contra) -> np.ndarray:
        """(n, classes) the log likelihood of each class, relative to that of none of them."""
        ...


@dataclass(frozen=True, eq=False)
class Calibration:
    """Bayes's rule for sources that are neither independent nor exact, so each has a weight.

    Attributes:
        weights: (sources,).
        biases: (classes,) log prior odds.
    """

    weights: np.ndarray
    biases: np.ndarray

    def posterior(self, log_likelihoods: np.ndarray) -> np.ndarray:
        """(n, classes) probabilities from (n, classes, sources). What is left is that of none."""
        odds = log_likelihoods @ self.weights + self.biases
        top = odds.max(axis=1, keepdims=True, initial=0)
        odds = np.exp(odds - top)
        return odds / (odds.sum(axis=1, keepdims=True) + np.exp(-top))

    def refit(
        self, log_likelihoods: np.ndarray, labels: np.ndarray, worth: float = 1.0
    ) -> "Calibration":
        """The most probable calibration given held-out samples, with this one as the prior mean.

        `labels` count from 1, and 0 is none of the classes. A sample is `worth` this share of an
        independent one. No weight becomes negative.
        """
        from scipy.optimize import minimize

        sources, classes = len(self.weights), len(self.biases)
        truth = labels[:, None] == np.arange(1, classes + 1)
        scales = _WEIGHT_SPREAD * self.weights

        def moved(steps: np.ndarray) -> Calibration:
            biases = _BIAS_SPREAD * steps[sources] + _CLASS_SPREAD * steps[sources + 1 :]
            return Calibration(self.weights + scales * steps[:sources], self.biases + biases)

        def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
            posterior = moved(steps).posterior(log_likelihoods)
            right = np.where(labels, (posterior * truth).sum(axis=1), 1 - posterior.sum(axis=1))
            errors = posterior - truth
            slopes = np.r_[
                scales * np.einsum("nc,ncs->s", errors, log_likelihoods),
                _BIAS_SPREAD * errors.sum(),
                _CLASS_SPREAD * errors.sum(axis=0),
            ]
            misfit = -np.log(np.maximum(right, 1e-15)).sum()
            return steps @ steps / 2 + worth * misfit, steps + worth * slopes

        bounds = [(-1 / _WEIGHT_SPREAD, None)] * sources + [(None, None)] * (1 + classes)
        return moved(minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x)


def assign_folds(labels: Sequence[Sequence[int]], count: int) -> np.ndarray:
    """Give each frame a fold from 0 to `count` - 1, given the labels that each one holds.

    A fold is made of whole runs of frames, since neighbours in a video are near copies. Frames are
    first grouped by their rarest label, so that no fold takes all the frames of a class.
    """
    frequency = np.bincount([label for own in labels for label in {*own}], minlength=1)
    groups = np.array([min(sorted(own), key=frequency.__getitem__, default=-1) for own in labels])
    folds, sizes = np.zeros(len(labels), int), np.zeros(count, int)
    for group in np.unique(groups)[::-1]:
        runs = np.array_split(np.flatnonzero(groups == group), count)
        for fold, run in zip(np.argsort(sizes, kind="stable"), runs, strict=True):
            folds[run], sizes[fold] = fold, sizes[fold] + len(run)
    return folds
