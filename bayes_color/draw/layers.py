"""Transparent PNG layers that a page lays over a frame."""

import io
from collections.abc import Sequence
from typing import Literal

import numpy as np
from PIL import Image

from bayes_color.draw.birds_eye import FREE_COLOUR, MARK_COLOUR
from bayes_color.draw.palette import UNKNOWN_COLOUR, Colours, label_palette
from bayes_color.ground.free_space import clear_pixels, obstacle_pixels
from bayes_color.labels import CAST_SHADOW, LIT, UNKNOWN, UNLABELLED, lit_or_shadow
from bayes_color.recognition import ClassNames, Result

View = Literal["materials", "confidence", "light", "unknown", "free"]
_DOUBT_COLOUR, _LIT_COLOUR, _SHADOW_COLOUR = (255, 140, 0), (255, 220, 80), (50, 90, 255)


def labels_layer(labels: np.ndarray, palette: np.ndarray) -> bytes:
    """Painted labels in their colours."""
    return _png(labels, np.c_[palette, 255 * (np.arange(256) != UNLABELLED)])


def result_layer(
    result: Result, names: ClassNames, view: View, colours: Colours, drivable: Sequence[str]
) -> bytes:
    """One view of a result's pixels."""
    table = np.zeros((256, 4), np.uint8)
    if not names.materials:
        return _png(result.materials, table)
    if view == "materials":
        return _png(result.materials, np.c_[label_palette(names.materials, colours), [255] * 256])
    if view == "confidence":
        table[:, :3], table[:, 3] = _DOUBT_COLOUR, np.minimum(2 * (255 - np.arange(256)), 255)
        return _png(result.confidence, table)
    if view == "light":
        table[LIT], table[CAST_SHADOW] = (*_LIT_COLOUR, 130), (*_SHADOW_COLOUR, 255)
        return _png(lit_or_shadow(result.lights, names.lights), table)
    if view == "unknown":
        table[UNKNOWN] = *UNKNOWN_COLOUR, 255
        return _png(result.materials, table)
    ids = [label for label, name in enumerate(names.materials, start=1) if name in drivable]
    is_free = clear_pixels(result.materials, result.confidence, ids)
    table[1:3] = (*FREE_COLOUR, 255), (*MARK_COLOUR, 255)
    return _png(is_free + np.uint8(2) * obstacle_pixels(result.materials, ids), table)


def _png(indices: np.ndarray, table: np.ndarray) -> bytes:
    image, file, table = Image.fromarray(indices), io.BytesIO(), table.astype(np.uint8)
    image.putpalette(table[:, :3].tobytes())
    image.save(file, "PNG", transparency=table[:, 3].tobytes(), compress_level=1)
    return file.getvalue()
