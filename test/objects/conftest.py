from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from bayes_color.hdr import CameraModel
from bayes_color.objects import ObjectDatabase, ObjectFinder
from bayes_color.objects.acquisition import acquire_object

PAINTS = {
    "red": (0.6, 0.06, 0.05),
    "green": (0.08, 0.4, 0.1),
    "blue": (0.05, 0.12, 0.55),
    "yellow": (0.7, 0.6, 0.06),
    "orange": (0.7, 0.25, 0.04),
    "purple": (0.3, 0.07, 0.4),
    "cyan": (0.08, 0.45, 0.5),
    "white": (0.8, 0.8, 0.8),
    "grey": (0.3, 0.3, 0.3),
    "black": (0.03, 0.03, 0.03),
}
OBJECTS = {
    "tomato": ("red",),
    "lime": ("green",),
    "plum": ("purple",),
    "flag": ("blue", "yellow"),
    "kite": ("blue", "orange"),
    "cone": ("orange", "white", "orange"),
}
LIGHTS = {"noon": (1, 1, 1), "tungsten": (1.35, 0.95, 0.5), "sky": (0.72, 0.95, 1.35)}


class Studio:
    """Flat paints on a grey table, under lights that are plain channel gains."""

    paints, objects, lights = PAINTS, OBJECTS, LIGHTS
    camera = CameraModel.srgb()

    def albedo(self, things, shape=(240, 320), table="grey"):
        """Each thing is a name or some paints, in upright bands, and a box."""
        albedo = np.full((*shape, 3), PAINTS[table], np.float32)
        for name, (x, y, width, height) in things:
            bands = OBJECTS.get(name, name)
            for index, band in enumerate(bands):
                albedo[y : y + height, x + index * width // len(bands) : x + width] = PAINTS[band]
        return albedo

    def photo(self, albedo, light="noon", noise=0.004, seed=0):
        light = np.float32(LIGHTS[light] if isinstance(light, str) else light)
        linear = cv2.GaussianBlur(0.8 * albedo * light, (0, 0), 0.6)
        linear += (
            noise * np.sqrt(linear + 0.02) * np.random.default_rng(seed).normal(size=albedo.shape)
        )
        linear = linear.clip(0, 1)
        coded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        return np.round(255 * coded).astype(np.uint8)

    def shoot(self, things, light="noon", **options):
        return self.camera.linearize(self.photo(self.albedo(things, **options), light))

    def teach(self, lessons, database=None):
        database = database or ObjectDatabase()
        for name, light in lessons:
            shot, empty = (
                self.shoot(t, light, shape=(90, 120)) for t in ([(name, (30, 25, 60, 40))], [])
            )
            database = acquire_object(database, shot, empty, name, light)[0]
        return database


@pytest.fixture(scope="session")
def studio():
    return Studio()


@pytest.fixture(scope="session")
def database(studio):
    return studio.teach([(name, light) for name in OBJECTS for light in LIGHTS])


@pytest.fixture(scope="session")
def finder(database):
    return ObjectFinder(database)


@pytest.fixture(scope="session")
def still_life(studio):
    """One of each object, and two things that are none."""
    boxes = {
        name: (20 + 100 * (i % 3), 20 + 75 * (i // 3), 60, 44) for i, name in enumerate(OBJECTS)
    }
    strangers = [(("cyan",), (30, 175, 50, 40)), (("black",), (200, 175, 50, 40))]
    things = [*boxes.items(), *strangers]
    return SimpleNamespace(boxes=boxes, things=things, radiance=studio.shoot(things))
