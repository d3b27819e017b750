"""What each material mode looks like under a given light, with S and g integrated out.

A frame's *light parameters* are its lit light vector, the shadow's difference from it, and the
haze. A hypothesis is a mode at one of the `SHADES` between lit and shadow.
"""

from dataclasses import dataclass

import numpy as np

from bayes_color.materials.model import Reflectances

SHADES = np.array([0.0, 0.5, 1.0])
"""Lit, penumbra and shadow."""
# The spread of the shade around each of those, and each one's part of the frame's shadow.
_SHADE_SPREADS = np.array([0.0, 0.2, 0.12])
_SHADOW_PARTS = np.array([0.0, 0.25, 0.75])
_PENUMBRA_ROUGHNESS = np.array([0.0, 0.7, 0.2])
_DARKEST = 0.2
UPPER = np.triu_indices(3)

# The columns of a table of hypotheses.
MEAN, COVARIANCE = slice(0, 3), slice(3, 9)
ROUGH_MEAN, ROUGH_SCALE, WEIGHT, SHADE, LABEL = range(9, 14)


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """H hypotheses for each of C candidate lights.

    Attributes:
        table: (C, H, 14) float32, for the kernels.
        jacobian: (C, H, 3, P) how the mean log colour moves with the light parameters.
    """

    table: np.ndarray
    jacobian: np.ndarray


def hypotheses(modes: Reflectances, parameters: np.ndarray, shadow: np.ndarray) -> Hypotheses:
    """The mean, log Bᵀμ, and covariance, BᵀΣB through the logarithm, of every hypothesis.

    Args:
        parameters: (C, P) light parameters.
        shadow: (C,) the share of the frame that is in shadow.
    """
    count, size = len(parameters), modes.basis_count + 2
    shaded = np.flatnonzero(modes.shaded & shadow.any())
    mode = np.concatenate([np.arange(len(modes.label)), shaded, shaded])
    level = np.repeat([0, 1, 2], [len(modes.label), len(shaded), len(shaded)])
    shade = SHADES[level, None]
    lit, step = parameters[:, None, :size], parameters[:, None, size:-1]

    beta = np.ones((count, len(mode), modes.basis_count))
    beta[..., 1:] = lit[..., 3:] + shade * step[..., 3:]
    matrices = modes.mean[mode]
    base = np.maximum((beta[..., None, :] @ matrices)[..., 0, :], _DARKEST * matrices[:, 0])
    clear = base * np.exp(shade * step[..., :3])
    hazy = np.maximum(clear + parameters[:, -1, None, None], _DARKEST * clear)
    contrast = clear / hazy
    slope = contrast / base
    covariance = np.einsum("chi,hiajb,chj->chab", beta, modes.covariance[mode], beta)
    covariance *= slope[..., :, None] * slope[..., None, :]
    along = _SHADE_SPREADS[level, None] * step[..., :3]
    covariance += along[..., :, None] * along[..., None, :]

    table = np.empty((count, len(mode), 14), np.float32)
    table[..., MEAN] = lit[..., :3] + np.log(hazy)
    table[..., COVARIANCE] = covariance[..., UPPER[0], UPPER[1]]
    table[..., ROUGH_MEAN] = modes.roughness[mode, 0] + _PENUMBRA_ROUGHNESS[level]
    table[..., ROUGH_SCALE] = modes.roughness[mode, 1]
    share = shadow[:, None] * modes.shaded[mode]
    table[..., WEIGHT] = modes.weight[mode] * np.where(
        level, share * _SHADOW_PARTS[level], 1 - share
    )
    table[..., SHADE] = shade[:, 0]
    table[..., LABEL] = modes.label[mode]

    jacobian = np.empty((count, len(mode), 3, parameters.shape[1]))
    jacobian[..., :3] = np.eye(3)
    jacobian[..., 3:size] = slope[..., None] * matrices[:, 1:].transpose(0, 2, 1)
    jacobian[..., size : size + 3] = (shade * contrast)[..., None] * np.eye(3)
    jacobian[..., size + 3 : -1] = shade[..., None] * jacobian[..., 3:size]
    jacobian[..., -1] = 1 / hazy
    return Hypotheses(table, jacobian)
