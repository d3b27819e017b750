"""Masks in which a palette index or a colour stands for a class."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bayes_color.errors import InputError
from bayes_color.io.annotations.class_lists import Colour, label_of
from bayes_color.io.formats.images import is_in_colour
from bayes_color.labels import UNLABELLED

OUR_MARK = ("Software", "bayes_color")
"""The text in a label image whose ids need no guessing."""
# An editor's colour management moves a colour by a few codes.
_COLOUR_TOLERANCE = 6
# A soft brush leaves blends at its edge. No blend fills a square of this size.
_SOLID = np.ones((5, 5), np.uint8)


def labels_by_colour(
    image: Image.Image, colours: Mapping[Colour, str], classes: Sequence[str], path: Path
) -> np.ndarray:
    """Ids by the name of each colour. Black, white, transparency and blends are unpainted."""
    rgba = np.array(image.convert("RGBA"))
    # A layer may have been saved at half opacity. Only a brush's edge is fainter than its middle.
    alpha = np.ascontiguousarray(rgba[..., 3])
    is_painted = (alpha > 0) & (alpha == cv2.dilate(alpha, _SOLID))
    rgba[..., 3] = 255
    rgba[~is_painted] = 0
    packed, inverse = np.unique(rgba.view("<u4"), return_inverse=True)
    inverse, used = inverse.reshape(rgba.shape[:2]), packed.view(np.uint8).reshape(-1, 4)
    meanings = {(0, 0, 0): "_background_", (255, 255, 255): "_background_", **colours}
    distances = np.abs(used[:, None, :3] - np.array(list(meanings), np.int16)).max(axis=2)
    is_opaque, is_listed = used[:, 3] > 0, distances.min(axis=1) <= _COLOUR_TOLERANCE
    _refuse_solid(inverse, is_opaque & ~is_listed, used, path)
    ids, nearest = np.full(len(used), UNLABELLED, np.uint8), distances.argmin(axis=1)
    for index, name in enumerate(meanings.values()):
        if (chosen := is_opaque & is_listed & (nearest == index)).any():
            ids[chosen] = label_of(name, classes, path)
    return ids[inverse]


def holds_grey_ids(image: Image.Image, colours: Mapping[Colour, str], class_count: int) -> bool:
    """Whether an RGB image is ids that an editor has copied into three channels."""
    if image.mode not in ("RGB", "RGBA") or is_in_colour(image):
        return False
    greys = np.flatnonzero(image.getchannel(0).histogram()).tolist()
    ids = [grey for grey in greys if grey not in (0, UNLABELLED)]
    return bool(ids) and all(grey <= class_count and (grey,) * 3 not in colours for grey in ids)


def is_black_and_white(image: Image.Image) -> bool:
    """Whether another tool's mask holds nothing but 0 and 255."""
    is_ours = image.info.get(OUR_MARK[0]) == OUR_MARK[1]
    return not (is_ours or image.mode == "1" or any(image.convert("L").histogram()[1:-1]))


def labels_by_name(
    indices: np.ndarray, names: Sequence[str], classes: Sequence[str], path: Path
) -> np.ndarray:
    """Ids by the tool's own list, whose first name is that of index 0."""
    ids = np.full(256, UNLABELLED, np.uint8)
    for index in np.flatnonzero(np.bincount(indices.ravel())[:UNLABELLED]):
        if index >= len(names):
            raise InputError(f"{path} holds the index {index}, but its list has {len(names)} names")
        ids[index] = label_of(names[index], classes, path)
    return ids[indices]


def labels_by_index(image: Image.Image, class_count: int) -> np.ndarray:
    """The ids of a palette image that comes with no list of its own."""
    indices, rgba = np.array(image), np.array(image.convert("RGBA"))
    grey = rgba[..., 0]
    is_id = (grey <= class_count) | (grey == UNLABELLED)
    if ((rgba[..., :3] == grey[..., None]).all() and is_id.all()) and (grey % UNLABELLED).any():
        # A PNG optimiser has made a palette for a grey label image.
        indices = grey.copy()
    elif np.count_nonzero(indices == 0) > np.count_nonzero(indices == UNLABELLED):
        # A tool starts from a black canvas. Whoever marks the unlabelled with 255 means 0 as 0.
        indices[(indices == 0) & ~rgba[..., :3].any(axis=2)] = UNLABELLED
    indices[rgba[..., 3] == 0] = UNLABELLED
    return indices


def _refuse_solid(inverse: np.ndarray, is_stray: np.ndarray, used: np.ndarray, path: Path) -> None:
    keys = inverse.astype(np.float32)
    is_solid = (cv2.erode(keys, _SOLID) == cv2.dilate(keys, _SOLID)) & is_stray[inverse]
    if is_solid.any():
        strays = (",".join(map(str, rgb)) for rgb in used[np.unique(inverse[is_solid])[:6], :3])
        raise InputError(
            f"{path} is painted in colours that have no name: {' and '.join(strays)}. "
            "Give each a line NAME:R,G,B in labelmap.txt, beside images/"
        )
