"""Joining the fragments that shading, highlights and creases have made of one paint."""

import numpy as np

from bayes_color.kernels import kernel
from bayes_color.objects.fragments import COUNT, CREASE, GLARE, TOUCH, XX, XY, YY, X, Y


@kernel
def fullness(count, x, y, xx, yy, xy):
    """The area over that of an ellipse with the same moments: 1 for a disc, less for a crescent."""
    x, y = x / count, y / count
    across, down = xx / count - x * x + 1 / 12, yy / count - y * y + 1 / 12
    return count / (4 * np.pi * np.sqrt(across * down - (xy / count - x * y) ** 2))


@kernel
def _misfit(first, second, looks, axes, p):
    colours, noise, roughness, glare = looks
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
    squares = 0.0
    for axis in range(2):
        change, variance = 0.0, (p[0] + p[1] * min(level, 1)) ** 2 * (axis == 0)
        for c in range(3):
            change += axes[axis, c] * (
                colours[bright, c] - colours[dim, c] - amount * glare[dim, c]
            )
            own = (p[2] + p[3] * min(level, 1)) ** 2 * roughness[dim, c]
            variance += axes[axis, c] ** 2 * (own + noise[dim, c] + noise[bright, c])
        squares += change**2 / variance
    return squares + (max(level - p[10], 0) / 0.2) ** 2, level, amount, bright


@kernel
def join_costs(pairs, crossings, sizes, looks, axes, p, costs):
    for k in range(len(pairs)):
        squares, level, _, _ = _misfit(pairs[k, 0], pairs[k, 1], looks, axes, p)
        lines = crossings[k, TOUCH] + crossings[k, GLARE] + crossings[k, CREASE]
        if crossings[k, CREASE] > p[13] * lines:
            squares = squares / p[4] + (level / p[5]) ** 2
        border = (lines + 0.1) / np.sqrt(sizes[pairs[k, 1]])
        costs[k] = squares - p[6] * np.log(min(border / p[7], 1.5))


@kernel
def join(pairs, crossings, order, sums, looks, axes, p, roots, purity):
    for k in order:
        first, second = roots[pairs[k, 0]], roots[pairs[k, 1]]
        first, second = min(first, second), max(first, second)
        if first == second:
            continue
        squares, level, _, _ = _misfit(first, second, looks, axes, p)
        if squares > p[8]:
            continue
        a, b = sums[first], sums[second]
        joined = fullness(
            a[COUNT] + b[COUNT],
            a[X] + b[X],
            a[Y] + b[Y],
            a[XX] + b[XX],
            a[YY] + b[YY],
            a[XY] + b[XY],
        )
        own = max(
            fullness(a[COUNT], a[X], a[Y], a[XX], a[YY], a[XY]),
            fullness(b[COUNT], b[X], b[Y], b[XX], b[YY], b[XY])
            * min(p[14] * b[COUNT] / a[COUNT], 1),
        )
        if joined < p[11] * own and (squares + (level / 0.2) ** 2 > p[12] or b[COUNT] > p[15]):
            continue
        for column in range(XY + 1):
            a[column] += b[column]
        for fragment in range(second, len(roots)):
            if roots[fragment] == second:
                roots[fragment] = first
        _, _, amount, bright = _misfit(pairs[k, 0], pairs[k, 1], looks, axes, p)
        purity[bright] = min(purity[bright], (1 - amount) ** p[9])


@kernel
def body(regions, features, centre, out, h, lim):
    for i in range(regions.size):
        r = regions[i]
        if r >= 0:
            d = (
                (features[i, 0] - centre[r, 0]) ** 2
                + (features[i, 1] - centre[r, 1]) ** 2
                + (features[i, 2] - centre[r, 2]) ** 2
            )
            up = max(features[i, 4] / centre[r, 3] - lim, 0)
            w = 1 / (1 + up * d / h**2) ** 2
            for c in range(3):
                out[r, c] += w * features[i, c] ** 2
            out[r, 3] += w * features[i, 4]
            out[r, 4] += w
