"""Finding where a frame shows something on the lens, and not the scene.

Ground in perspective has lines: kerbs, paint, ruts, and texture that foreshortening draws out.
Cloth and mud are plain, or have the same texture everywhere. Nothing on the lens is in focus.
"""

from typing import NamedTuple

import cv2
import numpy as np

from bayes_color.recognition.visibility.thumbnail import Thumbnail, percentile

# A scene has about as much contrast in fine detail as in coarse. Blur leaves a fraction of it.
# A frame that is flat as well is given less credit, since noise passes for fine detail.
_LEAST_SHARPNESS, _LEAST_SHARPNESS_IF_FLAT = 0.45, 0.8
# Gradients of log brightness per cell: above JPEG's blocks; of things; and of dense leaves.
_FAINT, _BUSY, _FOLIAGE = 0.01, 0.05, 0.08
# A line has most of its gradient in one direction, and stands out from the texture around it.
_COHERENCE, _SALIENCE = 0.5, 3.0
# Blotches line up by chance in up to this share of an area.
_CHANCE_LINES = 0.05
# A cover is lit from behind, so it is far darker than the bright parts of the view.
_DARK = 1 / 12
# The range of log brightness over one cover.
_EVEN = 1.8
# Heights and widths of windows, as shares of the frame's.
_BAND, _PATCH = (0.15, 0.75), (0.15, 0.25)


class Structure(NamedTuple):
    """The structure tensor of a thumbnail's fine detail, at half of its size.

    Attributes:
        energy: The mean squared gradient of log brightness.
        lines: uint8, 1 where an edge or a streak stands out.
    """

    energy: np.ndarray
    lines: np.ndarray


def measure_structure(thumbnail: Thumbnail) -> Structure:
    """Find the texture and the lines of a frame."""
    detail = thumbnail.log_grey - cv2.blur(thumbnail.log_grey, (5, 5))
    across, down = (cv2.Sobel(detail, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.blur(_halved(p), (5, 5)) for p in (across**2, down**2, across * down))
    energy, oriented = xx + yy, cv2.magnitude(xx - yy, 2 * xy)
    texture = cv2.erode(energy, _window(energy, (0.2, 0.2)))
    lines = (oriented > np.maximum(_COHERENCE * energy, _FAINT**2)) & (energy > _SALIENCE * texture)
    return Structure(energy, lines.view(np.uint8))


def shows_no_scene(thumbnail: Thumbnail, structure: Structure, usual_dark: float) -> bool:
    """Whether a frame is wholly covered or far out of focus. See `veil.dark_level`."""
    if _is_flat(thumbnail, usual_dark):
        return not has_lines(structure) or _sharpness(thumbnail) < _LEAST_SHARPNESS_IF_FLAT
    return _sharpness(thumbnail) < _LEAST_SHARPNESS


def has_lines(structure: Structure) -> bool:
    """Whether a frame has more lines than a mottle would."""
    return bool(_middle(structure.lines).mean() > _CHANCE_LINES)


def find_covers(
    thumbnail: Thumbnail, structure: Structure, expected: Structure | None = None
) -> np.ndarray | None:
    """A coarse uint8 mask of the large dark areas that have no lines, or None.

    With the `expected` structure of a fixed view, a band that has lost its lines need not be dark.
    """
    level = _halved(thumbnail.log_grey)
    smooth, is_busy = cv2.blur(level, (3, 3)), structure.energy > _BUSY**2
    dark = np.log(_DARK * thumbnail.bright)
    # Asphalt under a white sky is that dark too, but not bare across the whole view.
    covers = _bare_windows(smooth, smooth < dark, structure, _BAND)
    if is_busy.any():
        # A smaller patch must also be half as bright as the things in view, and not foliage.
        darker = min(dark, percentile(level[is_busy], 50) - np.log(2))
        is_plain = (smooth < darker) & (structure.energy < _FOLIAGE**2)
        covers |= _bare_windows(smooth, is_plain, structure, _PATCH)
    if expected is not None:
        lines = cv2.resize(expected.lines.astype(np.float32), level.shape[::-1])
        is_lined = cv2.blur(lines, _window(level, _BAND).shape[::-1]) > 2 * _CHANCE_LINES
        covers |= _bare_windows(smooth, is_lined, structure, _BAND)
    if not covers.any():
        return None
    is_alike = (level < percentile(level[covers > 0], 99) + _EVEN / 4).view(np.uint8)
    # What adjoins a cover and is as dark belongs to it, unless it clearly has lines.
    likely = _bare_windows(smooth, is_alike, structure, _PATCH, 4 * _CHANCE_LINES)
    parts = cv2.connectedComponents(covers | likely)[1]
    covers = np.isin(parts, np.unique(parts[covers > 0])).view(np.uint8)
    # The cover's own edge is a line, which keeps the windows away from it.
    for _ in range(int(_BAND[0] * len(level))):
        covers |= cv2.dilate(covers, None) & is_alike
    return cv2.dilate(covers, None)


def _sharpness(thumbnail: Thumbnail) -> float:
    """The contrast of the strongest fine detail, over that of the strongest coarse detail."""
    grey = thumbnail.log_grey
    fine = cv2.absdiff(grey, cv2.GaussianBlur(grey, (3, 3), 0))
    smooth = cv2.GaussianBlur(cv2.pyrDown(grey), (3, 3), 0)
    coarse = cv2.absdiff(smooth, cv2.GaussianBlur(smooth, (7, 7), 0))
    strongest = percentile(_middle(fine)[::2, ::2], 99), percentile(_middle(coarse), 99)
    return strongest[0] / max(strongest[1], 1e-9)


def _is_flat(thumbnail: Thumbnail, usual_dark: float) -> bool:
    """Whether a frame has under half of the site's usual range, from its darkest to its median."""
    grey = _middle(thumbnail.grey)[::2, ::2]
    return percentile(grey, 0.5) > (1 + usual_dark) / 2 * percentile(grey, 50)


def _bare_windows(
    level: np.ndarray,
    is_allowed: np.ndarray,
    structure: Structure,
    shares: tuple[float, float],
    most_lines: float = _CHANCE_LINES,
) -> np.ndarray:
    """The union of the windows that are allowed throughout, even, and without lines."""
    window = _window(level, shares)
    centres = cv2.erode(is_allowed.view(np.uint8), window, borderValue=(0,))
    if not cv2.countNonZero(centres):
        return centres
    centres &= cv2.blur(structure.lines.astype(np.float32), window.shape[::-1]) < most_lines
    if not cv2.countNonZero(centres):
        return centres
    centres &= cv2.morphologyEx(level, cv2.MORPH_GRADIENT, window) < _EVEN
    return cv2.dilate(centres, window)


def _window(plane: np.ndarray, shares: tuple[float, float]) -> np.ndarray:
    sides = [int(share * side) | 1 for share, side in zip(shares, plane.shape, strict=True)]
    return np.ones(sides, np.uint8)


def _halved(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2))


def _middle(plane: np.ndarray) -> np.ndarray:
    """Without the top and the bottom, where cameras burn in a clock or a name."""
    margin = len(plane) // 7
    return plane[margin:-margin]
