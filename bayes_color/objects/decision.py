"""Which object each region belongs to: MAP under the estimated light."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayes_color.objects.background import BACKDROP, KINDS, OBJECT, VIVID
from bayes_color.objects.database import MAX_PIECES
from bayes_color.objects.evidence import Evidence, Layout
from bayes_color.objects.light import (
    PRIOR_COUNTS,
    choose_witnesses,
    estimate_light,
    hold_out,
)
from bayes_color.objects.light_prior import LightPrior
from bayes_color.objects.light_starts import LightFit
from bayes_color.objects.likelihood import pack, weigh_objects
from bayes_color.objects.palette import Palette
from bayes_color.objects.scorer import Scorer
from bayes_color.objects.survey import Survey

_WORTH_A_LOOK, _WORTH_ASSEMBLING = 0.02, 1e-6
# How much less probable a further copy of an object is than the first.
_FURTHER_COPY = 0.3
_SIBLING_BRIGHTNESS = 0.25
# How often a shadow falls across an object, so that its patches get different lights.
_SHADOW_ACROSS, _SHADOW_BRIGHTNESS = 0.15, 0.8
_RUNNERS_UP = 3
# Things of each kind that are assumed before any is counted. A thing alone in view is seldom
# there by chance, while one among many strangers is likely to be another.
_FIRST_THINGS = np.array([0.25, 0.01, 0.01, 0.005])
_MANY_STRANGERS = 4.0
# A region that covers this share of the frame is as likely to be furniture as a thing.
_FURNITURE = 0.05
# A patch that covers this much of its object can stand for it.
_WHOLE = 0.8
# How often a patch's very paint turns up on some other thing, against on its own object.
_SAME_PAINT = 0.08


@dataclass(frozen=True, eq=False)
class Verdict:
    """What one region turned out to be.

    Attributes:
        ranking: Object ids with their probabilities, most probable first.
        known: The probability that it is any of the objects.
        members: The regions of the most probable object, starting with the one asked about.
    """

    ranking: list[tuple[int, float]]
    known: float
    members: list[int]


class Judge:
    """Estimates one frame's light, then decides the regions that it is asked about.

    Attributes:
        light_shares: Of each canonical light, at the frame's centre.
    """

    def __init__(
        self,
        survey: Survey,
        layout: Layout,
        evidence: Evidence,
        palette: Palette,
        prior: LightPrior,
        force: bool,
    ) -> None:
        self._layout, self._palette = layout, palette
        chosen, weights = choose_witnesses(survey)
        witnesses = Scorer(evidence.select(chosen), palette)
        fit = estimate_light(witnesses, weights, prior)
        strengths = np.exp(fit.parameters[:-7:3])
        self.light_shares = strengths / strengths.sum()

        kinds, self._otherwise = _first_look(Scorer(evidence, palette), fit, prior)
        chance, self._is_ground = kinds[:, OBJECT], kinds[:, BACKDROP] > 0.5
        # The fewer the regions, the more of them can have a second look.
        floor = 0 if force else _WORTH_A_LOOK * min(len(chance) / 100, 1) ** 2
        self._suspects = np.flatnonzero(chance > floor)

        # Each suspect is judged by what the rest say: of the light, and of how common objects are.
        scorer = self._scorer = Scorer(evidence.select(self._suspects), palette)
        contacts = np.zeros((len(survey.sizes),) * 2, bool)
        contacts[survey.owners, survey.neighbours] = True
        related = contacts[self._suspects][:, chosen] * chance[chosen]
        left_out = np.maximum(self._suspects[:, None] == chosen, related)
        hold_out(scorer, left_out, witnesses, fit, prior)
        things = (fit.posterior * witnesses.portions) @ np.eye(KINDS)[witnesses.kinds[0]]
        things[:, OBJECT] *= chance[chosen] ** 2
        others = (1 - left_out) * weights
        doubt = _unanchored(others @ things[:, OBJECT])
        scorer.light[1][:] += doubt[:, None, None] * prior.lone_doubt
        shares = survey.sizes[chosen] / survey.regions.size
        others *= layout.plausibility[chosen] / (1 + (shares / _FURNITURE) ** 2)
        counts = others @ things
        counts += _FIRST_THINGS / (1 + (counts[:, VIVID, None] / _MANY_STRANGERS) ** 4)

        self._is_object = witnesses.kinds[0] == OBJECT
        self._rows, supports = scorer.evidence.candidates, scorer.evidence.supports
        self._joint = scorer.score(scorer.evidence.fixed_priors * counts[:, witnesses.kinds[0]])
        self._joint *= self._rivalry(_normalised(self._joint * supports))
        self._salience = _normalised(self._joint * supports)
        is_whole = (scorer.portions > _WHOLE) & self._is_object
        alone = _normalised(self._joint * np.where(is_whole, 1, supports))
        explained = np.bincount(self._suspects, (alone * is_whole).sum(axis=1), len(chance))
        explained = np.maximum(explained, kinds[:, BACKDROP])
        noise = survey.noise + fit.spreads[0] * evidence.regions[3]
        self._frame = layout.frame(noise, self._otherwise, explained)

        if force:
            self._joint *= self._is_object
        self._posterior = _normalised(self._joint * supports)
        self._likeliest = np.zeros(len(survey.sizes), int)
        best = self._rows[np.arange(len(self._rows)), self._posterior.argmax(axis=1)]
        self._likeliest[self._suspects] = palette.labels[best]
        self._prepare_cases(fit.spreads[2], 0 if force else _SAME_PAINT)

    def _prepare_cases(self, mixing_spread: float, same_paint: float) -> None:
        """For every suspect: an object in one light, one with a shadow across it, or none."""
        self._is_plausible = (self._posterior > _WORTH_ASSEMBLING) & self._is_object
        parts = self._joint * (self._is_plausible & (self._scorer.portions <= _WHOLE))
        self._weights = np.stack([self._joint, _SHADOW_ACROSS * parts], axis=1)
        self._unknown = self._joint @ ~self._is_object + same_paint * parts.sum(axis=1)
        self._covariances = np.empty((len(parts), 2, 6))
        self._covariances[:, 0] = 2 * mixing_spread * self._scorer.light[3] + _SIBLING_BRIGHTNESS**2
        self._covariances[:, 1] = pack(0.25 * self._palette.light_range + _SHADOW_BRIGHTNESS**2)
        self._colours_by_light = self._scorer.colours.swapaxes(0, 1).reshape(
            len(self._palette.lights), -1
        )

    def _rivalry(self, posterior: np.ndarray) -> np.ndarray:
        """A factor on each candidate's prior, from what the other regions seem to be.

        A patch that another region fits better would be a second copy. And where most of the
        objects are in view, the rest are likely to be there too.
        """
        palette, labels = self._palette, self._palette.labels[self._rows]
        best, present = np.zeros(len(palette.labels)), np.zeros(palette.labels.max() + 1)
        np.maximum.at(best, self._rows, posterior)
        np.maximum.at(present, palette.labels, best)
        elsewhere = present[1:].sum() - (posterior * (labels > 0)).sum(axis=1, keepdims=True)
        count = np.count_nonzero(np.bincount(palette.labels)) - 1
        first = (count + 1) / (count + 1 - elsewhere.clip(0))
        rival = best[self._rows] * (posterior < best[self._rows])
        return np.where(labels > 0, (1 - rival) * first + rival * _FURTHER_COPY, 1)

    def attention(self, wanted: np.ndarray) -> Iterator[int]:
        """The suspects that may be a wanted row and are still free, least ambiguous first."""
        is_wanted = wanted[self._rows]
        interest = (self._posterior * is_wanted).sum(axis=1)
        order = np.argsort(-(self._salience * is_wanted).max(axis=1), kind="stable")
        for suspect in order[interest[order] >= _WORTH_A_LOOK].tolist():
            if self._otherwise[self._suspects[suspect]] < np.inf:
                yield suspect

    def decide(self, suspect: int) -> Verdict:
        """Assemble each object that a suspect may belong to from the regions still free."""
        palette, region = self._palette, int(self._suspects[suspect])
        is_plausible = self._is_plausible[suspect]
        rows = self._rows[suspect].compress(is_plausible)
        weights = self._weights[suspect].compress(is_plausible, axis=1)
        colours = np.log(self._scorer.light[2][suspect].dot(self._colours_by_light))
        members = np.empty((2, len(rows), MAX_PIECES), np.int64)
        totals = np.zeros(palette.labels[palette.object_rows - 1] + 1)
        model = (colours.reshape(-1, 3), *palette.family)
        covariances = self._covariances[suspect]
        best = weigh_objects(
            region, rows, weights, palette.labels, self._frame, model, covariances, members, totals
        )
        found = members.reshape(-1, MAX_PIECES)[best].tolist()
        labels = totals.nonzero()[0]
        ranking = sorted(
            zip(labels.tolist(), totals[labels].tolist(), strict=True), key=lambda pair: -pair[1]
        )
        known = sum(weight for _, weight in ranking)
        everything = known + float(self._unknown[suspect])
        return Verdict(
            [(label, weight / everything) for label, weight in ranking[: 1 + _RUNNERS_UP]],
            known / everything,
            [region, *(member for member in found if member not in (-1, region))],
        )

    def claim(self, verdict: Verdict) -> list[int]:
        """Take an object's regions out of the search, with any more of its patches beside them."""
        members = list(verdict.members)
        self._otherwise.put(members, np.inf)
        for region in verdict.members:
            for other in self._layout.continuations(region):
                is_free = self._otherwise[other] < np.inf and not self._is_ground[other]
                if is_free and self._likeliest[other] in (0, verdict.ranking[0][0]):
                    members.append(other)
                    self._otherwise[other] = np.inf
        return members


def _first_look(scorer: Scorer, fit: LightFit, prior: LightPrior) -> tuple[np.ndarray, np.ndarray]:
    """Each region's probability of being of each kind, and its density as no object."""
    doubt = 0.02 * prior.search_doubt + _unanchored(fit.counts[OBJECT] - 1) * prior.lone_doubt
    scorer.illuminate(fit.parameters, fit.spreads, prior.shadow_doubt + doubt)
    rates, kinds = fit.counts + PRIOR_COUNTS, scorer.kinds[0]
    joint = scorer.score(scorer.supported_priors * rates[kinds]) @ np.eye(KINDS)[kinds]
    is_other = np.arange(KINDS) != OBJECT
    return _normalised(joint), joint @ is_other / (rates @ is_other)


def _unanchored(objects: np.ndarray) -> np.ndarray:
    """From 1, when no known object bears the light out, to 0."""
    return np.exp(-2 * np.maximum(objects, 0))


def _normalised(joint: np.ndarray) -> np.ndarray:
    return joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
