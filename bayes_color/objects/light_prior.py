"""What is known of a frame's light before its regions are looked at."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from bayes_color.objects.chroma import centred
from bayes_color.objects.likelihood import pack
from bayes_color.objects.palette import Palette
from bayes_color.objects.scene_hints import SceneHints

_ABSENT = 0.02
# Prior deviations: of a light's log strength about its start, and of its slope to the frame's edge.
_STRENGTH, _SLOPE = 2.5, 0.45
_SHADOW_LEVEL, _SHADOW_LEVEL_SPREAD = -1.0, 0.6
# A scene model's light is trusted to this deviation, and its shadow this many times the prior.
_SCENE_CAST, _SCENE_SHADOW = 0.1, 10.0
# A table may be tinted, white or black, so a light that rests on it alone is this far out.
_LONE_CAST, _LONE_LEVEL = 0.15, 0.8
# Prior spreads: see `illuminate`.
_BRIGHTNESS, _MIXING = 0.15, 0.3


class LightPrior(NamedTuple):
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
        precision=np.linalg.inv(block_diag(planes, stray + 1, shadow, palette.departure**2)).copy(),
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
        prior = prior._replace(odds=prior.odds + _log_odds(misfit, doubt))
    if hints.shadow is not None:
        precision = prior.precision.copy()
        precision[-4:-1, -4:-1] *= _SCENE_SHADOW
        prior = prior._replace(shadow=hints.shadow.astype(float), precision=precision)
    return prior


def _log_odds(misfits: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Heavy-tailed, for misfits in colour alone."""
    return -2 * np.log1p((misfits @ np.linalg.inv(covariance + 1) * misfits).sum(axis=1))
