"""How well each region's candidates fit under a given light."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel
from bayes_color.objects.evidence import Evidence
from bayes_color.objects.light_field import SHADED, Lighting, Paints
from bayes_color.objects.likelihood import entries, fit_colour

PULL, PRECISION, SQUARED_PULL = 0, 3, 9
"""Where the sums in `Scorer.moments` begin."""
_RED, _GREEN, _BLUE, _CHANNEL, _LEVEL, _CHANCE, _DENSITY = range(7)


class Scorer(NamedTuple):
    """Scores the same regions under one light after another, in arrays that it reuses.

    Attributes:
        moments: (regions, states, 15) sums over the candidates, weighted by their last scores: of
            the misfit's pull, of its precision, and of the pull's outer product.
        lanes: Scratch space.
    """

    evidence: Evidence
    lighting: Lighting
    moments: np.ndarray
    lanes: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, paints: Paints) -> "Scorer":
        """Room for some regions."""
        lighting = Lighting.of(evidence, paints)
        count, places, _ = lighting.expected.shape
        return cls(evidence, lighting, np.empty((count, 2, 15)), np.zeros((7, places)))

    def score(self, paints: Paints, priors: np.ndarray) -> np.ndarray:
        """The (regions, K) prior times likelihood of each candidate, in shadow or not."""
        joint = priors.copy()
        weigh_by_likelihood(self, paints.variances, joint)
        return joint


@inlined_kernel
def _add(sums: tuple, weight: float, first: float, second: float, third: float) -> tuple:
    return sums[0] + weight * first, sums[1] + weight * second, sums[2] + weight * third


@borrowing_kernel
def weigh_by_likelihood(scorer: Scorer, variances: np.ndarray, joint: np.ndarray) -> None:
    """Multiply the (regions, K) priors by their likelihoods, and fill in the moments."""
    evidence, lighting, moments, lanes = scorer
    seen, expected = lighting.seen, lighting.expected
    for region in range(len(seen)):
        # Gathered first, and padded with empty places, so that the fits vectorise.
        for place in range(joint.shape[1]):
            row = np.uint64(evidence.candidates[region, place])
            for c in range(3):
                lanes[c, place] = expected[region, place, c]
            lanes[_CHANNEL, place], lanes[_LEVEL, place] = variances[row, 0], variances[row, 1]
            lanes[_CHANCE, place], lanes[_DENSITY, place] = joint[region, place], 0
        for state in range(2):
            colour, covariance = seen[region, state], entries(lighting.covariances[region, state])
            red, green, blue = colour[0], colour[1], colour[2]
            share = evidence.shaded[region] if state == SHADED else 1 - evidence.shaded[region]
            pull_sum = (0.0, 0.0, 0.0)
            diagonal = across = squares = products = pull_sum
            for i in range(lanes.shape[1]):
                misfit = red - lanes[_RED, i], green - lanes[_GREEN, i], blue - lanes[_BLUE, i]
                density, weight, (r, g, b), (rr, gg, bb, rg, rb, gb) = fit_colour(
                    misfit[0],
                    misfit[1],
                    misfit[2],
                    covariance,
                    lanes[_CHANNEL, i],
                    lanes[_LEVEL, i],
                )
                density *= lanes[_CHANCE, i] * share
                lanes[_DENSITY, i] += density
                weight *= density
                pull_sum = _add(pull_sum, weight, r, g, b)
                diagonal = _add(diagonal, weight, rr, gg, bb)
                across = _add(across, weight, rg, rb, gb)
                squares = _add(squares, weight, r * r, g * g, b * b)
                products = _add(products, weight, r * g, r * b, g * b)
            for entry, value in enumerate(pull_sum + diagonal + across + squares + products):
                moments[region, state, entry] = value
        for place in range(joint.shape[1]):
            joint[region, place] = lanes[_DENSITY, place]
