"""Regions that the scene model does not know, as detections."""

from collections.abc import Sequence

import cv2
import numpy as np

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
# As a share of the frame's side: thinner parts are the blur along an edge.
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

    numbered = enumerate(shapes[:MAX_REGIONS], start=len(known) + 1)
    return [_describe(region, labels, order) for order, region in numbered]


def _describe(region: Region, labels: SceneLabels, order: int) -> Detection:
    """A region as a detection, whose point of attention is its most surely unknown pixel."""
    area, (x, y, width, height), mask = region
    window, moments = np.s_[y : y + height, x : x + width], cv2.moments(mask)
    # Where the label is a known material, the rest of its probability is the unknown's.
    p_unknown = labels.confidence[window] ^ ((labels.materials[window] != UNKNOWN) * np.uint8(255))
    probability, (dx, dy) = cv2.mean(p_unknown, mask)[0] / 255, cv2.minMaxLoc(p_unknown, mask)[3]
    centroid, point = (x + moments["m10"] / area, y + moments["m01"] / area), (x + dx, y + dy)
    return Detection(
        NAME, UNKNOWN, probability, (), region.box, centroid, area, point, order, 0, mask > 0
    )


def _is_scrap_of(things: Sequence[Detection], area: int, box: Sequence[int], reach: int) -> bool:
    """Whether a region is a sliver against a known object: its dark side, or its shadow."""
    x, y, width, height = box
    return min(width, height) <= 2 * reach and any(
        area < thing.area
        and -width - reach <= x - thing.box[0] <= thing.box[2] + reach
        and -height - reach <= y - thing.box[1] <= thing.box[3] + reach
        for thing in things
    )
