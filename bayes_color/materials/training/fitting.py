"""Fitting a scene model to prepared frames: to all of their labels, or to a part."""

from collections.abc import Sequence

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.limits import MAX_CLASSES
from bayes_color.materials.appearance import Appearance
from bayes_color.materials.model import SceneModel, TrainingSamples
from bayes_color.materials.training.basis import DIAGONAL
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.materials.training.head import fit_appearance
from bayes_color.materials.training.lights import light_classes, name_lights, sample_lights
from bayes_color.materials.training.preparation import Labels, Preparation
from bayes_color.materials.training.reflectances import draw_samples, fit_layout, fit_reflectances
from bayes_color.materials.training.site_labels import label_site
from bayes_color.materials.training.unregistered import light_frames
from bayes_color.progress import Progress

# A class with fewer cells has no covariance.
_FEWEST_CELLS = 4
# This bounds the size of the scene file.
_POINTS_FOR_FIGURES = 1500


class Fitting:
    """The frames' lights and the samples of their labels, from which scenes are made.

    Attributes:
        classes: Those that are drawn somewhere. The others are `undrawn`.
        frames: All the prepared frames, with their labels.
        used, labelled: Those that the lights, and the reflectances, are learned from.
        site: None unless the registered frames show every class.
    """

    def __init__(
        self,
        prepared: Preparation,
        classes: Sequence[str],
        labels: Labels | None,
        use_site_map: bool,
        progress: Progress,
        is_quick: bool,
    ) -> None:
        if not 1 <= len(classes) <= MAX_CLASSES:
            raise InputError(
                f"{len(classes)} classes were given; training needs 1 to {MAX_CLASSES}"
            )
        self.prepared, self._is_quick = prepared, is_quick
        self.frames, self.site, self.basis = prepared.relabelled(labels), None, DIAGONAL
        self.classes = _drop_undrawn(self.frames, classes)
        self.undrawn = [name for name in classes if name not in self.classes]
        classes = self.classes
        self.used = [frame for frame in self.frames if frame.shift is not None]
        if prepared.site and _label_counts(self.used)[1 : len(classes) + 1].min() >= _FEWEST_CELLS:
            self.site, self.basis = prepared.site, prepared.basis
            surfaces = [self.site.colour] * len(self.used)
        else:
            self.used = [frame for frame in self.frames if _has_labels(frame)]
            modes = light_frames(self.used, len(classes) + 1, progress, is_quick)
            chart = np.resize(modes.log_colours(), (256, 3)).T.astype(np.float32)
            surfaces = [chart[:, frame.labels] for frame in self.used]
        self.has_map = self.site is not None and use_site_map
        self.labelled = [frame for frame in self.used if _has_labels(frame)]
        windows = sample_lights(self.used, surfaces, self.basis)
        names = name_lights(self.used, windows)
        self._lights = light_classes(self.used, windows, names)
        self.samples = draw_samples(self.labelled, self.basis)
        self._evidence = TrainingSamples(
            self.basis.fitting_errors,
            _points(self.samples.label, self.samples.colour),
            _points(names, windows.light[:, :3]),
        )

    def scene(self, held_out: Sequence[np.ndarray] | None = None) -> SceneModel:
        """A model with identity calibration curves.

        Args:
            held_out: For each of `labelled`, the mask of the cells not to learn from.
        """
        samples, laid_out = self.samples, self.labelled
        labels = {frame: frame.labels for frame in self.frames}
        if held_out is not None:
            for frame, mask in zip(self.labelled, held_out, strict=True):
                labels[frame] = np.where(mask, np.uint8(UNLABELLED), frame.labels)
            samples = samples.select(~self.is_held_out(held_out))
            laid_out = [f for f, mask in zip(laid_out, held_out, strict=True) if not mask.any()]
        count = len(self.classes) + 1
        appearance, site = self._appearance(list(labels.values())), None
        if self.site and self.has_map:
            views = self.prepared.views.views if self.prepared.views else []
            seen = [
                view.maps for f, view in zip(self.frames, views, strict=False) if f in self.used
            ]
            site = label_site(self.site, self.used, samples, appearance, seen)
        return SceneModel(
            self.classes,
            self.prepared.camera,
            self.prepared.shape,
            fit_reflectances(samples, count),
            self._lights,
            None if self.site else fit_layout(laid_out, count),
            site,
            0.5,
            np.tile(np.linspace(0, 1, 256), (2, count - 1, 1)),
            self._evidence,
            # A site map holds what the backbone had to say.
            appearance=None if site else appearance,
            mapped_by=appearance.backbone.name if site and appearance else "",
            site_appearance=appearance if site else None,
        )

    def is_held_out(self, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Which of the `samples` lie in a mask of each of `labelled`."""
        is_held = np.zeros(len(self.samples.label), bool)
        for number, mask in enumerate(masks):
            own = self.samples.frame == number
            is_held[own] = mask.ravel()[self.samples.cell[own]]
        return is_held

    def _appearance(self, labels: Sequence[np.ndarray]) -> Appearance | None:
        if self.prepared.views is None:
            return None
        # On a fixed camera, what covers a painted patch for a while is not that material.
        is_transient = np.zeros(256, bool)
        is_transient[: len(self.classes) + 1] = self.samples.transient()
        is_transient[UNKNOWN] = True
        labels = [
            np.where(frame.changed & ~is_transient[own], np.uint8(UNLABELLED), own)
            for frame, own in zip(self.frames, labels, strict=True)
        ]
        # A fixed camera has no new pixels to learn from: pseudo-labels would add nothing.
        self_train = not (self._is_quick or self.has_map)
        return fit_appearance(
            self.prepared.views, labels, len(self.classes), self_train, self._is_quick
        )


def _has_labels(frame: TrainingFrame) -> bool:
    return bool((frame.labels != UNLABELLED).any())


def _label_counts(frames: Sequence[TrainingFrame]) -> np.ndarray:
    return np.sum([np.bincount(frame.labels.ravel(), minlength=256) for frame in frames], axis=0)


def _drop_undrawn(frames: Sequence[TrainingFrame], classes: Sequence[str]) -> tuple[str, ...]:
    """The classes that have labels. The frames are renumbered for them."""
    counts = _label_counts(frames)
    stray = np.flatnonzero(counts[len(classes) + 1 : UNLABELLED]) + len(classes) + 1
    if len(stray):
        raise InputError(f"the labels hold the id {stray[0]}, but there are {len(classes)} classes")
    drawn = 1 + np.flatnonzero(counts[1 : len(classes) + 1] >= _FEWEST_CELLS)
    if not len(drawn):
        raise InputError(
            f"next to nothing is labelled {', '.join(classes)}: "
            "paint a patch of each class with its id (255 is not labelled)"
        )
    ids = np.full(256, UNLABELLED, np.uint8)
    ids[UNKNOWN], ids[drawn] = UNKNOWN, 1 + np.arange(len(drawn))
    for frame in frames:
        frame.labels = cv2.LUT(frame.labels, ids)
    return tuple(classes[label - 1] for label in drawn)


def _points(labels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    chosen = np.random.default_rng(0).permutation(len(labels))[:_POINTS_FOR_FIGURES]
    return np.column_stack([labels, colours])[chosen]
