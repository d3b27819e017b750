"""The few frames that are worth a look, with their pictures."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from bayes_color.draw.overlay import draw_overlay
from bayes_color.draw.palette import Colours
from bayes_color.evaluation.scorecard import Row, given_labels
from bayes_color.evaluation.truth import Labels
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.playback import Outcome
from bayes_color.recognition import Recognizer

SIZE = 8
RIGHT_COLOUR, WRONG_COLOUR = (40, 110, 230), (255, 110, 0)
_WIDTH = 560


class Exhibit(NamedTuple):
    """A frame, with each model's row and JPEG pictures. The higher its `interest`, the sooner."""

    interest: float
    position: int
    name: str
    rows: Sequence[Row]
    pictures: Sequence[Sequence[bytes]] = ()


class Gallery:
    """Keeps the most interesting frames that are over `gap` frames apart."""

    def __init__(self, gap: int) -> None:
        self._gap = gap
        self.exhibits: list[Exhibit] = []

    def offer(self, exhibit: Exhibit, draw: Callable[[], Sequence[Sequence[bytes]]]) -> None:
        """Consider a frame, and `draw` it only if it is kept."""
        near = [e for e in self.exhibits if exhibit.position - e.position <= self._gap]
        rivals = near or self.exhibits[SIZE - 1 :]
        if all(exhibit.interest > rival.interest for rival in rivals):
            others = (e for e in self.exhibits if e not in rivals)
            self.exhibits = best_of([*others, exhibit._replace(pictures=draw())])


def best_of(exhibits: Iterable[Exhibit]) -> list[Exhibit]:
    """The most interesting ones, in order."""
    return sorted(exhibits, key=lambda exhibit: (-exhibit.interest, exhibit.name))[:SIZE]


def draw_outcome(
    outcome: Outcome, recognizer: Recognizer, truth: Labels, colours: Colours | None = None
) -> list[bytes]:
    """The overlay and, if there are labels, where the result is right and wrong."""
    picture = outcome.picture()
    drawn = [encode_jpeg(draw_overlay(picture, outcome.result, recognizer.names, colours=colours))]
    if truth:
        is_labelled, is_wrong = np.zeros((2, *picture.shape[:2]), bool)
        for kind, ids in truth.items():
            counts = ids != UNLABELLED
            if recognizer.no_unknown or kind == "lights":
                counts &= ids != UNKNOWN
            is_labelled |= counts
            is_wrong |= counts & (ids != given_labels(outcome.result, kind, recognizer.names))
        drawn.append(encode_jpeg(_marked(picture, is_labelled, is_wrong)))
    return drawn


def _marked(picture: np.ndarray, is_labelled: np.ndarray, is_wrong: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    marks = grey.copy()
    marks[is_labelled], marks[is_wrong] = RIGHT_COLOUR, WRONG_COLOUR
    return cv2.addWeighted(grey, 0.35, marks, 0.65, 0)


def encode_jpeg(picture: np.ndarray, widest: int = _WIDTH, quality: int = 75) -> bytes:
    """An RGB picture as a JPEG, by default no wider than the report shows it."""
    height, width = picture.shape[:2]
    if width > widest:
        size = (widest, max(round(height * widest / width), 1))
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    settings = (cv2.IMWRITE_JPEG_QUALITY, quality)
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), settings)[1].tobytes()
