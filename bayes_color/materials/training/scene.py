"""The steps of training, in order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.labels import UNKNOWN, UNLABELLED, LabelledFrame
from bayes_color.limits import MAX_CLASSES
from bayes_color.materials.cells import COLOUR, PLANES, TEXTURE
from bayes_color.materials.illumination import REFERENCE_LIGHT, posterior
from bayes_color.materials.inference import calibrated
from bayes_color.materials.model import Evidence, SceneModel, SiteMap
from bayes_color.materials.training import validation
from bayes_color.materials.training.basis import DIAGONAL, MOST_FUNCTIONS, learn_basis
from bayes_color.materials.training.frames import Frame, read_frames
from bayes_color.materials.training.lights import light_classes, name_lights, sample_lights
from bayes_color.materials.training.reflectances import (
    Samples,
    draw_samples,
    fit_layout,
    fit_reflectances,
)
from bayes_color.materials.training.report import TrainingReport, summarise
from bayes_color.materials.training.site import learn_site, register
from bayes_color.materials.training.unregistered import light_frames
from bayes_color.progress import Progress, silent

_FEWEST_CELLS = 4
_POINTS_FOR_FIGURES = 1500


def train(
    frames: Sequence[LabelledFrame],
    classes: Sequence[str],
    camera: CameraModel,
    progress: Progress = silent,
    *,
    basis_count: int | None = None,
    use_site_map: bool = True,
) -> tuple[SceneModel, TrainingReport]:
    """Learn a site's materials and lights.

    Args:
        classes: The names of ids 1, 2, ...
        basis_count: The light's basis functions; by default chosen from the fitting error.
        use_site_map: If false, a fixed camera's map helps to learn but is not kept.
    """
    if not 1 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"{len(classes)} classes were given; training needs 1 to {MAX_CLASSES}")
    if basis_count is not None and not 1 <= basis_count <= MOST_FUNCTIONS:
        raise InputError(f"the basis count must be from 1 to {MOST_FUNCTIONS}, not {basis_count}")
    kept, shape = read_frames(frames, progress)
    _check_labels(kept, classes)
    label_count = len(classes) + 1
    labelled = [frame for frame in kept if (frame.labels != UNLABELLED).any()]
    registered = register(kept)
    site, basis = None, DIAGONAL
    if registered and _shows_every_class(registered, label_count):
        site, kept = learn_site(registered, progress), registered
        labelled = [frame for frame in labelled if frame in registered]
        basis = learn_basis(kept, site.colour, basis_count)
        surfaces = [site.colour] * len(kept)
    elif (basis_count or 1) > 1:
        raise InputError(f"{basis_count} basis functions need frames from a fixed camera")
    else:
        kept = labelled
        chart = np.resize(light_frames(kept, label_count, progress).log_colours(), (256, 3))
        surfaces = [chart.T.astype(np.float32)[:, frame.labels] for frame in kept]
    windows = sample_lights(kept, surfaces, basis)
    names = name_lights(kept, windows)
    lights = light_classes(kept, windows, names)
    samples = draw_samples(labelled, basis)
    evidence = Evidence(
        basis.fitting_errors,
        _points(samples.label, samples.colour),
        _points(names, windows.light[:, :3]),
    )
    texture = np.mean([frame.cells[TEXTURE] for frame in kept], axis=0) if site else None

    def fit(samples: Samples, laid_out: Sequence[Frame]) -> SceneModel:
        scene = SceneModel(
            tuple(classes),
            camera,
            shape,
            fit_reflectances(samples, label_count),
            lights,
            None if site else fit_layout(laid_out, label_count),
            None,
            0.5,
            np.zeros((2, len(classes), 256)),
            evidence,
        )
        if site is None or texture is None or not use_site_map:
            return scene
        return replace(scene, site_map=_with_materials(site, texture, samples))

    by_place = site is not None or len(labelled) < 3
    held = validation.hold_out(labelled, samples, by_place, fit, progress)
    curves = validation.calibration(held, len(classes))
    doubt = calibrated(curves[1], held.given, held.unknown)
    threshold = validation.unknown_threshold(held, doubt)
    scene = replace(fit(samples, labelled), unknown_threshold=threshold, calibration=curves)
    errors = summarise(held, scene.classes, doubt > 255 * threshold)
    return scene, TrainingReport(
        len(kept), basis.frames, "places" if by_place else "frames", *errors
    )


def _label_counts(frames: Sequence[Frame]) -> np.ndarray:
    return np.sum([np.bincount(frame.labels.ravel(), minlength=256) for frame in frames], axis=0)


def _shows_every_class(frames: Sequence[Frame], label_count: int) -> bool:
    return bool(_label_counts(frames)[1:label_count].min() >= _FEWEST_CELLS)


def _check_labels(frames: Sequence[Frame], classes: Sequence[str]) -> None:
    counts = _label_counts(frames)
    stray = np.flatnonzero(counts[len(classes) + 1 : UNLABELLED]) + len(classes) + 1
    if len(stray):
        raise InputError(f"the labels hold the id {stray[0]}, but there are {len(classes)} classes")
    missing = [
        name for name, count in zip(classes, counts[1:], strict=False) if count < _FEWEST_CELLS
    ]
    if missing:
        raise InputError(
            f"next to nothing is labelled {', '.join(missing)}: "
            "paint a patch of each class with its id (255 is not labelled), or take it off the list"
        )


def _points(labels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    chosen = np.random.default_rng(0).permutation(len(labels))[:_POINTS_FOR_FIGURES]
    return np.column_stack([labels, colours])[chosen]


def _with_materials(site: SiteMap, texture: np.ndarray, samples: Samples) -> SiteMap:
    """Classify the map's reflectance, which is free of shadows, noise and passing things.

    The materials are learned anew from the map's own cells, so they are tighter than a frame's.
    """
    cells = np.zeros((PLANES, *site.hidden.shape), np.float32)
    cells[COLOUR], cells[TEXTURE] = site.colour, texture
    may_stay = ~samples.passing()
    may_stay[UNKNOWN] = True
    samples = samples.select(~samples.changed | ~may_stay[samples.label])
    mapped = cells.reshape(PLANES, -1).T[samples.cell]
    samples = replace(
        samples,
        colour=mapped[:, COLOUR].astype(float),
        spectral=samples.spectral[:, :0],
        texture=mapped[:, TEXTURE].astype(float),
    )
    modes = fit_reflectances(samples, len(may_stay))
    priors = np.repeat(may_stay[:, None], len(site.hidden), axis=1)
    return replace(site, materials=posterior(modes, REFERENCE_LIGHT, cells, priors)[0])
