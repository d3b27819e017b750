"""Regions that the scene model does not know, as detections."""

from collections.abc import Sequence

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.materials import SceneLabels
from bayes_color.objects import Detection, FoundObjects

NAME = "unknown"
MAX_REGIONS = 100
# Shares of the frame: of its area for a region, and of its side for the specks and gaps in one.
_SMALLEST_AREA = 4e-4
_SPECK = 1 / 300


def unknown_regions(labels: SceneLabels, found: FoundObjects | None = None) -> list[Detection]:
    """Regions that are neither a known material nor a known object, largest first.

    With a site map, only what differs from the map counts, so that road marks and kerbs do not.
    """
    strange = labels.materials == UNKNOWN if labels.changed is None else labels.changed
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

    outlines = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shapes = []
    for index, outline in enumerate(outlines[0]):
        x, y, width, height = box = cv2.boundingRect(outline)
        if outlines[1][0, index, 3] < 0 and width * height >= _SMALLEST_AREA * mask.size:
            piece = np.zeros((height, width), np.uint8)
            cv2.drawContours(piece, outlines[0], index, 1, cv2.FILLED, 8, outlines[1], 1, (-x, -y))
            shapes.append((cv2.countNonZero(piece), box, piece))
    shapes = [
        (area, box, piece)
        for area, box, piece in shapes
        if area >= _SMALLEST_AREA * mask.size
        and not any(_is_scrap_of(thing, area, box, reach=4 * radius) for thing in known)
    ]
    shapes.sort(key=lambda shape: -shape[0])

    detections = []
    for order, (area, box, piece) in enumerate(shapes[:MAX_REGIONS], start=len(known) + 1):
        x, y, width, height = box
        window = np.s_[y : y + height, x : x + width]
        # Where the material label is a known one, the rest of its probability is the unknown's.
        confidence = labels.confidence[window]
        doubt = confidence ^ (labels.materials[window] != UNKNOWN).view(np.uint8) * np.uint8(255)
        point = cv2.minMaxLoc(doubt, piece)[3]
        counts = (piece.sum(axis, np.uint32) for axis in (0, 1))
        across, down = (float(count @ np.arange(len(count)) / area) for count in counts)
        detections.append(
            Detection(
                name=NAME,
                label=UNKNOWN,
                probability=cv2.mean(doubt, piece)[0] / 255,
                runners_up=(),
                box=box,
                centroid=(x + across, y + down),
                area=area,
                attention_point=(x + point[0], y + point[1]),
                order=order,
            )
        )
    return detections


def _is_scrap_of(thing: Detection, area: int, box: Sequence[int], reach: int) -> bool:
    """A sliver against a known object is its dark side or the foot of its shadow."""
    gaps = (max(box[i] - sum(thing.box[i::2]), thing.box[i] - sum(box[i::2])) for i in (0, 1))
    return area < thing.area and min(box[2:]) <= 2 * reach and max(gaps) <= reach
