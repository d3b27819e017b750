"""Estimating a frame's light from its regions, by EM from the best few of many starts."""

import numpy as np
from scipy.linalg.lapack import dposv

from bayes_color.kernels import kernel
from bayes_color.objects.chroma import centred
from bayes_color.objects.light_prior import LightPrior
from bayes_color.objects.light_starts import LightFit, best_starts
from bayes_color.objects.likelihood import pack
from bayes_color.objects.scorer import Scorer
from bayes_color.objects.survey import Survey

PRIOR_COUNTS = np.array([0.5, 1.0, 1.0, 0.3])
"""Regions of each kind that a frame is taken to hold before it is looked at."""

_MOST_VOTERS, _MOST_WITNESSES = 300, 64
_SAME_COLOUR = 0.12
_TRIAL_STEPS, _FINAL_STEPS = 4, 5
_COOLING, _LONGEST_STEP = 0.45, 1.5
# How many regions the prior spreads are worth.
_SPREAD_WEIGHT = 4.0


def choose_witnesses(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """The regions that the light is estimated from, and how much each one counts.

    The pieces of one floor share a single vote.
    """
    voters = np.argsort(-survey.sizes, kind="stable")[:_MOST_VOTERS]
    chroma, sizes = centred(survey.colours[voters]).astype(np.float32), survey.sizes[voters]
    votes = (sizes / (sizes + 20)).astype(np.float32)
    squares = np.square(chroma).sum(axis=1)
    distances = squares[:, None] + squares - 2 * chroma @ chroma.T
    # Far tails of the exponential are denormal numbers, which are slow.
    alike = np.exp(np.maximum(distances * np.float32(-0.5 / _SAME_COLOUR**2), -20))
    weights = votes / np.maximum(np.einsum("ab,b->a", alike, votes), 1)
    best = np.argsort(-weights * sizes**0.25, kind="stable")[:_MOST_WITNESSES]
    return voters[best], weights[best].astype(float)


def estimate_light(scorer: Scorer, weights: np.ndarray, prior: LightPrior) -> LightFit:
    """The most probable light, spreads and counts. `scorer` is left linearised about them."""
    fits = best_starts(scorer.evidence, scorer.palette, weights, prior)
    for fit in fits:
        for step in range(_TRIAL_STEPS):
            _improve(fit, scorer, weights, prior, _COOLING**step)
    best = max(fits, key=lambda fit: fit.score)
    for step in range(_FINAL_STEPS):
        doubt = _COOLING ** (_TRIAL_STEPS + step)
        _improve(best, scorer, weights, prior, doubt, move=step < _FINAL_STEPS - 1)
    return best


def _improve(
    fit: LightFit,
    scorer: Scorer,
    weights: np.ndarray,
    prior: LightPrior,
    doubt: float,
    move: bool = True,
) -> None:
    """One step of EM, in which the light takes one Gauss-Newton step."""
    scorer.illuminate(fit.parameters, fit.spreads, doubt * prior.search_doubt + prior.shadow_doubt)
    fit.posterior = scorer.score(_rated(scorer.supported_priors, scorer.kinds, fit.counts))
    shares = np.empty(len(weights))
    likelihood = _expect(fit.posterior, weights, scorer.kinds, scorer.portions, shares, fit.counts)
    scorer.linearise(fit.posterior, shares)
    offset = fit.parameters - fit.centre
    restoring = prior.precision.dot(offset)
    fit.score = fit.odds + likelihood - 0.5 * offset.dot(restoring)
    if move:
        slopes, weighted, pulls = (a.reshape(6 * len(a), -1) for a in scorer.system)
        gradient = pulls[:, 0].dot(slopes) - restoring
        step = dposv(slopes.T.dot(weighted) + prior.precision, gradient)[1]
        _move(fit.parameters, step, fit.spreads, scorer.spread_sums, prior.spreads)


@kernel
def _rated(priors: np.ndarray, kinds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Priors within each kind, times the share of that kind."""
    total, rated = 0.0, np.empty(priors.shape)
    for kind in range(len(counts)):
        total += counts[kind] + PRIOR_COUNTS[kind]
    for place in range(priors.shape[1]):
        rate = (counts[kinds[0, place]] + PRIOR_COUNTS[kinds[0, place]]) / total
        for region in range(len(priors)):
            rated[region, place] = priors[region, place] * rate
    return rated


@kernel
def _expect(
    joint: np.ndarray,
    weights: np.ndarray,
    kinds: np.ndarray,
    portions: np.ndarray,
    shares: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Turn `joint` into the posterior, count the things, and give the log likelihood.

    Args:
        shares: Filled with each region's weight over the sum of its `joint`.
    """
    likelihood = 0.0
    for kind in range(len(counts)):
        counts[kind] = 0
    for region in range(len(joint)):
        total = 0.0
        for place in range(joint.shape[1]):
            total += joint[region, place]
        shares[region] = weights[region] / total
        likelihood += weights[region] * np.log(total)
        for place in range(joint.shape[1]):
            joint[region, place] /= total
            things = joint[region, place] * portions[region, place]
            counts[kinds[region, place]] += weights[region] * things
    return likelihood


@kernel
def _move(
    parameters: np.ndarray,
    step: np.ndarray,
    spreads: np.ndarray,
    spread_sums: np.ndarray,
    prior_spreads: np.ndarray,
) -> None:
    """Take the step, shortened if it is long, and re-estimate the spreads."""
    excess = 1.0
    for change in step:
        excess = max(excess, abs(change) / _LONGEST_STEP)
    for index in range(len(step)):
        parameters[index] += step[index] / excess
    for index in range(len(spreads)):
        squares = (
            spreads[index] ** 2 * spread_sums[index, 0] + _SPREAD_WEIGHT * prior_spreads[index]
        )
        spreads[index] = squares / (spreads[index] * spread_sums[index, 1] + _SPREAD_WEIGHT)


def hold_out(
    suspects: Scorer, left_out: np.ndarray, witnesses: Scorer, fit: LightFit, prior: LightPrior
) -> None:
    """Light each suspect as the other regions say, with the doubt that they leave.

    Otherwise any one colour could pull the light until it matched some patch.

    Args:
        witnesses: Linearised about `fit`.
        left_out: (suspects, witnesses) how much of each witness to ignore, from 0 to 1.
    """
    suspects.illuminate(fit.parameters, fit.spreads, prior.shadow_doubt)
    suspects.linearise(suspects.score(suspects.supported_priors), np.zeros(len(left_out)))
    size = len(fit.parameters)
    slopes, weighted, pulls = (a.reshape(len(a), 6, -1) for a in witnesses.system)
    # A region that could be any of several things says less about the light than EM assumes.
    sureness = np.square(fit.posterior).sum(axis=1)
    information = (slopes.transpose(0, 2, 1) @ weighted).swapaxes(0, 1)
    # A row at a time, which is too little for BLAS to wake its threads.
    precision = (((1 - left_out) * sureness) @ information).swapaxes(0, 1) + prior.precision
    gradient = -(left_out * sureness) @ (slopes * pulls).sum(axis=1)
    own = suspects.system[0].reshape(-1, 6, size)
    systems = np.ascontiguousarray(np.concatenate([precision, own.swapaxes(1, 2)], axis=2))
    _eliminate(systems)
    response = systems[..., size:]
    covariance = own @ response
    seen, covariances, _, _ = suspects.light
    seen -= (gradient[:, None] @ response).reshape(-1, 2, 3)
    covariances += pack(np.stack([covariance[:, :3, :3], covariance[:, 3:, 3:]], axis=1))


@kernel
def _eliminate(systems: np.ndarray) -> None:
    """Solve each positive definite [A | B], in place of B. LAPACK would wake BLAS's threads."""
    count, size, width = systems.shape
    scaled = np.empty(width)
    for system in range(count):
        for pivot in range(size):
            scale = 1 / systems[system, pivot, pivot]
            for column in range(width):
                scaled[column] = scale * systems[system, pivot, column]
            for row in range(size):
                factor = systems[system, row, pivot] - (row == pivot)
                for column in range(width):
                    systems[system, row, column] -= factor * scaled[column]
