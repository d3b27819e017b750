"""Fitting attention and the sources of evidence to boxes: to all the frames, and to each fold."""

import functools
from collections.abc import Sequence

import numpy as np

from bayes_color.appearance import Backbone
from bayes_color.appearance.evidence import Calibration
from bayes_color.boxes import areas, centred_at
from bayes_color.objects.acquisition.frames import TeachingFrame, TeachingSet
from bayes_color.objects.acquisition.instances import objects_in
from bayes_color.objects.acquisition.samples import (
    Recipe,
    WindowSamples,
    draw_samples,
    jitter,
    window_aspects,
)
from bayes_color.objects.attention.contrast_table import ContrastTable
from bayes_color.objects.attention.ranking import rank_windows, salient_pages
from bayes_color.objects.windows.evidence import (
    APPEARANCE_CROP,
    LAYOUT_CROP,
    AppearanceEvidence,
    LayoutEvidence,
    SizeEvidence,
    Windows,
    appearance_features,
    layout_features,
)
from bayes_color.objects.windows.model import WindowModel

# The layout sees windows as the tables give them, and the backbone after they have been fitted.
_LAYOUT = Recipe(LAYOUT_CROP, near=(0.17, 0.22), far=(0.5, 0.7), overlaps=(0.2, 0.3), clutter=0)
_APPEARANCE = Recipe(
    APPEARANCE_CROP, near=(0.08, 0.14), far=(0.3, 0.6), overlaps=(0.35, 0.5), clutter=1
)
# Windows from attention, and as many around the boxes, over all the frames.
_LAYOUT_SAMPLES, _APPEARANCE_SAMPLES = 8000, 2000
# A draft takes this share of them.
_QUICK_SHARE = 0.35
# The weights of the `SOURCES`, and the bias, before cross-validation.
_WEIGHTS, _BIAS = (0.8, 0.15, 0.3, 1.0), -1.0


def fit_models(
    teaching: TeachingSet,
    frames: Sequence[TeachingFrame],
    subsets: Sequence[np.ndarray],
    backbone: Backbone | None,
    is_quick: bool,
) -> list[WindowModel]:
    """A model for each subset of the frames, given as indices. The first must hold them all.

    The samples are drawn once, and a model is fitted to those of its own frames.
    """
    count, everything = len(teaching.classes), np.ones(len(teaching.classes), bool)
    tables = [_fit_table([frames[i] for i in subset], count) for subset in subsets]
    salience, aspects = tables[0].salience(everything), tables[0].aspects
    labels = np.concatenate([frame.labels for frame in frames])
    # More boxes or classes need more samples.
    effort = np.clip(max(len(labels) / 500, len(np.unique(labels)) / 10), 1, 3)
    effort *= _QUICK_SHARE if is_quick else 1
    shares = _box_shares(frames)
    copies = {frame: effort * own for frame, own in zip(frames, shares, strict=True)}

    def layout_samples(frame: TeachingFrame) -> tuple[WindowSamples, np.ndarray]:
        pyramid, rng = teaching.pyramid(frame), np.random.default_rng([0, frame.index])
        wanted = int(effort * _LAYOUT_SAMPLES / len(frames))
        salient = next(salient_pages(pyramid, salience, aspects, max(wanted, 500)))
        proposed = np.r_[rng.permutation(salient)[:wanted], _anywhere(frame, wanted // 10, rng)]
        given = proposed, _LAYOUT_SAMPLES * copies[frame], _LAYOUT, layout_features, rng
        return draw_samples(pyramid, frame.boxes, *given), salient

    def fit(kind: type, samples: Sequence[WindowSamples], subset: np.ndarray) -> object:
        return kind.fit(*WindowSamples.join([samples[i] for i in subset]), count)  # type: ignore[attr-defined]

    samples, salient = zip(*teaching.map(layout_samples, frames, "Trying attention"), strict=True)
    job = functools.partial(fit, LayoutEvidence, samples)
    layouts: list = teaching.map(job, subsets, "Learning colour layouts")

    def appearance_samples(position: int) -> WindowSamples:
        frame = frames[position]
        pyramid, rng = teaching.pyramid(frame), np.random.default_rng([1, frame.index])
        wanted = int(0.8 * effort * _APPEARANCE_SAMPLES / len(frames))
        best = rank_windows(Windows(pyramid, salient[position]), layouts[0], everything)[:wanted]
        proposed = np.r_[best, jitter(best, _APPEARANCE.near, rng), _anywhere(frame, 4, rng)]
        describe = functools.partial(appearance_features, backbone=backbone)
        given = proposed, _APPEARANCE_SAMPLES * copies[frame], _APPEARANCE, describe, rng
        return draw_samples(pyramid, frame.boxes, *given)

    features = teaching.map(appearance_samples, range(len(frames)), "Describing windows")
    job = functools.partial(fit, AppearanceEvidence, features)
    appearances: list = teaching.map(job, subsets, "Learning appearance")

    prior = Calibration(np.array(_WEIGHTS), np.full(count, _BIAS))
    most = max(len(frame.labels) for frame in frames)
    return [
        WindowModel(
            table, layout, head, _fit_sizes([frames[i] for i in own]), prior, most, backbone
        )
        for table, layout, head, own in zip(tables, layouts, appearances, subsets, strict=True)
    ]


def _box_shares(frames: Sequence[TeachingFrame]) -> list[np.ndarray]:
    """Each box's share of the samples, by frame. A rare class or size gets more than its own."""
    corners, labels = map(np.concatenate, zip(*(objects_in(f.boxes) for f in frames), strict=True))
    octaves = (np.log2(areas(corners)).clip(0) / 2).astype(int)
    weights = (np.bincount(labels)[labels] * np.bincount(octaves)[octaves]) ** -0.5
    return np.split(weights / weights.sum(), np.cumsum([len(f.labels) for f in frames])[:-1])


def _fit_table(frames: Sequence[TeachingFrame], count: int) -> ContrastTable:
    corners, labels = map(np.concatenate, zip(*(objects_in(f.boxes) for f in frames), strict=True))
    colours = np.concatenate([frame.colours for frame in frames])
    samples = [colours[labels == label] for label in range(1, count + 1)]
    background = np.sum([frame.bins for frame in frames], axis=0)
    return ContrastTable.fit(samples, background, window_aspects(corners, labels))


def _fit_sizes(frames: Sequence[TeachingFrame]) -> SizeEvidence:
    sizes = [(area, np.prod(f.shape)) for f in frames for area in areas(objects_in(f.boxes)[0])]
    return SizeEvidence.fit(*np.transpose(sizes))


def _anywhere(frame: TeachingFrame, count: int, rng: np.random.Generator) -> np.ndarray:
    """Windows at random places and of random sizes, as negatives that attention misses."""
    heights = np.exp(
        rng.uniform(np.log(min(12, *frame.shape)), np.log(min(frame.shape)), (count, 1))
    )
    return centred_at(rng.random((count, 2)) * frame.shape[::-1], heights * np.ones(2))
