"""Taking out shifts of a pixel or two, as of a camera on a pole, without tracking corners."""

import functools

import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color._native.threads import parallel_for
from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.camera_model import by_depth
from bayes_color.hdr.samples import spread_pixels
from bayes_color.hdr.tables import PackedBracket

# Enough pixels to fix a shift to a twentieth of a pixel, in a frame that is not tiny.
_PIXELS, _SMALLEST_SIDE = 2500, 48
# In pixels. The gradients tell a step between neighbours only if it is small and well determined.
_LARGEST_STEP, _LARGEST_ERROR, _SMALLEST_SHIFT = 1.8, 0.1, 0.15
# Keys's cubic, as in OpenCV, which keeps nearly all the noise, so the noise model still holds.
_SHARPNESS = -0.75
# The share of a squared gradient by which a straight slope may miss a real edge.
_BEND = 0.05
_F = np.float32


def remove_subpixel_shift(
    bracket: Bracket, frames: PackedBracket, reference: int, top_code: int
) -> tuple[Bracket, float] | None:
    """The frames shifted onto the reference, and the largest shift. None if that fails."""
    height, width = bracket.frames[0].shape[:2]
    if min(height, width) < _SMALLEST_SIDE:
        return None
    y, x = np.divmod(spread_pixels(height - 2, width - 2, _PIXELS), width - 2)
    normals, sums = _normal_equations(frames, (y + 1) * width + x + 1, width)
    covariances = np.linalg.inv(normals + 1e-9 * np.eye(3))
    steps = np.einsum("nij,nj->ni", covariances, sums)[:, :2]
    if (
        np.abs(steps).max() > _LARGEST_STEP
        or covariances[:, [0, 1], [0, 1]].max() > _LARGEST_ERROR**2
    ):
        return None
    shifts = np.vstack([[0, 0], steps.cumsum(axis=0)])[np.argsort(frames.order)]
    shifts -= shifts[reference]
    if np.abs(shifts).max() < _SMALLEST_SHIFT:
        return None
    stack = shifted(bracket.stack, shifts, top_code)
    settings = bracket.exposure_times, bracket.gains, bracket.f_numbers, bracket.names
    return Bracket(stack, *settings), float(np.hypot(*shifts.T).max())


def shifted(stack: np.ndarray, shifts: np.ndarray, top_code: int) -> np.ndarray:
    """(N, H, W, 3) frames, each read at its (N, 2) shift in x and y.

    OpenCV's separable filter takes five times as long, which is as long as the rest of fusion.
    """
    out, shape = np.empty_like(stack), (*stack.shape[:2], -1)
    stacks = *by_depth(stack.reshape(shape)), *by_depth(out.reshape(shape))
    parallel_for(functools.partial(_shift, stacks, *_taps(shifts), _F(top_code)), len(out), 1)
    return out


def _taps(shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each shift, the offset of the first of four values to read, and their weights."""
    first = np.floor(shifts).astype(int) - 1
    d = np.abs(first[..., None] + np.arange(4) - shifts[..., None])
    near = ((_SHARPNESS + 2) * d - _SHARPNESS - 3) * d * d + 1
    far = _SHARPNESS * (((d - 5) * d + 8) * d - 4)
    return first, np.where(d <= 1, near, far).astype(np.float32)


@kernel
def _shift_frame(
    frame: np.ndarray, first: np.ndarray, taps: np.ndarray, top: float, out: np.ndarray
) -> None:
    """Filter (H, 3 W) codes down and then across. The frame's edge is repeated."""
    (height, size), margin = frame.shape, 3 * (abs(first[0]) + 3)
    row = np.empty(size + 2 * margin, np.float32)
    inner, at = row[margin:], margin + 3 * first[0]
    r0, r1, r2, r3 = row[at:], row[at + 3 :], row[at + 6 :], row[at + 9 :]
    a0, a1, a2, a3 = taps[0, 0], taps[0, 1], taps[0, 2], taps[0, 3]
    d0, d1, d2, d3 = taps[1, 0], taps[1, 1], taps[1, 2], taps[1, 3]
    for y in range(height):
        s0 = frame[min(max(y + first[1], 0), height - 1)]
        s1 = frame[min(max(y + first[1] + 1, 0), height - 1)]
        s2 = frame[min(max(y + first[1] + 2, 0), height - 1)]
        s3 = frame[min(max(y + first[1] + 3, 0), height - 1)]
        for i in range(size):
            inner[i] = d0 * _F(s0[i]) + d1 * _F(s1[i]) + d2 * _F(s2[i]) + d3 * _F(s3[i])
        for i in range(margin):
            row[i], inner[size + i] = inner[i % 3], inner[size - 3 + i % 3]
        codes = out[y]
        for i in range(size):
            value = a0 * r0[i] + a1 * r1[i] + a2 * r2[i] + a3 * r3[i] + _F(0.5)
            value = value if value > _F(0) else _F(0)
            codes[i] = np.int32(value if value < top else top)


@kernel
def _shift(
    stacks: tuple, first: np.ndarray, taps: np.ndarray, top: float, start: int, stop: int
) -> None:
    narrow, wide, narrow_out, wide_out = stacks
    for k in range(start, stop):
        if narrow.size:
            _shift_frame(narrow[k], first[k], taps[k], top, narrow_out[k])
        else:
            _shift_frame(wide[k], first[k], taps[k], top, wide_out[k])


@kernel
def _normal_equations(frames: PackedBracket, pixels: np.ndarray, width: int) -> tuple:
    """Lucas and Kanade's, on green, for each two neighbours: their shift in x and y, and a gain."""
    count, narrow, wide = len(frames.order), frames.narrow, frames.wide
    # The signal, its two gradients, and its variance, which is infinite near a clipped value.
    values = np.empty((count, 4, pixels.size), np.float32)
    around = np.empty(5, np.float32)
    for k in range(count):
        row, table = frames.order[k], frames.table_numbers[k]
        for i, pixel in enumerate(pixels):
            highest = code = 0
            for j, offset in enumerate((-1, 1, -width, width, 0)):
                at = 3 * (pixel + offset) + 1
                code = narrow[row, at] if narrow.size else wide[row, at]
                around[j], highest = frames.signals[table, 1, code], max(highest, code)
            values[k, 0, i] = (around[0] + around[1] + around[2] + around[3] + 2 * around[4]) / 6
            values[k, 1, i], values[k, 2, i] = (
                (around[1] - around[0]) / 2,
                (around[3] - around[2]) / 2,
            )
            is_clipped = highest >= frames.clip_code
            values[k, 3, i] = 1e30 if is_clipped else 1 / frames.weights[table, 1, code]
    normals, sums = np.zeros((count - 1, 3, 3)), np.zeros((count - 1, 3))
    for k in range(count - 1):
        short, long, ratio = values[k], values[k + 1], frames.exposures[k + 1] / frames.exposures[k]
        for i in range(pixels.size):
            dx, dy = (long[1, i] + ratio * short[1, i]) / 2, (long[2, i] + ratio * short[2, i]) / 2
            noise, steepness = long[3, i] + ratio * ratio * short[3, i], dx * dx + dy * dy
            change = ratio * short[0, i] - long[0, i]
            # Noise has gradients too, and a change that no small shift explains is a moving thing.
            if steepness > 2 * noise and change * change < 9 * steepness:
                terms, weight = (dx, dy, np.float64(long[0, i])), 1 / (noise + _BEND * steepness)
                for a in range(3):
                    sums[k, a] += weight * terms[a] * change
                    for b in range(3):
                        normals[k, a, b] += weight * terms[a] * terms[b]
    return normals, sums
