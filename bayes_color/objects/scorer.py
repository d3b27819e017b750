"""How well each region's candidates fit under a given light."""

import numpy as np

from bayes_color.objects.evidence import Evidence
from bayes_color.objects.light_field import illuminate, linearise, mix, saturate
from bayes_color.objects.likelihood import score_regions
from bayes_color.objects.palette import Palette

# Gloss adds or takes about this much of the light's own colour, as a share of a typical albedo.
_GLARE = 0.03


class Scorer:
    """Scores the same regions under one light after another, in arrays that it reuses.

    Attributes:
        colours: The palette's, with the light's saturation.
        light: As `illuminate` fills it.
        system, spread_sums: As `linearise` fills them.
    """

    def __init__(self, evidence: Evidence, palette: Palette) -> None:
        self.evidence, self.palette, self.colours = evidence, palette, palette.colours.copy()
        count, lights = len(evidence.candidates), len(palette.lights)
        self.kinds = palette.kinds[evidence.candidates]
        self.supported_priors = evidence.fixed_priors * evidence.supports
        self.portions = palette.shares[evidence.candidates]
        self.light = tuple(np.empty((count, *s)) for s in ((2, 3), (2, 6), (lights,), (6,)))
        self.system = (*np.zeros((2, count, 2, 3, 3 * lights + 7)), np.empty((count, 2, 3)))
        self.spread_sums = np.empty((3, 2))
        self._moments = np.empty((count, 2, 15))
        # In single precision, whose logarithm NumPy vectorises.
        self._expected = np.empty((*evidence.candidates.shape, 3), np.float32)
        self._gains = np.exp(palette.gains)
        self._glare = _GLARE * np.exp(palette.albedo[-1].sum() / 3)
        self._states = np.array([1 - evidence.shaded, evidence.shaded]).T.copy()

    def illuminate(self, parameters: np.ndarray, spreads: np.ndarray, doubt: np.ndarray) -> None:
        """Set the light on each region."""
        saturate(self.palette.colours, self.palette.tints, parameters[-1], self.colours)
        illuminate(
            parameters, self._gains, self._glare, spreads, self.evidence.regions, doubt, self.light
        )
        mix(self.light[2], self.colours, self.evidence.candidates, self._expected)
        np.log(self._expected, out=self._expected)

    def score(self, priors: np.ndarray) -> np.ndarray:
        """The (regions, K) prior times likelihood of each candidate, in shadow or not."""
        seen, covariances, _, _ = self.light
        joint = np.empty(priors.shape)
        score_regions(
            seen,
            covariances,
            self._expected,
            self.evidence.candidates,
            np.ascontiguousarray(priors),
            self._states,
            self.palette.variances,
            joint,
            self._moments,
        )
        return joint

    def linearise(self, joint: np.ndarray, weights: np.ndarray) -> None:
        """Fill `system` and `spread_sums` from the last scores; `joint` may be normalised."""
        scores = self.evidence.candidates, joint, self._moments
        regions, model = self.evidence.regions, (self.colours, self.palette.tints)
        linearise(regions, self.light, scores, weights, *model, self.system, self.spread_sums)
