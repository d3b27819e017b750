"""Estimating a frame's light from its regions, by EM from the best few of many starts."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.lapack import dposv

from bayes_color.kernels import kernel
from bayes_color.objects.background import KINDS
from bayes_color.objects.chroma import centred
from bayes_color.objects.evidence import Evidence
from bayes_color.objects.likelihood import pack
from bayes_color.objects.palette import Palette
from bayes_color.objects.scene_hints import SceneHints
from bayes_color.objects.scorer import Scorer
from bayes_color.objects.survey import Survey

PRIOR_COUNTS = np.array([0.5, 1.0, 1.0, 0.3])
"""Regions of each kind that a frame is taken to hold before it is looked at."""

_MOST_VOTERS, _MOST_WITNESSES = 300, 64
_SAME_COLOUR = 0.12
_STARTS, _TRIAL_STEPS, _FINAL_STEPS = 2, 4, 5
_COOLING, _LONGEST_STEP = 0.45, 1.5
_ABSENT = 0.02
_LEVELS = np.linspace(-2, 2, 11)
# Prior deviations: of a light's log strength about its start, and of its slope to the frame's edge.
_STRENGTH, _SLOPE = 2.5, 0.45
_SHADOW_LEVEL, _SHADOW_LEVEL_SPREAD = -1.0, 0.6
# The log brightness of sun over shade, and the log odds against having started in the shade.
_SUN_LEVEL, _SUN_ODDS = 1.4, 0.5
# A scene model's light is trusted to this deviation, and its shadow this many times the prior.
_SCENE_CAST, _SCENE_SHADOW = 0.1, 10.0
# A table may be tinted, white or black, so a light that rests on it alone is this far out.
_LONE_CAST, _LONE_LEVEL = 0.15, 0.8
# Prior spreads (see `illuminate`), and how many regions they are worth.
_BRIGHTNESS, _MIXING, _SPREAD_WEIGHT = 0.15, 0.3, 4.0


@dataclass(frozen=True, eq=False)
class LightPrior:
    """What is known of the light before the frame's regions are looked at.

    Attributes:
        starts: (starts, lights) strengths: each light alone, and mixtures of each two.
        offsets: (starts, 3) log gains, for the starts that lie beyond the canonical lights.
        colours: (starts, 3) the log RGB of each start, and `odds` its log prior.
        shadow: The log gains expected of a shadow.
        precision: Of the parameters.
        spreads: See `illuminate`.
        search_doubt, shadow_doubt, lone_doubt: (states, 6) covariances to add: while the light is
            far from known, always, and when no known object bears the light out.
    """

    starts: np.ndarray
    offsets: np.ndarray
    colours: np.ndarray
    odds: np.ndarray
    shadow: np.ndarray
    precision: np.ndarray
    spreads: np.ndarray
    search_doubt: np.ndarray
    shadow_doubt: np.ndarray
    lone_doubt: np.ndarray


@dataclass(eq=False)
class LightFit:
    """An estimate of the light.

    Attributes:
        parameters: See `light_field`.
        centre: Their prior mean.
        counts: How many things of each kind the frame holds.
        posterior: (regions, K) for the regions that the estimate rests on.
        odds, score: The log prior of its start, and its log posterior.
    """

    parameters: np.ndarray
    centre: np.ndarray
    spreads: np.ndarray
    counts: np.ndarray
    posterior: np.ndarray
    odds: float
    score: float = -np.inf


def light_prior(palette: Palette) -> LightPrior:
    """The prior for a palette."""
    alone = np.eye(len(palette.lights))
    pairs = itertools.combinations(alone, 2)
    mixtures = [share * a + (1 - share) * b for a, b in pairs for share in (0.25, 0.5, 0.75)]
    spread, stray = palette.light_range, palette.stray_light
    shadow = 0.5 * spread + 0.05**2 * np.eye(3) + _SHADOW_LEVEL_SPREAD**2
    planes = np.diag(np.tile([_STRENGTH, _SLOPE, _SLOPE], len(alone)) ** 2)
    search = 0.15 * spread + 0.5 * stray + 0.3**2
    lone = (
        np.outer(*[_LONE_CAST * palette.light_axes[0]] * 2) + 0.02**2 * np.eye(3) + _LONE_LEVEL**2
    )
    starts, shifts = [*alone, *mixtures], [np.zeros(3)] * (len(alone) + len(mixtures))
    for direction in (palette.light_axes[0], -palette.light_axes[0]):
        for distance in (0.3, 0.6, 1.0):
            starts.append(alone[np.argmax(palette.gains @ direction)])
            shifts.append(distance * direction)
    strengths, offsets = np.maximum(starts, _ABSENT), np.array(shifts)
    return LightPrior(
        starts=strengths,
        offsets=offsets,
        colours=np.log(strengths @ np.exp(palette.gains)) + offsets,
        odds=_log_odds(offsets, stray),
        shadow=np.full(3, _SHADOW_LEVEL),
        precision=np.linalg.inv(block_diag(planes, stray + 1, shadow, palette.departure**2)),
        spreads=np.square([palette.colour_noise, _BRIGHTNESS, _MIXING]),
        search_doubt=pack(np.array([search, search + shadow])),
        shadow_doubt=pack(np.array([0 * spread, 0.05 * spread + 0.25**2])),
        lone_doubt=pack(np.array([lone, lone])),
    )


def with_hints(prior: LightPrior, hints: SceneHints, palette: Palette) -> LightPrior:
    """The prior, narrowed by a scene model's light."""
    if hints.cast is not None:
        # The site's typical light is known only to lie somewhere among the canonical ones.
        misfit = centred(prior.colours - palette.gains.mean(axis=0)) - hints.cast
        doubt = palette.light_range + _SCENE_CAST**2 * np.eye(3)
        prior = replace(prior, odds=prior.odds + _log_odds(misfit, doubt))
    if hints.shadow is not None:
        precision = prior.precision.copy()
        precision[-4:-1, -4:-1] *= _SCENE_SHADOW
        prior = replace(prior, shadow=hints.shadow, precision=precision)
    return prior


def _log_odds(misfits: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Heavy-tailed, for misfits in colour alone."""
    return -2 * np.log1p((misfits @ np.linalg.inv(covariance + 1) * misfits).sum(axis=1))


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
    fits = _best_starts(scorer.evidence, scorer.palette, weights, prior)
    for fit in fits:
        for step in range(_TRIAL_STEPS):
            _improve(fit, scorer, weights, prior, _COOLING**step)
    best = max(fits, key=lambda fit: fit.score)
    for step in range(_FINAL_STEPS):
        doubt = _COOLING ** (_TRIAL_STEPS + step)
        _improve(best, scorer, weights, prior, doubt, move=step < _FINAL_STEPS - 1)
    return best


def _best_starts(
    evidence: Evidence, palette: Palette, weights: np.ndarray, prior: LightPrior
) -> list[LightFit]:
    """Every candidate votes for the mixtures and levels that would give it its region's colour."""
    _, colours, _, roughness = evidence.regions
    is_shaded = evidence.shaded > 0.5
    colours = colours - is_shaded[:, None] * prior.shadow
    lights = prior.colours
    # Chroma is compared with the main direction of the lights' range shrunk.
    axes = palette.light_axes
    ranges = (axes.dot(palette.light_range) * axes).sum(axis=1, keepdims=True)
    plane = np.ascontiguousarray(axes / np.sqrt(1 + 0.15 * ranges / 0.1**2))
    grid = (weights.dot(colours) / weights.sum() - palette.albedo[-1]).sum() / 3 + _LEVELS
    chroma_fit = np.empty((*evidence.candidates.shape, len(lights)), np.float32)
    level_fit = np.empty((*evidence.candidates.shape, len(grid)), np.float32)
    _vote(
        (colours, roughness, evidence.candidates, evidence.fixed_priors * evidence.supports),
        (palette.albedo, np.add(palette.variances, (0.1**2 + prior.spreads[0], 0.35**2))),
        plane,
        plane.dot(lights.T).astype(np.float32),
        grid,
        chroma_fit,
        level_fit,
    )
    joint = chroma_fit.swapaxes(1, 2) @ level_fit
    joint += 1e-30
    # A product of this size would wake BLAS's threads, which then spin on the spare core.
    scores = np.einsum("r,rsl->sl", weights, np.log(joint).astype(float))
    scores += prior.odds[:, None]

    fits: list[LightFit] = []
    best = scores.max(axis=1)
    while len(fits) < _STARTS and best.max() > -np.inf:
        start = best.argmax()
        best[np.square(centred(lights - lights[start])).sum(axis=1) < 0.12**2] = -np.inf
        planes = np.zeros((len(palette.lights), 3))
        planes[:, 0] = np.log(prior.starts[start])
        step = scores[start].argmax()
        level, shadow = grid[step] - lights[start].mean(), prior.shadow
        if not is_shaded.any() and _is_shade(joint, weights, start, step):
            shadow = np.full(3, _SUN_LEVEL)
        centre = np.concatenate([planes.ravel(), level + prior.offsets[start], shadow, [0]])
        counts = np.full(KINDS, weights.sum() / KINDS)
        spreads, odds = prior.spreads.copy(), prior.odds[start]
        fits.append(LightFit(centre.copy(), centre, spreads, counts, np.empty(0), odds))
    return fits


@kernel
def _vote(
    regions: tuple,
    patches: tuple,
    plane: np.ndarray,
    starts: np.ndarray,
    grid: np.ndarray,
    chroma_fit: np.ndarray,
    level_fit: np.ndarray,
) -> None:
    """Fill in how well the light that each candidate implies fits each start, and each level.

    Args:
        plane, starts: (2, 3) the axes of chroma, and (2, starts) the starts along them.
    """
    colours, roughness, candidates, priors = regions
    albedo, variances = patches
    for region in range(len(candidates)):
        for place in range(candidates.shape[1]):
            row = candidates[region, place]
            along = across = level = precision = spread = 0.0
            for c in range(3):
                implied = colours[region, c] - albedo[row, c]
                along += implied * plane[0, c]
                across += implied * plane[1, c]
                level += implied / roughness[region, c]
                precision += 1 / roughness[region, c]
                spread += variances[row, 0] * roughness[region, c] / 3
            u, v, width = np.float32(along), np.float32(across), np.float32(6 * spread)
            for start in range(starts.shape[1]):
                squares = (starts[0, start] - u) ** 2 + (starts[1, start] - v) ** 2
                chroma_fit[region, place, start] = (width / (width + squares)) ** 4
            peak = priors[region, place] / (spread * np.sqrt(variances[row, 1]))
            for step in range(len(grid)):
                misfit = (level / precision - grid[step]) ** 2 / (4 * variances[row, 1])
                level_fit[region, place, step] = peak / (1 + misfit) ** 2


def _is_shade(joint: np.ndarray, weights: np.ndarray, start: int, step: int) -> bool:
    """Whether a brighter second light explains more than a darker one: the first is then shade.

    Args:
        joint: (regions, starts, levels) likelihoods.
    """
    offset = round(_SUN_LEVEL / (_LEVELS[1] - _LEVELS[0]))
    steps = max(step - offset, 0), min(step + offset, len(_LEVELS) - 1)
    ratios = np.array([joint[..., other].max(axis=1) for other in steps]) / joint[:, start, step]
    darker, brighter = np.log1p(0.1 * ratios) @ weights
    return bool(brighter > darker + _SUN_ODDS)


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
