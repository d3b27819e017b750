"""Named parts of the view, and how full they are."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.recognition.result import Occupancy, Result

# Things that come together appear as one, in the zone of their centroid, but fill others too.
_OCCUPIED_SHARE = 0.5
_FARTHEST_CORNER = 1e6


@dataclass(frozen=True)
class Zone:
    """A polygon of (x, y) pixels."""

    name: str
    corners: tuple[tuple[float, float], ...]

    @classmethod
    def parse(cls, text: str) -> "Zone":
        """Read ``"gate: 10,20 200,20 200,150"``."""
        name, _, corners = text.rpartition(":")
        try:
            numbers = np.array(re.findall(r"[^\s,;()\[\]]+", corners), float).reshape(-1, 2)
        except ValueError:
            numbers = np.empty((0, 2))
        if not name.strip() or len(numbers) < 3 or not (abs(numbers) < _FARTHEST_CORNER).all():
            raise InputError(f"a zone reads 'NAME: x,y x,y x,y', with 3 corners or more: {text!r}")
        return cls(name.strip(), tuple(map(tuple, numbers.tolist())))

    def contains(self, point: tuple[float, float]) -> bool:
        """Whether a point is inside or on the edge."""
        polygon = np.array(self.corners, np.float32)
        return bool(cv2.pointPolygonTest(polygon, (float(point[0]), float(point[1])), False) >= 0)


def occupancy(
    zones: Sequence[Zone], result: Result, counts: Mapping[str, int] | None
) -> tuple[Occupancy, ...] | None:
    """How full each zone is; None if that cannot be told. Zones of one name count as one.

    Args:
        counts: How many things have appeared in each zone and not left, if that is known.
    """
    if not zones or counts is None:
        return None if zones else ()
    is_covered = np.zeros(result.materials.shape, bool)
    for found in result.detections:
        x, y, width, height = found.box
        is_covered[y : y + height, x : x + width] |= True if found.mask is None else found.mask
    states = []
    for name, (window, inside) in _pixels(tuple(zones), is_covered.shape).items():
        share = float(np.count_nonzero(is_covered[window] & inside) / np.count_nonzero(inside))
        count = counts.get(name, 0)
        states.append(Occupancy(name, count > 0 or share >= _OCCUPIED_SHARE, share, count))
    return tuple(states)


def check_zones(zones: Sequence[Zone], shape: tuple[int, int]) -> tuple[str, ...]:
    """A note for each zone that lies outside the frame, and so is not reported."""
    outside = {zone.name for zone in zones} - _pixels(tuple(zones), shape).keys()
    size = f"{shape[1]}x{shape[0]}"
    return tuple(f"the zone '{name}' lies outside the {size} frame" for name in sorted(outside))


@functools.lru_cache(2)
def _pixels(zones: tuple[Zone, ...], shape: tuple[int, int]) -> dict[str, tuple[tuple, np.ndarray]]:
    """Each name's window in the frame, and its pixels there."""
    found = {}
    for name in dict.fromkeys(zone.name for zone in zones):
        mask = np.zeros(shape, np.uint8)
        for zone in (zone for zone in zones if zone.name == name):
            cv2.fillPoly(mask, [np.rint(zone.corners).astype(np.int32)], 1)
        x, y, width, height = cv2.boundingRect(mask)
        if width:
            window = np.s_[y : y + height, x : x + width]
            found[name] = window, mask[window].astype(bool)
    return found
