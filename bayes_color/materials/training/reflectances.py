"""p(S|o) and the layout, from labelled cells with the light divided out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials.features import COLOUR, NOISE, TEXTURE, grid_sample
from bayes_color.materials.model import Reflectances, colour_covariance
from bayes_color.materials.training.basis import Basis
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.materials.training.mixture import fit_mixture

# These bound the time of the fit and of each frame. The background holds more kinds of thing.
_SAMPLES_PER_CLASS, MODES, _BACKGROUND_MODES = 4000, 3, 6
# Added to each mode's spread, since a few strokes show less variation than a material has.
_FLOOR, _TEXTURE_FLOOR = colour_covariance(0.1, 0.01), np.array([0.15, 0.08])
# The spreads and the weight of the broad mode, which stands for things never seen.
_ANYTHING, _ANY_TEXTURE, _ANYTHING_SHARE = colour_covariance(0.8, 0.25), np.array([1.0, 0.2]), 0.1
# Straightness varies a third as much as roughness.
_TEXTURE_AXES = np.array([1.0, 3.0])
# A material that is mostly clipped is the sky. White lies this far above its bound, in log units.
_MOSTLY_CLIPPED, _BEYOND_CLIPPING = 0.5, 0.3
# The row prior's bands. It is blurred to allow for pitch, and its floor rules no row out.
_BANDS, _LAYOUT_BLUR, _LAYOUT_FLOOR = 24, 2.0, 0.02
# Hue is stretched, so that EM starts from colours and not from brightness alone.
_AXES = np.array([[1 / 3, 1 / 3, 1 / 3], [3, -3, 0], [1.5, 1.5, -3]]).T


@dataclass(frozen=True, eq=False)
class CellSamples:
    """N cells.

    Attributes:
        label: (N,) class ids.
        frame, cell: (N,) where each came from.
        colour: (N, 3) log reflectance. Clipped values are drawn from above their bound.
        spectral: (N, n - 1, 3) see `Basis`.
        noise: (N, 3) its variance; infinite where clipped.
        texture: (N, 2) log roughness and straightness.
        changed: (N,) whether it hid what the site map holds.
    """

    label: np.ndarray
    frame: np.ndarray
    cell: np.ndarray
    colour: np.ndarray
    spectral: np.ndarray
    noise: np.ndarray
    texture: np.ndarray
    changed: np.ndarray

    def select(self, chosen: np.ndarray) -> "CellSamples":
        """Some of the samples."""
        return CellSamples(*(values[chosen] for values in vars(self).values()))

    def transient(self) -> np.ndarray:
        """(labels,) whether each is mostly something that comes and goes, such as snow."""
        return 2 * np.bincount(self.label, self.changed) > np.bincount(self.label)


def draw_samples(frames: Sequence[TrainingFrame], basis: Basis) -> CellSamples:
    """Cells of each labelled class, spread evenly over the frames that show it."""
    rng, parts = np.random.default_rng(0), []
    counts = np.array([np.bincount(f.labels.ravel(), minlength=256)[:UNLABELLED] for f in frames])
    # The root lets a frame with little of a class count, but for less.
    quotas = np.ceil(_SAMPLES_PER_CLASS * np.sqrt(counts) / (np.sqrt(counts).sum(axis=0) + 1e-9))
    for number, frame in enumerate(frames):
        for label in np.flatnonzero(counts[number]):
            index = np.flatnonzero(frame.labels == label)
            index = rng.choice(index, min(len(index), int(quotas[number, label])), replace=False)
            cells, spectral = frame.cells.reshape(len(frame.cells), -1).T[index], basis.at(index)
            light = frame.lighting(index)
            colour = cells[:, COLOUR] - light[:, :3] - (light[:, None, 3:] @ spectral)[:, 0]
            owners = np.full(len(index), label), np.full(len(index), number)
            rest = cells[:, NOISE], cells[:, TEXTURE], frame.changed.ravel()[index]
            parts.append((*owners, index, colour, spectral, *rest))
    samples = CellSamples(*map(np.concatenate, zip(*parts, strict=True)))
    # Someone who walks over a patch of pavement is not pavement.
    is_transient = samples.transient()[samples.label] | (samples.label == UNKNOWN)
    samples = samples.select(is_transient | ~samples.changed)
    _impute_clipped(samples, rng)
    return samples


def fit_reflectances(
    samples: CellSamples, label_count: int, most_modes: int = MODES
) -> Reflectances:
    """A few modes for each material, and for the background if it is labelled.

    The background also has one broad mode, for whatever was never seen.
    """
    modes = [_anything(samples)]
    for label in range(label_count):
        own = samples.select(samples.label == label)
        if not len(own.label):
            continue
        features = np.column_stack([own.colour @ _AXES, own.texture * _TEXTURE_AXES])
        shares = fit_mixture(features, most_modes if label else _BACKGROUND_MODES, floor=0.01)
        shaded = np.isinf(own.noise).any(axis=1).mean() < _MOSTLY_CLIPPED
        modes += [(label, share.mean(), *_moments(own, share), shaded) for share in shares.T]
    labels, weight, *rest = map(np.array, zip(*modes, strict=True))
    return Reflectances(labels, weight / np.bincount(labels, weight)[labels], *rest)


def fit_layout(frames: Sequence[TrainingFrame], label_count: int) -> np.ndarray | None:
    """p(row|o) / p(row), if several frames are labelled from top to bottom; else None."""
    counts, covered = np.zeros((label_count, _BANDS)), 0
    for frame in frames:
        labels = grid_sample(frame.labels, 10_000)
        bands = np.arange(len(labels))[:, None] * _BANDS // len(labels)
        own = np.bincount((labels.astype(int) * _BANDS + bands).ravel(), minlength=256 * _BANDS)
        own = own.reshape(256, _BANDS)
        labelled = own[:label_count].sum(axis=0) / np.maximum(own.sum(axis=0), 1)
        # Patches, however many, show where someone chose to paint and not where things are.
        if labelled.mean() > 0.5 and (labelled > 0.1).mean() > 0.8:
            counts, covered = counts + own[:label_count], covered + 1
    if covered < 3:
        return None
    density = gaussian_filter1d(counts + 1e-9, _LAYOUT_BLUR, axis=1, mode="nearest")
    return (1 - _LAYOUT_FLOOR) * density / density.mean(axis=1, keepdims=True) + _LAYOUT_FLOOR


def _moments(samples: CellSamples, share: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A mode's mean and covariance of S, and its texture."""
    share = share / share.sum()
    values = np.column_stack([samples.colour, samples.spectral.reshape(len(share), -1)])
    mean = share @ values
    covariance = (share * (values - mean).T) @ (values - mean)
    covariance[:3, :3] += _FLOOR
    texture = share @ samples.texture
    spread = np.sqrt(share @ (samples.texture - texture) ** 2 + _TEXTURE_FLOOR**2)
    return *_linear(mean, covariance), np.column_stack([texture, spread])


def _linear(mean: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Carry moments of log colour and of the relative spectral rows to S, to first order."""
    rows = len(mean) // 3
    first = np.exp(mean[:3])
    matrix = first * np.vstack([np.ones(3), mean[3:].reshape(-1, 3)])
    jacobian = np.diag(np.tile(first, rows))
    jacobian[:, :3] = (matrix[:, :, None] * np.eye(3)).reshape(-1, 3)
    return matrix, (jacobian @ covariance @ jacobian.T).reshape(rows, 3, rows, 3)


def _anything(samples: CellSamples) -> tuple:
    size = 3 + samples.spectral[0].size
    mean, covariance = np.zeros(size), np.zeros((size, size))
    mean[:3] = samples.colour.mean(axis=0)
    covariance[:3, :3] = np.cov(samples.colour.T, ddof=0) + _ANYTHING
    texture = np.column_stack([samples.texture.mean(axis=0, dtype=float), _ANY_TEXTURE])
    return UNKNOWN, _ANYTHING_SHARE, *_linear(mean, covariance), texture, False


def _impute_clipped(samples: CellSamples, rng: np.random.Generator) -> None:
    """Give each clipped cell the hue of an unclipped one of its class, above its bound."""
    clipped = np.isinf(samples.noise)
    is_white, is_clipped = clipped.all(axis=1), clipped.any(axis=1)
    for label in np.unique(samples.label[is_clipped]):
        own = samples.label == label
        white, donors = np.flatnonzero(own & is_white), np.flatnonzero(own & ~is_clipped)
        if len(donors):
            brightest = donors[np.argsort(-samples.colour[donors].sum(axis=1))]
            hue = samples.colour[rng.choice(brightest[: len(donors) // 2 + 1], len(white))]
            samples.colour[white] = hue + (samples.colour[white] - hue).max(axis=1, keepdims=True)
        samples.colour[white] += rng.exponential(_BEYOND_CLIPPING, (len(white), 1))
