"""The few misses and false detections that are worth a look, each with a close-up."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from bayes_color.boxes import MIN_IOU, corners_of, iou
from bayes_color.evaluation.gallery import RIGHT_COLOUR, WRONG_COLOUR, encode_jpeg
from bayes_color.evaluation.mistakes import CAUSES, Mistake

SIZE = 18
"""How many of each kind a gallery keeps."""
_MOST_OF_A_FRAME = 3
_SIDE = 200
_CONTEXT = 2.0
_LEAST_VIEW = 48
_PADDING = (230, 233, 236)


class CloseUp(NamedTuple):
    """A mistake, the names of its recording and frame, and its JPEG picture."""

    mistake: Mistake
    recording: str
    frame: str
    picture: bytes = b""


CloseUps = dict[str, list[CloseUp]]
"""By kind: ``missed`` objects, tallest first, and ``false`` detections, most probable first."""


class MistakeGallery:
    """Keeps the worst mistakes in one recording. In a sequence, one that stays in place is one."""

    def __init__(self, recording: str, is_sequence: bool) -> None:
        self._recording, self._is_sequence = recording, is_sequence
        self.close_ups: CloseUps = {kind: [] for kind in CAUSES}

    def offer(
        self, frame: str, mistakes: Sequence[Mistake], picture: Callable[[], np.ndarray]
    ) -> None:
        """Consider a frame's mistakes, and ask for its RGB `picture` only if one is kept."""
        for kind, kept in self.close_ups.items():
            new = _worst(CloseUp(m, self._recording, frame) for m in mistakes if m.kind == kind)
            if self._is_sequence:
                new = [c for c in new if not any(_repeats(c.mistake, k.mistake) for k in kept)]
            self.close_ups[kind] = [
                c if c.picture else c._replace(picture=draw_close_up(picture(), c.mistake))
                for c in _worst([*kept, *new[:_MOST_OF_A_FRAME]])
            ]


def merge_close_ups(first: CloseUps, second: CloseUps) -> CloseUps:
    """The worst of two galleries, whichever comes first."""
    return {kind: _worst([*first.get(kind, ()), *second.get(kind, ())]) for kind in CAUSES}


def draw_close_up(picture: np.ndarray, mistake: Mistake) -> bytes:
    """A square JPEG of a mistake and its surroundings, with the true and the found box drawn."""
    boxes = {}
    if mistake.true_corners:
        boxes[RIGHT_COLOUR] = np.reshape(mistake.true_corners, (2, 2))
    if mistake.candidate:
        boxes[WRONG_COLOUR] = corners_of(mistake.candidate.box).reshape(2, 2)
    size = np.array(picture.shape[1::-1])
    points = np.clip(np.concatenate(list(boxes.values())), 0, size)
    low, high = points.min(axis=0), points.max(axis=0)
    side = int(min(max(_CONTEXT * (high - low).max(), _LEAST_VIEW), size.max()))
    origin = np.clip((low + high - side) / 2, 0, np.maximum(size - side, 0)).astype(int)
    crop = picture[origin[1] : origin[1] + side, origin[0] : origin[0] + side]
    view = np.full((side, side, 3), _PADDING, np.uint8)
    view[: crop.shape[0], : crop.shape[1]] = crop
    method = cv2.INTER_AREA if side > _SIDE else cv2.INTER_LINEAR
    view = cv2.resize(view, (_SIDE, _SIDE), interpolation=method)
    for colour, corners in boxes.items():
        start, end = np.clip((corners - origin) * _SIDE / side, 0, _SIDE - 1).astype(int).tolist()
        # A white edge keeps the line visible on an object of its own colour.
        cv2.rectangle(view, start, end, (255, 255, 255), 3)
        cv2.rectangle(view, start, end, colour, 2)
    return encode_jpeg(view)


def _worst(close_ups: Iterable[CloseUp]) -> list[CloseUp]:
    return sorted(close_ups, key=lambda c: (-_severity(c.mistake), c.recording, c.frame))[:SIZE]


def _severity(mistake: Mistake) -> float:
    if mistake.kind == "false" and mistake.candidate:
        return mistake.candidate.probability
    _, top, _, bottom = _corners(mistake)[0]
    return float(bottom - top)


def _repeats(first: Mistake, second: Mistake) -> bool:
    return first.cause == second.cause and iou(_corners(first), _corners(second)).item() >= MIN_IOU


def _corners(mistake: Mistake) -> np.ndarray:
    """The (1, 4) box of what was missed, or of what is false."""
    if mistake.kind == "false" and mistake.candidate:
        return corners_of(mistake.candidate.box)
    return np.array([mistake.true_corners])
