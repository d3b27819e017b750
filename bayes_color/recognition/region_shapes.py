"""Connected regions of a mask, and which of them are shaped like things rather than scenery."""

from typing import NamedTuple

import cv2
import numpy as np

Shape = tuple[int, ...]
"""A frame's height and width."""

# Shares of the frame: of its area for a box, and of its side for the others.
_LARGEST_BOX = 0.5
# Shares of the frame. Wider regions, and long ones that leave the picture, are scenery.
_WIDEST_THING = 0.7
_LONGEST_AT_BORDER = 0.35
# Shares of the frame: the size of a near car, a kerb's height, and the gap between two legs.
_WIDEST_PROTRUSION = 0.45
_SHALLOWEST_PROTRUSION = 0.03
_GAP_BETWEEN_LEGS = 0.04
# Length over thickness. Upright things, such as people and posts, may be more slender.
_MOST_ELONGATED, _MOST_ELONGATED_AT_BORDER = 6, 3
# A region that fills less of its rectangle is a web of branches or of road marks.
_LEAST_FILL = 0.35


class Region(NamedTuple):
    """A region's `area` in pixels, its `box` as x, y, width, height, and its uint8 `mask` there."""

    area: int
    box: tuple[int, int, int, int]
    mask: np.ndarray


def connected_regions(
    mask: np.ndarray, least_area: float, left: int = 0, top: int = 0
) -> list[Region]:
    """The 8-connected regions of a uint8 mask, whose corner lies at `left`, `top` of the frame."""
    outlines, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    regions = []
    for index, outline in enumerate(outlines):
        x, y, width, height = cv2.boundingRect(outline)
        if hierarchy[0, index, 3] < 0 and width * height >= least_area:
            piece = np.zeros((height, width), np.uint8)
            cv2.drawContours(piece, outlines, index, 1, cv2.FILLED, 8, hierarchy, 1, (-x, -y))
            if (area := cv2.countNonZero(piece)) >= least_area:
                regions.append(Region(area, (left + x, top + y, width, height), piece))
    return regions


def bounded_parts(region: Region, frame: Shape, least_area: float) -> list[Region]:
    """The region, halved until no box covers over half of the frame; nothing if its pixels do."""
    (x, y, width, height), most = region.box, _LARGEST_BOX * frame[0] * frame[1]
    if width * height <= most:
        return [region]
    if region.area > most:
        return []
    dx, dy = (width // 2, 0) if width >= height else (0, height // 2)
    halves = [
        *connected_regions(region.mask[: dy or None, : dx or None], least_area, x, y),
        *connected_regions(region.mask[dy:, dx:], least_area, x + dx, y + dy),
    ]
    return [part for half in halves for part in bounded_parts(half, frame, least_area)]


def things_in(region: Region, frame: Shape, least_area: float) -> list[Region]:
    """The region if it is a compact thing, or else the things that stand in front of it."""
    if is_compact(region, frame):
        return [region]
    return [part for part in _protrusions(region, frame, least_area) if is_compact(part, frame)]


def is_compact(region: Region, frame: Shape) -> bool:
    """Whether a region is neither vast, nor a band or a web, nor runs on out of the picture."""
    x, y, width, height = region.box
    if width * height > _LARGEST_BOX * frame[0] * frame[1] or width > _WIDEST_THING * frame[1]:
        return False
    at_side, at_top = x == 0 or x + width == frame[1], y == 0
    is_wide, is_tall = width > _LONGEST_AT_BORDER * frame[1], height > _LONGEST_AT_BORDER * frame[0]
    if (is_wide and (at_side or at_top)) or (is_tall and at_side and at_top):
        return False
    # The turned rectangle, since kerbs and shores run at a slant.
    outlines = cv2.findContours(region.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    thickness, length = sorted(side + 1 for side in cv2.minAreaRect(np.concatenate(outlines))[1])
    limit = _MOST_ELONGATED_AT_BORDER if at_side else _MOST_ELONGATED
    is_band = width > height and length > limit * thickness
    return not is_band and region.area >= _LEAST_FILL * thickness * length


def _protrusions(region: Region, frame: Shape, least_area: float) -> list[Region]:
    """The parts that reach down from a region's lower edge, as a car does before a row of houses.

    They are the peaks of that edge's top-hat transform. A thing's own top is lost among the
    scenery, so it is taken to be at least as high as it is wide.
    """
    left, top = region.box[:2]
    # For each column, the row after its lowest pixel.
    lowest = (region.mask * np.arange(1, len(region.mask) + 1, dtype=np.int16)[:, None]).max(axis=0)
    edge = -_opened(-lowest, round(_GAP_BETWEEN_LEGS * frame[1] / 2) or 1)
    depth = edge - _opened(edge, round(_WIDEST_PROTRUSION * frame[1] / 2) or 1)
    is_deep = np.zeros(len(depth) + 2, bool)
    is_deep[1:-1] = depth >= max(_SHALLOWEST_PROTRUSION * frame[0], 2)
    parts = []
    for start, stop in np.flatnonzero(is_deep[1:] != is_deep[:-1]).reshape(-1, 2).tolist():
        peak = int(depth[start:stop].max())
        # At half depth, a sloping edge beside the thing is left out.
        columns = start + np.flatnonzero(depth[start:stop] >= peak / 2)
        x0, x1 = int(columns[0]), int(columns[-1]) + 1
        y1 = int(edge[x0:x1].max())
        foot = region.mask[y1 - peak : y1, x0:x1]
        if x1 - x0 <= _MOST_ELONGATED * peak and foot.mean() >= _LEAST_FILL:
            y0 = max(y1 - max(peak, x1 - x0), 0)
            pieces = connected_regions(region.mask[y0:y1, x0:x1], least_area, left + x0, top + y0)
            parts += [p for p in pieces if p.box[1] + p.box[3] > top + y1 - peak / 2]
    return parts


def _opened(row: np.ndarray, reach: int) -> np.ndarray:
    """The grey opening of a row, which is taken to run on level at both ends."""
    padded = cv2.copyMakeBorder(np.float32(row[None]), 0, 0, reach, reach, cv2.BORDER_REPLICATE)
    line = np.ones((1, 2 * reach + 1), np.uint8)
    return cv2.morphologyEx(padded, cv2.MORPH_OPEN, line)[0, reach:-reach]
