"""Strokes on a canvas of 0, as ilastik saves them. Our own canvas is 255, since 0 is a label."""

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN, UNLABELLED, LabelledFrame

# True borders lie on edges: the picture is this many times steeper there than a little way off.
_STEEPER = 1.25
# Frames are tested at this width, so that the band around a border has one size.
_WIDTH = 320
_AROUND = np.ones((13, 13), np.uint8)


def is_on_canvas_of_zero(frame: LabelledFrame) -> bool:
    """Whether most of a frame is labelled 0, by borders that follow nothing in the picture."""
    labels = frame.labels
    if labels is None or labels.max() in (UNKNOWN, UNLABELLED) or np.mean(labels == UNKNOWN) < 0.5:
        return False
    size = np.maximum(np.multiply(labels.shape[::-1], min(_WIDTH / labels.shape[1], 1)), 1)
    small = cv2.resize(frame.radiance.mean, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    logs = cv2.GaussianBlur(np.log(small + 0.02 * small.mean() + 1e-20), (0, 0), 1.5)
    slope = np.hypot(cv2.Sobel(logs, -1, 1, 0), cv2.Sobel(logs, -1, 0, 1)).sum(axis=2)
    painted = cv2.resize((labels != UNKNOWN).view(np.uint8), small.shape[1::-1], None, 0, 0, 0)
    border = cv2.morphologyEx(painted, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    around = cv2.dilate(border, _AROUND) > border
    if not around.any():
        return False
    return bool(np.median(slope[border > 0]) <= _STEEPER * np.median(slope[around]))
