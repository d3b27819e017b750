"""Labelling a frame: colour and appearance, joined, made coherent, decided and upsampled."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from bayes_color._native.threads import concurrently
from bayes_color.materials.appearance import AppearanceScores, join
from bayes_color.materials.features import COLOUR, cell_size, extract_features
from bayes_color.materials.illumination import LightEstimate
from bayes_color.materials.model import SHADOW, SceneModel
from bayes_color.materials.options import MaterialOptions
from bayes_color.materials.posterior import ColourPosterior, TemporalState, infer
from bayes_color.materials.refinement.coherence import Neighbourhood
from bayes_color.materials.refinement.upsampling import to_pixels
from bayes_color.radiance import Radiance, check_is_radiance

_CHANGE_THRESHOLD = 0.5
# The spread of log gains about a taught light's. Sodium lamps pass it, and dusk does not.
_STRANGE_HUE = 0.6
# Labels spread over this many cells, but not across this step in log colour. Appearance comes on a
# coarse grid, and so needs sharper edges from the colours.
_REACH, _EDGE, _EDGE_FOR_APPEARANCE = 6.0, 1.0, 0.15
_VIEW_NOTE = "the view is not the one that was trained on, so the site map is not used"


@dataclass(frozen=True)
class Light:
    """One of a frame's lights.

    Attributes:
        share: Of the frame's pixels.
        colour: Linear RGB, relative to the typical light of the training frames, which is
            (1, 1, 1). It includes the camera's exposure and white balance.
    """

    name: str
    share: float
    colour: tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class SceneLabels:
    """A frame's labels, (H, W) uint8 each.

    Attributes:
        materials: Ids of `SceneModel.classes`; 0 is unknown.
        lights: Ids of `SceneModel.lights`.
        confidence: The probability, in 255ths, that the material label is right.
        illumination: The frame's light, then its shadow if there is one.
        notes: What the user should know about how the frame was treated.
        changed: (H, W) bool: differs from the site map. None if no map is in use.
        view_changed: The scene has a site map, but the frame does not match it.
        light_is_strange: The light's colour is far from any in training.
        state: What a stream carries to its next frame.
    """

    materials: np.ndarray
    lights: np.ndarray
    confidence: np.ndarray
    illumination: tuple[Light, ...] = ()
    notes: tuple[str, ...] = ()
    changed: np.ndarray | None = None
    view_changed: bool = False
    light_is_strange: bool = False
    state: TemporalState | None = field(default=None, repr=False)


def classify(
    scene: SceneModel,
    radiance: Radiance,
    options: MaterialOptions = MaterialOptions(),  # noqa: B008 (it is frozen)
    previous: SceneLabels | None = None,
    *,
    backbone_threads: int = 0,
) -> SceneLabels:
    """Label each pixel's material and light.

    Args:
        previous: In a stream, the last frame's result.
        backbone_threads: 0 for all. Give 1 if other work runs beside it, which they would hold up.
    """
    check_is_radiance(radiance)
    state, size = previous.state if previous else None, cell_size(radiance.shape, scene.shape)
    (cells, colour, near), appearance = concurrently(
        lambda: _colour_evidence(scene, radiance, size, options, state),
        lambda: _appearance_evidence(scene, radiance, backbone_threads),
    )
    joint = _join_evidence(scene, colour, appearance, options)
    known, unknown = near.make_coherent(joint)
    materials, confidence = decide(scene, known, unknown, colour.changed, options)
    lights, illumination = _label_lights(scene, colour, materials)
    changed = [] if colour.changed is None else [colour.changed > _CHANGE_THRESHOLD]
    pixels = to_pixels(np.stack([materials, lights, confidence, *changed]), cells, radiance, size)
    view_changed = scene.site_map is not None and not changed
    return SceneLabels(
        materials=pixels[0],
        lights=pixels[1],
        confidence=pixels[2],
        illumination=illumination,
        notes=(_VIEW_NOTE,) if view_changed else (),
        changed=pixels[3].view(bool) if changed else None,
        view_changed=view_changed,
        light_is_strange=_is_strange(scene, colour.light),
        state=colour.state,
    )


def neighbourhood(cells: np.ndarray, scene: SceneModel) -> Neighbourhood:
    """The edge-aware weights by which a frame's probabilities are smoothed."""
    return Neighbourhood(cells[COLOUR], _REACH, _EDGE_FOR_APPEARANCE if scene.appearance else _EDGE)


def _colour_evidence(
    scene: SceneModel,
    radiance: Radiance,
    size: int,
    options: MaterialOptions,
    state: TemporalState | None,
) -> tuple[np.ndarray, ColourPosterior, Neighbourhood]:
    cells = extract_features(radiance, size)
    colour, near = concurrently(
        lambda: infer(scene, cells, options, state), lambda: neighbourhood(cells, scene)
    )
    return cells, colour, near


def _appearance_evidence(
    scene: SceneModel, radiance: Radiance, threads: int
) -> AppearanceScores | None:
    model = scene.appearance
    return model.scores(model.features(radiance.mean, scene.shape, threads)) if model else None


def _join_evidence(
    scene: SceneModel,
    colour: ColourPosterior,
    scores: AppearanceScores | None,
    options: MaterialOptions,
) -> np.ndarray:
    if not (scene.appearance and scores):
        return colour.labels
    return join(
        scores, colour.labels, scene.appearance.calibration, options.material_weights(scene)
    )


def _label_lights(
    scene: SceneModel, colour: ColourPosterior, materials: np.ndarray
) -> tuple[np.ndarray, tuple[Light, ...]]:
    """Each cell's light id, and the frame's lights."""
    in_shadow = (colour.shade > 0.5) & cv2.LUT(materials, scene.takes_shadows).view(bool)
    lit, shadow = colour.light.light, np.count_nonzero(in_shadow) / in_shadow.size
    gains, depth = colour.light.parameters[:-1].reshape(2, -1)[:, :3]
    return np.where(in_shadow, np.uint8(SHADOW + 1), np.uint8(lit + 1)), tuple(
        Light(scene.lights[index], share, tuple(np.exp(log_colour).tolist()))
        for index, share, log_colour in ((lit, 1 - shadow, gains), (SHADOW, shadow, gains + depth))
        if share > 0
    )


def _is_strange(scene: SceneModel, light: LightEstimate) -> bool:
    hues = light.parameters[:3] - np.delete(scene.light_classes.mean[:, :3], SHADOW, axis=0)
    return bool(hues.std(axis=1).min() > _STRANGE_HUE)


def warm_up(scene: SceneModel, backbone_threads: int = 0) -> None:
    """Load every kernel that `classify` can need, so that no frame has to wait for one."""
    # Any scene gives a frame of this size cells of several pixels, whose edges are then sharpened.
    tiles = np.random.default_rng(0).integers(30, 220, (6, 8, 3), np.uint8)
    frame = scene.camera.linearize(tiles.repeat(80, axis=0).repeat(80, axis=1))
    classify(scene, frame, backbone_threads=backbone_threads)
    if looks := scene.site_appearance:
        looks.novelty_in(np.ones((*scene.shape, 3), np.float32), scene.shape, (0, 0, 1, 1))
    if scene.site_map:
        # The map is used only for a picture of its own view.
        own = np.exp(np.moveaxis(scene.site_map.colour, 0, 2))
        mean = cv2.resize(own, scene.shape[::-1], interpolation=cv2.INTER_NEAREST)
        classify(scene, Radiance(mean, np.square(0.01 * mean)))


def decide(
    scene: SceneModel,
    known: np.ndarray,
    unknown: np.ndarray,
    changed: np.ndarray | None,
    options: MaterialOptions,
) -> tuple[np.ndarray, np.ndarray]:
    """The MAP decision: each cell's material id and confidence, from `make_coherent`'s results."""
    materials, best = most_probable(known)
    confidence = calibrated(scene.calibration[0], materials, best)
    if not options.detect_unknown:
        return materials, confidence
    p_unknown = calibrated(scene.calibration[1], materials, unknown)
    is_unknown = p_unknown > int(255 * scene.unknown_threshold)
    if scene.site_map and changed is not None:
        if scene.site_map.transient.any():
            changed = changed * ~scene.site_map.transient[materials]
        is_unknown |= changed > _CHANGE_THRESHOLD
        p_unknown = cv2.max(p_unknown, cv2.convertScaleAbs(changed, alpha=255))
    confidence = cv2.multiply(confidence, ~p_unknown, scale=1 / 255)
    return materials * ~is_unknown, np.where(is_unknown, p_unknown, confidence)


def calibrated(curves: np.ndarray, materials: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Probabilities in 255ths, each through the (classes, 256) curve of its cell's material."""
    entries = 256 * (materials.astype(np.uint16) - 1) + (255 * probability + 0.5).astype("u1")
    return np.round(255 * curves).astype(np.uint8).take(entries, mode="clip")


def most_probable(materials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The id and the probability of each cell's best material."""
    ids, best = np.ones(materials.shape[1:], np.uint8), materials[0]
    # Far quicker than an argmax across planes.
    for label, plane in enumerate(materials[1:], start=2):
        ids = np.maximum(ids, (plane > best) * np.uint8(label))
        best = np.maximum(best, plane)
    return ids, best
