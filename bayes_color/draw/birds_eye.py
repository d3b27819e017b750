"""The ground as seen from above, with what is free and what is marked."""

import cv2
import numpy as np

from bayes_color.ground import FreeSpace, GroundProjection

FREE_COLOUR, MARK_COLOUR = (40, 200, 90), (240, 40, 40)
_SIDE = 360
_BACKGROUND, _GRID = (32, 35, 40), (235, 235, 235)


def draw_birds_eye(
    picture: np.ndarray, projection: GroundProjection, space: FreeSpace
) -> np.ndarray:
    """A square RGB view with the camera at the bottom, and a ring for every metre or so."""
    reach, pose = projection.max_range, projection.pose
    scale = (_SIDE - 1) / reach

    def to_view(points: np.ndarray) -> np.ndarray:
        forward, left, _ = pose.to_ground(points).T
        return np.c_[_SIDE / 2 - scale * left, _SIDE - 1 - scale * forward].round().astype(int)

    # Each cell of the view takes the nearest pixel that lands on the ground.
    seen = np.flatnonzero(~np.isnan(projection.ranges))
    x, y = to_view(projection.points.reshape(-1, 3)[seen]).T
    inside = (x >= 0) & (x < _SIDE) & (y < _SIDE)
    source = np.full((_SIDE, _SIDE), -1, np.float32)
    source[y[inside].clip(0), x[inside]] = seen[inside]
    nearest = _fill_gaps(source).astype(int)
    view = tint_free(picture, space.reached).reshape(-1, 3)[nearest]
    view[nearest < 0] = _BACKGROUND
    step = max(round(reach / 8), 1)
    for metres in range(step, int(reach) + 1, step):
        radius = round(scale * metres)
        cv2.circle(view, (_SIDE // 2, _SIDE - 1), radius, _GRID, 1, cv2.LINE_AA)
        cv2.putText(view, f"{metres} m", (_SIDE // 2 + 4, _SIDE - radius + 14), 0, 0.4, _GRID)
    for mark in to_view(space.obstacles).tolist():
        cv2.circle(view, mark, 2, MARK_COLOUR, cv2.FILLED)
    return view


def tint_free(picture: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    """A copy of an RGB picture, green where it is free."""
    tinted = picture.copy()
    tinted[is_free] = 0.55 * picture[is_free] + 0.45 * np.array(FREE_COLOUR)
    return tinted


def _fill_gaps(source: np.ndarray) -> np.ndarray:
    """Far pixels lie several cells apart."""
    is_ground = cv2.morphologyEx((source >= 0).view(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9)))
    for _ in range(4):
        source = np.where((source < 0) & (is_ground > 0), cv2.dilate(source, None), source)
    return source
