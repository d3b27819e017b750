"""Bringing the frames of a shaken bracket into register."""

import cv2
import numpy as np

from bayes_color.hdr.borders import find_borders
from bayes_color.hdr.bracket import Bracket

# Larger frames are tracked on a smaller copy, and smaller ones have too few corners.
_LARGEST_SIDE, _SMALLEST_SIDE, _FEWEST_CORNERS = 1280, 48, 12
# In pixels. Resampling would blur more than a smaller shift does.
_SMALLEST_SHIFT = 0.35


def align(bracket: Bracket, reference: int) -> tuple[Bracket, np.ndarray, float]:
    """Warp the frames onto the reference frame.

    Returns:
        The bracket; for each pixel, a uint64 whose bit k is set if frame k does not cover it;
        and the largest shift in pixels. That is 0 if nothing had to move.
    """
    height, width = bracket.frames[0].shape[:2]
    # Frames with such borders have been registered already.
    if (missing := find_borders(bracket)) is not None:
        return bracket, missing, 0.0
    missing = np.zeros((height, width), np.uint64)
    if min(height, width) < _SMALLEST_SIDE:
        return bracket, missing, 0.0
    order = bracket.order
    warps = _warps_from(list(order).index(reference), [bracket.frames[i] for i in order])
    shifts = [_largest_shift(warp, height, width) for warp in warps]
    if max(shifts) < _SMALLEST_SHIFT:
        return bracket, missing, 0.0
    aligned = bracket.select(range(len(bracket)))
    for k in np.flatnonzero(np.array(shifts) >= _SMALLEST_SHIFT):
        # Cubic interpolation keeps nearly all the noise, so the noise model still holds.
        aligned.stack[order[k]] = cv2.warpPerspective(
            bracket.frames[order[k]],
            warps[k],
            (width, height),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        missing[_uncovered(warps[k], height, width)] |= np.uint64(1 << int(order[k]))
    return aligned, missing, max(shifts)


def _uncovered(warp: np.ndarray, height: int, width: int) -> np.ndarray:
    """The (H, W) pixels of the reference that lie outside a frame."""
    corners = np.array([[(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)]], float)
    outline = cv2.perspectiveTransform(corners, np.linalg.inv(warp)).clip(-1e6, 1e6)
    mask = np.ones((height, width), np.uint8)
    return cv2.fillConvexPoly(mask, np.rint(outline[0]).astype(np.int32), 0).view(bool)


def _warps_from(reference: int, frames: list[np.ndarray]) -> list[np.ndarray]:
    """Similarities from the reference to each frame, chained through neighbouring exposures."""
    height, width = frames[0].shape[:2]
    factor = -(-max(height, width) // _LARGEST_SIDE)
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    if factor > 1:
        greys = [
            cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
            for grey in greys
        ]
    enlarge = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    warps = [np.eye(3)] * len(frames)
    for k in [*range(reference + 1, len(frames)), *range(reference - 1, -1, -1)]:
        nearer = k - 1 if k > reference else k + 1
        warps[k] = _motion(*_equally_bright(greys[nearer], greys[k])) @ warps[nearer]
    return [enlarge @ warp @ np.linalg.inv(enlarge) for warp in warps]


def _equally_bright(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """Both images as uint8 with one histogram, showing only the tones that both recorded."""
    ranked = [np.sort(grey[::3, ::3], axis=None, kind="stable") for grey in (first, second)]
    # The common tone rises only as fast as the slower of the two, so it is flat where one clips.
    ranks = np.linspace(0, ranked[0].size - 1, 512).astype(int)
    quantiles = np.array([values[ranks] for values in ranked], float)
    rises = np.diff(cv2.blur(quantiles, (9, 1)), axis=1, prepend=quantiles[:, :1]).clip(0)
    common = np.cumsum(rises.min(axis=0))
    common *= min(255 / max(common[-1], 1), 4)
    images = []
    for grey, codes in zip((first, second), quantiles.astype(int), strict=True):
        seen = np.unique(codes)
        tones = np.bincount(codes, common)[seen] / np.bincount(codes)[seen]
        table = np.interp(np.arange(int(grey.max()) + 1), seen, tones)
        images.append(np.rint(table).astype(np.uint8)[grey])
    return images


def _motion(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The camera's motion between two images; none if the corners do not clearly show one."""
    still = np.eye(3)
    corners = cv2.goodFeaturesToTrack(first, 300, 0.02, max(first.shape) / 40, blockSize=7)
    if corners is None or len(corners) < _FEWEST_CORNERS:
        return still
    options = {"winSize": (21, 21), "maxLevel": 4}
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, None, **options)
    back, found_back, _ = cv2.calcOpticalFlowPyrLK(second, first, moved, None, **options)
    tracked = (found & found_back).ravel() & (np.linalg.norm(back - corners, axis=2).ravel() < 0.5)
    start, end = corners[tracked == 1, 0], moved[tracked == 1, 0]
    if len(start) < _FEWEST_CORNERS:
        return still
    rigid, agree = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=1.0)
    if rigid is None:
        return still
    warp, agree = np.vstack([rigid, [0, 0, 1]]), agree.ravel() == 1
    if agree.sum() < max(_FEWEST_CORNERS, len(start) / 3):
        return still

    # One moving object fills only part of the frame, and leaves the rest where it was.
    extent = np.ptp(start[agree], axis=0) / first.shape[::-1]
    stayed = np.linalg.norm(end - start, axis=1) < _SMALLEST_SHIFT
    is_object = extent.max() < 0.5 or extent.min() < 0.2 or np.mean(stayed & ~agree) > 0.2
    return warp if not is_object and _improves_match(first, second, warp) else still


def _improves_match(first: np.ndarray, second: np.ndarray, warp: np.ndarray) -> bool:
    """Whether the warp makes the images more alike. Corners along stripes are only noise."""
    first, second = (cv2.blur(image.astype(np.float32), (5, 5)) for image in (first, second))
    # Where the warp leaves the frame, the unwarped image stays.
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_TRANSPARENT
    moved = cv2.warpPerspective(second, warp, first.shape[::-1], second.copy(), flags, border)
    return cv2.norm(first, moved, cv2.NORM_L1) < 0.9 * cv2.norm(first, second, cv2.NORM_L1)


def _largest_shift(warp: np.ndarray, height: int, width: int) -> float:
    points = np.array([[[x * width, y * height] for x in (0.1, 0.9) for y in (0.1, 0.9)]])
    return float(np.linalg.norm(cv2.perspectiveTransform(points, warp) - points, axis=2).max())
