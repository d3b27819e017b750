"""The picture that goes with an event."""

import cv2
import numpy as np

from bayes_color.recognition import Event

_SIZE = 320, 240
_COLOUR = 255, 210, 0
# The share of the snapshot's width or height that the thing fills at most, and the most zoom.
_FILL, _ZOOM = 0.5, 2.0


def encode_snapshot(picture: np.ndarray, event: Event) -> bytes:
    """A JPEG of an event's place with its box drawn, or of the whole view if it has none."""
    frame = np.array(picture.shape[1::-1])
    box = np.array(event.detection.box if event.detection else (0, 0, *frame))
    extent = np.divide(_SIZE, min(_FILL * (_SIZE / np.maximum(box[2:], 1)).min(), _ZOOM))
    extent = np.minimum(extent, frame).astype(int)
    corner = np.clip(box[:2] + (box[2:] - extent) // 2, 0, frame - extent)
    scale = (_SIZE / extent).min()
    window = picture[corner[1] :, corner[0] :][: extent[1], : extent[0]]
    size = np.maximum(np.rint(extent * scale), 1).astype(int).tolist()
    snapshot = cv2.resize(window, size, interpolation=cv2.INTER_AREA)
    if event.detection:
        drawn = np.rint(np.r_[box[:2] - corner, box[2:]] * scale).astype(int).tolist()
        cv2.rectangle(snapshot, tuple(drawn), _COLOUR, 2)
    bgr = cv2.cvtColor(snapshot, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
