"""Learned appearance: what the backbone's features say of each cell, joined to its colour."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from bayes_color.appearance import Backbone
from bayes_color.appearance.evidence import Calibration
from bayes_color.appearance.heads import Linear
from bayes_color.appearance.normalisation import frame_input

MAX_STRIDE = 32
SOURCES = ("appearance", "colour")
"""The sources of evidence, in the order of `Calibration.weights`."""

# The backbone sees about this many pixels. More gain little, and cost time in proportion.
_PIXELS = 150_000
# At the usual scale it overlooks a distant person, and takes a dark car for a shadow.
_ZOOM = 2
# The coarse cells that are added around a box. The head leans on the context of each cell.
_CONTEXT = 2
# Colour is never surer than this, since it knows nothing of a cell's surroundings.
_COLOUR_FLOOR = np.float32(1e-3)
# The cosine distance over which the odds of being novel rise by e.
_NOVELTY_STEP = 0.015
# The head's heavy penalty leaves its odds too mild, and p(unknown) would be above 0 on all road.
_OUTLIER_WEIGHT = 2
# The head sees an outlier's core better than its rim. Within a square of this many cells the log
# odds fall by only so much, to a p(unknown) that keeps the label but rules out free space.
_RIM, _RIM_DROP, _RIM_ODDS = 7, 1.0, -1.0


class FeatureMaps(NamedTuple):
    """A frame's (h, w, channels) features, each on a grid of its own over the whole frame.

    Attributes:
        fine, middle, coarse: The backbone's at strides 8, 16 and 32, the last after a projection.
        context: The mean of `middle` over 5x5 cells.
        row: From -1 at the top to 1 at the bottom.
    """

    fine: np.ndarray
    middle: np.ndarray
    context: np.ndarray
    coarse: np.ndarray
    row: np.ndarray

    @classmethod
    def of(cls, maps: dict[int, np.ndarray], projection: np.ndarray) -> "FeatureMaps":
        """From `run_backbone`'s maps."""
        row = np.linspace(-1, 1, len(maps[8]), dtype=np.float32)[:, None, None]
        return cls(maps[8], maps[16], cv2.blur(maps[16], (5, 5)), maps[32] @ projection, row)

    def apply(self, linear: Linear) -> np.ndarray:
        """(outputs, h, w) a linear function of all the features, on the fine grid.

        It is applied on each grid, so that only its outputs have to be enlarged.
        """
        size, start = self.fine.shape[1::-1], 0
        total = np.zeros((len(linear.bias), *size[::-1]), np.float32) + linear.bias[:, None, None]
        for features in self:
            weights = linear.weights[start:][: features.shape[2]]
            start += features.shape[2]
            outputs = weights.T @ features.reshape(-1, features.shape[2]).T
            for plane, output in zip(total, outputs, strict=True):
                plane += cv2.resize(output.reshape(features.shape[:2]), size)
        return total

    def at(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """(n, features) interpolated at places that run from 0 to 1 across the frame."""
        parts = []
        for features in self:
            height, width, _ = features.shape
            v, u = (y * height - 0.5).clip(0, height - 1), (x * width - 0.5).clip(0, width - 1)
            top, left = v.astype(int), u.astype(int)
            bottom, right = np.minimum(top + 1, height - 1), np.minimum(left + 1, width - 1)
            down, across = np.float32(v - top)[:, None], np.float32(u - left)[:, None]  # type: ignore[index]
            upper = features[top, left] * (1 - across) + features[top, right] * across
            lower = features[bottom, left] * (1 - across) + features[bottom, right] * across
            parts.append(upper + down * (lower - upper))
        return np.concatenate(parts, axis=1)

    def descriptors(self) -> np.ndarray:
        """(h, w, n) the input of `Novelty`: the middle grid's features, and the coarse ones."""
        rows, columns = (np.arange(side) // 2 for side in self.middle.shape[:2])
        return np.concatenate([self.middle, self.context, self.coarse[rows][:, columns]], axis=2)


@dataclass(frozen=True, eq=False)
class Novelty:
    """How unlike all the taught materials a place is: its cosine distance from their prototypes.

    Attributes:
        mean, scale: They standardise `FeatureMaps.descriptors`.
        prototypes: (n, features) of unit length.
        threshold: The distance at which a place is as likely to be novel as not.
    """

    mean: np.ndarray
    scale: np.ndarray
    prototypes: np.ndarray
    threshold: float

    def distances(self, descriptors: np.ndarray) -> np.ndarray:
        """From 0 to 2, for (..., features) descriptors."""
        flat = ((descriptors - self.mean) * self.scale).reshape(-1, len(self.mean))
        lengths = np.sqrt(np.einsum("ij,ij->i", flat, flat)) + np.float32(1e-9)
        cosines = (self.prototypes @ flat.T).max(axis=0) / lengths
        return 1 - cosines.reshape(descriptors.shape[:-1])


class AppearanceScores(NamedTuple):
    """What appearance says of a frame, on the fine grid.

    Attributes:
        odds: (classes, h, w) the log likelihood of each material against the unknown.
        novel: (h, w) the log odds that it looks like nothing taught, which colour cannot overrule.
    """

    odds: np.ndarray
    novel: np.ndarray


@dataclass(frozen=True, eq=False)
class Appearance:
    """A linear head on a frozen backbone.

    Attributes:
        projection: The principal components of the coarse features.
        head: Scores for label 0, each material, and last the outliers that training pasted on.
    """

    backbone: Backbone
    projection: np.ndarray
    head: Linear
    novelty: Novelty
    calibration: Calibration

    def features(
        self, mean: np.ndarray, trained_shape: tuple[int, int], threads: int = 1
    ) -> FeatureMaps:
        """The features of a frame's linear RGB. `threads` is as in `Backbone.features`."""
        maps = run_backbone(self.backbone, network_image(mean, trained_shape), threads=threads)
        return FeatureMaps.of(maps, self.projection)

    def scores(self, maps: FeatureMaps, with_rim: bool = True) -> AppearanceScores:
        """Apply the head and measure novelty. `with_rim` raises p(unknown) around an outlier."""
        outputs = maps.apply(self.head)
        top = outputs[:-1].max(axis=0)
        outlier = outputs[-1] - np.log(np.exp(outputs[:-1] - top).sum(axis=0)) - top
        distances = self.novelty.distances(maps.descriptors())
        excess = (distances - self.novelty.threshold) / _NOVELTY_STEP
        novel = np.maximum(_OUTLIER_WEIGHT * outlier, cv2.resize(excess, outlier.shape[::-1]))
        if with_rim:
            rim = cv2.dilate(_OUTLIER_WEIGHT * outlier, np.ones((_RIM, _RIM), np.uint8))
            novel = np.maximum(novel, np.minimum(rim - _RIM_DROP, _RIM_ODDS))
        return AppearanceScores(outputs[1:-1] - np.logaddexp(outputs[0], outputs[-1]), novel)

    def novelty_in(
        self, mean: np.ndarray, trained_shape: tuple[int, int], box: tuple[int, int, int, int]
    ) -> np.ndarray | None:
        """The log odds of being novel in a box, at a higher zoom. None if it is too large."""
        frame = np.array(mean.shape[1::-1])
        scale = _ZOOM * _scale(mean.shape, trained_shape)
        size = MAX_STRIDE * np.ceil(np.multiply(box[2:], scale) / MAX_STRIDE + _CONTEXT).astype(int)
        if size.prod() > _PIXELS / 2:
            return None
        extent = np.clip(np.ceil(size / scale).astype(int), box[2:], frame)
        left, top = np.clip(box[:2] - (extent - box[2:]) // 2, 0, frame - extent)
        window = mean[top : top + extent[1], left : left + extent[0]]
        step = max(round(_ZOOM * 6 / scale), 1)
        image, sample = _bounded(cv2.resize(window, size.tolist())), mean[::step, ::step].copy()
        maps = FeatureMaps.of(run_backbone(self.backbone, image, _bounded(sample)), self.projection)
        rows = np.float32((maps.row + 1) * extent[1] + 2 * top) / np.float32(frame[1]) - 1
        scores = self.scores(maps._replace(row=np.asarray(rows)), with_rim=False)
        novel = cv2.resize(scores.novel, extent.tolist())
        return novel[box[1] - top :, box[0] - left :][: box[3], : box[2]]


def network_image(mean: np.ndarray, trained_shape: tuple[int, int]) -> np.ndarray:
    """A frame at the backbone's size, positive and finite. A far smaller one may be a crop."""
    height, width, _ = mean.shape
    scale = _scale(mean.shape, trained_shape)
    size = [
        MAX_STRIDE * int(np.clip(round(side * scale / MAX_STRIDE), 1, 32))
        for side in (width, height)
    ]
    while mean.shape[1] >= 2 * size[0] and mean.shape[0] >= 2 * size[1]:
        mean = cv2.resize(mean, (mean.shape[1] // 2, mean.shape[0] // 2))
    return _bounded(cv2.resize(mean, size))


def _scale(shape: tuple[int, ...], trained_shape: tuple[int, int]) -> float:
    return math.sqrt(_PIXELS / max(shape[0] * shape[1], trained_shape[0] * trained_shape[1] / 4))


def _bounded(image: np.ndarray) -> np.ndarray:
    return np.fmin(np.fmax(image, 1e-20, out=image), 1e15, out=image)


def run_backbone(
    backbone: Backbone, image: np.ndarray, sample: np.ndarray | None = None, threads: int = 1
) -> dict[int, np.ndarray]:
    """(h, w, channels) maps by stride, of a `network_image` with its light taken out."""
    maps = backbone.features(frame_input(image, sample), threads)
    return {s: np.ascontiguousarray(maps[s][0].transpose(1, 2, 0)) for s in (8, 16, 32)}


def colour_odds(colour: np.ndarray) -> np.ndarray:
    """(classes, ...) log odds against the unknown, from a (labels, ...) posterior."""
    logs = np.log(colour + _COLOUR_FLOOR)
    return logs[1:] - logs[0]


def join(
    scores: AppearanceScores, colour: np.ndarray, calibration: Calibration, priors: np.ndarray
) -> np.ndarray:
    """The (labels, h, w) posterior of each cell, from both sources.

    Args:
        colour: The colour model's posterior, which already holds the (labels,) `priors`.
    """
    (weight, colour_weight), size = calibration.weights.tolist(), colour.shape[:0:-1]
    # Colour has brought in a part of the priors.
    biases = calibration.biases + max(1 - colour_weight, 0.1) * np.log(priors[1:] + 1e-300)
    joint = np.log(colour + _COLOUR_FLOOR)
    joint *= np.float32(colour_weight)
    for plane, odds, bias in zip(joint[1:], scores.odds, biases.tolist(), strict=True):
        plane += cv2.resize(weight * odds + bias, size)
    joint -= joint.max(axis=0)
    # The bound keeps the materials comparable where the unknown is certain.
    np.exp(np.maximum(joint, -60, out=joint), out=joint)
    joint[1:][priors[1:] == 0] = 0
    novel = cv2.resize(1 / (1 + np.exp(-scores.novel.clip(-12, 12))), size)
    joint *= (1 - novel) / joint.sum(axis=0)
    joint[0] += novel
    return joint
