"""From a frame's cells to coherent probabilities: the light, the site map and the priors joined."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from bayes_color._native.threads import Errand
from bayes_color.labels import UNKNOWN
from bayes_color.materials.appearance import AppearanceScores, join
from bayes_color.materials.features import COLOUR, grid_sample
from bayes_color.materials.illumination import LightEstimate, LightProblem, ScoredLight, posterior
from bayes_color.materials.model import OVERCAST, SceneModel, SiteMap
from bayes_color.materials.options import MaterialOptions
from bayes_color.materials.refinement.coherence import Neighbourhood
from bayes_color.materials.site_map.alignment import shifted
from bayes_color.materials.site_map.comparison import MapComparison, compare, locate

_SUSPICION = 20
_SAMPLE = 600
_INDEPENDENT = 20
_WINDOW_SPREAD = 0.2
_HAZE_SPREAD = 0.2
_SHADE_REACH_AND_EDGE = 4.0, 0.3
_ALL_IN_SHADOW, _SHADOW_ODDS = 0.8, 2.0
# Appearance comes on a coarse grid, and so needs sharper edges from the colours.
_REACH, _EDGE, _EDGE_FOR_APPEARANCE = 6.0, 1.0, 0.15
_FRAME_DOUBT, _MAP_DOUBT = 0.1, 0.002
_CUT, _CUT_BLOCKS, _CUT_SAMPLE = 0.12, (8, 6), 4800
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
class Posterior:
    """Probabilities for each of (h, w) cells.

    Attributes:
        materials: (classes, h, w), given that the material is known.
        unknown: That it is no known material.
        changed: That it differs from the site map; None if no map is in use.
        light: The frame's light, as it is to be reported.
        shade: From 0, lit, to 1, in shadow.
        colour: (labels, h, w) what colour alone says of each cell, if the scene has appearance.
    """

    materials: np.ndarray
    unknown: np.ndarray
    changed: np.ndarray | None
    light: LightEstimate
    shade: np.ndarray
    state: TemporalState
    colour: np.ndarray


def infer(
    scene: SceneModel,
    cells: np.ndarray,
    options: MaterialOptions,
    state: TemporalState | None = None,
    appearance: Callable[[], AppearanceScores] | None = None,
) -> Posterior:
    """Infer a frame's contents. `appearance` gives its scores, and is asked as late as can be."""
    light_weights, material_weights = options.light_weights(scene), options.material_weights(scene)
    sample = grid_sample(cells, _SAMPLE)
    planes = grid_sample(cells[COLOUR], _CUT_SAMPLE)
    colour = np.array([cv2.resize(p, _CUT_BLOCKS, interpolation=cv2.INTER_AREA) for p in planes])
    if state and not (
        state.scene_lights is scene.light_classes
        and state.age < _FRAMES_BETWEEN_FRESH_STARTS
        and np.array_equal(state.light_weights, light_weights)
        and np.square(colour - state.colour).mean() < _CUT**2
    ):
        state = None

    site, comparison = scene.site_map, None
    if site and (shift := locate(site, cells)) is not None:
        previous = state.map_light if state else None
        comparison = compare(site, shift, scene.light_classes, cells, light_weights, previous)

    layouts = [
        _row_priors(scene, count) * material_weights[:, None]
        for count in (sample.shape[1], cells.shape[1])
    ]
    problem = light_problem(
        scene, sample, np.repeat(layouts[0], sample.shape[2], axis=2), light_weights
    )
    if comparison:
        scored = problem.resume(_extended(problem, comparison.light))
    else:
        scored = problem.resume(state.light) if state else problem.solve()
    light, priors = scored.estimate, layouts[1][scored.layout]

    def meanwhile() -> tuple[Neighbourhood, LightEstimate]:
        is_in_doubt = not comparison and light.shadow > 0 and light_weights[OVERCAST]
        near = neighbourhood(cells, scene)
        return near, _reported_light(problem, scored) if is_in_doubt else light

    errand = Errand(meanwhile)
    probabilities, shade = posterior(scene.reflectances, light, cells, priors)
    near, reported = errand.result()

    if site and comparison:
        probabilities += (_FRAME_DOUBT * material_weights[:, None, None]).astype(np.float32)
        probabilities *= _map_priors(site, comparison)
        probabilities /= probabilities.sum(axis=0)
    joint = probabilities
    if scene.appearance and appearance:
        joint = join(appearance(), probabilities, scene.appearance.calibration, material_weights)
    elif scene.appearance:
        joint = probabilities.copy()
    materials, unknown = near.make_coherent(joint)
    age, map_light = state.age + 1 if state else 0, comparison.light if comparison else None
    state = TemporalState(scene.light_classes, light_weights, colour, age, light, map_light)
    if comparison:
        seen = comparison.changed, comparison.light, comparison.shade
        return Posterior(materials, unknown, *seen, state, probabilities)
    if reported.shadow > 0:
        shade = Neighbourhood(cells[COLOUR], *_SHADE_REACH_AND_EDGE).mean(shade)
    return Posterior(
        materials, unknown, None, reported, shade * (reported.shadow > 0), state, probabilities
    )


def neighbourhood(cells: np.ndarray, scene: SceneModel) -> Neighbourhood:
    """The one over which a frame's labels are made coherent."""
    return Neighbourhood(cells[COLOUR], _REACH, _EDGE_FOR_APPEARANCE if scene.appearance else _EDGE)


def _reported_light(problem: LightProblem, sunny: ScoredLight) -> LightEstimate:
    """Shadows are allowed for on slight evidence, but reported only on good evidence."""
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
    scene: SceneModel, sample: np.ndarray, layouts: np.ndarray, light_weights: np.ndarray
) -> LightProblem:
    """The estimation of a frame's light from the colours of the scene's materials."""
    darkest = np.exp(scene.reflectances.log_colours()[1:].mean(axis=1).min())
    return LightProblem(
        scene.reflectances,
        scene.light_classes,
        sample,
        layouts.astype(np.float32),
        light_weights,
        _INDEPENDENT,
        _WINDOW_SPREAD,
        _HAZE_SPREAD * darkest,
    )


def _map_priors(site: SiteMap, comparison: MapComparison) -> np.ndarray:
    """(labels, h, w) factors on p(o): the map's, unless something covers it."""
    priors = shifted(site.materials, comparison.shift, comparison.changed.shape, blend=False)
    priors = priors + np.float32(_MAP_DOUBT)
    # Evidence too weak to make a changed region still lets the frame's own colour speak.
    priors[UNKNOWN] += np.minimum(_SUSPICION * comparison.changed, 1)
    if site.transient.any():
        cover = site.transient.copy()
        cover[UNKNOWN] = True
        priors[:, comparison.changed > 0.5] = cover[:, None] + _MAP_DOUBT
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
