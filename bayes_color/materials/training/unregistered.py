"""The light in a moving camera's photos, or in a single one: lights and reflectances in turn."""

from collections.abc import Sequence

import numpy as np

from bayes_color.labels import UNLABELLED
from bayes_color.materials.illumination import LightProblem, posterior
from bayes_color.materials.model import Reflectances
from bayes_color.materials.training.basis import DIAGONAL
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.materials.training.lights import default_lights
from bayes_color.materials.training.reflectances import (
    MODES,
    CellSamples,
    draw_samples,
    fit_reflectances,
)
from bayes_color.progress import Progress

# Each material starts as one mode, or its shadows would be learned as another of its colours.
_ROUNDS = (1, 1, MODES)
# Labelled cells say more of the light than unlabelled ones, so they count as more.
_SAMPLE, _INDEPENDENT = 600, 40


def light_frames(
    frames: Sequence[TrainingFrame], label_count: int, progress: Progress, is_quick: bool = False
) -> Reflectances:
    """Set the light of labelled frames, and return the reflectances that go with it.

    If `is_quick`, the first estimate at each light stands, and there are no shadows.
    """
    for frame in frames:
        frame.light, frame.depth, frame.changed = np.zeros(3), None, np.zeros_like(frame.changed)
    samples = draw_samples(frames, DIAGONAL)
    for frame, gains in zip(frames, _first_gains(samples, len(frames)), strict=True):
        frame.light = gains
    for most_modes in progress(() if is_quick else _ROUNDS, "Estimating the lights"):
        modes = fit_reflectances(draw_samples(frames, DIAGONAL), label_count, most_modes)
        for frame in frames:
            _light_frame(frame, modes)
    return fit_reflectances(draw_samples(frames, DIAGONAL), label_count)


def _first_gains(samples: CellSamples, frame_count: int) -> np.ndarray:
    """Split each class's median colour in each frame into a light and a reflectance."""
    usable = np.isfinite(samples.noise).all(axis=1)
    samples = samples.select(usable if usable.any() else ~usable)
    pairs, group, sizes = np.unique(
        256 * samples.frame + samples.label, return_inverse=True, return_counts=True
    )
    medians = np.array([np.median(samples.colour[group == g], axis=0) for g in range(len(pairs))])
    design = np.hstack([np.eye(frame_count)[pairs // 256], np.eye(256)[pairs % 256]])
    weighted = design.T * np.minimum(sizes / 50, 1)
    # Frames that share no class with the others are taken to have the usual light.
    ridge = np.diag(np.repeat([0.1, 1e-6], [frame_count, 256]))
    return np.linalg.solve(weighted @ design + ridge, weighted @ medians)[:frame_count]


def _light_frame(frame: TrainingFrame, modes: Reflectances) -> None:
    flat = frame.cells.reshape(len(frame.cells), 1, -1)
    index = np.flatnonzero(frame.labels != UNLABELLED)
    index = index[np.linspace(0, index.size - 1, _SAMPLE).astype(int)]
    is_label = frame.labels.ravel()[index] == np.arange(modes.label_count)[:, None]
    lights = default_lights()
    problem = LightProblem(
        modes,
        lights,
        np.ascontiguousarray(flat[:, :, index]),
        is_label[None].astype(np.float32),
        np.ones(len(lights.weight)),
        _INDEPENDENT,
        window_spread=1e-4,
        haze_spread=1e-4 * modes.mean.min(),
    )
    light = problem.solve().estimate
    shade = np.zeros(frame.labels.size, np.float32)
    for label in np.intersect1d(frame.labels, modes.label[modes.shaded]):
        own = np.flatnonzero(frame.labels == label)
        cells, priors = np.ascontiguousarray(flat[:, :, own]), np.ones((label + 1, 1))
        shade[own] = posterior(modes.select(modes.label == label), light, cells, priors)[1][0]
    frame.set_light(light.parameters, light.shadow > 0, shade.reshape(frame.labels.shape))
