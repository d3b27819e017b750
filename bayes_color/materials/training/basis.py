"""The light's basis, from the SVD of the colour measurement matrix (equation 6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes_color.errors import InputError
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials.features import NOISE, brightness
from bayes_color.materials.training.frames import TrainingFrame

MOST_FUNCTIONS = 10
"""As many as in the paper."""
# The SVD assumes one light a frame, so this share of the labelled cells must be out of shadow.
_LIT_SHARE = 0.9
# This bounds the time of the SVD.
_MOST_CELLS = 4000
# A further function must lower the error by this share more than it would on noise.
_WORTHWHILE_GAIN = 0.05


@dataclass(frozen=True, eq=False)
class Basis:
    """What the SVD found.

    Attributes:
        spectral: (n - 1, 3, h * w) the further rows of each cell's S, as shares of its first row.
        fitting_errors: The median relative error with 1, 2, ... functions.
        frames: The names of the evenly lit frames.
    """

    spectral: np.ndarray
    fitting_errors: np.ndarray
    frames: tuple[str, ...]

    def at(self, index: np.ndarray) -> np.ndarray:
        """(..., n - 1, 3) at flat cell indices."""
        if not len(self.spectral):
            return np.zeros((*index.shape, 0, 3))
        return self.spectral.transpose(2, 0, 1)[index]


DIAGONAL = Basis(np.zeros((0, 3, 0)), np.zeros(0), ())
"""The basis where there are no registered frames."""


def factorise(measurements: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split a (frames, 3 pixels) matrix M into lights L and reflectances R, with M = LR.

    Returns:
        L, R, and the median relative error of keeping their first 1, 2, ... functions.
    """
    left, strengths, right = np.linalg.svd(measurements, full_matrices=False)
    lights, most = left * strengths, min(len(strengths), MOST_FUNCTIONS)
    fits = (lights[:, :n] @ right[:n] for n in range(1, most + 1))
    return lights, right, np.array([np.median(np.abs(fit / measurements - 1)) for fit in fits])


def choose_count(errors: np.ndarray, frames: int) -> int:
    """The count after which a further function fits little better than it would fit noise."""
    free = frames - np.arange(1, len(errors) + 1)
    fair = errors[free > 0] / np.sqrt(free[free > 0])
    worthwhile = (fair[1:] < (1 - _WORTHWHILE_GAIN) * fair[:-1]) & (errors[: len(fair) - 1] > 1e-4)
    return 1 + int(np.cumprod(worthwhile).sum())


def learn_basis(frames: Sequence[TrainingFrame], colour: np.ndarray, count: int | None) -> Basis:
    """Learn from the registered frames in which the labelled patches are evenly lit.

    Args:
        colour: The site map's log reflectance.
        count: The number of basis functions; None to choose it from the fitting error.
    """
    labelled = np.any([(f.labels != UNKNOWN) & (f.labels != UNLABELLED) for f in frames], axis=0)
    if not labelled.any():
        return DIAGONAL
    clear = [(frame.shade < 0.25) & ~frame.changed for frame in frames]
    even = [index for index, lit in enumerate(clear) if lit[labelled].mean() >= _LIT_SHARE]
    if count is not None and count > max(len(even), 1):
        raise InputError(
            f"{count} basis functions need as many registered, evenly lit frames; "
            f"there are {len(even)}"
        )
    if len(even) < 2:
        return DIAGONAL
    ratios = np.empty((len(even), 3, labelled.size), np.float32)
    for index, out in zip(even, ratios, strict=True):
        # Each cell's own g is divided out, or shading would pass for a property of the spectrum.
        ratio = frames[index].reflectance() - colour
        ratio -= brightness(ratio)
        ratio[:, ~clear[index] | np.isinf(frames[index].cells[NOISE]).any(axis=0)] = 0
        out[:] = np.exp(ratio.clip(-0.5, 0.5)).reshape(3, -1)
    cells = np.flatnonzero(labelled)
    cells = cells[:: -(-len(cells) // _MOST_CELLS)]
    # Scaling each column by its mean weighs dark and bright cells alike, as the error does.
    lights, _, errors = factorise(ratios[:, :, cells].reshape(len(even), -1).astype(float))
    lights = lights[:, : count or choose_count(errors, len(even))]
    lights *= np.sign(lights[:, 0].sum()) / np.sqrt(np.mean(lights**2, axis=0) + 1e-30)
    matrices = np.tensordot(np.linalg.pinv(lights).astype(np.float32), ratios, 1)
    return Basis(matrices[1:] / matrices[0], errors, tuple(frames[index].name for index in even))
