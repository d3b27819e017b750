"""The patches of one view: a chromaticity histogram and its modes (MODESP; Kittler, 1976)."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from bayes_color._native.kernels import kernel
from bayes_color.objects.colour.chroma import chromaticity
from bayes_color.objects.database import MAX_PATCHES, MAX_PIECES
from bayes_color.radiance import Radiance

BINS = 128
# Enough to join the spikes that 8-bit codes leave in the histogram.
_SMOOTHING_BINS = 1.3
# A peak is a patch of its own if the valley to any higher one falls below this share of it.
_VALLEY, _GLARE_VALLEY = 0.5, 0.12
# A highlight is this much brighter than its paint, in log units.
_GLARE_BRIGHTNESS = 0.4
# Smaller modes are print, or the blur between two paints.
_SMALLEST_SHARE, _FEWEST_PIXELS = 0.04, 16
# Pieces are counted on a grid with this many cells across the object.
_PIECE_CELLS = 40
# Below this deviation of chromaticity, a pixel counts in full.
_TRUSTED_NOISE = 0.015


@dataclass(frozen=True, eq=False)
class Mode:
    """One patch in one view. `colour` is linear RGB; the rest is as in `Patch`."""

    colour: np.ndarray
    share: float
    pieces: int
    noise: tuple[float, float, float]
    shading: float


@dataclass(frozen=True, eq=False)
class ObjectView:
    """An object under one light.

    Attributes:
        mask: (H, W) bool, the object's pixels.
        histogram: (BINS, BINS) counts by g and r.
        patch_labels: (H, W) uint8: 1 for the first mode, and so on; 0 for none.
    """

    modes: tuple[Mode, ...]
    mask: np.ndarray
    histogram: np.ndarray
    patch_labels: np.ndarray


def core(mask: np.ndarray) -> np.ndarray:
    """The mask without its rim, where colours mix, unless that leaves too little."""
    core = cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return core if core.sum() >= 0.6 * mask.sum() else mask


def find_patches(radiance: Radiance, mask: np.ndarray, unit: float) -> ObjectView:
    """The modes of the masked pixels, largest first, with `unit` as a brightness of 1."""
    colours, variances = radiance.mean[mask].astype(float), radiance.variance[mask]
    usable = np.isfinite(colours).all(axis=1) & (colours.sum(axis=1) > 0)
    colours[~usable] = 1
    chroma, totals = chromaticity(colours), colours.sum(axis=1)
    # A clipped pixel counts only where there is nothing better.
    noise = np.nan_to_num(np.sqrt(np.abs(variances).sum(axis=1)) / totals, nan=1, posinf=0.1)
    weights = usable / (1 + (noise / _TRUSTED_NOISE) ** 2)
    columns, rows = np.minimum(chroma * BINS, BINS - 1).astype(int).T
    counts = np.bincount(rows * BINS + columns, weights, BINS * BINS).reshape(BINS, BINS)
    # Few pixels make a ragged histogram.
    smoothing = _SMOOTHING_BINS * (1 + 8 / np.sqrt(len(colours) + 1))
    histogram = cv2.GaussianBlur(counts.astype(float), (0, 0), smoothing)
    basins, parents, saddles = seek_modes(histogram)
    clusters = basins[rows, columns] * usable
    members = np.maximum(np.bincount(clusters, minlength=len(parents)), 1)
    levels = np.bincount(clusters, np.log(totals), len(parents)) / members
    # A highlight is a brighter mode that a ridge of counts joins to the paint's own.
    valleys = np.where(levels - levels[parents] > _GLARE_BRIGHTNESS, _GLARE_VALLEY, _VALLEY)
    roots = np.arange(len(parents))
    for mode in np.flatnonzero(saddles > valleys):
        roots[mode] = roots[parents[mode]]
    clusters = roots[clusters]

    sizes = np.bincount(clusters, minlength=2)
    sizes[0] = 0
    ranked = [k for k in np.argsort(-sizes, kind="stable")[:MAX_PATCHES] if sizes[k]]
    smallest = max(_SMALLEST_SHARE * sizes.sum(), _FEWEST_PIXELS)
    owners = np.zeros(mask.shape, np.int32)
    owners[mask] = clusters
    kept = ranked[:1] + [k for k in ranked[1:] if sizes[k] >= smallest and _is_solid(owners == k)]
    numbers = np.zeros(len(sizes), np.uint8)
    numbers[kept] = np.arange(1, len(kept) + 1)
    patch_labels = np.zeros(mask.shape, np.uint8)
    patch_labels[mask] = numbers[clusters]
    pieces = _count_pieces(patch_labels, mask)
    modes = tuple(
        _describe(
            chroma[clusters == k],
            np.log(totals[clusters == k] / (3 * unit)),
            weights[clusters == k],
            sizes[k] / sizes[kept].sum(),
            pieces[numbers[k] - 1],
        )
        for k in kept
    )
    return ObjectView(modes, mask, histogram, patch_labels)


def seek_modes(histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number each bin by its mode, from 1; 0 for bins that hold next to nothing.

    A mode starts at the highest free bin and spreads downhill until only minima surround it. Also
    gives, for each mode, the higher mode across its highest saddle, and that saddle as a share of
    its peak.
    """
    counts = np.pad(histogram.astype(float), 1)
    floor = 1e-3 * counts.max()
    occupied = np.flatnonzero(counts > floor)
    peaks = occupied[np.argsort(-counts.flat[occupied], kind="stable")]
    owners, parents, saddles = _descend(counts.ravel(), counts.shape[1], peaks, floor)
    return owners.reshape(counts.shape)[1:-1, 1:-1], parents, saddles


@kernel
def _descend(counts: np.ndarray, width: int, peaks: np.ndarray, floor: float) -> tuple:
    owners, stack = np.zeros(counts.size, np.int64), np.empty(counts.size, np.int64)
    parents, saddles, mode = np.zeros(len(peaks) + 1, np.int64), np.zeros(len(peaks) + 1), 0
    for peak in peaks:
        if owners[peak]:
            continue
        mode += 1
        owners[peak], stack[0], depth = mode, peak, 1
        while depth:
            depth -= 1
            here = stack[depth]
            for step in (-width - 1, -width, 1 - width, -1, 1, width - 1, width, width + 1):
                there = here + step
                saddle = min(counts[here], counts[there]) / counts[peak]
                if owners[there] == 0 and floor < counts[there] <= counts[here]:
                    owners[there], stack[depth], depth = mode, there, depth + 1
                elif 0 < owners[there] != mode and saddle > saddles[mode]:
                    saddles[mode], parents[mode] = saddle, owners[there]
    return owners, parents[: mode + 1], saddles[: mode + 1]


def _describe(
    chroma: np.ndarray, log_brightness: np.ndarray, weights: np.ndarray, share: float, pieces: int
) -> Mode:
    # Highlights and edges draw a tail from the mode, so its centre comes from the nearer pixels.
    distances = np.linalg.norm(chroma - np.median(chroma, axis=0), axis=1)
    weights = weights * (distances <= 3 * np.median(distances))
    r, g = np.average(chroma, 0, weights)
    covariance = np.cov(chroma.T, aweights=weights, bias=True) + 1e-6 * np.eye(2)
    red, green = np.sqrt(np.diag(covariance))
    level = np.average(log_brightness, weights=weights)
    return Mode(
        colour=3 * np.exp(level) * np.array([r, g, 1 - r - g]),
        share=float(share),
        pieces=pieces,
        noise=(red, green, covariance[0, 1] / (red * green)),
        shading=float(np.sqrt(np.average((log_brightness - level) ** 2, weights=weights))),
    )


def _is_solid(mask: np.ndarray) -> bool:
    """Whether it is more than a line: the blurred edge between two paints has a mode of its own."""
    around = cv2.boxFilter(mask.view(np.uint8), -1, (3, 3), normalize=False)
    return bool((around[mask] >= 8).mean() > 0.15)


def _count_pieces(patch_labels: np.ndarray, mask: np.ndarray) -> list[int]:
    """Into how many pieces the other patches cut each one. Creases and highlights cut none."""
    if patch_labels.max() < 2:
        return [1]
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    step = max(round(np.sqrt(mask.sum()) / _PIECE_CELLS), 1)
    window = np.s_[y : y + height : step, x : x + width : step]
    labels = cv2.medianBlur(np.ascontiguousarray(patch_labels[window]), 3)
    distances, nearest = distance_transform_edt(labels == 0, return_indices=True)
    filled = labels[tuple(nearest)] * (distances <= 4)
    copies = _large_areas(filled > 0)
    counts = (_large_areas(filled == k) / copies for k in range(1, patch_labels.max() + 1))
    return [int(np.clip(count, 1, MAX_PIECES)) for count in counts]


def _large_areas(mask: np.ndarray) -> int:
    areas = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return max(int((areas >= 0.25 * areas.max(initial=0)).sum()), 1)
