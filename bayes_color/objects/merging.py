"""Joining the fragments that shading, highlights and creases have made of one paint."""

import numpy as np

from bayes_color.kernels import kernel
from bayes_color.objects.chroma import centred, channel_weights
from bayes_color.objects.fragments import COUNT, CREASE, GLARE, TOUCH, XX, XY, YY, X, Y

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


class Looks:
    """Areas' colours, as needed to ask whether two of them are one paint."""

    def __init__(
        self, colours: np.ndarray, noise: np.ndarray, sizes: np.ndarray, light_axes: np.ndarray
    ) -> None:
        # A highlight has the light's colour, which lies between the frame's and the camera's white.
        white = 0.5 * np.sqrt(sizes) @ colours / max(np.sqrt(sizes).sum(), 1)
        glare = np.exp(centred(white - colours))
        glare = 3 * glare / glare.sum(axis=1, keepdims=True) - 1
        self._arrays = colours, noise, 1 / channel_weights(colours), glare, light_axes
        self._sizes = sizes

    def differences(self, pairs: np.ndarray, crossings: np.ndarray) -> np.ndarray:
        """The squared deviations between each pair of neighbours, if they are one paint."""
        squares, levels = np.empty((2, len(pairs)))
        _compare(pairs, self._arrays, squares, levels)
        lines = crossings[:, TOUCH] + crossings[:, GLARE] + crossings[:, CREASE]
        is_crease = crossings[:, CREASE] > _CREASE_LINES * lines
        return np.where(is_crease, 2 * squares + (levels / _CREASE_BRIGHTNESS) ** 2, squares)

    def group(
        self, pairs: np.ndarray, crossings: np.ndarray, sums: np.ndarray, frame_blocks: int
    ) -> np.ndarray:
        """Each fragment's group. The likeliest pairs are joined first."""
        lines = crossings[:, TOUCH] + crossings[:, GLARE] + crossings[:, CREASE]
        border = (lines + 0.1) / np.sqrt(self._sizes[pairs[:, 1]]) / _FULL_BORDER
        costs = self.differences(pairs, crossings) - _BORDER_WEIGHT * np.log(np.minimum(border, 1))
        costs[self._sizes[pairs[:, 0]] > _BACKDROP_SHARE * frame_blocks] = np.inf
        order = np.argsort(costs)[: np.count_nonzero(costs < _JOIN)]
        roots = np.arange(len(sums))
        _join(pairs[order], sums[:, : XY + 1].copy(), self._arrays, roots)
        return np.cumsum(roots == np.arange(len(sums)))[roots] - 1


def fullness(sums: np.ndarray) -> np.ndarray:
    """Area over that of an ellipse with the same moments: 1 for a disc, less for a crescent.

    Args:
        sums: The columns of `find_fragments` along the first axis.
    """
    count = sums[COUNT]
    x, y = sums[X] / count, sums[Y] / count
    across, down = sums[XX] / count - x * x + 1 / 12, sums[YY] / count - y * y + 1 / 12
    return count / (4 * np.pi * np.sqrt(across * down - (sums[XY] / count - x * y) ** 2))


_fullness = kernel(fullness)


@kernel
def _misfit(first: int, second: int, looks: tuple) -> tuple[float, float]:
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
def _compare(pairs: np.ndarray, looks: tuple, squares: np.ndarray, levels: np.ndarray) -> None:
    for k in range(len(pairs)):
        squares[k], levels[k] = _misfit(pairs[k, 0], pairs[k, 1], looks)


@kernel
def _join(pairs: np.ndarray, sums: np.ndarray, looks: tuple, roots: np.ndarray) -> None:
    union = np.empty(sums.shape[1])
    for k in range(len(pairs)):
        first, second = roots[pairs[k, 0]], roots[pairs[k, 1]]
        first, second = min(first, second), max(first, second)
        squares, level = _misfit(first, second, looks)
        if first == second or squares > _CHAIN:
            continue
        for column in range(union.size):
            union[column] = sums[first, column] + sums[second, column]
        weight = min(3 * sums[second, COUNT] / sums[first, COUNT], 1)
        before = max(_fullness(sums[first]), weight * _fullness(sums[second]))
        is_texture = squares + (level / 0.2) ** 2 <= _TEXTURE
        is_texture &= sums[second, COUNT] <= _TEXTURE_BLOCKS
        if is_texture or _fullness(union) >= _KEPT_FULLNESS * before:
            for column in range(union.size):
                sums[first, column] = union[column]
            for fragment in range(second, len(roots)):
                if roots[fragment] == second:
                    roots[fragment] = first
