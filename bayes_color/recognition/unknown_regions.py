"""Regions that the scene model does not know, as detections."""

from collections.abc import Sequence

import cv2
import numpy as np

from bayes_color._native.kernels import borrowing_kernel
from bayes_color.labels import UNKNOWN
from bayes_color.materials import SceneLabels
from bayes_color.objects import Detection, FoundObjects
from bayes_color.recognition.region_shapes import (
    Region,
    bounded_parts,
    connected_regions,
    things_in,
)

NAME = "unknown"
MAX_REGIONS = 100
# Shares of the frame: of its area for a region, and of its side for the specks and gaps in one.
SMALLEST_AREA = 4e-4
_SPECK = 1 / 300


def unknown_regions(labels: SceneLabels, found: FoundObjects | None = None) -> list[Detection]:
    """Regions that are neither a known material nor a known object, largest first.

    With a site map, only what differs from the map counts, so that road marks and kerbs do not.
    Without one, only compact things do, so that buildings and shores do not. No box covers over
    half of the frame.
    """
    strange = labels.materials == UNKNOWN
    if labels.changed is not None:
        # A change may also be a taught material that comes and goes.
        strange &= labels.changed
    if found is not None and found.searched is not None:
        strange = strange & found.searched
    mask = strange.astype(np.uint8)
    if not cv2.countNonZero(mask):
        return []
    radius = max(round(_SPECK * np.sqrt(mask.size)), 1)
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    known = found.detections if found else ()
    if found and known:
        # An object's blurred rim is part of it, not something else.
        mask &= cv2.dilate((found.labels > 0).view(np.uint8), square, iterations=3) ^ 1
    mask = cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_OPEN, square), cv2.MORPH_CLOSE, square)

    least_area = SMALLEST_AREA * mask.size
    select = things_in if labels.changed is None else bounded_parts
    shapes = [
        part
        for region in connected_regions(mask, least_area)
        for part in select(region, mask.shape, least_area)
        if not _is_scrap_of(known, part.area, part.box, reach=4 * radius)
    ]
    shapes.sort(key=lambda shape: -shape.area)

    detections = []
    for order, (area, box, piece) in enumerate(shapes[:MAX_REGIONS], start=len(known) + 1):
        p_unknown, centroid, point = _measure(
            piece, box[0], box[1], labels.materials, labels.confidence
        )
        detections.append(
            Detection(NAME, UNKNOWN, p_unknown, (), box, centroid, area, point, order, 0, piece > 0)
        )
    return detections


@borrowing_kernel
def _measure(
    piece: np.ndarray, left: int, top: int, materials: np.ndarray, confidence: np.ndarray
) -> tuple:
    """A region's mean probability of being unknown, its centroid, and its most doubtful pixel."""
    area = total = x_sum = y_sum = 0
    most, point = -1, (left, top)
    for y in range(piece.shape[0]):
        ids, sureness = materials[top + y, left:], confidence[top + y, left:]
        for x in range(piece.shape[1]):
            if piece[y, x]:
                # Where the label is a known material, the rest of its probability is the unknown's.
                p_unknown = abs(255 * (ids[x] != UNKNOWN) - sureness[x])
                area, total, x_sum, y_sum = area + 1, total + p_unknown, x_sum + x, y_sum + y
                if p_unknown > most:
                    most, point = p_unknown, (left + x, top + y)
    return total / area / 255, (left + x_sum / area, top + y_sum / area), point


def warm_up() -> None:
    """Load the kernels, so that no frame has to wait for them."""
    pixel = np.ones((1, 1), np.uint8)
    _measure(pixel, 0, 0, pixel, pixel)
    things_in(Region(1, (0, 0, 1, 1), pixel), (1, 1), 1)


def _is_scrap_of(things: Sequence[Detection], area: int, box: Sequence[int], reach: int) -> bool:
    """A sliver against a known object is its dark side or the foot of its shadow."""
    x, y, width, height = box
    return min(width, height) <= 2 * reach and any(
        area < thing.area
        and -width - reach <= x - thing.box[0] <= thing.box[2] + reach
        and -height - reach <= y - thing.box[1] <= thing.box[3] + reach
        for thing in things
    )
