"""Labelling a frame."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from bayes_color._native.kernels import borrowing_kernel
from bayes_color._native.threads import Errand
from bayes_color.materials.features import cell_size, extract_features
from bayes_color.materials.model import SHADOW, SceneModel
from bayes_color.materials.options import MaterialOptions
from bayes_color.materials.posterior import Posterior, TemporalState, infer
from bayes_color.materials.refinement.upsampling import to_pixels
from bayes_color.radiance import Radiance

_CHANGE_THRESHOLD = 0.5
_STRANGE_HUE = 0.6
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
        view_changed: The scene has a site map, but it stepped aside.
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
) -> SceneLabels:
    """Label each pixel's material and light. In a stream, `previous` is the last frame's result."""
    size, looks = cell_size(radiance.shape, scene.shape), scene.appearance
    scores = looks and Errand(lambda: looks.scores(looks.features(radiance.mean, scene.shape)))
    cells = extract_features(radiance, size)
    state = previous.state if previous else None
    inferred = infer(scene, cells, options, state, scores.result if scores else None)
    light = inferred.light
    materials, confidence = decide(scene, inferred, options.detect_unknown)
    in_shadow = (inferred.shade > 0.5) & cv2.LUT(materials, scene.takes_shadows).view(bool)
    lights = np.where(in_shadow, np.uint8(SHADOW + 1), np.uint8(light.light + 1))
    images = [materials, lights, confidence]
    if inferred.changed is not None:
        images.append((inferred.changed > _CHANGE_THRESHOLD).view(np.uint8))
    pixels = to_pixels(np.stack(images), cells, radiance, size)

    gains, depth = light.parameters[:-1].reshape(2, -1)[:, :3]
    shadow = cv2.countNonZero(in_shadow.view(np.uint8)) / in_shadow.size
    found = ((light.light, 1 - shadow, gains), (SHADOW, shadow, gains + depth))
    hues = gains - np.delete(scene.light_classes.mean[:, :3], SHADOW, axis=0)
    view_changed = scene.site_map is not None and inferred.changed is None
    return SceneLabels(
        materials=pixels[0],
        lights=pixels[1],
        confidence=pixels[2],
        illumination=tuple(
            Light(scene.lights[index], share, tuple(np.exp(log_colour).tolist()))
            for index, share, log_colour in found
            if share > 0
        ),
        notes=(_VIEW_NOTE,) if view_changed else (),
        changed=None if inferred.changed is None else pixels[3].view(bool),
        view_changed=view_changed,
        light_is_strange=bool(hues.std(axis=1).min() > _STRANGE_HUE),
        state=inferred.state,
    )


def warm_up(scene: SceneModel) -> None:
    """Load every kernel that `classify` can need, so that no frame has to wait for one."""
    # Any scene gives a frame of this size cells of several pixels, whose edges are then sharpened.
    tiles = np.random.default_rng(0).integers(30, 220, (6, 8, 3), np.uint8)
    classify(scene, scene.camera.linearize(tiles.repeat(80, axis=0).repeat(80, axis=1)))
    if looks := scene.site_appearance:
        looks.novelty_in(np.ones((*scene.shape, 3), np.float32), scene.shape, (0, 0, 1, 1))
    if scene.site_map:
        # The map steps aside for any picture but its own.
        own = np.exp(np.moveaxis(scene.site_map.colour, 0, 2))
        mean = cv2.resize(own, scene.shape[::-1], interpolation=cv2.INTER_NEAREST)
        classify(scene, Radiance(mean, np.square(0.01 * mean)))


def decide(
    scene: SceneModel, inferred: Posterior, detect_unknown: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's material id and confidence."""
    materials, best = most_probable(inferred.materials)
    confidence = calibrated(scene.calibration[0], materials, best)
    if not detect_unknown:
        return materials, confidence
    p_unknown = calibrated(scene.calibration[1], materials, inferred.unknown)
    is_unknown = p_unknown > int(255 * scene.unknown_threshold)
    if scene.site_map and inferred.changed is not None:
        changed = inferred.changed
        if scene.site_map.transient.any():
            changed = changed * ~scene.site_map.transient[materials]
        is_unknown |= changed > _CHANGE_THRESHOLD
        p_unknown = cv2.max(p_unknown, cv2.convertScaleAbs(changed, alpha=255))
    confidence = cv2.multiply(confidence, ~p_unknown, scale=1 / 255)
    return materials * ~is_unknown, np.where(is_unknown, p_unknown, confidence)


def calibrated(curves: np.ndarray, materials: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """Probabilities in 255ths, each through the (classes, 256) curve of its cell's material."""
    out = np.empty(materials.shape, np.uint8)
    tables = np.round(255 * curves).astype(np.uint8)
    _look_up(tables, materials.ravel(), np.asarray(probability, np.float32).ravel(), out.ravel())
    return out


@borrowing_kernel
def _look_up(tables: np.ndarray, ids: np.ndarray, probability: np.ndarray, out: np.ndarray) -> None:
    for i in range(out.size):
        out[i] = np.uint8(np.int32(probability[i] * np.float32(255) + np.float32(0.5)))
    for i in range(out.size):
        out[i] = tables[np.uint8(ids[i] - 1), out[i]]


def most_probable(materials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The id and the probability of each cell's best material."""
    ids, best = np.ones(materials.shape[1:], np.uint8), materials[0]
    # Far quicker than an argmax across planes.
    for label, plane in enumerate(materials[1:], start=2):
        ids = np.maximum(ids, (plane > best) * np.uint8(label))
        best = np.maximum(best, plane)
    return ids, best
