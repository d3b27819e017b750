"""Growing an object's surveyed regions to its exact pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.kernels import kernel
from bayes_color.objects.blocks import Blocks
from bayes_color.objects.survey import Survey
from bayes_color.radiance import Radiance

# How far growth may go beyond the surveyed blocks, and the widest crease to bridge, in blocks.
_REACH, _WIDEST_CREASE = 3, 4
# In root chromaticity, and in variances of a pixel's noise.
_TOLERANCE, _NOISE_VARIANCES = 0.055, 4.0
_BRIGHTNESS_RANGE = 2.5
_SMALL_HOLE = 0.1
_UNTRUSTED = 0.05
# Where OpenCV lists the outline around an outline.
_PARENT = 3


@dataclass(frozen=True, eq=False)
class Growth:
    """An object's pixels, as `Detection` describes them. `examined` pixels were tested for it."""

    box: tuple[int, int, int, int]
    centroid: tuple[float, float]
    area: int
    examined: int


def grow_object(
    radiance: Radiance,
    blocks: Blocks,
    survey: Survey,
    members: list[int],
    images: tuple[np.ndarray, np.ndarray],
    values: tuple[int, int],
) -> Growth:
    """Grow outwards from an object's regions, over pixels whose label is still 0.

    Args:
        images, values: The frame's labels and confidence, and what to paint the object with.
    """
    regions, step, labels = survey.regions, blocks.step, images[0]
    is_member = np.zeros(len(survey.sizes) + 1, np.uint8)
    is_member[members] = 1
    tops, bottoms, lefts, rights = zip(*(survey.boxes[m].tolist() for m in members), strict=True)
    left, top = max(min(lefts) - _REACH, 0) * step, max(min(tops) - _REACH, 0) * step
    window = np.s_[top : (max(bottoms) + _REACH) * step, left : (max(rights) + _REACH) * step]
    mask, holes = np.zeros((2, *labels[window].shape), np.uint8)
    pixels = radiance.mean, radiance.variance
    examined = _grow(pixels, blocks.features, regions, is_member, step, left, top, labels, mask)

    # Pixels between two patches mix their colours.
    mask = _close(mask, step)
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    area = cv2.countNonZero(mask)
    for outline, links in zip(outlines, nesting[0].tolist() if outlines else (), strict=True):
        if links[_PARENT] >= 0:
            is_small = cv2.contourArea(outline) < _SMALL_HOLE * area
            cv2.fillPoly(mask if is_small else holes, [outline], 1)
    narrow = _close(mask, _WIDEST_CREASE * step // 2)
    examined += _fill_gaps(pixels, survey.colours, is_member, narrow, holes, left, top, mask)

    area, x_sum, y_sum = _paint(mask, left, top, images, values)
    x, y, width, height = cv2.boundingRect(mask)
    centroid = left + x_sum / max(area, 1), top + y_sum / max(area, 1)
    return Growth((left + x, top + y, width, height), centroid, area, examined)


@kernel
def _combine(first: np.ndarray, second: np.ndarray, is_union: bool, result: np.ndarray) -> None:
    if is_union:
        for i in range(result.size):
            result[i] = first[i] | second[i]
    else:
        for i in range(result.size):
            result[i] = first[i] & second[i]


@kernel
def _close(mask: np.ndarray, radius: int) -> np.ndarray:
    """Dilate, then erode, by a square. OpenCV is slower on masks this small."""
    height, width = mask.shape
    # In one flat array, each row's left margin is also the right margin of the row before.
    margin, pitch = 2 * radius, width + 2 * radius
    size = (height + 2 * margin) * pitch + 2 * margin
    source, target = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    for y in range(height):
        line = source[(y + margin) * pitch + margin :]
        for x in range(width):
            line[x] = mask[y, x]
    for sweep in range(4):
        reach = 0
        while reach < margin:
            further = min(reach + 1, margin - reach)
            shift = further * (pitch if sweep % 2 else 1)
            reach, size = reach + further, size - shift
            _combine(source, source[shift:], sweep < 2, target[:size])
            source, target = target, source
    closed = np.empty_like(mask)
    for y in range(height):
        line = source[y * pitch :]
        for x in range(width):
            closed[y, x] = line[x]
    return closed


@kernel
def _fill_gaps(
    pixels: tuple,
    colours: np.ndarray,
    is_member: np.ndarray,
    narrow: np.ndarray,
    holes: np.ndarray,
    left: int,
    top: int,
    mask: np.ndarray,
) -> int:
    """A pixel too dark or too bright to have a colour belongs to whatever surrounds it."""
    mean, variance = pixels
    darkest, examined = np.inf, 0
    for region in range(len(colours)):
        if is_member[region]:
            red, green, blue = colours[region, 0], colours[region, 1], colours[region, 2]
            darkest = min(darkest, np.exp(red) + np.exp(green) + np.exp(blue))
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


@kernel
def _paint(
    mask: np.ndarray, left: int, top: int, images: tuple, values: tuple
) -> tuple[int, int, int]:
    """Cut the mask to unlabelled pixels and paint them. Gives their count, and sums of x and y."""
    area = x_sum = y_sum = 0
    for y in range(mask.shape[0]):
        labels, confidence = images[0][y + top, left:], images[1][y + top, left:]
        for x in range(mask.shape[1]):
            if mask[y, x] and not labels[x]:
                labels[x], confidence[x] = values
                area, x_sum, y_sum = area + 1, x_sum + x, y_sum + y
            else:
                mask[y, x] = 0
    return area, x_sum, y_sum


@kernel
def _grow(
    pixels: tuple,
    features: np.ndarray,
    regions: np.ndarray,
    is_member: np.ndarray,
    step: int,
    left: int,
    top: int,
    labels: np.ndarray,
    mask: np.ndarray,
) -> int:
    """Breadth first. Each pixel is compared with the block that its growth set out from."""
    mean, variance = pixels
    height, width = mask.shape
    rows, columns = regions.shape
    queue = np.empty((mask.size, 4), np.int32)
    head = tail = examined = 0
    for row in range(top // step, min((top + height) // step, rows)):
        for column in range(left // step, min((left + width) // step, columns)):
            if not is_member[regions[row, column]]:
                continue
            open_above = row == 0 or not is_member[regions[row - 1, column]]
            open_below = row == rows - 1 or not is_member[regions[row + 1, column]]
            open_left = column == 0 or not is_member[regions[row, column - 1]]
            open_right = column == columns - 1 or not is_member[regions[row, column + 1]]
            examined += step * step
            for cell_row in range(step):
                down = row * step - top + cell_row
                is_edge = (open_above & (cell_row == 0)) | (open_below & (cell_row == step - 1))
                for cell in range(step):
                    across = column * step - left + cell
                    mask[np.uint32(down), np.uint32(across)] = 1
                    if is_edge | (open_left & (cell == 0)) | (open_right & (cell == step - 1)):
                        queue[tail, 0], queue[tail, 1] = down, across
                        queue[tail, 2], queue[tail, 3] = row, column
                        tail += 1
    while head < tail:
        row, column = queue[head, 2], queue[head, 3]
        for side in range(4):
            y = np.uint32(queue[head, 0] + (side == 2) - (side == 3))
            x = np.uint32(queue[head, 1] + (side == 0) - (side == 1))
            v, u = np.uint32(y + top), np.uint32(x + left)
            # Being unsigned, a place before the first is past the last.
            if y >= height or x >= width or mask[y, x] or labels[v, u]:
                continue
            block_row = min(np.int64(v // np.uint32(step)), rows - 1)
            block_column = min(np.int64(u // np.uint32(step)), columns - 1)
            if max(abs(block_row - row), abs(block_column - column)) > _REACH:
                continue
            region = regions[block_row, block_column]
            if region >= 0 and not is_member[region]:
                continue
            examined += 1
            total = mean[v, u, 0] + mean[v, u, 1] + mean[v, u, 2]
            if not 1 / _BRIGHTNESS_RANGE < total / features[row, column, 4] < _BRIGHTNESS_RANGE:
                continue
            excess = -(_TOLERANCE**2)
            for c in range(3):
                excess += (np.sqrt(max(mean[v, u, c] / total, 0)) - features[row, column, c]) ** 2
            # The variance is seldom in the cache, so it is read only if it can matter.
            for c in range(3 if excess >= 0 else 0):
                if variance[v, u, c] < np.inf:
                    scale = (4 * max(mean[v, u, c] / total, 0) + 0.08) * total * total
                    excess -= _NOISE_VARIANCES * variance[v, u, c] / scale
            if excess < 0:
                mask[y, x] = 1
                queue[tail, 0], queue[tail, 1], queue[tail, 2], queue[tail, 3] = y, x, row, column
                tail += 1
        head += 1
    return examined
