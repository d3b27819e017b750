"""What each material mode looks like under a given light, with S and g integrated out.

A frame's *light parameters* are its lit light vector, the shadow's difference from it, and the
haze. A hypothesis is a mode that is lit, in the penumbra or in shadow.
"""

from dataclasses import dataclass

import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.materials.model import Reflectances

# Lit, penumbra and shadow: the shade, its spread, the part of the frame's shadow, added roughness.
_LEVELS = np.array([[0.0, 0.0, 0.0, 0.0], [0.5, 0.2, 0.25, 0.7], [1.0, 0.12, 0.75, 0.2]])
# A linear basis or a negative haze could take a colour below zero, so it keeps this share.
_DARKEST = 0.2

# The columns of a table of hypotheses. The covariance is its upper triangle, row by row.
MEAN, COVARIANCE, TEXTURE, WEIGHT, SHADE, LABEL, COLUMNS = 0, 3, 9, 13, 14, 15, 16


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """H hypotheses under one light.

    Attributes:
        table: (H, `COLUMNS`) float32, for the kernels.
        jacobian: (H, 3, P) how the mean log colour moves with the light parameters.
    """

    table: np.ndarray
    jacobian: np.ndarray


def hypotheses(modes: Reflectances, parameters: np.ndarray, shadow: float) -> Hypotheses:
    """The mean, log Bᵀμ, and covariance, BᵀΣB through the logarithm, of every hypothesis.

    Args:
        parameters: (P,) light parameters.
        shadow: The share of the frame that is in shadow.
    """
    count = len(modes.label) + 2 * np.count_nonzero(modes.shaded) * (shadow > 0)
    table, jacobian = np.zeros((count, COLUMNS), np.float32), np.zeros((count, 3, len(parameters)))
    _fill(*modes.arrays(), parameters, float(shadow), table, jacobian)
    return Hypotheses(table, jacobian)


@kernel
def _fill(
    label: np.ndarray,
    weight: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
    texture: np.ndarray,
    shaded: np.ndarray,
    parameters: np.ndarray,
    shadow: float,
    table: np.ndarray,
    jacobian: np.ndarray,
) -> None:
    functions, size, h = mean.shape[1], mean.shape[1] + 2, 0
    beta, slope = np.ones(functions), np.ones(3)
    for level in range(3 if shadow > 0 else 1):
        shade, spread = _LEVELS[level, 0], _LEVELS[level, 1]
        for i in range(1, functions):
            beta[i] = parameters[2 + i] + shade * parameters[size + 2 + i]
        for m in range(len(label)):
            if level and not shaded[m]:
                continue
            for a in range(3):
                base = 0.0
                for i in range(functions):
                    base += beta[i] * mean[m, i, a]
                base = max(base, _DARKEST * mean[m, 0, a])
                clear = base * np.exp(shade * parameters[size + a])
                hazy = max(clear + parameters[-1], _DARKEST * clear)
                slope[a] = clear / hazy / base
                table[h, MEAN + a] = parameters[a] + np.log(hazy)
                jacobian[h, a, a], jacobian[h, a, -1] = 1, 1 / hazy
                jacobian[h, a, size + a] = shade * clear / hazy
                for i in range(1, functions):
                    jacobian[h, a, 2 + i] = slope[a] * mean[m, i, a]
                    jacobian[h, a, size + 2 + i] = shade * slope[a] * mean[m, i, a]
            column = COVARIANCE
            for a in range(3):
                for b in range(a, 3):
                    total = 0.0
                    for i in range(functions):
                        for j in range(functions):
                            total += beta[i] * covariance[m, i, a, j, b] * beta[j]
                    along = spread * spread * parameters[size + a] * parameters[size + b]
                    table[h, column] = total * slope[a] * slope[b] + along
                    column += 1
            for i in range(4):
                table[h, TEXTURE + i] = texture[m, i // 2, i % 2]
            table[h, TEXTURE] += _LEVELS[level, 3]
            share = shadow * shaded[m]
            table[h, WEIGHT] = weight[m] * (share * _LEVELS[level, 2] if level else 1 - share)
            table[h, SHADE], table[h, LABEL] = shade, label[m]
            h += 1
