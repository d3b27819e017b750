"""Data augmentation: crops under other lights or partly hidden, and synthetic distractors."""

import cv2
import numpy as np

from bayes_color.appearance.normalisation import FLARE, log_contrast

# The shares of crops that are overexposed or partly hidden, and the shapes in a distractor.
_CLIPPED, _OCCLUDED, _LEAVES = 0.2, 0.2, 8


def relight(crops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, 3, H, W) linear crops with other saturation, haze, cast and exposure, some clipped."""
    count = len(crops)

    def factors(spread: float, channels: int = 1, mean: float = 0.0) -> np.ndarray:
        return np.exp(rng.normal(mean, spread, (count, channels, 1))).astype(np.float32)

    contrast, means = log_contrast(crops)
    saturation = factors(0.25)
    mixing = saturation * np.eye(3, dtype=np.float32) + (1 - saturation) / 3
    mixing *= factors(0.3, 1, -0.1) * factors(0.1, 3)
    pixels = mixing @ contrast.reshape(count, 3, crops.shape[2] * crops.shape[3])
    pixels += means[..., None]
    level = crops.reshape(count, 1, pixels[0:1].size).mean(axis=2, keepdims=True)
    np.exp(pixels, out=pixels)
    pixels -= FLARE * level
    pixels *= factors(0.4) * factors(0.1, 3)
    ceiling = np.where(rng.random((count, 1, 1)) < _CLIPPED, level * factors(0.3, 1, 0.4), np.inf)
    np.minimum(pixels, ceiling.astype(np.float32), out=pixels)
    return np.maximum(pixels, 1e-20, out=pixels).reshape(crops.shape)


def occlude(crops: np.ndarray, is_object: np.ndarray, rng: np.random.Generator) -> None:
    """Cover a side of some of the objects, or a bar across them, with another crop. In place."""
    y, x = (np.indices(crops.shape[2:]) + 0.5) / crops.shape[2] - 0.5
    chosen = np.flatnonzero(is_object & (rng.random(len(crops)) < _OCCLUDED))
    angles, starts = rng.uniform([0, -0.2], [2 * np.pi, 0.3], (len(chosen), 2)).T[..., None, None]
    depths = x * np.cos(angles) + y * np.sin(angles) - starts
    is_covered = (depths > 0) & ((starts > 0.1) | (depths < 0.1))
    covers = crops[rng.integers(len(crops), size=len(chosen))]
    gains = crops[chosen].mean(axis=(1, 2, 3)) / covers.mean(axis=(1, 2, 3))
    covers *= (gains * np.exp(rng.normal(0, 0.7, len(chosen))))[:, None, None, None]
    crops[chosen] = np.where(is_covered[:, None], covers, crops[chosen])


def clutter(objects: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Crops of random overlapping shapes, the top one in the colour of one of the objects.

    The user's frames may show nothing else of that colour, and a classifier would then take any
    such thing for the object. This is the dead leaves model of natural images.
    """
    size = objects.shape[2]
    middle = slice(3 * size // 8, 5 * size // 8)
    chosen = objects[rng.integers(len(objects), size=count)]
    around = np.log(chosen[:, :, 0].mean(axis=2))
    tint = np.log(chosen[:, :, middle, middle].mean(axis=(2, 3))) - around
    spreads = rng.uniform(0.1, 1.2, (count, 1, 1)) * [1, 0.4, 0.4, 0.4]
    steps = rng.normal(0, 1, (count, _LEAVES + 1, 4)) * spreads
    logs = steps[..., :1] + steps[..., 1:]
    logs[:, -1] = logs[:, 0] * rng.random((count, 1)) + tint * np.exp(
        rng.normal(0.2, 0.5, (count, 1))
    )
    colours = np.exp(logs + around.mean(axis=1)[:, None, None])
    centres = rng.random((count, _LEAVES, 1, 2))
    centres[:, -1] = 0.5
    reaches = np.exp(rng.uniform(-3, 0, (count, _LEAVES, 1, 2)))
    reaches[:, -1] = np.exp(rng.uniform(-1.8, -0.3, (count, 1, 2)))
    angles = np.sort(rng.uniform(0, 2 * np.pi, (count, _LEAVES, 6)))
    corners = centres + reaches * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    crops = np.empty((count, size, size, 3), np.float32)
    for crop, paints, polygons in zip(crops, colours.tolist(), size * corners, strict=True):
        crop[:] = paints[0]
        for paint, polygon in zip(paints[1:], polygons.astype(np.int32), strict=True):
            cv2.fillConvexPoly(crop, polygon, paint)
        cv2.GaussianBlur(crop, (5, 5), rng.uniform(0.5, 2), crop)
    return crops.transpose(0, 3, 1, 2)
