"""A result drawn over its frame."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bayes_color.draw.attention import draw_attention
from bayes_color.draw.palette import PALETTE, UNKNOWN_COLOUR, Colours, label_palette
from bayes_color.labels import CAST_SHADOW, UNKNOWN, lit_or_shadow
from bayes_color.objects import Detection
from bayes_color.recognition import ClassNames, Result, Validity

_WHITE, _REJECTED_COLOUR = (255, 255, 255), (255, 140, 60)
_LINE_HEIGHT = 17
_MOST_IN_LEGEND = 12
_DARKEST_ON_BLACK = 70


def colour_labels(labels: np.ndarray, palette: np.ndarray = PALETTE) -> np.ndarray:
    """A label image in colour."""
    return cv2.applyColorMap(labels, palette[:, None])


def tint(picture: np.ndarray, labels: np.ndarray, palette: np.ndarray = PALETTE) -> np.ndarray:
    """A picture with its labels' colours mixed in. `label_palette` gives colours by name."""
    return cv2.addWeighted(picture, 0.62, colour_labels(labels, palette), 0.38, 0)


def draw_overlay(
    picture: np.ndarray,
    result: Result,
    names: ClassNames,
    attention: bool = False,
    colours: Colours | None = None,
) -> np.ndarray:
    """Materials as tints, shadows outlined, detections boxed and, if asked, what attention saw."""
    palette = label_palette(names.materials, colours)
    unknown_colour = tuple(palette[UNKNOWN].tolist())
    if result.validity is not Validity.OK:
        overlay = tint(picture, result.materials, palette)
        draw_legend(overlay, [(f"blind: {result.validity}", (255, 80, 80))])
        return overlay
    overlay = tint(picture, result.materials, palette) if names.materials else picture.copy()
    shadows = (lit_or_shadow(result.lights, names.lights) == CAST_SHADOW).view(np.uint8)
    outlines = cv2.findContours(shadows, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(overlay, outlines[0], -1, (0, 0, 0))
    if attention:
        draw_rejected(overlay, result.rejected)
    draw_detections(overlay, result.detections, unknown_colour)
    if attention:
        draw_attention(overlay, [d for d in result.detections if d.label != UNKNOWN])
    if names.materials:
        legend = [*zip(names.materials[:_MOST_IN_LEGEND], palette[1:].tolist(), strict=False)]
        draw_legend(overlay, [*legend, ("unknown", unknown_colour)])
    return overlay


def draw_detections(
    picture: np.ndarray, detections: Sequence[Detection], unknown_colour: tuple = UNKNOWN_COLOUR
) -> None:
    """Box each detection, and name the known ones above or below; in a crowd, give only the id."""
    is_taken = np.zeros(picture.shape[:2], bool)
    for detection in detections:
        x, y, width, height = detection.box
        colour = unknown_colour if detection.label == UNKNOWN else _WHITE
        cv2.rectangle(picture, (x, y), (x + width - 1, y + height - 1), colour)
    known = [detection for detection in detections if detection.label != UNKNOWN]
    corners = [_text_area(picture, str(d.label), *d.box[:2]) for d in known]
    for corner in corners:
        is_taken[corner] = True
    for detection, corner in zip(known, corners, strict=True):
        (x, y, _, height), text = detection.box, f"{detection.name} {detection.probability:.2f}"
        is_taken[corner] = False
        places = (_text_area(picture, text, x, top) for top in (y - _LINE_HEIGHT, y + height))
        rows, columns = place = next((p for p in places if not is_taken[p].any()), corner)
        is_taken[place] = is_taken[corner] = True
        text = str(detection.label) if place is corner else text
        draw_text(picture, text, columns.start, rows.start, _WHITE)


def draw_rejected(picture: np.ndarray, rejected: Sequence[Detection]) -> None:
    """Box the candidates that were too improbable, with the best guess at each where it fits."""
    is_taken = np.zeros(picture.shape[:2], bool)
    for candidate in rejected:
        (x, y, width, height), score = candidate.box, f"{candidate.probability:.2f}"
        cv2.rectangle(picture, (x, y), (x + width - 1, y + height - 1), _REJECTED_COLOUR)
        for text in (f"{candidate.name}? {score}", score):
            if not is_taken[place := _text_area(picture, text, x, y + height)].any():
                is_taken[place] = True
                draw_text(picture, text, x, y + height, _REJECTED_COLOUR)
                break


def draw_legend(picture: np.ndarray, entries: list) -> None:
    """Write (text, colour) pairs down the top left corner."""
    top = 0
    for text, colour in entries:
        top += draw_text(picture, text, 0, top, colour)


def draw_text(picture: np.ndarray, text: str, left: int, top: int, colour: tuple) -> int:
    """Write inside the picture, on black (dark colours on white). Returns the height used."""
    area = _text_area(picture, text, left, top)
    height, width = picture[area].shape[:2]
    picture[area] = _lettering(text, tuple(colour))[:height, :width]
    return _LINE_HEIGHT


def _text_area(picture: np.ndarray, text: str, left: int, top: int) -> tuple[slice, slice]:
    width = _lettering(text, _WHITE).shape[1]
    left = max(min(left, picture.shape[1] - width), 0)
    top = max(min(top, picture.shape[0] - _LINE_HEIGHT), 0)
    return slice(top, top + _LINE_HEIGHT), slice(left, left + width)


@functools.lru_cache(1024)
def _lettering(text: str, colour: tuple) -> np.ndarray:
    is_dark = np.dot(colour, (0.299, 0.587, 0.114)) < _DARKEST_ON_BLACK
    size = (round(_font().getlength(text)) + 4, _LINE_HEIGHT)
    image = Image.new("RGB", size, _WHITE if is_dark else (0, 0, 0))
    ImageDraw.Draw(image).text((2, 1), text, colour, _font())
    return np.asarray(image)


@functools.cache
def _font() -> ImageFont.FreeTypeFont:
    """Matplotlib's, since OpenCV's own has ASCII alone."""
    import matplotlib

    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", 13)
