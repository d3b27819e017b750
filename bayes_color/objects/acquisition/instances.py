"""The labelled objects of a frame, whether they were boxed, masked or marked with strokes."""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.appearance.pyramid import Pyramid
from bayes_color.boxes import Boxes, areas, corners_of, scaled
from bayes_color.errors import InputError
from bayes_color.labels import UNKNOWN, UNLABELLED, LabelledFrame
from bayes_color.objects import masks

TILE = 36
"""The side of a `Tile`, in pixels."""

# Smaller areas are slips of the brush. A few tiles of each class show its colours in a frame.
_FEWEST_PIXELS, _TILES_A_CLASS = 16, 4
# Annotation tools leave a line of unlabelled pixels around each object. It is thinner than this.
_OUTLINE = np.ones((9, 9), np.uint8)


@dataclass(frozen=True, eq=False)
class Tile:
    """A small picture of one object, or with label 0 of the background.

    Attributes:
        pixels: (TILE, TILE, 3) linear RGB, with the frame's median brightness as 1.
        mask: Which of them are of the object.
    """

    label: int
    pixels: np.ndarray
    mask: np.ndarray


def is_labelled(frame: LabelledFrame) -> bool:
    """Whether it has labels of any kind."""
    return frame.boxes is not None or frame.labels is not None


def is_complete(frame: LabelledFrame) -> bool:
    """Whether its labels give whole objects and leave none out. Strokes do neither."""
    return frame.boxes is not None or bool(np.mean(frame.labels == UNLABELLED) < 0.5)


def instances_of(frame: LabelledFrame, classes: int) -> Boxes:
    """Its boxes; or one around each connected area of a label, and each large unlabelled one."""
    boxes = frame.boxes
    if boxes is None:
        assert frame.labels is not None
        found = [np.empty((0, 5))]
        for label in np.flatnonzero(np.bincount(frame.labels.ravel())[1:]) + 1:
            mask = (frame.labels == label).view(np.uint8)
            mask = cv2.erode(mask, _OUTLINE) if label == UNLABELLED else mask
            stats = cv2.connectedComponentsWithStats(mask)[2][1:]
            stats = stats[stats[:, 4] >= min(_FEWEST_PIXELS, stats[:, 4].max(initial=0))]
            found.append(np.c_[corners_of(stats[:, :4]), np.full(len(stats), label)])
        rows = np.concatenate(found)
        boxes = Boxes(rows[:, :4], rows[:, 4])
    elif ((boxes.corners[:, :2] >= frame.radiance.shape[::-1]) | (boxes.corners[:, 2:] <= 0)).any():
        raise InputError(f"{frame.name} has a box outside its frame; corners are in pixels")
    if len(strays := boxes.labels[(boxes.labels > classes) & (boxes.labels != UNLABELLED)]):
        raise InputError(f"{frame.name} has the label {strays.max()}, which no class names")
    return boxes


def objects_in(boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """The corners and labels of the boxes that are objects."""
    is_object = (boxes.labels != UNKNOWN) & (boxes.labels != UNLABELLED)
    return boxes.corners[is_object], boxes.labels[is_object]


def cut_tiles(frame: LabelledFrame, boxes: Boxes, pyramid: Pyramid) -> list[Tile]:
    """The largest few objects of each class, and the background."""
    largest = np.argsort(-areas(boxes.corners), kind="stable")
    unit, tiles = pyramid.median_brightness, []
    for label in np.unique(objects_in(boxes)[1]).tolist():
        chosen = largest[boxes.labels[largest] == label][:_TILES_A_CLASS]
        windows = scaled(boxes.corners[chosen], masks.CONTEXT)
        crops = pyramid.crops(windows, TILE)
        for index, window, crop in zip(chosen.tolist(), windows, crops, strict=True):
            mask = np.zeros((TILE, TILE), np.uint8)
            if frame.boxes is None:
                mask[:] = _resampled(frame.labels, window) == label
            elif boxes.outlines and (outline := boxes.outlines[index]) is not None:
                points = (outline - window[:2]) * TILE / (window[2:] - window[:2])
                cv2.fillPoly(mask, [points.astype(np.int32)], 1)
            else:
                inside = np.s_[TILE // 6 : -TILE // 6, TILE // 6 : -TILE // 6]
                chances = masks.foreground(crop[None])[0][inside]
                mask[inside] = chances >= 0.9 * chances.max()
            tiles.append(Tile(label, crop.transpose(1, 2, 0) / unit, mask > 0))

    if frame.boxes is None:
        outside = (frame.labels == UNKNOWN).view(np.uint8)  # type: ignore[union-attr]
    else:
        outside = np.ones(pyramid.shape, np.uint8)
        for corners in boxes.corners[boxes.labels != UNKNOWN]:
            x0, y0, x1, y1 = masks.pixel_box(corners, pyramid.shape)
            outside[y0:y1, x0:x1] = 0
    window = corners_of(cv2.boundingRect(outside))[0]
    if outside.any():
        pixels = np.nan_to_num(_resampled(pyramid.levels[0], window)).clip(1e-20, 1e15)
        tiles.append(Tile(UNKNOWN, pixels / unit, _resampled(outside, window) > 0))
    return [tile for tile in tiles if tile.mask.any()]


def _resampled(image: np.ndarray | None, window: np.ndarray) -> np.ndarray:
    """The pixels nearest to a tile's."""
    assert image is not None
    places = window[:2] + (np.arange(TILE)[:, None] + 0.5) / TILE * (window[2:] - window[:2])
    x, y = np.clip(places, 0, np.array(image.shape[1::-1]) - 1).astype(int).T
    return image[np.ix_(y, x)]
