"""Small masks, inside kernels. They are uint8, 0 or 1."""

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel, kernel

_WALL, _OUTSIDE = 2, 3


@borrowing_kernel
def _combine(first: np.ndarray, second: np.ndarray, is_union: bool, result: np.ndarray) -> None:
    if is_union:
        for i in range(result.size):
            result[i] = first[i] | second[i]
    else:
        for i in range(result.size):
            result[i] = first[i] & second[i]


@kernel
def close(mask: np.ndarray, radius: int) -> np.ndarray:
    """Dilate, then erode, by a square."""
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
def fill_holes(mask: np.ndarray, share: float) -> np.ndarray:
    """Fill the holes that are smaller than a share of the mask. Gives the mask of the others."""
    height, width = mask.shape
    # A frame of zeros joins all that is outside, and a row at each end stops the flood.
    pitch, area = width + 2, 0
    marks = np.zeros((height + 4) * pitch, np.uint8)
    marks[:pitch] = marks[-pitch:] = _WALL
    for y in range(height):
        line = marks[(y + 2) * pitch + 1 :]
        for x in range(width):
            line[x], area = mask[y, x], area + mask[y, x]
    stack = np.empty(marks.size + 1, np.int32)
    for seed in range(marks.size):
        if marks[seed] == 0:
            size = _repaint(marks, seed, pitch, np.uint8(_OUTSIDE), stack)
            if seed > pitch:
                # A hole's outline runs through the pixels around it.
                is_small = (np.sqrt(size) + 1) ** 2 < share * area
                _repaint(marks, seed, pitch, np.uint8(1 if is_small else _WALL), stack)
    holes = np.empty_like(mask)
    for y in range(height):
        line = marks[(y + 2) * pitch + 1 :]
        for x in range(width):
            mask[y, x], holes[y, x] = line[x] == 1, line[x] == _WALL
    return holes


@inlined_kernel
def _repaint(marks: np.ndarray, seed: int, pitch: int, new: int, stack: np.ndarray) -> np.int64:
    """Flood the area of the seed's value, and count its pixels."""
    old, stack[0], depth, size = marks[seed], seed, 1, np.int64(0)
    while depth:
        depth -= 1
        start = stop = np.int64(stack[depth])
        if marks[np.uint64(start)] != old:
            continue
        while marks[np.uint64(start - 1)] == old:
            start -= 1
        while marks[np.uint64(stop)] == old:
            stop += 1
        marks[start:stop], size = new, size + stop - start
        for offset in (-pitch, pitch):
            was_open = False
            for there in range(np.uint64(start + offset), np.uint64(stop + offset)):
                is_open = marks[there] == old
                if is_open > was_open:
                    stack[depth], depth = there, depth + 1
                was_open = is_open
    return size
