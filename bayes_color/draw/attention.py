"""The movement of the point of attention (Matas, figure 3)."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.objects import Detection

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_RADIUS = 8


def draw_attention(picture: np.ndarray, detections: Sequence[Detection]) -> None:
    """Number each known object's point of attention and join them with arrows, in place."""
    known = sorted((d for d in detections if d.label != UNKNOWN), key=lambda d: d.order)
    for start, end in itertools.pairwise(np.array(d.attention_point) for d in known):
        length = float(np.linalg.norm(end - start))
        if length > 3 * _RADIUS:
            tip = np.round(end - (end - start) * (_RADIUS + 1) / length).astype(int).tolist()
            for colour, width in ((_BLACK, 3), (_WHITE, 1)):
                cv2.arrowedLine(
                    picture, start.tolist(), tip, colour, width, cv2.LINE_AA, 0, 8 / length
                )
    for detection in known:
        x, y = detection.attention_point
        cv2.circle(picture, (x, y), _RADIUS + 1, _BLACK, cv2.FILLED, cv2.LINE_AA)
        cv2.circle(picture, (x, y), _RADIUS, _WHITE, cv2.FILLED, cv2.LINE_AA)
        (width, height), _ = cv2.getTextSize(str(detection.order), _FONT, 0.33, 1)
        corner = (x - width // 2, y + height // 2)
        cv2.putText(picture, str(detection.order), corner, _FONT, 0.33, _BLACK, 1, cv2.LINE_AA)
