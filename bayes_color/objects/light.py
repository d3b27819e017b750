"""Estimating a frame's light from its regions, by EM from the best few of many starts."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color.objects.evidence import Evidence
from bayes_color.objects.light_field import SHADED, Lighting, Paints, illuminate
from bayes_color.objects.light_prior import LightPrior
from bayes_color.objects.light_starts import LightFit, best_starts
from bayes_color.objects.light_system import Linearised, add_regions, eliminate, linearise
from bayes_color.objects.palette import Palette
from bayes_color.objects.scorer import PRECISION, SQUARED_PULL, Scorer, weigh_by_likelihood
from bayes_color.objects.survey import Survey
from bayes_color.threads import Errand

PRIOR_COUNTS = np.array([0.5, 1.0, 1.0, 0.3])
"""Regions of each kind that a frame is taken to hold before it is looked at."""

_MOST_VOTERS, _MOST_WITNESSES = 300, 64
_SAME_COLOUR = 0.12
_FIRST_STEPS, _TRIAL_STEPS, _FINAL_STEPS = 2, 4, 5
_COOLING, _LONGEST_STEP = 0.45, 1.5
# How many regions the prior spreads are worth.
_SPREAD_WEIGHT = 4.0


def choose_witnesses(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """The regions that the light is estimated from, and how much each one counts.

    The pieces of one floor share a single vote.
    """
    voters = (-survey.sizes).argsort(kind="stable")[:_MOST_VOTERS]
    weights, merits = _share_votes(voters, survey.colours, survey.sizes)
    best = (-merits).argsort(kind="stable")[:_MOST_WITNESSES]
    return voters[best], weights[best]


@kernel
def _share_votes(voters: np.ndarray, colours: np.ndarray, sizes: np.ndarray) -> tuple:
    table, weights, merits = (
        np.empty((4, len(voters))),
        np.empty(len(voters)),
        np.empty(len(voters)),
    )
    for voter, region in enumerate(voters):
        level = (colours[region, 0] + colours[region, 1] + colours[region, 2]) / 3
        for c in range(3):
            table[c, voter] = (colours[region, c] - level) / _SAME_COLOUR
        table[3, voter] = sizes[region] / (sizes[region] + 20)
    for voter, region in enumerate(voters):
        alike = 0.0
        for other in range(len(voters)):
            squares = 0.0
            for c in range(3):
                squares += (table[c, other] - table[c, voter]) ** 2
            # A Gaussian, near enough, that vectorises.
            alike += table[3, other] / (1 + min(squares, 50) / 512) ** 256
        weights[voter] = table[3, voter] / max(alike, 1)
        merits[voter] = weights[voter] * sizes[region] ** 0.25
    return weights, merits


class LightEstimate(NamedTuple):
    """The most probable light, spreads and counts, with the witnesses linearised about them."""

    fit: LightFit
    linear: Linearised
    moments: np.ndarray


def estimate_light(
    witnesses: Evidence, weights: np.ndarray, palette: Palette, paints: Paints, prior: LightPrior
) -> LightEstimate:
    """Take a few steps from each of the best starts, and go on with the best of those."""
    fits = best_starts(witnesses, palette, weights, prior)

    def best_of(starts: list[LightFit]) -> tuple[float, LightFit, tuple]:
        linear = Linearised.of(len(weights), len(prior.precision))
        scorer, doubt = Scorer.of(witnesses, paints), np.empty_like(prior.search_doubt)
        given = scorer, weights, paints, prior, linear, doubt
        best = max(starts, key=lambda fit: _improve(fit, 0, _FIRST_STEPS, given))
        return _improve(best, _FIRST_STEPS, _TRIAL_STEPS, given), best, given

    # Two heats, so that a spare thread can take one.
    second = Errand(lambda: best_of(fits[1:3])) if len(fits) > 1 else None
    heats = [best_of(fits[::3])] + ([second.result()] if second else [])
    _, best, given = max(heats, key=lambda heat: heat[0])
    _improve(best, _TRIAL_STEPS, _TRIAL_STEPS + _FINAL_STEPS, given)
    return LightEstimate(best, given[4], given[0].moments)


@borrowing_kernel
def _improve(fit: LightFit, start: int, stop: int, given: tuple) -> float:
    """Steps of EM, in each of which the light takes a Gauss-Newton step. Gives the last score."""
    scorer, weights, paints, prior, linear, doubt = given
    evidence, score = scorer.evidence, 0.0
    for step in range(start, stop):
        for state in range(2):
            for entry in range(6):
                cooled = _COOLING**step * prior.search_doubt[state, entry]
                doubt[state, entry] = cooled + prior.shadow_doubt[state, entry]
        illuminate(evidence, paints, fit.parameters, fit.spreads, doubt, scorer.lighting)
        _rate(evidence, paints.kinds, fit.counts, fit.posterior)
        weigh_by_likelihood(scorer, paints.variances, fit.posterior)
        linearise(scorer, paints, fit.posterior, linear.slopes)
        score = _expect(fit, evidence.candidates, paints, weights, linear, prior.precision)
        if step < _TRIAL_STEPS + _FINAL_STEPS - 1:
            add_regions(linear, scorer.moments, linear.weights, linear.system)
            eliminate(linear.system, len(fit.parameters), linear.scratch[0])
            _move(fit, scorer, linear, prior.spreads)
    return score


@inlined_kernel
def _rate(evidence: Evidence, kinds: np.ndarray, counts: np.ndarray, priors: np.ndarray) -> None:
    """Fill in the candidates' priors, with their support and the share of their kind."""
    total = 0.0
    for kind in range(len(counts)):
        total += counts[kind] + PRIOR_COUNTS[kind]
    for place in range(priors.shape[1]):
        kind = kinds[evidence.candidates[0, place]]
        rate = (counts[kind] + PRIOR_COUNTS[kind]) / total
        for region in range(len(priors)):
            supported = evidence.fixed_priors[region, place] * evidence.supports[region, place]
            priors[region, place] = supported * rate


@inlined_kernel
def _expect(
    fit: LightFit,
    candidates: np.ndarray,
    paints: Paints,
    weights: np.ndarray,
    linear: Linearised,
    precision: np.ndarray,
) -> float:
    """Normalise the posterior, count the things, and start the system from the prior.

    Returns:
        The fit's log posterior.
    """
    joint, score, size = fit.posterior, fit.odds, len(precision)
    for region in range(len(joint)):
        total = 0.0
        for place in range(joint.shape[1]):
            total += joint[region, place]
        linear.weights[region] = weights[region] / total
        score += weights[region] * np.log(total)
        for place in range(joint.shape[1]):
            joint[region, place] /= total
    fit.counts[:] = 0
    for place in range(joint.shape[1]):
        things = 0.0
        for region in range(len(joint)):
            share = paints.shares[np.uint64(candidates[region, place])]
            things += weights[region] * joint[region, place] * share
        fit.counts[paints.kinds[candidates[0, place]]] += things
    for i in range(size):
        restoring = 0.0
        for j in range(size):
            linear.system[i, j] = precision[i, j]
            restoring += precision[i, j] * (fit.parameters[j] - fit.centre[j])
        linear.system[i, size] = -restoring
        score -= 0.5 * restoring * (fit.parameters[i] - fit.centre[i])
    return score


@inlined_kernel
def _move(fit: LightFit, scorer: Scorer, linear: Linearised, prior_spreads: np.ndarray) -> None:
    """Take the solved step, shortened if it is long, and re-estimate the spreads."""
    size, excess = len(fit.parameters), 1.0
    for index in range(size):
        excess = max(excess, abs(linear.system[index, size]) / _LONGEST_STEP)
    for index in range(size):
        fit.parameters[index] += linear.system[index, size] / excess
    # The squared pull along a spread, over the precision along it, says how it should grow.
    pulls = _along_spreads(scorer, linear.weights, np.int64(SQUARED_PULL))
    precisions = _along_spreads(scorer, linear.weights, np.int64(PRECISION))
    for index in range(3):
        spread = fit.spreads[index]
        squares = spread**2 * pulls[index] + _SPREAD_WEIGHT * prior_spreads[index]
        fit.spreads[index] = squares / (spread * precisions[index] + _SPREAD_WEIGHT)


@inlined_kernel
def _along_spreads(scorer: Scorer, weights: np.ndarray, start: int) -> tuple[float, float, float]:
    channel = level = mixing = 0.0
    for region in range(len(weights)):
        sums = scorer.moments[region, :, start:]
        for entry in range(6):
            term = weights[region] * (sums[0, entry] + sums[1, entry]) * (1 if entry < 3 else 2)
            channel += term * scorer.evidence.roughness[region, entry] if entry < 3 else 0
            level, mixing = level + term, mixing + term * scorer.lighting.mixing[region, entry]
    return channel, level, mixing


def hold_out(
    suspects: Scorer, left_out: np.ndarray, light: LightEstimate, paints: Paints, prior: LightPrior
) -> None:
    """Light each suspect as the other regions say, with the doubt that they leave.

    Otherwise any one colour could pull the light until it matched some patch.

    Args:
        left_out: (suspects, witnesses) how much of each witness to ignore, from 0 to 1.
    """
    (fit, linear, moments), evidence, size = light, suspects.evidence, len(prior.precision)
    illuminate(evidence, paints, fit.parameters, fit.spreads, prior.shadow_doubt, suspects.lighting)
    slopes = np.zeros((len(left_out), *linear.scratch.shape))
    joint = suspects.score(paints, evidence.fixed_priors * evidence.supports)
    linearise(suspects, paints, joint, slopes)
    # A region that could be any of several things says less about the light than EM assumes.
    weights = linear.weights * np.square(fit.posterior).sum(axis=1)
    everyone = np.zeros_like(linear.system)
    everyone[:size, :size] = prior.precision
    add_regions(linear, moments, weights, everyone)
    everyone[:, size] = 0
    removals = np.ascontiguousarray(-weights * left_out)
    _shift_each(linear, moments, everyone, removals, slopes, suspects.lighting)


@borrowing_kernel
def _shift_each(
    linear: Linearised,
    moments: np.ndarray,
    everyone: np.ndarray,
    removals: np.ndarray,
    slopes: np.ndarray,
    lighting: Lighting,
) -> None:
    """Border the system with a suspect's slopes. Elimination leaves its shift and doubt there."""
    system, size = linear.system, len(everyone) - 6
    for suspect in range(len(slopes)):
        for i in range(len(system)):
            for j in range(system.shape[1]):
                system[i, j] = everyone[i, j]
        add_regions(linear, moments, removals[suspect], system)
        for own in range(6):
            state, c = divmod(own, 3)
            for i in range(size):
                slope = slopes[suspect, c, i] + (state == SHADED and i == size - 4 + c)
                system[size + own, i] = system[i, size + 1 + own] = slope
        eliminate(system, size, linear.scratch[0])
        for state in range(2):
            corner = system[size + 3 * state :, size + 1 + 3 * state :]
            for c in range(3):
                lighting.seen[suspect, state, c] += system[size + 3 * state + c, size]
            for entry, (i, j) in enumerate(((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))):
                lighting.covariances[suspect, state, entry] -= corner[i, j]
