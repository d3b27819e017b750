"""What a frame's regions may be, and how well each choice fits under a given light."""

import copy
from dataclasses import dataclass

import numpy as np

from bayes_color.objects.chroma import centred, channel_weights, chromaticity
from bayes_color.objects.light_field import illuminate, linearise
from bayes_color.objects.likelihood import pack, score_regions, shortlist
from bayes_color.objects.palette import Palette
from bayes_color.objects.survey import Survey
from bayes_color.objects.table import ChromaTable, cell_of

_SHORTLIST = 16
# The density of the log ratio of two unrelated neighbours' colours.
_CHANCE_RATIO = 0.1
_SIBLING_BRIGHTNESS = 0.4
# A region of this many blocks is half as likely to be an object as a large one.
_SMALL_REGION = 12.0
_SHADED_SHARE = 0.1


@dataclass(eq=False)
class Evidence:
    """Arrays with one entry for each region.

    Attributes:
        regions: As `illuminate` takes them.
        candidates: (regions, K) rows of the palette: a shortlist, then the whole background.
        fixed_priors: (regions, K) prior within the candidate's kind; 0 for an empty place.
        supports: (regions, K) what the neighbours lend, before the light is known.
        shaded: The prior probability that the region lies in a shadow.
    """

    regions: tuple[np.ndarray, ...]
    candidates: np.ndarray
    fixed_priors: np.ndarray
    supports: np.ndarray
    shaded: np.ndarray

    def select(self, chosen: np.ndarray) -> "Evidence":
        """The evidence of some regions."""
        part = copy.copy(self)
        part.regions = tuple(array[chosen] for array in self.regions)
        for name in ("candidates", "fixed_priors", "supports", "shaded"):
            setattr(part, name, getattr(self, name)[chosen])
        return part


def gather_evidence(survey: Survey, palette: Palette, table: ChromaTable) -> Evidence:
    """Look each region up in the table, and shortlist the patches that its neighbours bear out."""
    count, others = len(survey.sizes), np.arange(palette.object_rows, len(palette.labels))
    roughness = 1 / channel_weights(survey.colours)
    rows, supports = np.zeros((count, 16), np.int64), np.zeros((count, 16))
    noise = survey.noise + 0.5 * palette.departure**2 * roughness
    shortlist(
        cell_of(chromaticity(np.exp(survey.colours))),
        (table.starts, table.rows, table.probabilities),
        neighbourhood(survey, noise, np.full(count, _CHANCE_RATIO)),
        sibling_model(palette, palette.albedo),
        pack(0.02 * light_range(palette) + _SIBLING_BRIGHTNESS**2),
        rows,
        supports,
    )
    size = thingness(survey)
    priors = (supports > 0) * palette.priors[rows] * size[:, None]
    return Evidence(
        regions=(survey.places, survey.colours, survey.noise, roughness),
        candidates=np.hstack([rows, np.tile(others, (count, 1))]),
        fixed_priors=np.hstack([priors, np.tile(palette.priors[others], (count, 1))]),
        supports=np.hstack([supports, np.ones((count, len(others)))]),
        shaded=np.full(count, 0.1),
    )


def light_range(palette: Palette) -> np.ndarray:
    """The 3x3 covariance of the canonical lights' log colours."""
    gains = centred(palette.gains - palette.gains.mean(axis=0))
    return gains.T @ gains / len(gains)


def thingness(survey):
    size = survey.sizes**2 / (survey.sizes**2 + 12.0**2)
    touching = np.bincount(
        np.repeat(np.arange(len(size)), np.diff(survey.starts)),
        survey.crossings[:, 0] > 5,
        len(size),
    )
    size = size / (1 + (touching / 12.0) ** 6)
    return (
        size
        * np.clip((survey.fullness / 0.75) ** 4, 0.03, 1)
        * 0.1 ** np.minimum(survey.cropped, 3)
    )


def neighbourhood(survey: Survey, noise: np.ndarray, otherwise: np.ndarray) -> tuple:
    """The `frame` of `assemble`."""
    own = np.repeat(survey.sizes, np.diff(survey.starts))
    other = survey.sizes[survey.neighbours]
    thing = thingness(survey)
    bond = survey.crossings[:, :2].sum(axis=1) / np.sqrt(np.maximum(own, other))
    bond = (
        thing[survey.neighbours] * np.minimum(other / own * 4, 1) / (1 + (2.5 / (bond + 0.01)) ** 4)
    )
    bond = bond / (1 + (20.0 / (survey.unlike + 0.01)) ** 2)
    joins = np.minimum(survey.crossings.sum(axis=1) / np.sqrt(np.maximum(own, other)) / 2.0, 1) ** 2
    links = np.stack([joins * thing[survey.neighbours] / 3.0, 0.05**bond], 1)
    return (
        survey.colours,
        noise,
        np.log(survey.sizes),
        survey.neighbours,
        survey.starts,
        links,
        otherwise,
        0.6,
    )


def sibling_model(palette: Palette, log_colours: np.ndarray) -> tuple:
    """The `model` of `assemble`."""
    return log_colours, palette.siblings, np.log(palette.shares), palette.hidden, palette.variances


class Scorer:
    """Scores the same regions under one light after another, in arrays that it reuses.

    Attributes:
        light: As `illuminate` fills it.
        joint: (regions, K, states) prior times likelihood.
        system, spread_sums: As `linearise` fills them.
    """

    def __init__(self, evidence: Evidence, palette: Palette) -> None:
        self.evidence, self.palette = evidence, palette
        (count, places), lights = evidence.candidates.shape, len(palette.lights)
        self.kinds = palette.kinds[evidence.candidates]
        self.portions = palette.shares[evidence.candidates]
        self.light = tuple(np.empty((count, *s)) for s in ((2, 3), (2, 6), (lights,), (6,)))
        self.joint = np.empty((count, places, 2))
        self.system = (*np.zeros((2, count, 2, 3, 3 * lights + 6)), np.empty((count, 2, 3)))
        self.spread_sums = np.empty((3, 2))
        self._moments = np.empty((count, 2, 15))
        self._gains = np.exp(palette.gains)
        self._states = np.stack([1 - evidence.shaded, evidence.shaded], axis=1)

    def illuminate(self, parameters: np.ndarray, spreads: np.ndarray, doubt: np.ndarray) -> None:
        """Set the light on each region."""
        illuminate(parameters, self._gains, spreads, self.evidence.regions, doubt, self.light)

    def score(self, priors: np.ndarray) -> np.ndarray:
        """The (regions, K) prior times likelihood of each candidate, in shadow or not."""
        seen, covariances, strengths, _ = self.light
        score_regions(
            seen,
            covariances,
            strengths,
            self.evidence.candidates,
            priors,
            self._states,
            self.palette.colours,
            self.palette.variances,
            self.joint,
            self._moments,
        )
        return self.joint[..., 0] + self.joint[..., 1]

    def linearise(self, weights: np.ndarray) -> None:
        """Fill `system` and `spread_sums` from the last scores."""
        scores = self.evidence.candidates, self.joint, self._moments
        regions, colours = self.evidence.regions, self.palette.colours
        linearise(regions, self.light, scores, weights, colours, self.system, self.spread_sums)
