"""Named parts of the view."""

import re
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.errors import InputError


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
        if not name.strip() or len(numbers) < 3 or not np.isfinite(numbers).all():
            raise InputError(f"a zone reads 'NAME: x,y x,y x,y', with 3 corners or more: {text!r}")
        return cls(name.strip(), tuple(map(tuple, numbers.tolist())))

    def contains(self, point: tuple[float, float]) -> bool:
        """Whether a point is inside or on the edge."""
        polygon = np.array(self.corners, np.float32)
        return bool(cv2.pointPolygonTest(polygon, (float(point[0]), float(point[1])), False) >= 0)
