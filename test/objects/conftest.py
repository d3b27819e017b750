from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from bayes_color.boxes import Boxes, centres_and_sides
from bayes_color.hdr import CameraModel
from bayes_color.io import write_image
from bayes_color.labels import LabelledFrame
from bayes_color.objects import ObjectDatabase, ObjectFinder
from bayes_color.objects.acquisition import acquire, acquire_object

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


class Yard:
    """Striped cones and balls on mottled ground, among bars and blobs of the same paints."""

    classes, camera = ("cone", "ball"), Studio.camera

    def frame(self, seed, things=None, shape=(240, 320)):
        """Each thing is a label, the x and y of its centre, and its height."""
        rng = np.random.default_rng(seed)
        coarse = np.exp(rng.normal(0, 0.12, (12, 16, 1))) * rng.uniform(0.2, 0.3, 3)
        albedo = cv2.resize(np.float32(coarse), shape[::-1], interpolation=cv2.INTER_CUBIC)
        if things is None:
            places = rng.permutation([(x, y) for x in (40, 120, 200, 280) for y in (45, 120, 195)])
            heights = np.exp(rng.uniform(np.log(12), np.log(60), 4))
            things = [(1 + i % 2, *places[i], heights[i]) for i in range(4)]
            for (x, y), paint in zip(places[4:], ("orange", "green", "blue"), strict=False):
                dx, dy = rng.normal(0, 14, 2).astype(int)
                cv2.line(albedo, (x - dx, y - dy), (x + dx, y + dy), PAINTS[paint], 3)
        corners = []
        for label, x, y, height in things:
            half = np.array([0.3 if label == 1 else 0.5, 0.5]) * height
            corners.append(np.r_[-half, half] + np.tile((x, y), 2))
            v, u = (np.indices(shape) + 0.5 - np.reshape((y, x), (2, 1, 1))) / height
            if label == 1:
                inside = (np.abs(v) < 0.5) & (np.abs(u) < 0.19 + 0.22 * v)
                albedo[inside] = PAINTS["orange"]
                albedo[inside & (np.abs(v) < 0.12)] = PAINTS["white"]
            else:
                inside = u**2 + v**2 < 0.25
                albedo[inside] = (0.8 - u - 0.5 * v)[inside, None] * PAINTS["green"]
        light = rng.dirichlet([1] * 3) @ np.array([*LIGHTS.values()]) * rng.uniform(0.4, 1)
        photo = Studio().photo(albedo, light, seed=seed)
        boxes = Boxes(np.array(corners), [thing[0] for thing in things])
        return photo, LabelledFrame(f"{seed:04d}", self.camera.linearize(photo), boxes=boxes)

    def frames(self, seeds):
        return [self.frame(seed)[1] for seed in seeds]

    def write(self, root, seeds):
        """As a YOLO data set."""
        for folder in ("images", "labels"):
            (root / folder).mkdir(parents=True)
        (root / "classes.txt").write_text("\n".join(self.classes))
        for photo, frame in map(self.frame, seeds):
            write_image(root / "images" / f"{frame.name}.png", photo)
            rows = np.hstack(centres_and_sides(frame.boxes.corners)) / (320, 240, 320, 240)
            rows = np.c_[frame.boxes.labels - 1, rows]
            np.savetxt(root / "labels" / f"{frame.name}.txt", rows, ["%d", *["%.6f"] * 4])


@pytest.fixture(scope="session")
def yard():
    return Yard()


@pytest.fixture(scope="session")
def taught_yard(yard):
    """The database and the report from twelve boxed frames, with no backbone."""
    return acquire(yard.frames(range(12)), yard.classes, yard.camera, "none")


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
