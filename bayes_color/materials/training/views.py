"""The backbone's features of the training frames: as they are, and in altered copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from bayes_color._native.threads import map_threads
from bayes_color.appearance import Backbone
from bayes_color.labels import UNLABELLED
from bayes_color.materials.appearance import FeatureMaps, run_backbone
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.progress import Progress

# Altered copies of the labelled frames: in all, and of each one at most.
_COPIES, _MOST_COPIES = 80, 12
# Of the 960 coarse channels, these principal components keep the fit quick.
_COMPONENTS = 192
# After standardising: the coarse features and the row say more than their numbers would give them.
_COARSE_WEIGHT, _ROW_WEIGHT = 2.0, 3.0


class TrainingView(NamedTuple):
    """A frame, or an altered copy of it.

    Attributes:
        frame: The frame's index.
        origin, span: The x and y in the frame of the view's corner, and its extent, from 0 to 1. A
            mirrored view has a negative width.
        outliers: A mask of the things that were pasted on, in any size.
    """

    frame: int
    maps: FeatureMaps
    origin: np.ndarray
    span: np.ndarray
    outliers: np.ndarray


@dataclass(frozen=True, eq=False)
class TrainingViews:
    """All that appearance is learned from, but for the labels.

    Attributes:
        views: Each frame as it is, in order, and then the copies.
        projection: See `Appearance`.
        mean, scale: They standardise `FeatureMaps.at`.
    """

    backbone: Backbone
    views: list[TrainingView]
    projection: np.ndarray
    mean: np.ndarray
    scale: np.ndarray


def describe_frames(
    frames: Sequence[TrainingFrame], backbone: Backbone, progress: Progress
) -> TrainingViews:
    """Run the backbone on frames that hold their `image`, and on copies of them."""
    is_labelled = np.array([(frame.labels != UNLABELLED).any() for frame in frames])
    each = np.clip(round(_COPIES / (is_labelled.sum() or len(frames))), 1, _MOST_COPIES)
    counts = np.where(is_labelled | ~is_labelled.any(), each, 1)
    jobs = [(index, 0) for index in range(len(frames))]
    jobs += [(index, 1 + copy) for index, count in enumerate(counts) for copy in range(count)]

    def describe(job: tuple[int, int]) -> tuple:
        image = frames[job[0]].image
        assert image is not None
        place = np.zeros(2), np.ones(2), np.zeros((1, 1), bool)
        if job[1]:
            image, *place = _altered(image, np.random.default_rng(job))  # type: ignore[assignment]
        return run_backbone(backbone, image), *place

    results = map_threads(describe, jobs, progress, "Running the backbone")
    coarse = np.concatenate([maps[32].reshape(-1, maps[32].shape[2])[::5] for maps, *_ in results])
    variances, axes = np.linalg.eigh(np.cov(coarse.T, dtype=np.float32))
    # Half whitened, so that the weak components count, but for less.
    projection = (axes / np.maximum(variances, 1e-6) ** 0.25)[:, : -_COMPONENTS - 1 : -1].copy()
    views = [
        TrainingView(index, FeatureMaps.of(maps, projection), *place)
        for (index, _), (maps, *place) in zip(jobs, results, strict=True)
    ]
    rng = np.random.default_rng(0)
    sample = np.concatenate([view.maps.at(*rng.random((2, 50))) for view in views])
    spread = sample.std(axis=0) + np.float32(1e-3)
    last = slice(-1 - projection.shape[1], -1)
    spread[last] = np.sqrt(np.square(spread[last]).mean()) / _COARSE_WEIGHT
    spread[-1] /= _ROW_WEIGHT
    return TrainingViews(backbone, views, projection, sample.mean(axis=0), 1 / spread)


def _altered(image: np.ndarray, rng: np.random.Generator) -> tuple:
    """A part of a frame, perhaps mirrored, with plain things pasted in front of it.

    Returns:
        The image, and the `origin`, `span` and `outliers` of its `TrainingView`.
    """
    size, zoom = np.array(image.shape[1::-1]), np.exp(-min(abs(rng.normal(0, 0.4)), 1))
    origin, span = rng.random(2) * (1 - zoom), np.full(2, zoom)
    if rng.random() < 0.6:
        origin[0], span[0] = origin[0] + zoom, -zoom
    back = np.c_[np.diag(span), origin * size + (span - 1) / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(image, back, size.tolist(), None, flags, cv2.BORDER_REPLICATE)
    level = float(np.exp(np.log(image[::8, ::8] + 0.01 * image[::8, ::8].mean()).mean()))
    outliers = np.zeros(image.shape[:2], np.uint8)
    for _ in range(rng.choice(4, p=(0.4, 0.2, 0.2, 0.2))):
        outliers |= _paste(image, level, rng)

    return np.maximum(image, 1e-20), origin, span, outliers[::4, ::4] > 0


def _paste(image: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    """Paste on a box, a blob or a cover over the lens, and return its mask.

    The user's frames seldom show anything plain right ahead, which would then pass for smooth road.
    """
    centre, reach = rng.random(2), np.exp(rng.uniform(-2.8, -0.9) + rng.normal(0, 0.35, 2))
    if rng.random() < 0.15:
        centre, reach = np.array([rng.random(), rng.integers(2)]), np.array([1.0, 0.6])
    angles = np.pi / 4 * np.arange(1, 8, 2) + rng.normal(0, 0.03, 4)
    if rng.random() < 0.5:
        angles = np.sort(rng.uniform(0, 2 * np.pi, 8))
    corners = (centre + reach * np.c_[np.cos(angles), np.sin(angles)]) * image.shape[1::-1]
    mask = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [corners.astype(np.int32)], 1)
    x, y, width, height = cv2.boundingRect(mask)
    if width:
        window = np.s_[max(y - 4, 0) : y + height + 4, max(x - 4, 0) : x + width + 4]
        opacity = cv2.blur(
            mask[window].astype(np.float32), (9, 9) if rng.random() < 0.3 else (1, 1)
        )
        mottle = np.exp(rng.normal(0, rng.uniform(0, 0.5) ** 2, rng.integers(2, 30, 2)))
        texture = cv2.resize(mottle.astype(np.float32), opacity.shape[::-1])
        texture *= 1 + rng.uniform(0, 0.08) * rng.standard_normal(opacity.shape, np.float32)
        colour = level * np.exp(rng.uniform(-3, 1.8) + rng.normal(0, rng.choice([0.05, 0.7]), 3))
        image[window] += opacity[..., None] * (texture[..., None] * colour - image[window])
    return mask
