"""A frame's light, estimated from its colours by EM, and each patch's likelihood under it.

The light is a mixture of the canonical ones (Matas, equation 9). An affine correction of log colour
covers exposure, lights outside the mixtures, and a camera's tone curve.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayes_color._native.kernels import borrowing_kernel, kernel
from bayes_color.objects.colour.background import KINDS, OBJECT
from bayes_color.objects.colour.likelihood import FREEDOM, patch_likelihoods
from bayes_color.objects.colour.palette import Palette
from bayes_color.objects.illumination.prediction import DAYLIGHT_AXIS

_MOST_SAMPLES, _STEPS = 48, 7
# Colours within this of each other share one vote, so that the pieces of a floor count once.
_SAME_COLOUR = 0.12
_LEVELS = np.linspace(-1.6, 1.6, 9)
# Deviations along the three axes. Of a patch about its prediction, before the frame shows its own:
_SPREAD = np.array([0.17, 0.07, 0.03])
# Of the light about the nearest mixture and level that are tried; it is the start of annealing:
_SEARCH = np.array([0.35, 0.15, 0.07])
# Of the correction's offsets:
_OFFSET = np.array([0.8, 0.15, 0.06])
# A shadow falls on this share of the objects. It is about this much darker, in log units.
_SHADED, _SHADE, _SHADE_SPREAD = 0.1, 1.5, 0.6
# The things of each kind, and the patches with the usual spread, that any frame is taken to hold.
_PRIOR_COUNTS, _PRIOR_PATCHES = np.array([0.45, 0.9, 1.2, 0.9]), 4.0


@dataclass(frozen=True, eq=False)
class PatchLikelihoods:
    """What the light makes of each colour that it was estimated from.

    Attributes:
        expected: (rows, 3) the palette under the light.
        joint: (n, rows) each row's prior times its likelihood. A colour is classified under the light
            that the others imply, or it could pull the light until it matched some patch.
        background: (n,) each colour's density if it is no object.
    """

    expected: np.ndarray
    joint: np.ndarray
    background: np.ndarray


class _Fit(NamedTuple):
    """Where EM ended. Arrays of (3, ...) are by axis, and those of (n, 3) by sample."""

    log_posterior: float
    correction: np.ndarray
    covariance: np.ndarray
    spread: np.ndarray
    rates: np.ndarray
    precision: np.ndarray
    gradient: np.ndarray


class LightModel:
    """A palette's colours under each mixture of its lights."""

    def __init__(self, palette: Palette) -> None:
        self.palette, alone = palette, np.eye(len(palette.lights))
        pairs = itertools.product(itertools.combinations(alone, 2), (0.25, 0.5, 0.75))
        mixtures = np.array([*alone, *(share * a + (1 - share) * b for (a, b), share in pairs)])
        self._expected = palette.coordinates(np.einsum("ml,rlc->mrc", mixtures, palette.colours))
        self._expected[..., 0] -= np.log(mixtures @ np.exp(palette.gains)).mean(axis=1)[:, None]
        self.average = self._expected.mean(axis=0)
        """(rows, 3) the palette under an average light."""
        self.chroma_noise = np.array([0, 1, 1]) * palette.colour_noise**2
        """The variances that the lights' spectra add, beyond what channel gains explain."""
        ranges = np.einsum("ai,ij,aj->a", palette.axes, palette.light_range, palette.axes)
        lit = palette.variances[:, [1, 0, 0]]
        # Each row comes twice from here on: in the frame's light, and then in shade.
        self._variances = np.concatenate(
            [lit, lit + 0.25 * ranges + [_SHADE_SPREAD**2, 0, 0]]
        ).copy()
        # The sky lights a shadow, so it is bluer too.
        shade = palette.axes @ (_SHADE + DAYLIGHT_AXIS)
        self._expected = np.concatenate([self._expected, self._expected - shade], axis=1)
        self._priors = np.outer([1 - _SHADED, _SHADED], palette.priors).ravel()
        self._kinds, self._shares = np.tile(palette.kinds, 2), np.tile(palette.shares, 2)
        # A camera whose taught colours depart far from channel gains has a strong tone curve.
        slopes = (0.5 * np.eye(3) + 0.2) * palette.departure
        self._precisions = np.c_[_OFFSET + np.sqrt(self.chroma_noise), slopes] ** -2.0

    def estimate(
        self, seen: np.ndarray, noise: np.ndarray, sizes: np.ndarray, support: np.ndarray
    ) -> PatchLikelihoods:
        """Estimate the light from a frame's colours.

        Args:
            seen, noise: (n, 3) `Palette.coordinates`, and their variances.
            sizes: (n,) areas in cells.
            support: (n, rows) what else is known: factors on the rows' priors.
        """
        samples, votes = _choose_samples(seen, sizes)
        priors = np.tile(support[samples], 2) * self._priors
        centre = votes @ seen[samples] / votes.sum()
        basis = np.c_[np.ones(len(seen)), seen - centre]
        level = centre[0] - self.average[-1, 0]
        mixture, step = _best_start(
            seen[samples] - [level, 0, 0],
            votes,
            priors * _PRIOR_COUNTS[self._kinds],
            self._expected,
            self._variances + _SEARCH**2 + self.chroma_noise,
        )
        expected, level = self._expected[mixture], level + _LEVELS[step]
        colours = seen[samples], noise[samples], basis[samples], votes, priors
        patches = expected, self._variances, self._kinds, self._shares
        given = colours, patches, _SPREAD**2 + self.chroma_noise, self._precisions
        # The best start may have taken the shade for the light.
        fits = (_Fit(*_refine(start, *given)) for start in (level, level + _SHADE))
        fit = max(fits, key=lambda fit: fit.log_posterior)

        corrected = seen - basis @ fit.correction.T
        variance = ((basis @ fit.covariance) * basis).sum(axis=2).T
        # Leave-one-out residuals and variances, from each sample's leverage.
        variance[samples] /= 1 - np.minimum(variance[samples] * fit.precision, 0.95)
        corrected[samples] += variance[samples] * fit.gradient
        variance = np.ascontiguousarray(variance + fit.spread + noise)
        weights, rows = fit.rates[self._kinds] * self._priors, len(self.average)
        joint = patch_likelihoods(corrected, variance, expected, self._variances) * weights
        joint, others = joint[:, :rows] + joint[:, rows:], self.palette.object_rows
        background = joint[:, others:].sum(axis=1) / weights[self._kinds != OBJECT].sum()
        return PatchLikelihoods(expected[:rows], joint, background + 1e-300)


def _choose_samples(seen: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours to estimate the light from, and the weight of each."""
    largest = np.argsort(-sizes, kind="stable")[: 4 * _MOST_SAMPLES]
    chroma, trust = seen[largest, 1] + 1j * seen[largest, 2], 1 / (1 + 40 / sizes[largest])
    alike = np.exp(-0.5 * np.abs((chroma[:, None] - chroma) / _SAME_COLOUR) ** 2) @ trust
    votes = trust / np.maximum(alike, 1)
    best = np.argsort(-votes * sizes[largest] ** 0.25, kind="stable")[:_MOST_SAMPLES]
    return largest[best], votes[best]


@kernel
def _best_start(
    seen: np.ndarray, votes: np.ndarray, priors: np.ndarray, expected: np.ndarray, var: np.ndarray
) -> tuple[int, int]:
    """The mixture, and the index in `_LEVELS`, under which the colours are most likely."""
    mixtures, rows, _ = expected.shape
    scores, fits = np.zeros((len(_LEVELS), mixtures)), np.empty(mixtures)
    along, across = expected[:, :, 1].T.copy(), expected[:, :, 2].T.copy()
    for sample in range(len(seen)):
        joint, least = np.full(scores.shape, 1e-30), 1e-4 * priors[sample, -1]
        for row in range(rows):
            if priors[sample, row] <= least:
                continue
            for m in range(mixtures):
                squares = (seen[sample, 1] - along[row, m]) ** 2 / var[row, 1]
                squares += (seen[sample, 2] - across[row, m]) ** 2 / var[row, 2]
                fits[m] = 1 / (1 + squares / 6) ** 4
            peak = priors[sample, row] / np.sqrt(var[row, 0] * var[row, 1] * var[row, 2])
            for level in range(len(_LEVELS)):
                misfit = seen[sample, 0] - _LEVELS[level] - expected[mixtures // 2, row, 0]
                weight = peak / (1 + misfit**2 / (4 * var[row, 0])) ** 2
                for m in range(mixtures):
                    joint[level, m] += weight * fits[m]
        for level in range(len(_LEVELS)):
            for m in range(mixtures):
                scores[level, m] += votes[sample] * np.log(joint[level, m])
    best = int(scores.argmax())
    return best % mixtures, best // mixtures


@kernel
def _refine(
    level: float, colours: tuple, patches: tuple, usual: np.ndarray, precisions: np.ndarray
) -> tuple:
    """EM with annealing, from a level of exposure. Returns the fields of a `_Fit`."""
    seen, noise, basis, votes, priors = colours
    steps, covariance, slope = np.zeros((3, 4)), np.empty((3, 4, 4)), np.empty(4)
    corrected, variances = np.empty_like(seen), np.empty_like(seen)
    spread, rates = usual.copy(), _PRIOR_COUNTS.copy()
    for step in range(_STEPS):
        for sample, axis in np.ndindex(seen.shape):
            shift = level * (axis == 0)
            for i in range(4):
                shift += basis[sample, i] * steps[axis, i]
            corrected[sample, axis] = seen[sample, axis] - shift
            annealing = _SEARCH[axis] ** 2 * 0.4**step
            variances[sample, axis] = noise[sample, axis] + spread[axis] + annealing
        score, precision, gradient, counts, squares = _expect(
            corrected, variances, votes, priors, rates, patches
        )
        # The M step is one of Newton's, for each axis.
        for axis in range(3):
            hessian = covariance[axis]
            for i in range(4):
                # Without this term, shrinking all the colours together would always pay.
                jacobian = -votes.sum() * (i == axis + 1)
                restoring = steps[axis, i] * precisions[axis, i]
                score += steps[axis, i] * (jacobian - restoring / 2)
                slope[i], hessian[i], hessian[i, i] = jacobian - restoring, 0, precisions[axis, i]
                for sample in range(len(seen)):
                    slope[i] += gradient[sample, axis] * basis[sample, i]
                    for j in range(4):
                        hessian[i, j] += (
                            precision[sample, axis] * basis[sample, i] * basis[sample, j]
                        )
            _invert(hessian)
            for i, j in np.ndindex(4, 4):
                steps[axis, i] += hessian[i, j] * slope[j]
            if step > 2:
                total = squares[axis] + _PRIOR_PATCHES * usual[axis]
                spread[axis] = total / (squares[3] + _PRIOR_PATCHES)
        for kind in range(KINDS):
            rates[kind] = counts[kind] + _PRIOR_COUNTS[kind]
    steps[0, 0] += level
    return score, steps, covariance, spread, rates, precision, gradient


@borrowing_kernel
def _invert(matrix: np.ndarray) -> None:
    """Invert a small positive definite matrix in place. LAPACK would take seconds to compile."""
    for k in range(len(matrix)):
        pivot, matrix[k, k] = matrix[k, k], 1.0
        for j in range(len(matrix)):
            matrix[k, j] /= pivot
        for i in range(len(matrix)):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0.0
                for j in range(len(matrix)):
                    matrix[i, j] -= factor * matrix[k, j]


@kernel
def _expect(
    seen: np.ndarray,
    noise: np.ndarray,
    votes: np.ndarray,
    priors: np.ndarray,
    rates: np.ndarray,
    patches: tuple,
) -> tuple:
    """The E step.

    Returns:
        The log likelihood; each colour's (n, 3) precision and gradient; the things of each kind;
        and the lit objects' squared misfits along each axis, followed by their number.
    """
    expected, variances, kinds, shares = patches
    likelihoods = patch_likelihoods(seen, noise, expected, variances)
    precision, gradient = np.zeros(seen.shape), np.zeros(seen.shape)
    counts, sums, score = np.zeros(KINDS), np.zeros(4), 0.0
    for sample in range(len(seen)):
        total = 1e-300
        for row in range(len(expected)):
            likelihoods[sample, row] *= priors[sample, row] * rates[kinds[row]]
            total += likelihoods[sample, row]
        score += votes[sample] * np.log(total / rates.sum())
        for row in range(len(expected)):
            share = votes[sample] * likelihoods[sample, row] / total
            if share < 1e-5:
                continue
            squares = 0.0
            for axis in range(3):
                misfit = seen[sample, axis] - expected[row, axis]
                squares += misfit**2 / (noise[sample, axis] + variances[row, axis])
            is_lit_object = kinds[row] == OBJECT and 2 * row < len(expected)
            weight = share * (FREEDOM + 3) / (FREEDOM + squares)
            for axis in range(3):
                misfit = seen[sample, axis] - expected[row, axis]
                own = weight / (noise[sample, axis] + variances[row, axis])
                precision[sample, axis] += own
                gradient[sample, axis] += own * misfit
                sums[axis] += weight * misfit**2 * is_lit_object
            counts[kinds[row]] += share * shares[row]
            sums[3] += share * is_lit_object
    return score, precision, gradient, counts, sums
