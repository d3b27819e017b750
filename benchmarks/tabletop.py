"""Known objects among clutter on a table, rendered from spectra, with the truth.

Each light has its own direction and fall-off, so their mixture changes across the frame, around
each shape and in each shadow. Highlights, light bounced off the table, mottled paint, daylights
that were never taught and a noisy 8-bit camera are all foreign to the recogniser's model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import tabletop_things as things

from bayes_color.objects import ObjectDatabase
from bayes_color.objects.acquisition import acquire_object
from bayes_color.radiance import Radiance
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.spectra import Spectra, lamp, paints

_LAMPS = {"tungsten": "A", "fluorescent": "FL2"}
_DAYLIGHTS = {"low_sun": 4500, "daylight": 6500, "blue_sky": 12000}
LIGHTS = (*_LAMPS, *_DAYLIGHTS)
"""Matas's five canonical lights."""
# The share of each light that the room scatters, and of that, the share that the table tints.
_AMBIENT, _BOUNCE = 0.25, 0.3
_SHININESS = 60
_LENS_BLUR_PIXELS = 0.7
_CLOSEST = 0.72
_COPY = 0.12

Box = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Shot:
    """One frame.

    Attributes:
        photo: uint8 RGB, and `radiance` its linear form.
        labels: (H, W) ids of the known objects.
        boxes: The id and the visible (x, y, width, height) of each one.
    """

    photo: np.ndarray
    radiance: Radiance
    labels: np.ndarray
    boxes: tuple[tuple[int, Box], ...]

    def score(self, found: Sequence[tuple[int, Box]]) -> tuple[int, int, int]:
        """Right, false and missed: a box is right at an IoU of a half with one of the same id."""
        left = list(self.boxes)
        for label, box in found:
            overlaps = [_iou(box, truth) * (label == other) for other, truth in left]
            if max(overlaps, default=0) >= 0.5:
                del left[int(np.argmax(overlaps))]
        right = len(self.boxes) - len(left)
        return right, len(found) - right, len(left)


@dataclass(frozen=True, eq=False)
class _Source:
    spectrum: np.ndarray
    direction: np.ndarray
    strength: np.ndarray


class Tabletop:
    """A set of known objects. The same arguments always give the same shots."""

    def __init__(self, count: int = 51, seed: int = 0, spectra: Spectra | None = None) -> None:
        self.seed, self.spectra = seed, spectra or Spectra.built_in()
        self.things = things.known_things(count, self.spectra, np.random.default_rng(seed))
        self.names = tuple(f"{t.shape}_{label}" for label, t in enumerate(self.things, start=1))
        self._sensor = Sensor()
        self.camera = self._sensor.camera_model()
        self._lights = {name: lamp(kind) for name, kind in _LAMPS.items()}
        self._lights |= {name: self.spectra.daylight(k) for name, k in _DAYLIGHTS.items()}

    def teaching_shots(self, label: int, light: str) -> tuple[Shot, Shot]:
        """A grey backdrop with one object on it, and without it, under one canonical light."""
        shape = (120, 160)
        rng = np.random.default_rng([self.seed, 1, label, LIGHTS.index(light)])
        source = _source(self._lights[light], shape, rng.uniform(0, 2 * np.pi), 0.2, rng)
        table = _backdrop(shape, rng)
        placed = [(label, self.things[label - 1], 80, 60, 40)]
        return self._render(table, placed, [source], rng), self._render(table, [], [source], rng)

    def alone(self, label: int, index: int = 0, shape: tuple[int, int] = (240, 320)) -> Shot:
        """One object on the backdrop that it was taught on, between two lights."""
        rng = np.random.default_rng([self.seed, 3, label, index])
        placed = [(label, self.things[label - 1], *_scatter(1, shape, rng)[0])]
        return self._render(_backdrop(shape, rng), placed, self._two_sources(shape, rng), rng)

    def teach(
        self, lights: Sequence[str] = LIGHTS, database: ObjectDatabase | None = None
    ) -> ObjectDatabase:
        """Acquire each object that the database lacks under each of the lights."""
        database = database or ObjectDatabase(camera=self.camera)
        for label, name in list(enumerate(self.names, start=1))[len(database.objects) :]:
            for light in lights:
                shot, empty = self.teaching_shots(label, light)
                database = acquire_object(database, shot.radiance, empty.radiance, name, light)[0]
        return database

    def scene(
        self,
        index: int,
        labels: Sequence[int] | None = None,
        clutter: int = 12,
        shape: tuple[int, int] = (480, 640),
    ) -> Shot:
        """Objects and clutter on an untaught table and mat, between two lights.

        Args:
            labels: The known objects to show. By default 5 to 10, some of them copies.
        """
        rng = np.random.default_rng([self.seed, 2, index])
        if labels is None:
            drawn = rng.permutation(len(self.things))[: rng.integers(5, 11)] + 1
            labels = np.where(rng.random(len(drawn)) < _COPY, drawn[0], drawn).tolist()
        sources = self._two_sources(shape, rng)
        mat = np.zeros(shape, int)
        top, left = rng.integers(np.array(shape) // 2)
        mat[top : top + shape[0] // 2, left : left + shape[1] // 2] = 1
        cover = np.array([things.dull_paint(self.spectra, rng) for _ in range(2)])
        items = [(label, self.things[label - 1]) for label in labels]
        items += [(0, things.clutter(self.spectra, rng)) for _ in range(clutter)]
        places = _scatter(len(items), shape, rng)
        shuffled = (items[index] for index in rng.permutation(len(items)))
        placed = [(k, thing, *place) for (k, thing), place in zip(shuffled, places, strict=True)]
        return self._render((cover, mat, _mottle(shape, 0.08, rng)), placed, sources, rng)

    def _two_sources(self, shape: tuple[int, int], rng: np.random.Generator) -> list[_Source]:
        azimuth = rng.uniform(0, 2 * np.pi)
        sides = azimuth, azimuth + rng.uniform(0.6, 1.4) * np.pi
        spectra = [self._spectrum(name, rng) for name in rng.choice(LIGHTS, 2, replace=False)]
        return [
            _source(spectrum * rng.uniform(0.6, 1.6), shape, side, rng.uniform(0.4, 1.2), rng)
            for spectrum, side in zip(spectra, sides, strict=True)
        ]

    def _spectrum(self, name: str, rng: np.random.Generator) -> np.ndarray:
        if name in _LAMPS:
            return self._lights[name]
        return self.spectra.daylight(1e6 / (1e6 / _DAYLIGHTS[name] + rng.uniform(-25, 25)))

    def _render(
        self,
        table: tuple[np.ndarray, np.ndarray, np.ndarray],
        placed: Sequence[tuple[int, things.Thing, int, int, int]],
        sources: Sequence[_Source],
        rng: np.random.Generator,
    ) -> Shot:
        reflectances, paint, texture = table[0], table[1].copy(), table[2].copy()
        shape = paint.shape
        normals = np.zeros((*shape, 3), np.float32)
        normals[..., 2] = 1
        openness, gloss = np.ones(shape, np.float32), np.zeros(shape, np.float32)
        visible = np.ones((len(sources), *shape), np.float32)
        owners = np.zeros(shape, np.uint8)
        for number, (_, thing, x, y, radius) in enumerate(placed, start=1):
            surface = things.surface_of(thing, radius, rng)
            window, inside = (
                np.s_[y - radius : y + radius + 1, x - radius : x + radius + 1],
                surface.inside,
            )
            outline = np.zeros(shape, np.float32)
            outline[window] = inside
            for source, seen in zip(sources, visible, strict=True):
                dx, dy = -0.35 * radius * source.direction[:2] / source.direction[2]
                shadow = cv2.warpAffine(outline, np.array([[1, 0, dx], [0, 1, dy]]), shape[::-1])
                seen *= 1 - cv2.blur(shadow, (radius // 4 + 1,) * 2)
                seen[window][inside] = 1
            paint[window][inside] = len(reflectances) + surface.patches[inside]
            reflectances = np.concatenate([reflectances, thing.paints])
            texture[window][inside] = _mottle(inside.shape, 0.03, rng)[inside]
            normals[window][inside] = surface.normals[inside]
            openness[window][inside] = surface.openness[inside]
            gloss[window][inside], owners[window][inside] = thing.gloss, number

        irradiance = np.zeros((*shape, 3), np.float32)
        downward = (1 - normals[..., 2]) / 2
        for source, seen in zip(sources, visible, strict=True):
            responses = (self.spectra.responses * source.spectrum).T
            direct = (1 - _AMBIENT) * seen * np.maximum(normals @ source.direction, 0)
            half = source.direction + np.array([0, 0, 1])
            mirror = np.maximum(normals @ (half / np.linalg.norm(half)), 0) ** _SHININESS
            bounced = _BOUNCE * (downward + 0.1 * (owners > 0))
            terms = (
                ((reflectances @ responses)[paint], texture * (direct + _AMBIENT * (1 - downward))),
                ((reflectances * reflectances[0] @ responses)[paint], texture * bounced * 3),
                (responses.sum(axis=0), gloss * (seen * mirror + 0.004)),
            )
            for colours, shading in terms:
                irradiance += colours * (source.strength * openness * shading)[..., None]
        irradiance = cv2.GaussianBlur(irradiance, (0, 0), _LENS_BLUR_PIXELS)
        exposure = rng.uniform(0.6, 1.0) / np.percentile(irradiance[::3, ::3].max(axis=2), 99)
        photo = self._sensor.expose(irradiance, exposure, rng=rng)
        labels = np.array([0, *(item[0] for item in placed)], np.uint8)
        boxes = tuple(
            (int(labels[number]), cv2.boundingRect((owners == number).view(np.uint8)))
            for number in np.flatnonzero(labels)
        )
        return Shot(photo, self.camera.linearize(photo), labels[owners], boxes)


def _iou(first: Box, second: Box) -> float:
    corners = np.array([first[:2], second[:2]])
    sides = np.array([first[2:], second[2:]])
    shared = ((corners + sides).min(axis=0) - corners.max(axis=0)).clip(0).prod()
    return float(shared / (sides.prod(axis=1).sum() - shared))


def _source(
    spectrum: np.ndarray,
    shape: tuple[int, int],
    azimuth: float,
    nearness: float,
    rng: np.random.Generator,
) -> _Source:
    """A light off to one side, which falls off with the square of the distance."""
    elevation = np.radians(rng.uniform(40, 65))
    direction = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
    y, x = (np.indices(shape) - np.array(shape)[:, None, None] / 2) * (nearness / shape[1])
    squares = (direction[0] - x) ** 2 + (direction[1] - y) ** 2 + direction[2] ** 2
    return _Source(spectrum, direction, (1 / squares).astype(np.float32))


def _backdrop(
    shape: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return paints()["neutral 6.5"][None], np.zeros(shape, int), _mottle(shape, 0.02, rng)


def _mottle(shape: tuple[int, ...], spread: float, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((shape[0] // 6 + 2, shape[1] // 14 + 2), np.float32)
    return np.exp(spread * cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))


def _scatter(
    count: int, shape: tuple[int, int], rng: np.random.Generator
) -> list[tuple[int, int, int]]:
    """Centres and radii. Things may touch and partly hide each other, more so when it is full."""
    places: list[tuple[int, int, int]] = []
    closest = _CLOSEST
    while len(places) < count:
        radius = round(rng.uniform(0.06, 0.13) * min(shape))
        y, x = rng.integers(radius, np.array(shape) - radius).tolist()
        if all(np.hypot(x - u, y - v) > closest * (radius + r) for u, v, r in places):
            places.append((x, y, radius))
        closest *= 0.9999
    return places
