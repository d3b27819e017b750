"""Masks of photos that EXIF turns or mirrors. Some tools show such a photo as it is stored."""

import logging
from pathlib import Path

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.annotations.masks import OUR_MARK
from bayes_color.io.formats.images import (
    open_image,
    orientation,
    read_photo,
    turned_upright,
)
from bayes_color.labels import UNLABELLED

# One way round fits clearly better if its classes' colours vary by under this share of the other's.
_CLEARLY = 0.7
_SIDE = 160

_log = logging.getLogger(__name__)


def on_upright_photo(ids: np.ndarray, mask: Path, photo: Path, size: tuple[int, int]) -> np.ndarray:
    """A mask's ids, turned with its photo if they were drawn on the stored pixels."""
    turn = orientation(photo) or 1
    if turn == 1 or orientation(mask):
        return ids
    with open_image(mask) as image:
        if image.info.get(OUR_MARK[0]) == OUR_MARK[1]:
            return ids
    turned = turned_upright(ids, turn)
    if turned.shape != size or np.array_equal(turned, ids):
        return ids
    if ids.shape == size:
        colours = cv2.resize(read_photo(photo), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        as_given, as_turned = _spread(ids, colours), _spread(turned, colours)
        if as_given < _CLEARLY * as_turned:
            return ids
        if as_turned >= _CLEARLY * as_given:
            raise InputError(
                f"{photo} has the EXIF orientation {turn}, and {mask} fits it both upright and as "
                f"stored. Say which: `exiftool -n -Orientation=1` on the mask if it is upright, or "
                f"{turn} if not"
            )
    _log.warning("%s was drawn before its photo's EXIF orientation, and is turned with it", mask)
    return turned


def _spread(ids: np.ndarray, colours: np.ndarray) -> float:
    """The mean variance of colour within a class."""
    small = cv2.resize(ids, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)
    groups = [colours[small == label] for label in np.unique(small) if label != UNLABELLED]
    total = sum(len(group) * group.var(axis=0).sum() for group in groups)
    return float(total) / max(sum(map(len, groups)), 1)
