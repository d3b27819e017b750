"""Materials without labels: EM finds them, and the user names them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from sklearn.metrics import silhouette_score

from bayes_color.errors import InputError
from bayes_color.labels import UNKNOWN, UNLABELLED, LabelledFrame
from bayes_color.limits import MAX_CLASSES
from bayes_color.materials.features import COLOUR, ROUGHNESS, grid_sample
from bayes_color.materials.training.frames import read_frames
from bayes_color.materials.training.mixture import gaussian_mixture
from bayes_color.materials.training.site import learn_site, register
from bayes_color.progress import Progress, silent

NOT_A_MATERIAL = "-"
"""The name that makes a cluster unknown."""
# The numbers of clusters that are tried, each on a sample that keeps EM quick.
_COUNTS, _SAMPLE = range(2, 7), 6000
# Less probable cells lie between clusters, and stay unlabelled. Smaller clusters are dropped.
_SURE, _FEWEST_CELLS = 0.9, 20
# Brightness counts for little, since shadows change it.
_AXES = np.array([[0.25, 0.25, 0.25], [4, -4, 0], [2, 2, -4]], np.float32)


@dataclass(frozen=True, eq=False)
class Clusters(Sequence[LabelledFrame]):
    """Frames labelled by cluster, from the largest, id 1, down. Pass it to `train`.

    Attributes:
        classes: The names of ids 1, 2, ...
    """

    frames: Sequence[LabelledFrame]
    cell_labels: dict[str, np.ndarray]
    classes: tuple[str, ...]

    def named(self, names: Sequence[str]) -> "Clusters":
        """Name each cluster. Clusters with one name merge, and `NOT_A_MATERIAL` is unknown."""
        if len(names) != len(self.classes) or not all(names):
            raise InputError(f"there are {len(self.classes)} clusters; give a name for each")
        classes = tuple(name for name in dict.fromkeys(names) if name != NOT_A_MATERIAL)
        if not classes:
            raise InputError("at least one cluster must be named as a material")
        ids = np.full(256, UNLABELLED, np.uint8)
        ids[1 : len(names) + 1] = [classes.index(n) + 1 if n in classes else UNKNOWN for n in names]
        return Clusters(self.frames, {k: ids[v] for k, v in self.cell_labels.items()}, classes)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Any) -> Any:
        frame = self.frames[index]
        labels = self.cell_labels.get(frame.name)
        if labels is not None:
            labels = cv2.resize(labels, frame.radiance.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return replace(frame, labels=labels)


def cluster_materials(
    frames: Sequence[LabelledFrame], count: int | None = None, progress: Progress = silent
) -> Clusters:
    """Cluster reflectance and roughness. Without a `count`, the best of 2 to 6 is used."""
    if count is not None and not 1 <= count <= MAX_CLASSES:
        raise InputError(f"there can be 1 to {MAX_CLASSES} clusters, not {count}")
    kept, _ = read_frames(frames, progress)
    if registered := register(kept):
        roughness = np.mean([frame.cells[ROUGHNESS] for frame in registered], axis=0)
        views = [_features(learn_site(registered, progress).colour, roughness)]
    else:
        # With nothing known, the grey world is the only estimate of each frame's light.
        views = [
            _features(
                f.cells[COLOUR] - f.cells[COLOUR].mean((1, 2), keepdims=True), f.cells[ROUGHNESS]
            )
            for f in kept
        ]
    sample = np.vstack(
        [grid_sample(view, _SAMPLE // len(views)).reshape(4, -1).T for view in views]
    )
    if len(sample) < _FEWEST_CELLS * (count or _COUNTS[-1]):
        raise InputError("the frames are too small for so many clusters")
    mixtures = [gaussian_mixture(sample, n, floor=0.01) for n in ([count] if count else _COUNTS)]
    mixture = max(mixtures, key=lambda one: _separation(sample[::4], one.predict(sample[::4])))
    order = np.argsort(-mixture.weights_)
    labels = []
    for view in views:
        shares = mixture.predict_proba(view.reshape(4, -1).T)[:, order]
        ids = np.where(shares.max(axis=1) > _SURE, shares.argmax(axis=1) + 1, UNLABELLED)
        labels.append(ids.reshape(view.shape[1:]).astype(np.uint8))
    sizes = np.sum([np.bincount(ids.ravel(), minlength=256) for ids in labels], axis=0)
    found = np.flatnonzero(sizes[:UNLABELLED] >= _FEWEST_CELLS)
    if len(found) < (count or 1):
        raise InputError(f"only {len(found)} clusters stand apart in these frames; ask for fewer")
    renumbered = np.full(256, UNLABELLED, np.uint8)
    renumbered[found] = np.arange(1, len(found) + 1)
    labels = [renumbered[ids] for ids in labels] * (len(registered) or 1)
    return Clusters(
        frames,
        {frame.name: ids for frame, ids in zip(registered or kept, labels, strict=True)},
        tuple(f"material_{number + 1}" for number in range(len(found))),
    )


def _features(colour: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    planes = [*np.tensordot(_AXES, colour, 1), 0.5 * roughness]
    return np.array([cv2.medianBlur(np.ascontiguousarray(plane), 5) for plane in planes], float)


def _separation(features: np.ndarray, clusters: np.ndarray) -> float:
    return float(silhouette_score(features, clusters)) if len(set(clusters)) > 1 else -1.0
