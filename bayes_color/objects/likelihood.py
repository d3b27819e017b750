"""How well a colour fits a patch.

Misfits are in log RGB and follow Student's t. A covariance is kept as its six entries:
RR, GG, BB, RG, RB, GB.
"""

import numpy as np

from bayes_color.kernels import inlined_kernel

FREEDOM = 7
"""Of the t distribution."""
_NORMALISER = 0.070027  # Gamma(5) / (Gamma(3.5) * (7 pi) ** 1.5)
_PACKED = np.array([0, 4, 8, 1, 2, 5])


def pack(covariances: np.ndarray) -> np.ndarray:
    """(..., 3, 3) covariances as their six entries."""
    return covariances.reshape(*covariances.shape[:-2], 9).take(_PACKED, axis=-1)


@inlined_kernel
def _invert(rr: float, gg: float, bb: float, rg: float, rb: float, gb: float) -> tuple:
    """The six entries of the inverse, then the density at no misfit."""
    first, fourth, fifth = gg * bb - gb * gb, rb * gb - rg * bb, rg * gb - rb * gg
    scale = 1 / (rr * first + rg * fourth + rb * fifth)
    return (
        first * scale,
        (rr * bb - rb * rb) * scale,
        (rr * gg - rg * rg) * scale,
        fourth * scale,
        fifth * scale,
        (rg * rb - rr * gb) * scale,
        _NORMALISER * np.sqrt(scale),
    )


@inlined_kernel
def fit_colour(
    red: float, green: float, blue: float, covariance: tuple, channel: float, level: float
) -> tuple:
    """A misfit's density, its weight in a robust fit, its pull, and the precision.

    `channel` is added to the variance of each channel, and `level` to that of brightness.
    """
    rr, gg, bb, rg, rb, gb, peak = _invert(
        covariance[0] + channel + level,
        covariance[1] + channel + level,
        covariance[2] + channel + level,
        covariance[3] + level,
        covariance[4] + level,
        covariance[5] + level,
    )
    pull = (
        rr * red + rg * green + rb * blue,
        rg * red + gg * green + gb * blue,
        rb * red + gb * green + bb * blue,
    )
    tail = 1 / (1 + (red * pull[0] + green * pull[1] + blue * pull[2]) / FREEDOM)
    return peak * tail**5, tail * (FREEDOM + 3) / FREEDOM, pull, (rr, gg, bb, rg, rb, gb)


@inlined_kernel
def entries(packed: np.ndarray) -> tuple:
    """A packed covariance as a tuple, which stays in registers."""
    return packed[0], packed[1], packed[2], packed[3], packed[4], packed[5]
