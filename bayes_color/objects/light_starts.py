"""The first guesses at a frame's light, by the votes of its regions."""

import functools
from typing import NamedTuple

import numpy as np

from bayes_color.kernels import inlined_kernel, kernel
from bayes_color.objects.background import KINDS
from bayes_color.objects.evidence import Evidence
from bayes_color.objects.light_prior import LightPrior
from bayes_color.objects.palette import Palette
from bayes_color.simd import quick_log

_STARTS = 4
_LEVELS = np.linspace(-2, 2, 11)
# The log brightness of sun over shade, and the log odds against having started in the shade.
_SUN_LEVEL, _SUN_ODDS = 1.4, 0.5
_SUN_STEPS = round(_SUN_LEVEL / (_LEVELS[1] - _LEVELS[0]))
# Starts closer than this in log colour are one.
_SAME_START = 0.12
_LANES = 16


class LightFit(NamedTuple):
    """An estimate of the light.

    Attributes:
        parameters: See `light_field`.
        centre: Their prior mean.
        counts: How many things of each kind the frame holds.
        posterior: (regions, K) for the regions that the estimate rests on.
        odds: The log prior of its start.
    """

    parameters: np.ndarray
    centre: np.ndarray
    spreads: np.ndarray
    counts: np.ndarray
    posterior: np.ndarray
    odds: float


def best_starts(
    evidence: Evidence, palette: Palette, weights: np.ndarray, prior: LightPrior
) -> list[LightFit]:
    """Every candidate votes for the mixtures and levels that would give it its region's colour."""
    chroma = _chroma_plane(palette)
    joint, scores, levels = _vote(
        evidence, weights, palette.albedo, palette.variances, chroma, prior
    )
    may_be_shade = not (evidence.shaded > 0.5).any()
    centres, odds = _choose(joint, scores, levels, weights, prior, may_be_shade)
    counts, shape = np.full(KINDS, weights.sum() / KINDS), evidence.candidates.shape
    return [
        LightFit(
            centre.copy(), centre, prior.spreads.copy(), counts.copy(), np.empty(shape), chance
        )
        for centre, chance in zip(centres, odds.tolist(), strict=True)
    ]


@functools.lru_cache(4)
def _chroma_plane(palette: Palette) -> np.ndarray:
    """(2, 3) the axes of chroma, with the main direction of the lights' range shrunk."""
    axes = palette.light_axes
    ranges = (axes.dot(palette.light_range) * axes).sum(axis=1, keepdims=True)
    return np.ascontiguousarray(axes / np.sqrt(1 + 0.15 * ranges / 0.1**2))


@kernel
def _vote(
    evidence: Evidence,
    weights: np.ndarray,
    albedo: np.ndarray,
    variances: np.ndarray,
    plane: np.ndarray,
    prior: LightPrior,
) -> tuple:
    """How well the lights that each region's candidates imply fit each level and start.

    Returns:
        The (regions, levels, starts or a few more) likelihoods, the weighted sum of their logs,
        and the levels.
    """
    regions, starts = len(weights), -(-len(prior.colours) // _LANES) * _LANES
    joint = np.zeros((regions + 2, len(_LEVELS), starts), np.float32)
    scores, (along, across, fits) = joint[-2], (joint[-1, 0], joint[-1, 1], joint[-1, 2])
    colours, levels = np.empty((regions, 3)), np.empty(len(_LEVELS))
    middle = votes = 0.0
    for c in range(3):
        for start in range(len(prior.colours)):
            along[start] += plane[0, c] * prior.colours[start, c]
            across[start] += plane[1, c] * prior.colours[start, c]
        for region in range(regions):
            shade = prior.shadow[c] if evidence.shaded[region] > 0.5 else 0.0
            colours[region, c] = evidence.colours[region, c] - shade
            middle += weights[region] * (colours[region, c] - albedo[-1, c])
            votes += weights[region]
    for step in range(len(levels)):
        levels[step] = middle / votes + _LEVELS[step]

    for region in range(regions):
        for place in range(evidence.candidates.shape[1]):
            row = evidence.candidates[region, place]
            channel, brightness = variances[row, 0] + 0.1**2, variances[row, 1] + 0.35**2
            first = second = level = precision = spread = 0.0
            for c in range(3):
                implied, rough = colours[region, c] - albedo[row, c], evidence.roughness[region, c]
                first, second = first + implied * plane[0, c], second + implied * plane[1, c]
                level, precision = level + implied / rough, precision + 1 / rough
                spread += (channel + prior.spreads[0]) * rough / 3
            u, v, width = np.float32(first), np.float32(second), np.float32(6 * spread)
            for start in range(starts):
                squares = (along[start] - u) ** 2 + (across[start] - v) ** 2
                fits[start] = (width / (width + squares)) ** 4
            peak = evidence.fixed_priors[region, place] * evidence.supports[region, place]
            peak /= spread * np.sqrt(brightness)
            for step in range(len(levels)):
                misfit = (level / precision - levels[step]) ** 2 / (4 * brightness)
                # Denormal numbers are slow.
                chance = np.float32(max(peak / (1 + misfit) ** 2, 1e-20))
                for start in range(starts):
                    joint[region, step, start] += chance * fits[start]
        own, total, vote = (
            joint[region].reshape(-1),
            scores.reshape(-1),
            np.float32(weights[region]),
        )
        for cell in range(own.size):
            total[cell] += vote * quick_log(own[cell])
    return joint[:regions], scores, levels


@kernel
def _choose(
    joint: np.ndarray,
    scores: np.ndarray,
    levels: np.ndarray,
    weights: np.ndarray,
    prior: LightPrior,
    may_be_shade: bool,
) -> tuple:
    """The parameters and log priors of the best starts that differ in colour."""
    lights, planes = prior.colours, 3 * prior.starts.shape[1]
    centres, odds = np.zeros((_STARTS, planes + 7)), np.empty(_STARTS)
    for found in range(_STARTS):
        best, start, step = -np.inf, 0, 0
        for other in range(len(lights)):
            for level in range(len(levels)):
                if scores[level, other] + prior.odds[other] > best:
                    best, start, step = scores[level, other] + prior.odds[other], other, level
        if found and best == -np.inf:
            return centres[:found], odds[:found]
        for other in range(len(lights)):
            total = squares = 0.0
            for c in range(3):
                total += lights[other, c] - lights[start, c]
                squares += (lights[other, c] - lights[start, c]) ** 2
            if squares - total**2 / 3 < _SAME_START**2:
                scores[:, other] = -np.inf
        is_shade = may_be_shade and _is_shade(
            joint, len(lights), weights, np.int64(start), np.int64(step)
        )
        for index in range(prior.starts.shape[1]):
            centres[found, 3 * index] = np.log(prior.starts[start, index])
        gain = levels[step] - (lights[start, 0] + lights[start, 1] + lights[start, 2]) / 3
        for c in range(3):
            centres[found, planes + c] = gain + prior.offsets[start, c]
            centres[found, planes + 3 + c] = _SUN_LEVEL if is_shade else prior.shadow[c]
        odds[found] = prior.odds[start]
    return centres[:], odds[:]


@inlined_kernel
def _is_shade(joint: np.ndarray, starts: int, weights: np.ndarray, start: int, step: int) -> bool:
    """Whether a brighter second light explains more than a darker one: the first is then shade."""
    lower, higher, lead = max(step - _SUN_STEPS, 0), min(step + _SUN_STEPS, len(_LEVELS) - 1), 0.0
    for region in range(len(joint)):
        darker = brighter = np.float32(0)
        for other in range(starts):
            darker = max(darker, joint[region, lower, other])
            brighter = max(brighter, joint[region, higher, other])
        own = joint[region, step, start]
        lead += weights[region] * np.log((own + 0.1 * brighter) / (own + 0.1 * darker))
    return lead > _SUN_ODDS
