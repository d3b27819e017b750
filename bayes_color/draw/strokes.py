"""The pixels that a brush stroke or a click labels."""

from collections.abc import Sequence

import cv2
import numpy as np

# Fractional bits of the coordinates that OpenCV draws with.
_SHIFT = 3
# A predicted edge is off by about this share of the frame's side.
_RIM = 1 / 70


def stroke_mask(
    shape: tuple[int, int], points: Sequence[tuple[float, float]], width: float
) -> np.ndarray:
    """A round brush along a path of x and y, which are on pixel edges."""
    path = np.rint((np.array([points[0], *points]) - 0.5) * 2**_SHIFT).astype(np.int32)
    mask = np.zeros(shape, np.uint8)
    return cv2.polylines(mask, [path], False, 1, max(round(width), 1), shift=_SHIFT).view(bool)


def region_mask(labels: np.ndarray, x: int, y: int) -> np.ndarray:
    """The connected pixels of one label around a place, without their uncertain rim."""
    regions = cv2.connectedComponents((labels == labels[y, x]).view(np.uint8), connectivity=4)[1]
    region, side = regions == regions[y, x], 2 * round(_RIM * np.sqrt(labels.size)) + 1
    inside = cv2.erode(region.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)
    return inside if inside.any() else region
