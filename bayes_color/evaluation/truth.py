"""Finds each frame's labels in a data set, and renumbers them by name for a model."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from bayes_color.boxes import Boxes
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.io.annotations import Annotations
from bayes_color.io.annotations.class_lists import find_class
from bayes_color.io.annotations.listing import fold
from bayes_color.io.dataset import read_radiance
from bayes_color.io.fingerprint import SAME_VIEW, Fingerprints, fingerprint
from bayes_color.io.frame_files import frame_name
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.recognition import ClassNames

Labels = dict[str, np.ndarray]
"""Label images by their kind: ``materials``, ``lights`` or ``objects``."""


class Truth:
    """The labels of a data set. It needs no ``images/``.

    Args:
        root: The data set's folder, or its file of boxes.
        inputs: What is to be scored. Of a data set with splits, only those that hold it are read.

    Attributes:
        names: The frames that have labels of their own, in lower case.
    """

    def __init__(self, root: Path, inputs: Iterable[Path] = ()) -> None:
        if not root.exists():
            raise InputError(f"{root} does not exist")
        self.root, self._annotations = root, Annotations(root, inputs)
        self.names = self._annotations.frame_names()
        self._prints: dict[str, str] = {}
        self._index = Fingerprints(())
        self._shared: np.ndarray | None = None

    @property
    def is_empty(self) -> bool:
        """Whether nothing is labelled."""
        return not self.names and not self.is_fixed

    @property
    def is_fixed(self) -> bool:
        """Whether one label image serves every frame."""
        return self._annotations.shared is not None

    def check_names(self, names: ClassNames) -> list[str]:
        """What the user should know about names that do not match. Refuses if none does."""
        ours = (*self._annotations.classes, *self._annotations.objects)
        known = (*names.materials, *names.objects)
        unmatched = [name for name in ours if not find_class(name, known)]
        if ours and len(unmatched) == len(ours):
            raise InputError(
                f"{self.root} labels {', '.join(ours)}, but the model knows {', '.join(known)}; "
                "classes are matched by name"
            )
        # Without an object file, objects.txt is simply not scored.
        unmatched = [n for n in unmatched if names.objects or n in self._annotations.classes]
        labelled = "boxes" if self._annotations.has_boxes else "pixels"
        return [
            f"The model has no class '{name}', so its {labelled} count as unknown."
            for name in dict.fromkeys(unmatched)
        ]

    def learn_images(self, camera: CameraModel) -> None:
        """Fingerprint the labelled images, so that they are found in a bag of any name."""
        for path in self._annotations.images:
            with contextlib.suppress(InputError):
                name = frame_name(path)
                if fold(name) in self.names:
                    self._prints[fold(name)] = fingerprint(read_radiance(path, camera))
        self._index = Fingerprints(self._prints.values())

    def find(self, name: str, content: str | None) -> str | None:
        """The name of a frame's own labels. A frame of a sequence also gives its fingerprint."""
        name = fold(name)
        if content is None:
            return name if name in self.names else None
        # Two simulations can have the same name, topic and stamps.
        own = Fingerprints([self._prints.get(name, content)])
        if name in self.names and own.find(content, SAME_VIEW):
            return name
        same = self._index.find(content)
        return list(self._prints)[same[0]] if same else None

    def labels(
        self, name: str | None, size: tuple[int, int], models: Sequence[ClassNames]
    ) -> list[Labels]:
        """A frame's labels in each model's ids. With no name, those of the fixed camera."""
        annotations, name = self._annotations, name or ""
        if name in annotations.files:
            classes = annotations.labels(name, size)
        else:
            if self._shared is None or self._shared.shape != size:
                self._shared = annotations.labels(name, size)
            classes = self._shared
        lights, objects = annotations.lights(name, size), annotations.object_ids(name, size)
        object_names = annotations.objects
        if objects is None:
            objects, object_names = classes, annotations.classes
        found = [
            {
                "materials": renumber(classes, annotations.classes, model.materials),
                "lights": lights if model.lights else None,
                "objects": renumber(objects, object_names, model.objects),
            }
            for model in models
        ]
        return [{kind: ids for kind, ids in each.items() if ids is not None} for each in found]

    def boxes(
        self, name: str | None, size: tuple[int, int], models: Sequence[ClassNames]
    ) -> list[Boxes | None]:
        """A frame's boxes in each model's ids. None if it has none, or no class is an object."""
        boxes = self._annotations.boxes(name or "", size)
        tables = (_id_table(self._annotations.box_classes, model.objects) for model in models)
        return [
            None if boxes is None or table is None else replace(boxes, labels=table[boxes.labels])
            for table in tables
        ]


def renumber(ids: np.ndarray | None, old: Sequence[str], new: Sequence[str]) -> np.ndarray | None:
    """Ids of one list of names as ids of another, or unknown. None if they share no name."""
    table = _id_table(old, new)
    return None if ids is None or table is None else cv2.LUT(ids, table)


def _id_table(old: Sequence[str], new: Sequence[str]) -> np.ndarray | None:
    table = np.zeros(256, np.uint8)
    table[1 : 1 + len(old)] = [find_class(name, new) or UNKNOWN for name in old]
    if not table.any():
        return None
    table[UNLABELLED] = UNLABELLED
    return table
