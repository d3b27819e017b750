"""Light samples from 5x5 windows, and the light classes that EM finds in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials.features import COLOUR, NOISE
from bayes_color.materials.model import (
    LOW_SUN,
    OVERCAST,
    SHADOW,
    SUN,
    LightClasses,
    colour_covariance,
)
from bayes_color.materials.training.basis import Basis
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.materials.training.mixture import fit_mixture

# The paper's 5x5 windows, and how far a cell in one strays from its light.
_WINDOW, _WINDOWS_PER_FRAME = 5, 100
# How far a cell strays from its material: much in brightness, little in hue.
_CELL_PRECISION = np.linalg.inv(colour_covariance(0.15, 0.03))
# More clusters than names, so that one light may take several.
_CLUSTERS = 6
# In log units: how much darker than its frame a shadow is, and how much redder a low sun.
_SHADOW_DEPTH, _LOW_SUN_WARMTH = -0.45, 0.25
# Fewer red windows than this are a red thing, not a low sun.
_FEWEST_WINDOWS = 5
# What is assumed of daylight and cameras before any frame is seen, and how many frames it is worth.
_SKYLIGHT = np.array([-1.45, -1.3, -1.05])
# Broad priors on a light, and on a shadow, whose blueness varies most.
_LIT_SPREAD = colour_covariance(0.6, 0.08)
_DEPTH_SPREAD = colour_covariance(0.45, 0.06) + 0.1**2 * np.outer([-1, 0, 1], [-1, 0, 1])
# The priors count as this many frames.
_PRIOR_FRAMES = 3


@dataclass(frozen=True, eq=False)
class LightSamples:
    """One light vector for each of N windows, and the index of its frame."""

    light: np.ndarray
    frame: np.ndarray


def default_lights(size: int = 3) -> LightClasses:
    """Sun, shadow and overcast, as they are before training."""
    mean, covariance = np.zeros((3, size)), np.tile(np.eye(size), (3, 1, 1))
    mean[SHADOW, :3] = _SKYLIGHT
    covariance[:, :3, :3] = _LIT_SPREAD, _DEPTH_SPREAD, _LIT_SPREAD
    return LightClasses(np.array([0.5, 0.25, 0.5]), mean, covariance)


def fit_windows(ratios: np.ndarray, spectral: np.ndarray, prior_mean: np.ndarray) -> np.ndarray:
    """Each window's light vector by least squares. Alone it is ill-conditioned, so it has a prior.

    Args:
        ratios: (N, cells, 3) log colour less log reflectance.
        spectral: (N, cells, n - 1, 3) see `Basis`.
        prior_mean: (N, n + 2).
    """
    gains = np.broadcast_to(np.eye(3), (*ratios.shape[:2], 3, 3))
    design = np.concatenate([gains, spectral], axis=2)
    precision = np.linalg.inv(default_lights(design.shape[2]).covariance[SUN])
    weighted = design @ _CELL_PRECISION
    h = precision + (weighted @ design.swapaxes(2, 3)).sum(axis=1)
    b = prior_mean @ precision + (weighted @ ratios[..., None]).sum(axis=1)[..., 0]
    return np.linalg.solve(h, b[..., None])[..., 0]


def sample_lights(
    frames: Sequence[TrainingFrame], reflectances: Sequence[np.ndarray], basis: Basis
) -> LightSamples:
    """Fit windows of known material, and give each frame's lights their place in the basis.

    Args:
        reflectances: Each frame's (3, h, w) log reflectance.
    """
    rng, lights, owners = np.random.default_rng(0), [], []
    for number, (frame, reflectance) in enumerate(zip(frames, reflectances, strict=True)):
        index = _windows(frame, rng)
        ratios = (frame.cells[COLOUR] - reflectance).reshape(3, -1).T[index]
        extra = len(basis.spectral)
        prior = np.pad(frame.lighting(index[:, index.shape[1] // 2]), ((0, 0), (0, extra)))
        fitted = fit_windows(ratios, basis.at(index), prior)
        lights.append(fitted)
        owners.append(np.full(len(fitted), number))
        lit = frame.shade.ravel()[index].mean(axis=1) < 0.5
        spectrum = [fitted[part, 3:].sum(axis=0) / (part.sum() + 1) for part in (lit, ~lit)]
        frame.light = np.concatenate([frame.light, spectrum[0]])
        if frame.depth is not None:
            frame.depth = np.concatenate([frame.depth, spectrum[1] - spectrum[0]])
    return LightSamples(np.concatenate(lights), np.concatenate(owners))


def name_lights(frames: Sequence[TrainingFrame], samples: LightSamples) -> np.ndarray:
    """Cluster the samples by EM, and name each cluster by what sets it apart.

    A shadow is much darker than its frame's light. Other light is the sun if its frames have
    shadows, a low one if it is also much redder, and overcast if they have none.
    """
    depth = (samples.light[:, :3] - np.array([f.light[:3] for f in frames])[samples.frame]).mean(1)
    sunny = np.array([frame.depth is not None for frame in frames])[samples.frame]
    hue = samples.light[:, [0, 2]] - samples.light[:, [1]]
    warmth = hue[:, 0] - hue[:, 1]
    features = np.column_stack([4 * hue, depth * sunny, 2 * sunny, 0.1 * samples.light[:, 3:]])
    clusters = fit_mixture(features, _CLUSTERS, floor=0.02).argmax(axis=1)
    names = np.empty(len(clusters), int)
    for cluster in np.unique(clusters):
        members = clusters == cluster
        is_dark = np.median(depth[members]) < _SHADOW_DEPTH
        names[members] = OVERCAST if sunny[members].mean() < 0.5 else SHADOW if is_dark else SUN
    if (names == SUN).any():
        high_sun = np.percentile(warmth[names == SUN], 25)
        for cluster in np.unique(clusters[names == SUN]):
            if np.median(warmth[clusters == cluster]) > high_sun + _LOW_SUN_WARMTH:
                names[clusters == cluster] = LOW_SUN
    return names


def light_classes(
    frames: Sequence[TrainingFrame], samples: LightSamples, names: np.ndarray
) -> LightClasses:
    """p(β|w) between frames. A frame belongs to the class of most of its lit windows."""
    votes = np.zeros((len(frames), LOW_SUN + 1))
    np.add.at(votes, (samples.frame, names), 1)
    votes[:, SHADOW] = 0
    sunny = np.array([frame.depth is not None for frame in frames])
    is_low = sunny & (votes[:, LOW_SUN] > np.maximum(votes[:, SUN], _FEWEST_WINDOWS))
    lights = np.array([frame.light for frame in frames])
    default = default_lights(lights.shape[1])
    depths = np.array([f.depth for f in frames if f.depth is not None]).reshape(-1, lights.shape[1])
    anywhere = _shrunk(lights, lights.mean(axis=0), default.covariance[SUN])
    groups = [sunny & ~is_low, sunny, ~sunny] + [is_low] * bool(is_low.any())
    classes = [_shrunk(lights[group], *anywhere) for group in groups]
    classes[SHADOW] = _shrunk(depths, default.mean[SHADOW], default.covariance[SHADOW])
    weight = np.array([group.sum() + _PRIOR_FRAMES for group in groups], float)
    weight[SHADOW] = 0
    weight /= weight.sum()
    shares = [frame.shade.mean(dtype=float) for frame in frames if frame.depth is not None]
    weight[SHADOW] = np.mean(shares + [default.weight[SHADOW]] * _PRIOR_FRAMES)
    return LightClasses(weight, *map(np.array, zip(*classes, strict=True)))


def _shrunk(
    vectors: np.ndarray, prior_mean: np.ndarray, prior_covariance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A mean and a covariance that a few frames cannot make too certain."""
    mean = (vectors.sum(axis=0) + prior_mean) / (len(vectors) + 1)
    scatter = (vectors - mean).T @ (vectors - mean) + _PRIOR_FRAMES * prior_covariance
    return mean, scatter / (len(vectors) + _PRIOR_FRAMES)


def _windows(frame: TrainingFrame, rng: np.random.Generator) -> np.ndarray:
    """(N, 25) flat indices of windows that lie on known, unclipped material."""
    usable = (frame.labels != UNKNOWN) & (frame.labels != UNLABELLED) & ~frame.changed
    usable &= np.isfinite(frame.cells[NOISE]).all(axis=0)
    square = np.ones((_WINDOW, _WINDOW), np.uint8)
    inside = cv2.erode(usable.view(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    centres = rng.permutation(np.flatnonzero(inside))[:_WINDOWS_PER_FRAME]
    steps = np.arange(_WINDOW) - _WINDOW // 2
    return centres[:, None] + (steps[:, None] * usable.shape[1] + steps).ravel()
