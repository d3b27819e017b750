"""Estimating and removing a veil: the light that haze or glare adds to a frame.

By the dark channel prior of He, Sun and Tang, the darkest things in a view are nearly black, so
what they show is the veil. A road has no dark things on it, so the veil is not read locally. It is
the highest profile under the dark channel that is even, or falls smoothly away from one source.
"""

from typing import NamedTuple

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.materials import SceneModel
from bayes_color.radiance import Radiance
from bayes_color.recognition.visibility.thumbnail import Thumbnail, percentile

# The dark channel's blocks, in cells of the thumbnail, and the rings around a source of glare.
_BLOCK, _RINGS = 4, 48
# A clear frame's profile reaches a few times the site's dark level, and more when it is dim. The
# light estimate copes with that much.
_USUAL_SPREAD, _HARMLESS = 3.0, 0.22
# Glare must explain this much more of the frame's light than an even veil does.
_LEAST_GLARE = 0.04
# The share of blocks that must hold something dark beside something lighter, and what that means:
# detail above the noise, whose darkest cell is within a quarter of the way up from the veil.
_LEAST_SUPPORT, _DETAIL, _NEARLY_BLACK = 0.1, 0.015, 0.25
# How far off an even veil may be, and the part that varies, as shares of themselves.
_EVEN_ERROR, _GLARE_ERROR = 0.06, 0.3
# Fog that thickens with distance is not convex, and so leaves a gap between the profile and the
# dark channel. What comes through must be several times that gap.
_GAP_ERROR = 3.0
# A source is x and y as shares of the frame, and the log of its width over its height. It lies in
# the upper half or so, or else a sunlit road would pass for one.
_SOURCES = np.array([(x, y, 0.0) for x in np.linspace(0, 1, 5) for y in (0.05, 0.35)])
# Glare comes from above the horizon.
_SOURCE_LIMITS = (np.inf, 0.55, np.inf)
# The pattern search starts from round and from wide glare, and takes these moves at each step.
_ASPECTS = (0.0, 0.7)
# A pattern search over the source's x, y and aspect, in shrinking steps.
_MOVES = np.mgrid[-1:2, -1:2, -1:2].reshape(3, -1).T * (1.0, 1.0, 3.0)
_STEPS = (0.15, 0.12, 0.12, 0.08, 0.05, 0.03, 0.02, 0.01)


class Veil(NamedTuple):
    """The light added to a frame, on a coarse grid.

    Attributes:
        light: (h, w, 3) linear RGB.
        gain: What restores the exposure once the light is subtracted.
        opaque: (h, w) uint8, 1 where what comes through is less than the error of `light`.
    """

    light: np.ndarray
    gain: float
    opaque: np.ndarray


def dark_level(scene: SceneModel) -> float:
    """The brightness of a site's darkest things, as a share of its median. Open water has 0.2."""
    grey = scene.evidence.reflectances[:, 1:].mean(axis=1)
    return float(np.exp(percentile(grey, 0.5) - percentile(grey, 50))) if grey.size else 0.0


def estimate_veil(
    thumbnail: Thumbnail, usual_dark: float, covers: np.ndarray | None, has_lines: bool
) -> Veil | None:
    """The veil over a frame, or None if there is none worth removing.

    Args:
        usual_dark: The site's `dark_level`.
        covers: A mask of any size, of what is not the scene.
        has_lines: Whether the frame has any structure. If not, nothing is seen through a veil.
    """
    limit = _USUAL_SPREAD * usual_dark + _HARMLESS
    dark = _block_minima(thumbnail.grey)
    level = _block_means(thumbnail.grey) + np.float32(1e-3 * thumbnail.bright)
    # Pure black is a border or a caption, drawn after the veil. Its neighbours hold some of it.
    is_ignored = cv2.dilate((dark < 1e-4 * thumbnail.bright).view(np.uint8), None)
    if covers is not None:
        is_ignored |= cv2.resize(covers, dark.shape[::-1], interpolation=cv2.INTER_NEAREST)
    # The top third does not count, since a sky looks like glare.
    weights = (1 - is_ignored) / level
    weights[: len(level) // 3] = 0
    if np.count_nonzero(weights) < weights.size / 4:
        return None
    weights /= np.count_nonzero(weights)
    dark[is_ignored > 0] = np.inf
    share = _largest_share(dark, weights, _SOURCES)
    if share < limit:
        return None

    detail = _block_means(cv2.absdiff(thumbnail.grey, cv2.blur(thumbnail.grey, (3, 3))))
    is_detailed = (detail > _DETAIL * level) & (is_ignored == 0)
    darks = _block_minima(thumbnail.colour)
    darks[is_ignored > 0] = np.inf
    light, error = _fit_profile(darks, level, is_detailed)
    veil = light.mean(axis=2)
    rest = level - veil
    support = np.mean(is_detailed & (dark - veil < _NEARLY_BLACK * rest))
    # The flatter the frame, the less support it takes.
    if support * (1 - limit) < _LEAST_SUPPORT * (1 - share) or not has_lines:
        # Nothing dark is in view. That may be open ground, unless it is far too flat for the site.
        return Veil(0 * light, 1.0, np.ones_like(is_ignored)) if share > (1 + limit) / 2 else None
    light -= np.float32(usual_dark * max(percentile(rest, 50), 0))
    gain = (rest.mean() + veil.min()) / max(rest.mean(), _EVEN_ERROR * veil.min())
    opaque = cv2.medianBlur(rest, 3) < error
    return Veil(light, float(gain), opaque.view(np.uint8))


def remove_veil(radiance: Radiance, veil: Veil) -> Radiance:
    """The frame without the veil. The veil's noise stays, so the relative variance grows."""
    mean = cv2.resize(veil.light, radiance.shape[::-1])
    np.subtract(radiance.mean, mean, out=mean)
    np.maximum(mean, 0, out=mean)
    mean *= np.float32(veil.gain)
    return Radiance(mean, radiance.variance * np.float32(veil.gain**2), radiance.camera_id)


def _fit_profile(
    darks: np.ndarray, level: np.ndarray, is_detailed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (h, w, 3) veil under each channel's block minima, and the (h, w) error of its grey."""
    dark = darks.mean(axis=2)
    even = np.array([percentile(darks[..., c], 1) for c in range(3)], np.float32)
    source = _find_source(dark, is_detailed * (level - np.minimum(dark, level)))
    weights = is_detailed / level / np.float32(max(np.count_nonzero(is_detailed), 1))
    if _largest_share(dark, weights, source[None]) - even.mean() * weights.sum() < _LEAST_GLARE:
        return np.tile(even, (*dark.shape, 1)), np.full(dark.shape, _EVEN_ERROR * even.mean())
    radii = _squared_radii(source, *dark.shape)
    order = np.argsort(radii, axis=None)
    # The veil is no brighter than the darkest thing that is nearer to its source.
    bounds = np.minimum.accumulate(darks.reshape(-1, 3)[order])
    hulls = np.column_stack([_lower_hull(radii.ravel()[order], bound) for bound in bounds.T])
    light, bound = (values[np.argsort(order)].reshape(darks.shape) for values in (hulls, bounds))
    veil = light.mean(axis=2)
    error = _EVEN_ERROR * veil + _GLARE_ERROR * (veil - veil.min())
    return light, np.maximum(error, _GAP_ERROR * (bound.mean(axis=2) - veil))


def _find_source(dark: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """The source whose profile leaves the most blocks nearly black, by pattern search."""
    fits = []
    for aspect in _ASPECTS:
        sources = _SOURCES + np.array([0, 0, aspect])
        for step in _STEPS:
            best = sources[_count_black(dark, contrast, sources).argmax()]
            sources = np.minimum(best + step * _MOVES, _SOURCE_LIMITS)
        fits.append(sources)
    sources = np.vstack(fits)
    return sources[_count_black(dark, contrast, sources).argmax()]


def _lower_hull(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The highest convex curve under falling points. Glare is convex in the squared radius."""
    at, values = x[np.isfinite(y)], y[np.isfinite(y)]
    points = np.column_stack([at / at[-1], values / max(values[0], 1e-30)])
    lid = np.array([[1, 2], [0, 2]], np.float32)
    hull = cv2.convexHull(np.vstack([points, lid]).astype(np.float32), returnPoints=False)
    corners = np.sort(hull[hull < len(points)])
    return np.interp(x, at[corners], values[corners]).astype(np.float32)


def _block_minima(cells: np.ndarray) -> np.ndarray:
    minima = cv2.erode(cells, np.ones((_BLOCK, _BLOCK), np.uint8), anchor=(0, 0))
    return minima[: 1 - _BLOCK : _BLOCK, : 1 - _BLOCK : _BLOCK].copy()


def _block_means(cells: np.ndarray) -> np.ndarray:
    height, width = (side // _BLOCK for side in cells.shape)
    whole = cells[: height * _BLOCK, : width * _BLOCK]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


@kernel
def _squared_radii(source: np.ndarray, height: int, width: int) -> np.ndarray:
    radii, stretch = np.empty((height, width), np.float32), np.exp(source[2])
    left = np.float32(0.5 - source[0] * width)
    for y in range(height):
        down = np.float32((y + 0.5 - source[1] * height) * stretch)
        for x in range(width):
            radii[y, x] = down * down + (np.float32(x) + left) ** 2
    return radii


@kernel
def _falling_profile(dark: np.ndarray, source: np.ndarray) -> np.ndarray:
    """For each block, in a flat array, the darkest value that is no farther from the source."""
    radii, darks = _squared_radii(source, dark.shape[0], dark.shape[1]), dark.reshape(-1)
    farthest = max(radii[0, 0], radii[0, -1], radii[-1, 0], radii[-1, -1])
    profile = radii.reshape(-1)
    rings = (np.float32(_RINGS - 1) * np.sqrt(profile / farthest)).astype(np.uint8)
    minima = np.full(_RINGS, np.inf, np.float32)
    for i, ring in enumerate(rings):
        minima[ring] = min(minima[ring], darks[i])
    for ring in range(1, _RINGS):
        minima[ring] = min(minima[ring], minima[ring - 1])
    for i, ring in enumerate(rings):
        profile[i] = minima[ring]
    return profile


@kernel
def _largest_share(dark: np.ndarray, weights: np.ndarray, sources: np.ndarray) -> float:
    """The largest weighted sum of any source's profile."""
    largest, flat = 0.0, weights.reshape(-1)
    for index in range(len(sources)):
        profile, total = _falling_profile(dark, sources[index]), np.float32(0)
        for i in range(flat.size):
            total += flat[i] * profile[i] if flat[i] > 0 else np.float32(0)
        largest = max(largest, float(total))
    return largest


@kernel
def _count_black(dark: np.ndarray, contrast: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """For each source, a soft count of the blocks with contrast whose minimum its profile meets."""
    counts, darks, flat = np.empty(len(sources)), dark.reshape(-1), contrast.reshape(-1)
    for index in range(len(sources)):
        profile, count = _falling_profile(dark, sources[index]), np.float32(0)
        for i in range(flat.size):
            reach = np.float32(_NEARLY_BLACK) * flat[i]
            count += reach / (reach + darks[i] - profile[i]) if reach > 0 else np.float32(0)
        counts[index] = count
    return counts
