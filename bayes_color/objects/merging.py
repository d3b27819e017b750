"""Joining the fragments that shading, highlights and creases have made of one paint."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel, kernel
from bayes_color.objects import fragments as frag
from bayes_color.objects.borders import CREASE, GLARE, TOUCH, Fragments
from bayes_color.objects.chroma import channel_roughness, floored_channel
from bayes_color.objects.fragments import COUNT, XX, XY, YY, X, Y

_CLIPPED_DEVIATION = 0.15
# Beyond this many blocks, more of them do not make a region's colour any surer.
_INDEPENDENT_BLOCKS = 25
# Deviations in log colour between two parts of one paint, and their growth with each unit of log
# brightness between them: a face turned away gets another mixture of the lights.
_ALONG_LIGHTS, _ALONG_LIGHTS_GROWTH = 0.05, 0.2
_ANY_WAY, _ANY_WAY_GROWTH = 0.03, 0.03
_FULL_TURN, _DEEPEST_SHADING = 0.6, 1.0
# The two sides of a crease face the same way. The black line between two tiles parts other looks.
_CREASE_LINES, _CREASE_BRIGHTNESS = 0.3, 0.15
# Lines across a full border, for each root of a block; and what a shorter border costs.
_FULL_BORDER, _BORDER_WEIGHT = 3.75, 4.0
# Squared deviations: of two fragments that join, of the groups that they are in, and of a texture.
_JOIN, _CHAIN, _TEXTURE = 9.0, 20.0, 5.0
_TEXTURE_BLOCKS = 60
# A union must keep this much of its parts' fullness, or it is a thing and its shadow.
_KEPT_FULLNESS = 0.75
# A fragment that covers this much of the frame is a floor or a wall, and would swallow things.
_BACKDROP_SHARE = 0.06


class Looks(NamedTuple):
    """Areas' colours, as needed to ask whether two of them are one paint. See `Survey`.

    Attributes:
        glare: (areas, 3) how a highlight would shift each one's log colour.
        light_axes: The palette's.
    """

    colours: np.ndarray
    noise: np.ndarray
    roughness: np.ndarray
    glare: np.ndarray
    light_axes: np.ndarray


@kernel
def looks_of(sums: np.ndarray, light_axes: np.ndarray) -> Looks:
    """From the sums over each area's blocks."""
    planes = np.zeros((4, len(sums), 3))
    colours, noise, roughness, glare = planes[0], planes[1], planes[2], planes[3]
    white, weights = np.zeros(3), 0.0
    for area in range(len(sums)):
        own, size = sums[area], sums[area, COUNT]
        brightest = max(own[frag.CHROMA], own[frag.CHROMA + 1], own[frag.CHROMA + 2]) / size
        for c in range(3):
            chroma = floored_channel(own[frag.CHROMA + c] / size, brightest)
            colours[area, c] = np.log(chroma * own[frag.TOTAL] / size)
            variance = own[frag.VARIANCE + c] / (size * chroma**2 * min(size, _INDEPENDENT_BLOCKS))
            noise[area, c] = variance + (_CLIPPED_DEVIATION * own[frag.CLIPPED + c] / size) ** 2
            roughness[area, c] = channel_roughness(brightest / chroma)
            white[c] += np.sqrt(size) * colours[area, c]
        weights += np.sqrt(size)
    for area in range(len(sums)):
        # A highlight has the light's colour, which lies between the frame's and the camera's white.
        for c in range(3):
            glare[area, c] = np.exp(0.5 * white[c] / weights - colours[area, c])
        total = glare[area, 0] + glare[area, 1] + glare[area, 2]
        for c in range(3):
            glare[area, c] = 3 * glare[area, c] / total - 1
    return Looks(colours, noise, roughness, glare, light_axes)


@borrowing_kernel
def difference(first: int, second: int, crossings: np.ndarray, looks: Looks) -> float:
    """The squared deviations between two neighbours, if they are one paint."""
    squares, level = _misfit(first, second, looks)
    is_crease = crossings[CREASE] > _CREASE_LINES * _lines(crossings)
    return 2 * squares + (level / _CREASE_BRIGHTNESS) ** 2 if is_crease else squares


def group(fragments: Fragments, light_axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each fragment's group, and each group's sums. The likeliest pairs are joined first."""
    _, numbers, sums, pairs, crossings = fragments
    looks = looks_of(sums, light_axes)
    costs = _costs(pairs, crossings, sums, looks, _BACKDROP_SHARE * numbers.size)
    return _join(pairs, costs, costs.argsort(), sums.copy(), looks)


@inlined_kernel
def fullness(sums: np.ndarray) -> float:
    """Area over that of an ellipse with the same moments: 1 for a disc, less for a crescent."""
    count = sums[COUNT]
    x, y = sums[X] / count, sums[Y] / count
    across, down = sums[XX] / count - x * x + 1 / 12, sums[YY] / count - y * y + 1 / 12
    return count / (4 * np.pi * np.sqrt(across * down - (sums[XY] / count - x * y) ** 2))


@inlined_kernel
def _lines(crossings: np.ndarray) -> float:
    return crossings[TOUCH] + crossings[GLARE] + crossings[CREASE]


@borrowing_kernel
def _misfit(first: int, second: int, looks: Looks) -> tuple[float, float]:
    """Squared deviations once glare is taken off the brighter one, and the log brightness ratio."""
    colours, noise, roughness, glare, axes = looks
    level = 0.0
    for c in range(3):
        level += (colours[second, c] - colours[first, c]) / 3
    dim, bright = (first, second) if level > 0 else (second, first)
    level = abs(level)
    along, length = 0.0, 1e-3
    for c in range(3):
        along += (colours[bright, c] - colours[dim, c]) * glare[dim, c]
        length += glare[dim, c] ** 2
    amount = min(max(along / length, 0), 1 - np.exp(-level))
    turn = min(level, _FULL_TURN)
    squares = (max(level - _DEEPEST_SHADING, 0) / 0.2) ** 2
    for axis in range(2):
        change, variance = 0.0, (_ALONG_LIGHTS + _ALONG_LIGHTS_GROWTH * turn) ** 2 * (axis == 0)
        for c in range(3):
            paint = colours[bright, c] - amount * glare[dim, c]
            change += axes[axis, c] * (paint - colours[dim, c])
            own = (_ANY_WAY + _ANY_WAY_GROWTH * turn) ** 2 * roughness[dim, c]
            variance += axes[axis, c] ** 2 * (own + noise[dim, c] + noise[bright, c])
        squares += change**2 / variance
    return squares, level


@kernel
def _costs(
    pairs: np.ndarray, crossings: np.ndarray, sums: np.ndarray, looks: Looks, backdrop: float
) -> np.ndarray:
    costs = np.empty(len(pairs))
    for k in range(len(pairs)):
        first, second, costs[k] = pairs[k, 0], pairs[k, 1], np.inf
        if sums[first, COUNT] <= backdrop:
            border = (_lines(crossings[k]) + 0.1) / np.sqrt(sums[second, COUNT]) / _FULL_BORDER
            costs[k] = difference(first, second, crossings[k], looks)
            costs[k] -= _BORDER_WEIGHT * np.log(min(border, 1))
    return costs


@kernel
def _join(
    pairs: np.ndarray, costs: np.ndarray, order: np.ndarray, sums: np.ndarray, looks: Looks
) -> tuple[np.ndarray, np.ndarray]:
    roots, union = np.arange(len(sums)), np.empty(sums.shape[1])
    for k in order:
        if not costs[k] < _JOIN:
            break
        first, second = roots[pairs[k, 0]], roots[pairs[k, 1]]
        first, second = min(first, second), max(first, second)
        squares, level = _misfit(first, second, looks)
        if first == second or squares > _CHAIN:
            continue
        for column in range(union.size):
            union[column] = sums[first, column] + sums[second, column]
        weight = min(3 * sums[second, COUNT] / sums[first, COUNT], 1)
        before = max(fullness(sums[first]), weight * fullness(sums[second]))
        is_texture = squares + (level / 0.2) ** 2 <= _TEXTURE
        is_texture &= sums[second, COUNT] <= _TEXTURE_BLOCKS
        if is_texture or fullness(union) >= _KEPT_FULLNESS * before:
            for column in range(union.size):
                sums[first, column] = union[column]
            for fragment in range(second, len(roots)):
                roots[fragment] = first if roots[fragment] == second else roots[fragment]
    # A root comes before the rest of its group, so the groups can be numbered in place.
    count = 0
    for fragment in range(len(roots)):
        if roots[fragment] == fragment:
            for column in range(union.size):
                sums[count, column] = sums[fragment, column]
            roots[fragment], count = count, count + 1
        else:
            roots[fragment] = roots[roots[fragment]]
    return roots, sums[:count]
