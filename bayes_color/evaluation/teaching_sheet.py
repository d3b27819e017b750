"""The picture that `acquire` writes for a data set: what it took for objects, and its mistakes."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from bayes_color.draw.overlay import draw_text
from bayes_color.draw.tone_map import tone_map
from bayes_color.evaluation.detections import pair_with_boxes
from bayes_color.evaluation.mistake_gallery import CloseUp, MistakeGallery
from bayes_color.evaluation.mistakes import find_mistakes
from bayes_color.labels import LabelledFrame
from bayes_color.objects.acquisition import Report
from bayes_color.objects.acquisition.instances import Tile
from bayes_color.recognition import Result

_WIDTH, _TILE, _EXAMPLES = 1200, 100, 2
_WHITE, _YELLOW = (255, 255, 255), (255, 220, 90)
_TITLES = {
    "missed": "Missed in held-out frames, tallest first. Blue: your box. Orange: the candidate",
    "false": "Invented in held-out frames, most probable first. Box any real one that has no label",
}
_CAUSES = {
    "rejected": "too improbable",
    "wrong_name": "wrong name",
    "bad_box": "box is off",
    "not_attended": "attention never got there",
    "duplicate": "found twice",
    "background": "no label there",
}


def draw_teaching_sheet(report: Report, frames: Sequence[LabelledFrame]) -> np.ndarray:
    """An RGB picture. `frames` are those that were taught from."""
    gallery, blank = MistakeGallery("", is_sequence=False), np.empty((0, 0), np.uint8)
    for position, name, truth, detections, rejected in report.held_out:
        result = Result(blank, blank, blank, blank, detections, rejected=rejected)
        mistakes = find_mistakes(pair_with_boxes(truth, result, 0), report.classes)
        gallery.offer(name, mistakes, functools.cache(lambda i=position: _picture(frames[i])))

    examples, tiles = [], [tile for own in report.tiles for tile in own]
    for label, name in enumerate(report.classes, start=1):
        own = [tile for tile in tiles if tile.label == label]
        examples += [_example(tile, name) for tile in own[:: -(-len(own) // _EXAMPLES) or 1]]
    parts = [_section("Examples, and the pixels whose colours were taught", examples)]
    for kind, close_ups in gallery.close_ups.items():
        if close_ups:
            parts.append(_section(_TITLES[kind], [*map(_captioned, close_ups)]))
    return np.vstack(parts)


def _picture(frame: LabelledFrame) -> np.ndarray:
    return tone_map(frame.radiance)


def _example(tile: Tile, name: str) -> np.ndarray:
    codes = np.uint8(255 * np.minimum(tile.pixels / np.percentile(tile.pixels, 99), 1) ** 0.45)
    pair = np.hstack([codes, codes * tile.mask[..., None]])
    picture = cv2.resize(pair, (2 * _TILE, _TILE), interpolation=cv2.INTER_NEAREST)
    draw_text(picture, name, 0, 0, _WHITE)
    return picture


def _captioned(close_up: CloseUp) -> np.ndarray:
    picture = cv2.imdecode(np.frombuffer(close_up.picture, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    picture, mistake = np.pad(picture, ((0, 51), (0, 0), (0, 0))), close_up.mistake
    found = f"{best.name} {best.probability:.2f}" if (best := mistake.candidate) else ""
    lines = f"{close_up.frame} {mistake.true_name}", _CAUSES[mistake.cause], found
    for row, line in enumerate(lines):
        draw_text(picture, line, 0, len(picture) - 51 + 17 * row, _WHITE)
    return picture


def _section(title: str, pictures: Sequence[np.ndarray]) -> np.ndarray:
    """Pictures of one size in rows, under a title."""
    height, width, _ = pictures[0].shape
    section = np.zeros((30 + height * -(-len(pictures) // (_WIDTH // width)), _WIDTH, 3), np.uint8)
    draw_text(section, title, 0, 9, _YELLOW)
    for index, picture in enumerate(pictures):
        row, column = divmod(index, _WIDTH // width)
        section[30 + row * height :, column * width :][:height, : width - 2] = picture[:, :-2]
    return section
