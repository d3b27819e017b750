"""Windows to learn from: around the labelled boxes, and wherever attention went wrong."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayes_color.appearance.pyramid import Pyramid
from bayes_color.boxes import (
    Boxes,
    areas,
    centred_at,
    centres_and_sides,
    intersections,
    iou,
    offsets_to,
)
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.objects.acquisition.augmentation import clutter, occlude, relight
from bayes_color.objects.acquisition.instances import objects_in

# Each aspect costs a pass over the frame, and the regressor corrects a window within this ratio.
_MOST_ASPECTS, _SAME_ASPECT = 3, np.log(1.6)


class WindowSamples(NamedTuple):
    """Windows' features, labels (0 for no object), and (n, 4) offsets to their true boxes."""

    features: np.ndarray
    labels: np.ndarray
    offsets: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["WindowSamples"]) -> "WindowSamples":
        """Several frames' samples as one."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Recipe(NamedTuple):
    """How one classifier's windows are drawn and labelled.

    Attributes:
        crop: The side of a crop in pixels, and in sides of its window.
        near, far: Deviations of shift and of log scale: for windows on an object, and beside one.
        overlaps: The IoU below which a window is no object, and from which it is one.
        clutter: How many crops of `clutter` to add for each window on an object.
    """

    crop: tuple[int, float]
    near: tuple[float, float]
    far: tuple[float, float]
    overlaps: tuple[float, float]
    clutter: float


def window_aspects(corners: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A few ratios of width to height that between them fit most boxes of every class."""
    sides = centres_and_sides(corners)[1]
    left, weights = np.log(sides[:, 0] / sides[:, 1]), 1 / np.bincount(labels)[labels]
    options, aspects = np.linspace(-np.log(5), np.log(5), 65), list[float]()
    while len(aspects) < _MOST_ASPECTS and weights.sum() > 0.25:
        left = left.clip(options[0], options[-1])
        best = options[((np.abs(options[:, None] - left) < _SAME_ASPECT) @ weights).argmax()]
        fits = np.abs(left - best) < _SAME_ASPECT
        aspects.append(np.exp(np.average(left[fits], weights=weights[fits])))
        left, weights = left[~fits], weights[~fits]
    return np.array(aspects)


def jitter(
    corners: np.ndarray, spreads: tuple[float, float], rng: np.random.Generator
) -> np.ndarray:
    """Boxes moved and resized at random, by deviations of shift and of log scale."""
    (centres, sides), (shift, scale), count = centres_and_sides(corners), spreads, len(corners)
    factors = np.exp(rng.normal(0, scale, (count, 1)) + rng.normal(0, scale / 3, (count, 2)))
    return centred_at(centres + rng.normal(0, shift, (count, 2)) * sides, sides * factors)


def draw_samples(
    pyramid: Pyramid,
    truth: Boxes,
    proposed: np.ndarray,
    copies: np.ndarray,
    recipe: Recipe,
    describe: Callable[[np.ndarray, np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> WindowSamples:
    """A frame's samples, each under another light and mirrored at random.

    Args:
        proposed: (n, 4) the windows that attention chose.
        copies: How many windows to draw around each object.
        describe: Gives features, from crops and the frame's mean colour.
    """
    corners, labels = objects_in(truth)
    repeated = np.repeat(corners, np.floor(copies + rng.random(len(labels))).astype(int), 0)
    marked = np.repeat(truth.corners[truth.labels == UNKNOWN], 4, axis=0)
    near = jitter(np.concatenate([repeated, marked]), recipe.near, rng)
    windows = np.concatenate([proposed, near, jitter(repeated[::3], recipe.far, rng)])

    given, offsets = np.zeros(len(windows), int), np.zeros((len(windows), 4), np.float32)
    overlap = np.zeros(len(windows))
    if len(labels):
        overlaps = iou(windows, corners)
        nearest, overlap = overlaps.argmax(axis=1), overlaps.max(axis=1)
        given = labels[nearest] * (overlap >= recipe.overlaps[1])
        offsets[:] = offsets_to(windows, corners[nearest])
    unsure = intersections(windows, truth.corners[truth.labels == UNLABELLED]).sum(axis=1)
    kept = (given > 0) | ((overlap < recipe.overlaps[0]) & (unsure < 0.25 * areas(windows)))
    windows, given, offsets = windows[kept], given[kept], offsets[kept]

    crops = pyramid.crops(windows, *recipe.crop)
    if count := round(recipe.clutter * np.count_nonzero(given)):
        extra = clutter(crops[given > 0], count, rng)
        crops = np.ascontiguousarray(np.concatenate([crops, extra]))
        given, offsets = np.pad(given, (0, count)), np.pad(offsets, ((0, count), (0, 0)))
    occlude(crops, given > 0, rng)
    is_mirrored = rng.random(len(crops)) < 0.5
    crops[is_mirrored] = crops[is_mirrored, ..., ::-1]
    offsets[is_mirrored, 0] *= -1
    return WindowSamples(describe(relight(crops, rng), pyramid.mean_colour), given, offsets)
