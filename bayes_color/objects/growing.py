"""Growing objects' surveyed regions to their exact pixels."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color.objects.blocks import BRIGHTNESS, Blocks
from bayes_color.objects.masks import close, fill_holes
from bayes_color.objects.survey import Survey
from bayes_color.objects.table import look_up_flat
from bayes_color.radiance import Radiance
from bayes_color.threads import SharedJob

# How far growth may go beyond the surveyed blocks, and the widest crease to bridge, in blocks.
_REACH, _WIDEST_CREASE = 3, 4
# In root chromaticity, and in variances of a pixel's noise.
_TOLERANCE, _NOISE_VARIANCES = np.float32(0.055), np.float32(4)
_BRIGHTNESS_RANGE = np.float32(2.5)
_SMALL_HOLE = 0.1
_UNTRUSTED = 0.05
_OPEN, _GROWN, _BARRED = range(3)


class Claim(NamedTuple):
    """An object's regions, starting with the one that drew attention, and what to paint it with."""

    regions: list[int]
    label: int
    confidence: int


class Growth(NamedTuple):
    """An object's pixels, as `Detection` describes them. `examined` pixels were tested for it."""

    box: tuple[int, int, int, int]
    centroid: tuple[float, float]
    area: int
    attention_point: tuple[int, int]
    examined: int


class _Frame(NamedTuple):
    """What growth reads. `owners` gives each region's claim, or -1; its last entry is for none."""

    mean: np.ndarray
    variance: np.ndarray
    labels: np.ndarray
    blocks: Blocks
    regions: np.ndarray
    boxes: np.ndarray
    colours: np.ndarray
    owners: np.ndarray
    salience: np.ndarray


def grow_objects(
    radiance: Radiance,
    blocks: Blocks,
    survey: Survey,
    claims: Sequence[Claim],
    salience: np.ndarray,
    images: tuple[np.ndarray, np.ndarray],
) -> list[Growth]:
    """Grow each claim over pixels whose label is still 0. Where two meet, the earlier one wins.

    Args:
        salience: See `ChromaTable.salience`.
        images: The frame's labels and confidence, which are painted.
    """
    owners = np.full(len(survey.sizes) + 1, -1)
    for number, claim in enumerate(claims):
        owners[claim.regions] = number
    surveyed = survey.regions, survey.boxes, survey.colours
    frame = _Frame(radiance.mean, radiance.variance, images[0], blocks, *surveyed, owners, salience)
    shapes: list[tuple] = [()] * len(claims)
    SharedJob(functools.partial(_shape_each, frame, claims, shapes), len(claims), least=1).finish()
    growths = []
    for claim, (mask, left, top, point, examined) in zip(claims, shapes, strict=True):
        box, centroid, area = _paint(mask, left, top, *images, claim.label, claim.confidence)
        growths.append(Growth(box, centroid, area, point, examined))
    return growths


def _shape_each(
    frame: _Frame, claims: Sequence[Claim], shapes: list, start: int, stop: int
) -> None:
    for number in range(start, stop):
        shapes[number] = _shape(frame, number, claims[number].regions[0])


@kernel
def _shape(frame: _Frame, claim: int, first_region: int) -> tuple:
    """A claim's mask, its left and top, the attention point, and how many pixels were tested."""
    step, (height, width) = frame.blocks.step, frame.labels.shape
    top, bottom, left, right, darkest = height, 0, width, 0, np.inf
    for region in range(len(frame.boxes)):
        if frame.owners[region] == claim:
            box, colour = frame.boxes[region], frame.colours[region]
            top, bottom = min(top, box[0]), max(bottom, box[1])
            left, right = min(left, box[2]), max(right, box[3])
            darkest = min(darkest, np.exp(colour[0]) + np.exp(colour[1]) + np.exp(colour[2]))
    left, top = max(left - _REACH, 0) * step, max(top - _REACH, 0) * step
    right, bottom = min((right + _REACH) * step, width), min((bottom + _REACH) * step, height)
    mask = np.zeros((bottom - top, right - left), np.uint8)
    examined = _grow(frame, claim, left, top, mask, np.empty((mask.size, 4), np.int32))
    # Pixels between two patches mix their colours.
    mask = close(mask, step)
    holes = fill_holes(mask, _SMALL_HOLE)
    narrow = close(mask, _WIDEST_CREASE * step // 2)
    examined += _fill_gaps(frame.mean, frame.variance, darkest, narrow, holes, left, top, mask)
    point = _most_salient(
        frame, first_region, np.empty(width, np.float32), np.empty(width, np.uint32)
    )
    return mask, left, top, point, examined


@inlined_kernel
def _most_salient(frame: _Frame, region: int, found: np.ndarray, cells: np.ndarray) -> tuple:
    """The centre of the region's least ambiguous block; of the first, in a tie."""
    box, step, best, point = frame.boxes[region], frame.blocks.step, -1.0, (0, 0)
    left, count = box[2], box[3] - box[2]
    mean, variance = frame.blocks.mean, frame.blocks.variance
    for y in range(box[0], box[1]):
        row = mean[y].reshape(mean[y].size), variance[y].reshape(mean[y].size)
        look_up_flat(frame.salience, row[0][3 * left :], row[1][3 * left :], found[:count], cells)
        for x in range(count):
            if found[x] > best and frame.regions[y, left + x] == region:
                best, point = found[x], ((left + x) * step + step // 2, y * step + step // 2)
    return point


@inlined_kernel
def _fill_gaps(
    mean: np.ndarray,
    variance: np.ndarray,
    darkest: float,
    narrow: np.ndarray,
    holes: np.ndarray,
    left: int,
    top: int,
    mask: np.ndarray,
) -> int:
    """A pixel too dark or too bright to have a colour belongs to whatever surrounds it."""
    examined = 0
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if narrow[y, x] | holes[y, x] > mask[y, x]:
                v, u = y + top, x + left
                total = mean[v, u, 0] + mean[v, u, 1] + mean[v, u, 2]
                noise = variance[v, u, 0] + variance[v, u, 1] + variance[v, u, 2]
                is_crease = narrow[y, x] != 0 and total < darkest / 2
                mask[y, x] = is_crease or not noise < (_UNTRUSTED * total) ** 2
                examined += 1
    return examined


@borrowing_kernel
def _paint(
    mask: np.ndarray,
    left: int,
    top: int,
    labels: np.ndarray,
    confidence: np.ndarray,
    label: int,
    sureness: int,
) -> tuple:
    """Paint the mask's unlabelled pixels. Gives their box, centroid and count."""
    area = x_sum = y_sum = last_x = last_y = 0
    first_y, first_x = mask.shape
    for y in range(mask.shape[0]):
        ids, chances = labels[y + top, left:], confidence[y + top, left:]
        count = 0
        for x in range(mask.shape[1]):
            is_new = (mask[y, x] != 0) & (ids[x] == 0)
            ids[x] = np.uint8(label) if is_new else ids[x]
            chances[x] = np.uint8(sureness) if is_new else chances[x]
            count, x_sum = count + is_new, x_sum + x * is_new
            first_x, last_x = min(first_x, x if is_new else first_x), max(last_x, x * is_new)
        if count:
            area, y_sum, first_y, last_y = area + count, y_sum + count * y, min(first_y, y), y
    box = left + first_x, top + first_y, last_x - first_x + 1, last_y - first_y + 1
    return box, (left + x_sum / max(area, 1), top + y_sum / max(area, 1)), area


@inlined_kernel
def _grow(
    frame: _Frame, claim: int, left: int, top: int, mask: np.ndarray, queue: np.ndarray
) -> int:
    """Breadth first. Each pixel is compared with the block that its growth set out from."""
    (height, width), step = mask.shape, frame.blocks.step
    head, (tail, examined) = 0, _seed(frame, claim, left, top, mask, queue)
    while head < tail:
        here, row, column = queue[np.uint64(head)], queue[head, 2], queue[head, 3]
        for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            # Being unsigned, a place before the first is past the last.
            y, x = np.uint32(here[0] + dy), np.uint32(here[1] + dx)
            if y >= height or x >= width or mask[y, x] != _OPEN:
                continue
            v, u, span = np.uint32(y + top), np.uint32(x + left), (2 * _REACH + 1) * step
            down, across = v - (row - _REACH) * step, u - (column - _REACH) * step
            if max(np.uint32(down), np.uint32(across)) >= span or frame.labels[v, u]:
                continue
            examined += 1
            if _resembles(frame, v, u, np.uint32(row), np.uint32(column)):
                mask[y, x], entry = _GROWN, queue[np.uint64(tail)]
                entry[0], entry[1], entry[2], entry[3] = y, x, row, column
                tail += 1
        head += 1
    pixels = mask.reshape(mask.size)
    for i in range(pixels.size):
        pixels[i] = pixels[i] == _GROWN
    return examined


@inlined_kernel
def _seed(
    frame: _Frame, claim: int, left: int, top: int, mask: np.ndarray, queue: np.ndarray
) -> tuple:
    """Mark the regions' blocks, and queue the claim's edge. Counts that, and the claim's pixels."""
    regions, owners, step = frame.regions, frame.owners, frame.blocks.step
    (rows, columns), tail, area = regions.shape, 0, 0
    for row in range(top // step, min((top + mask.shape[0]) // step, rows)):
        first = row * step - top
        for column in range(left // step, min((left + mask.shape[1]) // step, columns)):
            region, start = regions[row, column], column * step - left
            is_own = owners[region] == claim
            for x in range(np.uint64(start), np.uint64(start + step)):
                mask[first, x] = _GROWN if is_own else _BARRED if region >= 0 else _OPEN
            if not is_own:
                continue
            area += step * step
            # Growth can only enter a block of no region, or the pixels beyond the last block.
            above = row > 0 and regions[row - 1, column] < 0
            below = row == rows - 1 or regions[row + 1, column] < 0
            before = column > 0 and regions[row, column - 1] < 0
            after = column == columns - 1 or regions[row, column + 1] < 0
            for y in range(step if above | below | before | after else 0):
                is_edge = (above & (y == 0)) | (below & (y == step - 1))
                for x in range(step):
                    entry = queue[np.uint64(tail)]
                    entry[0], entry[1], entry[2], entry[3] = first + y, start + x, row, column
                    tail += is_edge | (before & (x == 0)) | (after & (x == step - 1))
        for y in range(first + 1, first + step):
            for x in range(mask.shape[1]):
                mask[y, x] = mask[first, x]
    return tail, area


@inlined_kernel
def _resembles(frame: _Frame, v: int, u: int, row: int, column: int) -> bool:
    """Whether a pixel has about the colour and brightness of a block."""
    mean, features, zero = frame.mean[v, u], frame.blocks.features, np.float32(0)
    total, own = mean[0] + mean[1] + mean[2], features[BRIGHTNESS, row, column]
    excess, scale = -(_TOLERANCE**2), np.float32(1) / total
    for c in range(3):
        excess += (np.sqrt(max(mean[c] * scale, zero)) - features[c, row, column]) ** 2
    # The variance is seldom in the cache, so it is read only if it can matter.
    if excess >= 0:
        for c in range(3):
            variance = frame.variance[v, u, c] * scale * scale
            slope = np.float32(4) * max(mean[c] * scale, zero) + np.float32(0.08)
            excess -= _NOISE_VARIANCES * variance / slope if variance < np.inf else zero
    return (excess < 0) & (own < _BRIGHTNESS_RANGE * total) & (total < _BRIGHTNESS_RANGE * own)
