"""How well a colour fits a patch: Student's t, in `Palette.coordinates`."""

import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel

FREEDOM = 7
"""Of the t distribution. Its tails forgive a highlight, or a patch that is partly hidden."""
_NORMALISER = 0.070027  # Gamma(5) / (Gamma(3.5) * (7 pi) ** 1.5)


@inlined_kernel
def student(squares: float, determinant: float) -> float:
    """The density in three dimensions, from a squared Mahalanobis distance."""
    tail = 1 / (1 + squares / FREEDOM)
    return _NORMALISER * (tail * tail) * (tail * tail) * tail / np.sqrt(determinant)


@kernel
def patch_likelihoods(
    seen: np.ndarray, seen_variances: np.ndarray, expected: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """(n, patches) densities of n colours. All arguments have the three axes last."""
    densities = np.empty((len(seen), len(expected)))
    for region in range(len(seen)):
        for row in range(len(expected)):
            squares, determinant = 0.0, 1.0
            for axis in range(3):
                variance = seen_variances[region, axis] + variances[row, axis]
                squares += (seen[region, axis] - expected[row, axis]) ** 2 / variance
                determinant *= variance
            densities[region, row] = student(squares, determinant)
    return densities
