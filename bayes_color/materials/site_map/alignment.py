"""Whether two frames show the same view, and how far it has drifted."""

import cv2
import numpy as np

from bayes_color.materials.features import detail

# Fine enough to align to a cell, and a quick size for the DFT.
_SIZE = (256, 160)
# As a share of the width. A larger shift is a moved camera, not a sagging mount.
_MOST_DRIFT = 0.04
# By how much the correlation of one view exceeds that of chance, even under another light.
_SAME_VIEW = 0.18
# Refinement ends at a step under a tenth of a sample.
_MOST_REFINEMENTS, _SETTLED = 8, 0.1 / _SIZE[0]
# Each sample's x and y from the centre, as shares of the frame, and 1.
_PLACES = np.array(
    [*np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in _SIZE)), np.ones(_SIZE[::-1])],
    np.float32,
)


def pattern(log_brightness: np.ndarray) -> np.ndarray:
    """The view's fine structure, at one size and of unit length."""
    small = detail(cv2.resize(cv2.blur(log_brightness, (2, 2)), _SIZE), 9)
    return small / np.float32(np.linalg.norm(small) + 1e-9)


def drift(reference: np.ndarray, moved: np.ndarray) -> np.ndarray | None:
    """How a pattern has moved, or None if it shows another view.

    Returns:
        (2, 3): times a place (x, y, 1), it gives the shift there. Both are shares of the frame,
        and places count from its centre.
    """
    product = cv2.mulSpectrums(cv2.dft(moved), cv2.dft(reference), 0, conjB=True)
    correlation = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
    reach = round(_MOST_DRIFT * _SIZE[0])
    offsets = np.arange(-reach - 1, reach + 2)
    near = correlation[offsets[:, None], offsets]
    y, x = np.add(np.unravel_index(near[1:-1, 1:-1].argmax(), (2 * reach + 1,) * 2), 1)
    # Stripes and horizons match at every shift, so the peak must stand above its surroundings.
    chance = np.percentile(near, 90)
    if near[y, x] - chance < _SAME_VIEW / 2:
        return None
    shift = offsets[x] + _peak(*near[y, x - 1 : x + 2]), offsets[y] + _peak(*near[y - 1 : y + 2, x])
    start = np.column_stack([np.zeros((2, 2)), np.divide(shift, _SIZE)])
    movement, match = _refined(reference, moved, start)
    return movement if match - chance > _SAME_VIEW else None


def shifted(
    planes: np.ndarray, shift: np.ndarray, shape: tuple[int, ...], blend: bool = True
) -> np.ndarray:
    """(N, h, w) planes moved by a `drift` and brought to another shape."""
    size, own_size = np.array(shape[::-1]), np.array(planes.shape[:0:-1])
    if (size == own_size).all() and np.abs(shift * size[:, None]).max() < 0.1:
        return planes
    linear = own_size[:, None] * (np.eye(2) - shift[:, :2]) / size
    centre = (own_size - 1) / 2 - shift[:, 2] * own_size
    back = np.column_stack([linear, centre - linear @ (size - 1) / 2])
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST)
    moved = np.empty((len(planes), *shape), planes.dtype)
    for plane, out in zip(planes, moved, strict=True):
        cv2.warpAffine(plane, back, shape[::-1], out, flags, cv2.BORDER_REPLICATE)
    return moved


def _refined(
    reference: np.ndarray, moved: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, float]:
    """The drift and its correlation, by Lucas-Kanade: a mount that sags also turns the picture."""
    slopes = np.array(np.gradient(reference, 1 / _SIZE[1], 1 / _SIZE[0])[::-1], np.float32)
    design = (slopes[:, None] * _PLACES).reshape(6, -1)
    normal = design @ design.T
    for _ in range(_MOST_REFINEMENTS):
        back = shifted(moved[None], -shift, moved.shape)[0]
        match = float(np.vdot(back, reference) / (np.linalg.norm(back) + 1e-9))
        residual = back / max(match, _SAME_VIEW) - reference
        # Central differences understate fine detail's slopes, and so overstate the step.
        step = 0.7 * np.linalg.lstsq(normal, design @ residual.ravel(), rcond=1e-3)[0]
        shift = shift - step.reshape(2, 3)
        if np.abs(step).max() < _SETTLED:
            break
    return shift, match


def _peak(before: float, top: float, after: float) -> float:
    """Where a parabola through three values peaks."""
    return float(np.clip((after - before) / (2 * (2 * top - before - after) + 1e-9), -0.5, 0.5))
