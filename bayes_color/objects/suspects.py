"""The regions that may belong to objects, each weighed under the light that the others give."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import inlined_kernel, kernel
from bayes_color.objects.background import BACKDROP, KINDS, OBJECT, VIVID
from bayes_color.objects.evidence import Evidence
from bayes_color.objects.layout import Layout
from bayes_color.objects.light import PRIOR_COUNTS, choose_witnesses, estimate_light, hold_out
from bayes_color.objects.light_field import Lighting, Paints, illuminate
from bayes_color.objects.light_prior import LightPrior
from bayes_color.objects.light_starts import LightFit
from bayes_color.objects.palette import Palette
from bayes_color.objects.scorer import Scorer
from bayes_color.objects.survey import Survey

WORTH_A_LOOK = 0.02
"""The probability of being an object below which a region draws no attention."""
# How much less probable a further copy of an object is than the first.
_FURTHER_COPY = 0.3
# Things of each kind that are assumed before any is counted. A thing alone in view is seldom
# there by chance, while one among many strangers is likely to be another.
_FIRST_THINGS = np.array([0.25, 0.01, 0.01, 0.005])
_MANY_STRANGERS = 4.0
# A region that covers this share of the frame is as likely to be furniture as a thing.
_FURNITURE = 0.05
_ONE_HOT = np.eye(KINDS)
_IS_OTHER = 1 - _ONE_HOT[OBJECT]


class Suspects(NamedTuple):
    """What is known before any object is assembled.

    Attributes:
        regions: The region of each suspect.
        evidence, lighting: Of the suspects.
        joint: (suspects, K) prior times likelihood, without the neighbours' support.
        ground, otherwise: For every region: the probability that it is the ground, and its density
            as no object.
        fit: The frame's light.
    """

    regions: np.ndarray
    evidence: Evidence
    lighting: Lighting
    joint: np.ndarray
    ground: np.ndarray
    otherwise: np.ndarray
    fit: LightFit


def find_suspects(
    survey: Survey,
    layout: Layout,
    evidence: Evidence,
    palette: Palette,
    paints: Paints,
    prior: LightPrior,
    force: bool,
) -> Suspects:
    """Estimate the light, and weigh the regions that may be objects; with `force`, all that can."""
    chosen, weights = choose_witnesses(survey)
    witnesses = evidence.select(chosen)
    light = estimate_light(witnesses, weights, palette, paints, prior)
    fit = light.fit
    chance, ground, otherwise = _first_look(evidence, paints, fit, prior)
    # The fewer the regions, the more of them can have a second look.
    floor = 0 if force else WORTH_A_LOOK * min(len(chance) / 100, 1) ** 2
    (regions,) = (chance > floor).nonzero()

    # Each suspect is judged by what the rest say: of the light, and of how common objects are.
    scorer = Scorer.of(evidence.select(regions), paints)
    left_out = _leave_out(regions, chosen, survey.starts, survey.neighbours, chance)
    hold_out(scorer, left_out, light, paints, prior)
    things = _sum_kinds(fit.posterior * palette.shares[witnesses.candidates], witnesses, paints)
    things[:, OBJECT] *= chance[chosen] ** 2
    others = (1 - left_out) * weights
    doubt = _unanchored(others.dot(things)[:, OBJECT])
    scorer.lighting.covariances[:] += doubt[:, None, None] * prior.lone_doubt
    furniture = (survey.sizes[chosen] / (_FURNITURE * survey.regions.size)) ** 2
    others *= layout.plausibility[chosen] / (1 + furniture)
    counts = others.dot(things)
    counts += _FIRST_THINGS / (1 + (counts[:, VIVID, None] / _MANY_STRANGERS) ** 4)

    rates = counts.take(palette.kinds[evidence.candidates[0]], axis=1)
    joint = scorer.score(paints, scorer.evidence.fixed_priors * rates)
    _weigh_rivalry(joint, scorer.evidence.supports, scorer.evidence.candidates, palette.labels)
    return Suspects(regions, scorer.evidence, scorer.lighting, joint, ground, otherwise, fit)


def _first_look(evidence: Evidence, paints: Paints, fit: LightFit, prior: LightPrior) -> tuple:
    """Each region's probability of being an object, and the ground; its density as no object."""
    doubt = 0.02 * prior.search_doubt + _unanchored(fit.counts[OBJECT] - 1) * prior.lone_doubt
    doubt += prior.shadow_doubt
    scorer = Scorer.of(evidence, paints)
    illuminate(evidence, paints, fit.parameters, fit.spreads, doubt, scorer.lighting)
    rates = fit.counts + PRIOR_COUNTS
    likelihoods = scorer.score(paints, evidence.fixed_priors * evidence.supports)
    joint = _sum_kinds(likelihoods, evidence, paints) * rates
    others = joint.dot(_IS_OTHER)
    total = np.maximum(others + joint[:, OBJECT], 1e-300)
    return joint[:, OBJECT] / total, joint[:, BACKDROP] / total, others / rates.dot(_IS_OTHER)


def _sum_kinds(values: np.ndarray, evidence: Evidence, paints: Paints) -> np.ndarray:
    """(regions, K) values as (regions, kinds) sums."""
    return values.dot(_ONE_HOT[paints.kinds[evidence.candidates[0]]])


def _unanchored(objects: np.ndarray) -> np.ndarray:
    """From 1, when no known object bears the light out, to 0."""
    return np.exp(-2 * np.maximum(objects, 0))


@kernel
def _leave_out(
    suspects: np.ndarray,
    witnesses: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    chance: np.ndarray,
) -> np.ndarray:
    """For each suspect: itself, and each neighbour as far as that may be part of an object."""
    left_out, shares = np.empty((len(suspects), len(witnesses))), np.empty(len(chance))
    for suspect, region in enumerate(suspects):
        shares[:] = 0
        for other in neighbours[starts[region] : starts[region + 1]]:
            shares[other] = chance[other]
        shares[region] = 1
        for witness, other in enumerate(witnesses):
            left_out[suspect, witness] = shares[other]
    return left_out


@inlined_kernel
def normaliser(joint: np.ndarray, supports: np.ndarray) -> float:
    """What turns one suspect's supported `joint` into its posterior."""
    total = 0.0
    for place in range(len(joint)):
        total += joint[place] * supports[place]
    return 1 / max(total, 1e-300)


@kernel
def _weigh_rivalry(
    joint: np.ndarray, supports: np.ndarray, rows: np.ndarray, labels: np.ndarray
) -> None:
    """Change each candidate's prior by what the other regions seem to be.

    A patch that another region fits better would be a second copy. And where most of the objects
    are in view, the rest are likely to be there too.
    """
    posterior, best, own = np.empty(joint.shape), np.zeros(len(labels)), np.zeros(len(joint))
    for suspect in range(len(joint)):
        scale = normaliser(joint[suspect], supports[suspect])
        for place, row in enumerate(rows[suspect]):
            if labels[row]:
                chance = posterior[suspect, place] = (
                    scale * joint[suspect, place] * supports[suspect, place]
                )
                best[row], own[suspect] = max(best[row], chance), own[suspect] + chance
    count, in_view, present = 0, 0.0, 0.0
    for row in range(len(labels) - 1):
        present = max(present, best[row])
        if labels[row + 1] != labels[row]:
            count, in_view, present = count + 1, in_view + present, 0.0
    for suspect in range(len(joint)):
        first = (count + 1) / (count + 1 - max(in_view - own[suspect], 0))
        for place, row in enumerate(rows[suspect]):
            if labels[row]:
                rival = best[row] if posterior[suspect, place] < best[row] else 0.0
                joint[suspect, place] *= (1 - rival) * first + rival * _FURTHER_COPY
