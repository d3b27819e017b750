"""The likelihood of cells under a table of hypotheses: the Bayesian MAP's inner loops.

Log colour follows a Student-t with 5 degrees of freedom, whose scale is the hypothesis's covariance
plus the cell's own noise; each measure of texture follows one with 3. Those choices need no exp or
log, so the loops vectorise. A clipped channel counts by the chance of exceeding its bound.
"""

import math

import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
from bayes_color.materials.features import ROUGHNESS, SHADING, STRAIGHTNESS
from bayes_color.materials.hypotheses import LABEL, SHADE, TEXTURE, WEIGHT

# The Student-t's degrees of freedom. Heavy tails keep one odd cell from moving the light.
COLOUR_DEGREES, TEXTURE_DEGREES = 5, 3

_F = np.float32
_NORMALISER = _F(
    math.gamma(4) / math.gamma(2.5) / (5 * math.pi) ** 1.5 / math.gamma(1.5) ** 2 / (3 * math.pi)
)
# A clipped channel is marginalised by giving it this variance, the same under every hypothesis.
_CLIPPED = _F(16)
_TINY = _F(1e-30)


@inlined_kernel
def _scalars(row: np.ndarray) -> tuple:
    """A hypothesis's mean and covariance, as values that can stay in registers."""
    return row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8]


@inlined_kernel
def _solve(cells: np.ndarray, y: int, x: int, normal: tuple, gain: float) -> tuple:
    """The Mahalanobis distance, 1 / determinant, precision times residual, and the adjugate."""
    n0, n1, n2, shading = cells[3, y, x], cells[4, y, x], cells[5, y, x], cells[SHADING, y, x]
    r0, r1 = cells[0, y, x] - normal[0] - gain, cells[1, y, x] - normal[1] - gain
    r2 = cells[2, y, x] - normal[2] - gain
    r0 = r0 if n0 < _CLIPPED else _F(0)
    r1 = r1 if n1 < _CLIPPED else _F(0)
    r2 = r2 if n2 < _CLIPPED else _F(0)
    b, c, e = normal[4] + shading, normal[5] + shading, normal[7] + shading
    a = normal[3] + shading + (n0 if n0 < _CLIPPED else _CLIPPED)
    d = normal[6] + shading + (n1 if n1 < _CLIPPED else _CLIPPED)
    f = normal[8] + shading + (n2 if n2 < _CLIPPED else _CLIPPED)
    p0, p1, p2 = d * f - e * e, c * e - b * f, b * e - c * d
    p3, p4, p5 = a * f - c * c, b * c - a * e, a * d - b * b
    determinant = a * p0 + b * p1 + c * p2
    # Brightness varies far more than hue, so rounding can take a small determinant below zero.
    least = _F(1e-7) * a * d * f
    inverse = _F(1) / (determinant if determinant > least else least)
    s0 = (p0 * r0 + p1 * r1 + p2 * r2) * inverse
    s1 = (p1 * r0 + p3 * r1 + p4 * r2) * inverse
    s2 = (p2 * r0 + p4 * r1 + p5 * r2) * inverse
    return abs(r0 * s0 + r1 * s1 + r2 * s2), inverse, (s0, s1, s2), (p0, p1, p2, p3, p4, p5)


@inlined_kernel
def _excess(cells: np.ndarray, y: int, x: int, normal: tuple, gain: _F) -> _F:
    """How far the highest clipped bound lies above the mean, squashed to between -1 and 1."""
    nothing = _F(-1e3)
    e0, e1, e2 = cells[0, y, x] - normal[0], cells[1, y, x] - normal[1], cells[2, y, x] - normal[2]
    e0 = nothing if cells[3, y, x] < _CLIPPED else e0
    e1 = nothing if cells[4, y, x] < _CLIPPED else e1
    e2 = nothing if cells[5, y, x] < _CLIPPED else e2
    excess = e0 if e0 > e1 else e1
    excess = (excess if excess > e2 else e2) - gain
    return excess / np.sqrt(_F(4) * (normal[6] + cells[SHADING, y, x]) + excess * excess)


@inlined_kernel
def _survival(squashed: _F) -> _F:
    """The upper tail of a Student-t with 4 degrees of freedom."""
    return _F(0.25) * (_F(1) - squashed) * (_F(1) - squashed) * (_F(2) + squashed) + _F(1e-9)


@inlined_kernel
def _densities(
    cells: np.ndarray, gains: np.ndarray, y: int, table: np.ndarray, out: np.ndarray
) -> None:
    """Write (H, w): each hypothesis's weighted density along one row of cells."""
    width = cells.shape[2]
    clipped = 0
    for x in range(width):
        clipped += cells[3, y, x] + cells[4, y, x] + cells[5, y, x] >= _CLIPPED
    for h in range(len(table)):
        normal, shade = _scalars(table[h]), table[h, SHADE]
        rough, rough_scale = table[h, TEXTURE], table[h, TEXTURE + 1]
        straight, straight_scale = table[h, TEXTURE + 2], table[h, TEXTURE + 3]
        weight = _NORMALISER * table[h, WEIGHT] / (rough_scale * straight_scale)
        rough_slope = _F(TEXTURE_DEGREES**-0.5) / rough_scale
        straight_slope = _F(TEXTURE_DEGREES**-0.5) / straight_scale
        for x in range(width):
            gain = gains[0, y, x] + shade * (gains[1, y, x] - gains[0, y, x])
            distance, inverse, _, _ = _solve(cells, y, x, normal, gain)
            tail = _F(1) + distance * _F(1 / COLOUR_DEGREES)
            r = (cells[ROUGHNESS, y, x] - rough) * rough_slope
            s = (cells[STRAIGHTNESS, y, x] - straight) * straight_slope
            root = _F(1) / (tail * tail * (_F(1) + r * r) * (_F(1) + s * s))
            out[h, x] = weight * np.sqrt(inverse) * root * root
        if clipped:
            for x in range(width):
                gain = gains[0, y, x] + shade * (gains[1, y, x] - gains[0, y, x])
                out[h, x] *= _survival(_excess(cells, y, x, normal, gain))


@kernel
def score_cells(
    cells: np.ndarray,
    gains: np.ndarray,
    table: np.ndarray,
    priors: np.ndarray,
    out: np.ndarray,
    top: int,
    bottom: int,
) -> None:
    """The posterior of every cell in the rows from `top` to before `bottom`.

    Args:
        cells: (planes, h, w).
        gains: (2, h, w) the windows' mean log g, lit and in shadow.
        table: (H, columns) hypotheses.
        priors: (labels, h) p(o) in each row.
        out: (labels + 1, h, w): p(o|colour), then the expected shade.
    """
    labels, width = len(priors), cells.shape[2]
    densities = np.empty((len(table), width), np.float32)
    for y in range(top, bottom):
        _densities(cells, gains, y, table, densities)
        sums = np.zeros((labels + 2, width), np.float32)
        for h in range(len(table)):
            label, shade = int(table[h, LABEL]), table[h, SHADE]
            prior = priors[label, y]
            for x in range(width):
                joint = (densities[h, x] + _TINY) * prior
                sums[label, x] += joint
                sums[labels, x] += joint * shade
                sums[labels + 1, x] += joint
        for label in range(labels + 1):
            for x in range(width):
                out[label, y, x] = sums[label, x] / sums[labels + 1, x]


@kernel
def weigh_sample(
    sample: np.ndarray,
    gains: np.ndarray,
    table: np.ndarray,
    layouts: np.ndarray,
    proportions: np.ndarray,
) -> tuple[float, int, np.ndarray, np.ndarray]:
    """The E-step on a (planes, 1, N) sample, under the best of (L, labels, N) layouts.

    Returns:
        The log likelihood, that layout's index, (H, N) responsibilities, and (3, labels) means
        over the sample: of the prior, of the posterior, and of the posterior in shadow.
    """
    labels, size = len(proportions), sample.shape[2]
    densities = np.empty((len(table), size), np.float32)
    _densities(sample, gains, np.int64(0), table, densities)
    by_label = np.zeros((labels, size), np.float32)
    for h in range(len(table)):
        label = int(table[h, LABEL])
        for x in range(size):
            by_label[label, x] += densities[h, x]
    # For each layout: the sum of the priors, and the evidence times it.
    sums = np.zeros((len(layouts), 2, size), np.float32)
    best_fit, best = -np.inf, 0
    for layout in range(len(layouts)):
        for label in range(labels):
            for x in range(size):
                prior = _F(proportions[label]) * layouts[layout, label, x]
                sums[layout, 0, x] += prior
                sums[layout, 1, x] += prior * (by_label[label, x] + _TINY)
        fit = 0.0
        for x in range(size):
            fit += np.log(sums[layout, 1, x] / sums[layout, 0, x])
        if fit > best_fit:
            best_fit, best = fit, layout
    shares = np.zeros((3, labels), np.float32)
    for label in range(labels):
        total = _F(0)
        for x in range(size):
            prior = _F(proportions[label]) * layouts[best, label, x]
            total += prior / sums[best, 0, x]
            by_label[label, x] = prior / sums[best, 1, x]
        shares[0, label] = total / size
    for h in range(len(table)):
        label, total = int(table[h, LABEL]), _F(0)
        for x in range(size):
            densities[h, x] *= by_label[label, x]
            total += densities[h, x]
        shares[1, label] += total / size
        shares[2, label] += total / size * (table[h, SHADE] > 0)
    return best_fit, best, densities, shares


@kernel
def normal_equations(
    sample: np.ndarray,
    gains: np.ndarray,
    table: np.ndarray,
    jacobian: np.ndarray,
    responsibilities: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sums of equations 19 and 20 without their prior, for a step in the light parameters.

    Returns:
        (P, P) h, (P,) b, and (2, 2, N): each cell's weighted residual and precision in log g, lit
        and in shadow.
    """
    size, count = sample.shape[2], jacobian.shape[2]
    matrix, vector = np.zeros((count, count)), np.zeros(count)
    in_g, terms = np.zeros((2, 2, size), np.float32), np.zeros((2, size), np.float32)
    for h in range(len(table)):
        normal, shade = _scalars(table[h]), table[h, SHADE]
        share = _F(1 / 3) / np.sqrt(normal[6])
        b0 = b1 = b2 = a0 = a1 = a2 = a3 = a4 = a5 = _F(0)
        for x in range(size):
            gain = gains[0, 0, x] + shade * (gains[1, 0, x] - gains[0, 0, x])
            distance, inverse, s, p = _solve(sample, np.int64(0), x, normal, gain)
            weight = _F(COLOUR_DEGREES + 3) / (_F(COLOUR_DEGREES) + distance)
            weight *= responsibilities[h, x]
            # A bound that lies above the mean raises it, by the slope of the log survival.
            squashed = _excess(sample, np.int64(0), x, normal, gain)
            flat = abs(_F(1) - squashed * squashed)
            gradient = _F(0.375) * flat * flat * np.sqrt(flat) / _survival(squashed)
            gradient *= responsibilities[h, x] * share
            u0, u1, u2 = (
                weight * s[0] + gradient,
                weight * s[1] + gradient,
                weight * s[2] + gradient,
            )
            weight, stiffness = weight * inverse, _F(0.7) * gradient * share
            q0, q1 = weight * p[0] + stiffness, weight * p[1] + stiffness
            q2, q3 = weight * p[2] + stiffness, weight * p[3] + stiffness
            q4, q5 = weight * p[4] + stiffness, weight * p[5] + stiffness
            b0, b1, b2 = b0 + u0, b1 + u1, b2 + u2
            a0, a1, a2, a3, a4, a5 = a0 + q0, a1 + q1, a2 + q2, a3 + q3, a4 + q4, a5 + q5
            terms[0, x], terms[1, x] = u0 + u1 + u2, q0 + q3 + q5 + _F(2) * (q1 + q2 + q4)
        for i in range(count):
            r, g, b = jacobian[h, 0, i], jacobian[h, 1, i], jacobian[h, 2, i]
            vector[i] += r * b0 + g * b1 + b * b2
            r, g, b = r * a0 + g * a1 + b * a2, r * a1 + g * a3 + b * a4, r * a2 + g * a4 + b * a5
            for j in range(count):
                matrix[i, j] += (
                    r * jacobian[h, 0, j] + g * jacobian[h, 1, j] + b * jacobian[h, 2, j]
                )
        for term in range(2):
            for x in range(size):
                in_g[0, term, x] += (_F(1) - shade) * terms[term, x]
                in_g[1, term, x] += shade * terms[term, x]
    return matrix, vector, in_g
