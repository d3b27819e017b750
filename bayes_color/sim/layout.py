"""What stands where on the simulated site: a car park between lawns, seen from above.

Lengths are in metres, x to the east and y to the south. The view is 32 m by 24 m.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.sim.spectra import Spectra, paints

WIDTH, DEPTH = 32.0, 24.0
MATERIALS = ("vegetation", "pavement")
VEGETATION, PAVEMENT = 1, 2
_OBJECT_PAINTS = {
    "red_barrel": ("red",),
    "orange_crate": ("orange",),
    "blue_yellow_bin": ("blue", "yellow"),
    "cyan_magenta_case": ("cyan", "magenta"),
}
OBJECTS = tuple(_OBJECT_PAINTS)
_CAR_PAINTS = ("white 9.5", "neutral 6.5", "neutral 5", "black 2", "blue sky", "dark skin")
_BAY_EDGES = np.arange(4.0, 28.1, 3.0)
_TREES = ((3.5, 21.0, 2.3), (13.0, 21.8, 2.0), (22.0, 20.8, 2.6), (16.0, 2.4, 1.9))
# Where each street lamp hangs (x, y, height), and its CIE illuminant: sodium, sodium and LED.
LAMPS = (((6.0, 12.0, 7.0), "HP1"), ((17.0, 6.0, 7.0), "HP1"), ((27.0, 16.0, 7.0), "LED-B3"))
# Left, top, right and bottom of the patches that a user would label. No car parks on them.
_PATCHES = (
    (VEGETATION, (2.0, 1.0, 8.0, 4.0)),
    (VEGETATION, (16.0, 19.3, 19.0, 23.0)),
    (VEGETATION, (20.8, 19.6, 23.2, 22.0)),
    (PAVEMENT, (2.0, 15.2, 12.0, 17.2)),
    (PAVEMENT, (19.0, 15.2, 30.0, 17.2)),
)


@dataclass(eq=False)
class Layout:
    """Maps of the site, (H, W) each: `reflectance` holds a spectrum a pixel."""

    x: np.ndarray
    y: np.ndarray
    reflectance: np.ndarray
    height: np.ndarray
    materials: np.ndarray
    objects: np.ndarray

    def rectangle(self, left: float, top: float, right: float, bottom: float) -> np.ndarray:
        """The mask of a rectangle."""
        return (self.x >= left) & (self.x < right) & (self.y >= top) & (self.y < bottom)

    def paint(self, mask: np.ndarray, reflectance: np.ndarray) -> None:
        """Cover an area with something that is no known material."""
        self.reflectance[mask] = reflectance
        self.materials[mask] = UNKNOWN


def fixed_layout(shape: tuple[int, int], spectra: Spectra, rng: np.random.Generator) -> Layout:
    """The part of the site that never moves: ground, road marks, trees and a building."""
    y, x = np.indices(shape, np.float32) + 0.5
    x, y = x * (WIDTH / shape[1]), y * (DEPTH / shape[0])
    verge = 0.15 * _noise(shape, 1.5, rng)
    paved = (y > 5.5 + verge) & (y < 18.0 + verge)
    plants = _mixture(shape, spectra.vegetation, 0.2, rng)
    reflectance = np.where(paved[..., None], _mixture(shape, spectra.pavement, 0.06, rng), plants)
    height = np.where(paved, 0, 0.012 * _noise(shape, 0.2, rng)).astype(np.float32)
    materials = np.where(paved, PAVEMENT, VEGETATION).astype(np.uint8)
    layout = Layout(x, y, reflectance, height, materials, np.zeros(shape, np.uint8))

    for edge in _BAY_EDGES:
        layout.paint(
            layout.rectangle(edge - 0.1, 6.2, edge + 0.1, 11.2), 0.8 * paints()["white 9.5"]
        )
    for start in np.arange(1.0, WIDTH, 4.0):
        layout.paint(layout.rectangle(start, 14.4, start + 2, 14.65), 0.8 * paints()["white 9.5"])
    building = layout.rectangle(24.0, 0.0, WIDTH, 3.5)
    layout.paint(building, paints()["dark skin"])
    height[building] = 4.0
    leaves = 0.04 * _noise(shape, 0.4, rng)
    for centre_x, centre_y, radius in _TREES:
        dome = 1 - ((x - centre_x) ** 2 + (y - centre_y) ** 2) / radius**2 + 2 * leaves
        crown = dome > 0
        height[crown] = 4.5 + 0.5 * radius * np.sqrt(dome[crown])
        reflectance[crown], materials[crown] = 0.8 * plants[crown], VEGETATION
    return layout


def park_cars(layout: Layout, rng: np.random.Generator) -> None:
    """Fill about a third of the bays."""
    for edge in _BAY_EDGES[:-1]:
        x, y = edge + 1.5 + rng.uniform(-0.2, 0.2), 8.7 + rng.uniform(-0.3, 0.3)
        paint = paints()[rng.choice(_CAR_PAINTS)]
        if rng.random() < 0.35:
            body = _place(layout, x, y, (0.9, 2.1), 1.4, squareness=6)
            layout.paint(body, paint)
            for top, bottom in ((-1.1, -0.5), (1.0, 1.4)):
                window = layout.rectangle(x - 0.7, y + top, x + 0.7, y + bottom)
                layout.paint(window, paints()["black 2"])


def place_objects(layout: Layout, rng: np.random.Generator) -> None:
    """Stand each known object somewhere in the lane, apart from the others."""
    for label, slot in enumerate(rng.permutation(len(OBJECTS)), start=1):
        x, y = 4 + 7.5 * slot + rng.uniform(-2, 2), rng.uniform(12.3, 13.4)
        names = _OBJECT_PAINTS[OBJECTS[label - 1]]
        body = _place(layout, x, y, (0.7 * len(names), 0.7), 1.0, squareness=2 * label)
        layout.objects[body] = label
        layout.paint(body, paints()[names[0]])
        layout.paint(body & (layout.x > x), paints()[names[-1]])


def training_patches(layout: Layout) -> np.ndarray:
    """A label image of a few rectangles, as a user would paint it."""
    labels = np.full_like(layout.materials, UNLABELLED)
    for label, corners in _PATCHES:
        labels[layout.rectangle(*corners) & (layout.materials == label)] = label
    return labels


def _place(
    layout: Layout, x: float, y: float, radii: tuple[float, float], top: float, squareness: int
) -> np.ndarray:
    """Raise a body with a curved top, and return its mask."""
    reach = ((layout.x - x) / radii[0]) ** squareness + ((layout.y - y) / radii[1]) ** squareness
    body = reach < 1
    layout.height[body] = top - 0.15 * reach[body]
    return body


def _mixture(
    shape: tuple[int, int], choices: np.ndarray, grain: float, rng: np.random.Generator
) -> np.ndarray:
    """Six of the spectra in drifts and speckles, with a fine grain in brightness."""
    chosen = choices[rng.choice(len(choices), 6, replace=len(choices) < 6)].astype(np.float32)
    weights = np.stack(
        [np.exp(1.2 * _noise(shape, 4.0, rng) + _noise(shape, 0.3, rng)) for _ in chosen], axis=-1
    )
    weights *= (np.exp(grain * _noise(shape, 0.1, rng)) / weights.sum(axis=-1))[..., None]
    return weights @ chosen


def _noise(shape: tuple[int, int], metres: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit spread, with features of the given size."""
    coarse = rng.standard_normal((round(DEPTH / metres), round(WIDTH / metres)), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
