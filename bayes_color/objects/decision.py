"""Which object each region belongs to: MAP under the estimated light."""

from dataclasses import dataclass

import numpy as np

from bayes_color.objects.evidence import (
    Evidence,
    Scorer,
    light_range,
    neighbourhood,
    sibling_model,
)
from bayes_color.objects.light import (
    PRIOR_COUNTS,
    LightPrior,
    choose_witnesses,
    estimate_light,
    hold_out,
    region_weights,
)
from bayes_color.objects.likelihood import assemble
from bayes_color.objects.palette import KINDS, OBJECT, Palette
from bayes_color.objects.survey import Survey

_WORTH_A_LOOK = 0.02
# How much less probable a further copy of an object is than the first.
_FURTHER_COPY = 0.3
_SIBLING_BRIGHTNESS = 0.35
# Squared deviations within which a neighbour is more of a patch that was already found.
_SAME_PATCH = 12.0


@dataclass(frozen=True, eq=False)
class Verdict:
    """What one region turned out to be.

    Attributes:
        ranking: Object ids with their probabilities, most probable first.
        members: The regions of the most probable object, by their row of the palette.
    """

    ranking: list[tuple[int, float]]
    members: dict[int, int]


class Judge:
    """Estimates one frame's light, then decides the regions that it is asked about.

    Attributes:
        suspects: The regions that may be objects.
        rows: (suspects, K) their candidates.
        posterior: (suspects, K) from the first look, before any object has claimed a region.
        strengths: Of each canonical light at the frame's centre.
    """

    def __init__(
        self, survey: Survey, evidence: Evidence, palette: Palette, prior: LightPrior, force: bool
    ) -> None:
        self._survey, self._palette, self._force = survey, palette, force
        weights = region_weights(survey)
        chosen = choose_witnesses(survey, weights)
        witnesses = Scorer(evidence.select(chosen), palette)
        fit = self._fit = estimate_light(witnesses, weights[chosen], prior)
        self.strengths = np.exp(fit.parameters[:-6:3])

        everything = Scorer(evidence, palette)
        everything.illuminate(
            fit.parameters, fit.spreads, prior.shadow_doubt + 0.02 * prior.search_doubt
        )
        rates = (fit.counts + PRIOR_COUNTS) / (fit.counts + PRIOR_COUNTS).sum()
        joint = everything.score(
            evidence.fixed_priors * evidence.supports * rates[everything.kinds]
        )
        is_object = everything.kinds == OBJECT
        first_look = joint / joint.sum(axis=1, keepdims=True)
        chance = (first_look * is_object).sum(axis=1)
        self._otherwise = (joint * ~is_object).sum(axis=1) / (1 - rates[OBJECT])
        self.suspects = np.flatnonzero(chance > (0 if force else _WORTH_A_LOOK))

        scorer = self._scorer = Scorer(evidence.select(self.suspects), palette)
        scorer.illuminate(fit.parameters, fit.spreads, prior.shadow_doubt)
        scorer.score(scorer.evidence.fixed_priors * scorer.evidence.supports)
        scorer.linearise(np.zeros(len(self.suspects)))
        itself = self.suspects[:, None] == chosen
        contacts = np.zeros((len(survey.sizes),) * 2, bool)
        contacts[np.repeat(np.arange(len(contacts)), np.diff(survey.starts)), survey.neighbours] = 1
        related = contacts[np.ix_(self.suspects, chosen)]
        left_out = np.maximum(itself, related * chance[chosen])
        hold_out(scorer, left_out, witnesses, fit, prior)

        # How common each kind of thing is, too, is judged from the other regions.
        things = fit.posterior * witnesses.portions * weights[chosen, None]
        kinds = np.stack([(things * (witnesses.kinds == k)).sum(axis=1) for k in range(KINDS)], 1)
        counts = (1 - itself) @ kinds + PRIOR_COUNTS
        self.rows = scorer.evidence.candidates
        priors = scorer.evidence.fixed_priors * np.take_along_axis(counts, scorer.kinds, axis=1)
        self._joint = scorer.score(priors)
        if force:
            self._joint *= scorer.kinds == OBJECT
        supported = self._joint * scorer.evidence.supports
        self.posterior = supported / supported.sum(axis=1, keepdims=True)

        self._noise = survey.noise + 1.0 * fit.spreads[0] * evidence.regions[3]
        self._frame = neighbourhood(survey, self._noise, self._otherwise)
        self._model = sibling_model(palette, palette.albedo)
        self._range = light_range(palette)
        self._copies = np.zeros(palette.labels.max() + 1, bool)
        self.taken = np.zeros(len(survey.sizes), bool)
        self._object_of = np.zeros(len(survey.sizes), int)
        best = self.posterior.argmax(axis=1)[:, None]
        self._object_of[self.suspects] = palette.labels[
            np.take_along_axis(self.rows, best, 1)[:, 0]
        ]

    def decide(self, suspect: int) -> Verdict:
        """Assemble each object that a suspect may belong to from the regions still free."""
        palette, region = self._palette, self.suspects[suspect]
        rows, joint = self.rows[suspect], self._joint[suspect].copy()
        labels = palette.labels[rows]
        _, _, strengths, mixing = self._scorer.light
        expected = np.log(strengths[suspect] @ palette.colours)
        covariance = 2.0 * self._fit.spreads[2] * mixing[suspect] + 0.35**2
        model = (expected, *self._model[1:])
        members, scratch = np.full((len(rows), 16), -1), np.empty(6)
        for place in np.flatnonzero((labels > 0) & (joint > 0)):
            joint[place] *= assemble(
                region, rows[place], self._frame, model, covariance, scratch, members[place]
            )
        joint[self._copies[labels]] *= 0.3
        by_object = np.bincount(labels, joint / joint.sum())
        order = np.argsort(-by_object[1:], kind="stable")[:4] + 1
        place = np.argmax(joint * (labels == order[0]))
        first = palette.siblings[rows[place], 0]
        found = {int(m): first + patch for patch, m in enumerate(members[place]) if m >= 0}
        ranking = [(int(label), float(by_object[label])) for label in order if by_object[label] > 0]
        return Verdict(ranking, found)

    def claim(self, verdict: Verdict) -> list[int]:
        """Take an object's regions, with any further pieces of its patches, out of the search."""
        survey, members = self._survey, dict(verdict.members)
        label = verdict.ranking[0][0]
        self._copies[label] = True
        queue = list(members)
        for region in queue:
            for link in range(survey.starts[region], survey.starts[region + 1]):
                other = survey.neighbours[link]
                if (
                    other in members
                    or self.taken[other]
                    or self._object_of[other] not in (0, label)
                ):
                    continue
                if (
                    region in verdict.members
                    and survey.unlike[link] < 20.0
                    and survey.sizes[other] < 2 * survey.sizes[region]
                    and survey.fullness[other] > 0.6
                    and survey.crossings[link, :2].sum() > 1.5 * np.sqrt(survey.sizes[other])
                ):
                    members[other] = members[region]
                    queue.append(other)
        self.taken[queue] = True
        self._otherwise[queue] = np.inf
        return queue
