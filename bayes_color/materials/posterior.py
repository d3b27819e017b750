"""The posterior of each cell given its colour: the frame's light, the site map and the priors."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.materials.features import COLOUR, grid_sample
from bayes_color.materials.illumination import LightEstimate, LightProblem, ScoredLight, posterior
from bayes_color.materials.model import OVERCAST, SceneModel, SiteMap
from bayes_color.materials.options import MaterialOptions
from bayes_color.materials.refinement.coherence import Neighbourhood
from bayes_color.materials.site_map.alignment import shifted
from bayes_color.materials.site_map.comparison import MapComparison, compare, locate

# The cells that the light is estimated from, and how many independent ones they are worth.
_SAMPLE, _INDEPENDENT = 600, 20
# The prior spread of the haze, as a share of the darkest material.
_HAZE_SPREAD = 0.2
# Shade is smoothed over this many cells, but not across a step of this much in log colour.
_SHADE_REACH, _SHADE_EDGE = 4.0, 0.3
# Shadows are reported if they cover less than this share, and win by these log odds.
_ALL_IN_SHADOW, _SHADOW_ODDS = 0.8, 2.0
# Floors on the probabilities from the frame and from the map, so that neither has a veto.
_FRAME_FLOOR, _MAP_FLOOR = 0.1, 0.002
# A cut changes the log colour of 8x6 blocks by this much.
_CUT, _CUT_BLOCKS, _CUT_SAMPLE = 0.12, (8, 6), 4800
# A light that has been followed into a local optimum is estimated afresh after this long.
_FRAMES_BETWEEN_FRESH_STARTS = 30


@dataclass(frozen=True, eq=False)
class TemporalState:
    """What a stream carries to its next frame.

    Attributes:
        colour: The frame's mean log colour in a few blocks, by which a cut is noticed.
        age: Frames since the light was last estimated from a cold start.
    """

    scene_lights: object
    light_weights: np.ndarray
    colour: np.ndarray
    age: int
    light: LightEstimate
    map_light: LightEstimate | None


@dataclass(frozen=True, eq=False)
class ColourPosterior:
    """What colour says of each of (h, w) cells.

    Attributes:
        labels: (labels, h, w) p(o | colour), the unknown first.
        changed: The probability that a cell differs from the site map; None if no map is in use.
        light: The frame's light, as it is to be reported.
        shade: From 0, lit, to 1, in shadow.
    """

    labels: np.ndarray
    changed: np.ndarray | None
    light: LightEstimate
    shade: np.ndarray
    state: TemporalState


def infer(
    scene: SceneModel,
    cells: np.ndarray,
    options: MaterialOptions,
    state: TemporalState | None = None,
) -> ColourPosterior:
    """Estimate the light of a frame's cells, and apply Bayes's rule under it."""
    light_weights, material_weights = options.light_weights(scene), options.material_weights(scene)
    colour = _block_colours(cells)
    state = state if state and _continues(state, scene, light_weights, colour) else None
    comparison = _compare_with_map(scene, cells, light_weights, state)
    problem = light_problem(scene, grid_sample(cells, _SAMPLE), material_weights, light_weights)
    start = _extended(problem, comparison.light) if comparison else state and state.light
    scored = problem.resume(start) if start else problem.solve()
    priors = (_row_priors(scene, cells.shape[1]) * material_weights[:, None])[scored.layout]
    labels, shade = posterior(scene.reflectances, scored.estimate, cells, priors)
    age, map_light = state.age + 1 if state else 0, comparison.light if comparison else None
    state = TemporalState(
        scene.light_classes, light_weights, colour, age, scored.estimate, map_light
    )
    if scene.site_map and comparison:
        labels += (_FRAME_FLOOR * material_weights[:, None, None]).astype(np.float32)
        labels *= _map_priors(scene.site_map, comparison)
        labels /= labels.sum(axis=0)
        return ColourPosterior(
            labels, comparison.changed, comparison.light, comparison.shade, state
        )
    light = _reported_light(problem, scored)
    if light.shadow > 0:
        shade = Neighbourhood(cells[COLOUR], _SHADE_REACH, _SHADE_EDGE).mean(shade)
    return ColourPosterior(labels, None, light, shade * (light.shadow > 0), state)


def _block_colours(cells: np.ndarray) -> np.ndarray:
    planes = grid_sample(cells[COLOUR], _CUT_SAMPLE)
    return np.array([cv2.resize(p, _CUT_BLOCKS, interpolation=cv2.INTER_AREA) for p in planes])


def _continues(
    state: TemporalState, scene: SceneModel, light_weights: np.ndarray, colour: np.ndarray
) -> bool:
    """Whether the last frame's light is a good start for this one's."""
    return bool(
        state.scene_lights is scene.light_classes
        and state.age < _FRAMES_BETWEEN_FRESH_STARTS
        and np.array_equal(state.light_weights, light_weights)
        and np.square(colour - state.colour).mean() < _CUT**2
    )


def _compare_with_map(
    scene: SceneModel, cells: np.ndarray, light_weights: np.ndarray, state: TemporalState | None
) -> MapComparison | None:
    if not scene.site_map or (shift := locate(scene.site_map, cells)) is None:
        return None
    previous = state.map_light if state else None
    return compare(scene.site_map, shift, scene.light_classes, cells, light_weights, previous)


def _reported_light(problem: LightProblem, sunny: ScoredLight) -> LightEstimate:
    """The light to report: the sunny estimate if its shadows are clear, else an overcast one."""
    if not (sunny.estimate.shadow and problem.light_weights[OVERCAST]):
        return sunny.estimate
    is_ground = problem.modes.can_be_shaded[1:]
    _, ground, in_shadow = sunny.shares[:, 1:] @ is_ground
    # A sky that is brighter than in training makes all the ground pass for one shadow.
    if not is_ground.all() and in_shadow > _ALL_IN_SHADOW * ground:
        return problem.start(
            OVERCAST, sunny.estimate.parameters[:-1].reshape(2, -1).sum(axis=0)[:3]
        )
    overcast = problem.without_shadow(sunny.estimate)
    return (
        sunny.estimate if sunny.objective > overcast.objective + _SHADOW_ODDS else overcast.estimate
    )


def light_problem(
    scene: SceneModel, sample: np.ndarray, material_weights: np.ndarray, light_weights: np.ndarray
) -> LightProblem:
    """The estimation of a frame's light from a (planes, rows, columns) sample of its cells."""
    darkest = np.exp(scene.reflectances.log_colours()[1:].mean(axis=1).min())
    layouts = _row_priors(scene, sample.shape[1]) * material_weights[:, None]
    return LightProblem(
        scene.reflectances,
        scene.light_classes,
        sample,
        np.repeat(layouts, sample.shape[2], axis=2).astype(np.float32),
        light_weights,
        _INDEPENDENT,
        haze_spread=_HAZE_SPREAD * darkest,
    )


def _map_priors(site: SiteMap, comparison: MapComparison) -> np.ndarray:
    """(labels, h, w) factors on p(o): the map's, unless something covers it."""
    priors = shifted(site.materials, comparison.shift, comparison.changed.shape, blend=False)
    priors = priors + np.float32(_MAP_FLOOR)
    priors[UNKNOWN] += comparison.changed > 0.5
    if site.transient.any():
        cover = site.transient.copy()
        cover[UNKNOWN] = True
        priors[:, comparison.changed > 0.5] = cover[:, None] + _MAP_FLOOR
    return priors


def _row_priors(scene: SceneModel, rows: int) -> np.ndarray:
    """(L, labels, rows) factors on p(o): none at all, and the learned layout if there is one."""
    flat = np.ones((len(scene.classes) + 1, rows))
    if scene.layout is None:
        return flat[None]
    return np.stack([flat, cv2.resize(scene.layout, flat.shape[::-1])])


def _extended(problem: LightProblem, gains_only: LightEstimate) -> LightEstimate:
    """A light that the site map found, as a start in the full basis."""
    start = problem.start(gains_only.light, gains_only.parameters[:3])
    size = problem.lights.mean.shape[1]
    start.parameters[size : size + 3] = gains_only.parameters[3:6]
    return replace(start, shadow=gains_only.shadow)
