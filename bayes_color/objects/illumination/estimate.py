"""A frame's light, estimated from its colours by EM, and each patch's likelihood under it.

The light is a mixture of the canonical ones (Matas, equation 9). An affine correction of log colour
covers exposure, lights outside the mixtures, and a camera's tone curve.
"""

import itertools
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.objects.colour.background import OBJECT
from bayes_color.objects.colour.likelihood import FREEDOM, patch_likelihoods
from bayes_color.objects.colour.palette import Palette
from bayes_color.objects.illumination.prediction import DAYLIGHT_AXIS

# These bound the time: the illuminant samples, and the steps of EM.
_MOST_SAMPLES, _STEPS = 48, 7
# Colours within this of each other share their weight, so a floor in many regions counts once.
_SAME_COLOUR = 0.12
# The exposures that are tried, in log units about the frame's mean.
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
    """The likelihoods of a frame's colours under its estimated light.

    Attributes:
        expected: (rows, 3) the palette under the light.
        joint: (n, rows) each row's prior times its likelihood.
        background: (n,) each colour's density if it is no object.
    """

    expected: np.ndarray
    joint: np.ndarray
    background: np.ndarray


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
        self, seen: np.ndarray, sizes: np.ndarray, support: np.ndarray
    ) -> PatchLikelihoods:
        """Estimate the light from a frame's colours.

        Args:
            seen: (n, 3) `Palette.coordinates`.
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
        # The best start may have taken the shade for the light.
        fits = (
            self._refine(start, seen[samples], basis[samples], votes, priors, expected)
            for start in (level, level + _SHADE)
        )
        _, correction, covariance, spread, rates, precision, gradient = max(fits, key=itemgetter(0))
        corrected = seen - basis @ correction.T
        variance = ((basis @ covariance) * basis).sum(axis=2).T
        # Leave-one-out, by each sample's leverage: or a lone colour would move the light to match.
        variance[samples] /= 1 - np.minimum(variance[samples] * precision, 0.95)
        corrected[samples] += variance[samples] * gradient
        variance = np.ascontiguousarray(variance + spread)
        weights, rows = rates[self._kinds] * self._priors, len(self.average)
        joint = patch_likelihoods(corrected, variance, expected, self._variances) * weights
        joint, others = joint[:, :rows] + joint[:, rows:], self.palette.object_rows
        background = joint[:, others:].sum(axis=1) / weights[self._kinds != OBJECT].sum()
        return PatchLikelihoods(expected[:rows], joint, background + 1e-300)

    def _refine(
        self,
        level: float,
        seen: np.ndarray,
        basis: np.ndarray,
        votes: np.ndarray,
        priors: np.ndarray,
        expected: np.ndarray,
    ) -> tuple:
        """EM with annealing, from a level of exposure.

        Returns:
            The log posterior, the (3, 4) correction, its (3, 4, 4) covariance, the patches'
            variances, the rate of each kind of thing, and the samples' precisions and gradients.
        """
        usual, start = _SPREAD**2 + self.chroma_noise, np.outer([level, 0, 0], [1, 0, 0, 0])
        seen, patches = seen - start[:, 0], (self._variances, self._kinds, self._shares)
        correction, spread, rates = np.zeros((3, 4)), usual, _PRIOR_COUNTS
        # Without this term, shrinking all the colours together would always pay.
        jacobian = -votes.sum() * np.eye(3, 4, 1)
        for step in range(_STEPS):
            variances = np.tile(spread + _SEARCH**2 * 0.4**step, (len(seen), 1))
            score, precision, gradient, counts, squares = _expect(
                seen - basis @ correction.T, variances, votes, priors, rates, expected, patches
            )
            score += (correction * (jacobian - correction * self._precisions / 2)).sum()
            # The M step is one of Newton's, for each axis.
            hessian = (basis.T * precision.T[:, None]) @ basis
            covariance = np.linalg.inv(hessian + self._precisions[:, None] * np.eye(4))
            slope = gradient.T @ basis + jacobian - correction * self._precisions
            correction, rates = correction + (covariance @ slope[..., None])[..., 0], counts
            if step > 2:
                spread = (squares[:3] + _PRIOR_PATCHES * usual) / (squares[3] + _PRIOR_PATCHES)
        return score, start + correction, covariance, spread, rates, precision, gradient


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
def _expect(
    seen: np.ndarray,
    noise: np.ndarray,
    votes: np.ndarray,
    priors: np.ndarray,
    rates: np.ndarray,
    expected: np.ndarray,
    patches: tuple,
) -> tuple:
    """The E step.

    Returns:
        The log likelihood; each colour's (n, 3) precision and gradient; the things of each kind;
        and the lit objects' squared misfits along each axis, followed by their number.
    """
    variances, kinds, shares = patches
    likelihoods = patch_likelihoods(seen, noise, expected, variances)
    precision, gradient = np.zeros(seen.shape), np.zeros(seen.shape)
    counts, sums, score = _PRIOR_COUNTS.copy(), np.zeros(4), 0.0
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
