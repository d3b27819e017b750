"""Models and frames for timing: real street photos, with known objects pasted on."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import REAL_DATA
from tabletop import LIGHTS, Tabletop

from bayes_color import io
from bayes_color.hdr import Bracket, CameraModel
from bayes_color.materials.training import train
from bayes_color.objects import ObjectDatabase
from bayes_color.objects.acquisition import acquire_object

STREET = REAL_DATA / "street"
_PAN_FRAMES = 10


def teach(folder: Path) -> dict[str, Path]:
    """Write street's three materials and 51 simulated objects, both through the sRGB camera."""
    photos, table = io.Dataset(STREET / "train"), Tabletop()
    objects = ObjectDatabase(camera=photos.camera)
    for label, name in enumerate(table.names, start=1):
        for light in LIGHTS:
            shots = (photos.camera.linearize(s.photo) for s in table.teaching_shots(label, light))
            objects = acquire_object(objects, *shots, name, light)[0]
    files = {"scene": folder / "scene.npz", "objects": folder / "objects.yaml"}
    io.save_scene(files["scene"], train(photos, photos.classes, photos.camera)[0])
    io.save_objects(files["objects"], objects)
    return files


def video(size: tuple[int, int], count: int, objects: bool = False) -> Iterator[np.ndarray]:
    """Frames of (width, height) that pan over test photos, with a cut at every tenth."""
    paths = sorted((STREET / "test" / "images").iterdir())
    table = Tabletop()
    for index in range(count):
        photo, step = divmod(index, _PAN_FRAMES)
        frame = io.read_photo(paths[photo * 5 % len(paths)])
        frame = cv2.resize(frame[:, 2 * step : 2 * (step - _PAN_FRAMES)], size)
        if objects:
            if step == 0:
                shot = table.scene(photo)
                is_object = cv2.resize(shot.labels, size, interpolation=cv2.INTER_NEAREST) > 0
                things = cv2.resize(shot.photo, size)
            frame[is_object] = things[is_object]
        yield frame


def bracket_of(frame: np.ndarray) -> Bracket:
    """A frame as 14 exposures, each half a stop longer than the last."""
    times, rng = 2 ** np.arange(-4.5, 2.5, 0.5, np.float32), np.random.default_rng(0)
    light = CameraModel.srgb().linearize(frame).mean
    codes = (_srgb_codes(light * t) + rng.standard_normal(light.shape, np.float32) for t in times)
    return Bracket([np.clip(values, 0, 255).round().astype(np.uint8) for values in codes], times)


def _srgb_codes(light: np.ndarray) -> np.ndarray:
    return 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
