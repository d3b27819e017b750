"""The first guesses at a frame's light, by the votes of its regions."""

from dataclasses import dataclass

import numpy as np

from bayes_color.kernels import kernel
from bayes_color.objects.background import KINDS
from bayes_color.objects.chroma import centred
from bayes_color.objects.evidence import Evidence
from bayes_color.objects.light_prior import LightPrior
from bayes_color.objects.palette import Palette

_STARTS = 2
_LEVELS = np.linspace(-2, 2, 11)
# The log brightness of sun over shade, and the log odds against having started in the shade.
_SUN_LEVEL, _SUN_ODDS = 1.4, 0.5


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


def best_starts(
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
