"""The things on the simulated table: their paints and their shapes."""

import functools
from dataclasses import dataclass

import numpy as np

from bayes_color.sim.spectra import WAVELENGTHS, Spectra, cie_daylight, colour, resample

SHAPES = ("ball", "can", "box", "cloth")
_MOST_PATCHES = 4
# In log RGB without brightness: how far a paint lies from grey, and from its neighbour.
_COLOURED, _DIFFERENT = 0.5, 0.4
_SHARED_PAINT = 0.25
_VIVID_CLUTTER = 1 / 3


@dataclass(frozen=True, eq=False)
class Thing:
    """A shape painted in bands.

    Attributes:
        paints: (patches, wavelengths) reflectances.
        borders: Where one band ends and the next begins, from -1 to 1 along the shape.
        gloss: The strength of its highlights.
    """

    shape: str
    paints: np.ndarray
    borders: np.ndarray
    gloss: float


@dataclass(frozen=True, eq=False)
class Surface:
    """A thing seen from above, as maps over a square from -1 to 1.

    Attributes:
        normals: (..., 3) unit vectors.
        openness: The share of light that creases let in.
        patches: The index of the paint.
    """

    inside: np.ndarray
    normals: np.ndarray
    openness: np.ndarray
    patches: np.ndarray


def known_things(count: int, spectra: Spectra, rng: np.random.Generator) -> list[Thing]:
    """Things of 1 to 4 patches, equally many of each. A quarter of the later paints are reused."""
    things: list[Thing] = []
    for index in range(count):
        patches = 1 + index % _MOST_PATCHES
        paints: list[np.ndarray] = []
        while len(paints) < patches:
            paint = coloured_paint(spectra, rng)
            if patches > 1 and rng.random() < _SHARED_PAINT:
                paint = rng.choice(things[rng.integers(index)].paints)
            others = (_chroma(other, spectra) for other in paints)
            if all(np.linalg.norm(_chroma(paint, spectra) - c) > _DIFFERENT for c in others):
                paints.append(paint)
        things.append(_thing(paints, rng))
    return things


def clutter(spectra: Spectra, rng: np.random.Generator) -> Thing:
    """An unknown thing. Nothing keeps its colours away from those of the known ones."""
    paints = [
        coloured_paint(spectra, rng) if rng.random() < _VIVID_CLUTTER else rng.choice(surfaces())
        for _ in range(rng.choice((1, 1, 2, 3)))
    ]
    return _thing(paints, rng)


def dull_paint(spectra: Spectra, rng: np.random.Generator) -> np.ndarray:
    """A measured surface that could be a table's."""
    is_dull = np.linalg.norm(_chroma(surfaces(), spectra), axis=-1) < _COLOURED
    return rng.choice(surfaces()[is_dull & (surfaces().mean(axis=1) > 0.1)])


def coloured_paint(spectra: Spectra, rng: np.random.Generator) -> np.ndarray:
    """A smooth random reflectance that is clearly not grey."""
    waves = np.arange(6)[:, None]
    basis = np.cos(np.pi * waves * (WAVELENGTHS - 400) / 300)
    while True:
        curve = rng.normal((-1.2, 0, 0, 0, 0, 0), (0.7, 1.6, 1.4, 0.9, 0.5, 0.3)) @ basis
        paint = 0.035 + 0.85 / (1 + np.exp(-curve))
        if np.linalg.norm(_chroma(paint, spectra)) > _COLOURED:
            return paint


@functools.cache
def surfaces() -> np.ndarray:
    """The 99 measured colour samples of CIE 224:2017: paints, textiles, plastics and nature."""
    samples = colour.quality.cfi2017.load_TCS_CIE2017(colour.SpectralShape(380, 780, 5))
    return resample(samples.wavelengths, samples.values.T)


def surface_of(thing: Thing, radius: int, rng: np.random.Generator) -> Surface:
    """The thing in a random pose, 2 * radius + 1 pixels square."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1] / radius
    angle, width = rng.uniform(0, 2 * np.pi), rng.uniform(0.55, 0.72)
    cos, sin = np.cos(angle), np.sin(angle)
    u, v = cos * x + sin * y, cos * y - sin * x
    along, openness = u / 0.72, np.ones_like(u)
    inside = (np.abs(along) < 1) & (np.abs(v) < 0.95 * width)
    if thing.shape == "ball":
        along, across = u / 0.95, v / (width + 0.2)
        inside = along**2 + across**2 < 1
        tilt = 0.98 * along, 0.98 * across
    elif thing.shape == "can":
        tilt = np.zeros_like(u), v / width
    elif thing.shape == "box":
        lean = rng.uniform(0.3, 0.7)
        is_side = v > width * (np.cos(lean) - np.sin(lean)) / (np.cos(lean) + np.sin(lean))
        tilt = (
            np.full_like(u, rng.uniform(-0.2, 0.2)),
            np.where(is_side, np.cos(lean), -np.sin(lean)),
        )
    else:
        phases = rng.uniform(0, 2 * np.pi, 3)
        fold = rng.uniform(5, 8) * (v + 0.4 * u + 0.12 * np.sin(4 * u + phases[0])) + phases[1]
        inside &= np.abs(v) < width * (0.85 + 0.1 * np.sin(5 * u + phases[2]))
        tilt = 0.2 * np.sin(fold), 0.5 * np.sin(fold)
        openness -= 0.95 * np.exp(-(1 + np.cos(fold)) / 0.06)
    up = np.sqrt(np.clip(1 - tilt[0] ** 2 - tilt[1] ** 2, 0, 1))
    normals = np.dstack([cos * tilt[0] - sin * tilt[1], sin * tilt[0] + cos * tilt[1], up])
    return Surface(inside, normals, openness, np.searchsorted(thing.borders, along))


def _thing(paints: list[np.ndarray], rng: np.random.Generator) -> Thing:
    widths = rng.uniform(1, 2, len(paints))
    shape = str(rng.choice(SHAPES))
    gloss = 0.0 if shape == "cloth" else rng.uniform(0, 1.5)
    return Thing(shape, np.array(paints), 2 * np.cumsum(widths)[:-1] / widths.sum() - 1, gloss)


def _chroma(paints: np.ndarray, spectra: Spectra) -> np.ndarray:
    logs = np.log(paints @ (spectra.responses * _white()).T)
    return logs - logs.mean(axis=-1, keepdims=True)


@functools.cache
def _white() -> np.ndarray:
    return cie_daylight(5800)
