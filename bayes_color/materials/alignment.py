"""Whether two frames show the same view, and how far it has drifted."""

import cv2
import numpy as np

_SIZE = (256, 160)
_MOST_DRIFT = 0.04
_SAME_VIEW = 0.25


def pattern(log_brightness: np.ndarray) -> np.ndarray:
    """The view's fine structure at an even contrast, which changes little with the light."""
    small = cv2.resize(cv2.blur(log_brightness, (2, 2)), _SIZE)
    detail = small - cv2.blur(small, (5, 5))
    detail /= cv2.blur(np.abs(detail), (9, 9)) + np.float32(0.005)
    return detail / np.float32(np.linalg.norm(detail) + 1e-9)


def drift(reference: np.ndarray, moved: np.ndarray) -> np.ndarray | None:
    """The (x, y) shift between two patterns, as shares of the frame; None for another view."""
    product = cv2.mulSpectrums(cv2.dft(moved), cv2.dft(reference), 0, conjB=True)
    correlation = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
    reach = round(_MOST_DRIFT * _SIZE[0])
    offsets = np.arange(-reach - 1, reach + 2)
    near = correlation[offsets[:, None], offsets]
    y, x = np.add(np.unravel_index(near[1:-1, 1:-1].argmax(), (2 * reach + 1,) * 2), 1)
    # Stripes and horizons match at every shift, so the peak must stand above its surroundings.
    if near[y, x] - np.percentile(near, 90) < _SAME_VIEW:
        return None
    shift = offsets[x] + _peak(*near[y, x - 1 : x + 2]), offsets[y] + _peak(*near[y - 1 : y + 2, x])
    return np.divide(shift, _SIZE)


def shifted(
    planes: np.ndarray, shift: np.ndarray, shape: tuple[int, ...], blend: bool = True
) -> np.ndarray:
    """(N, h, w) planes moved by a `drift` and brought to another shape."""
    size, own_size = np.array(shape[::-1]), np.array(planes.shape[:0:-1])
    if (size == own_size).all() and np.abs(shift * size).max() < 0.1:
        return planes
    scale = own_size / size
    back = np.column_stack([np.diag(scale), (scale - 1) / 2 - shift * own_size])
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST)
    moved = np.empty((len(planes), *shape), planes.dtype)
    for plane, out in zip(planes, moved, strict=True):
        cv2.warpAffine(plane, back, shape[::-1], out, flags, cv2.BORDER_REPLICATE)
    return moved


def _peak(before: float, top: float, after: float) -> float:
    """Where a parabola through three values peaks."""
    return float(np.clip((after - before) / (2 * (2 * top - before - after) + 1e-9), -0.5, 0.5))
