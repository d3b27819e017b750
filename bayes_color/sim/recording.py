"""Brackets, data sets and bags of the simulated site."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayes_color.hdr import Bracket
from bayes_color.io.annotations import write_classes
from bayes_color.io.bags import BagWriter
from bayes_color.io.bags.messages import bracket_message, header_at, image_message
from bayes_color.io.brackets import write_bracket
from bayes_color.io.formats.camera import save_camera
from bayes_color.io.formats.images import write_image
from bayes_color.io.sources import frame_name
from bayes_color.progress import Progress, silent
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site, SiteView

SHUTTER_TIMES = 1 / np.geomspace(60, 10_000, 14).round()
# In the shortest exposure, the brightest parts fill this much of the sensor's range.
_HIGHLIGHT_FILL = 0.3
# An ordinary camera puts the median at this much of its range.
_AUTO_EXPOSURE_FILL = 0.15
_BAG_DAY, _BAG_HOURS = 9, (7.0, 17.0)


class Moment(NamedTuple):
    """When a frame is taken, and in what weather."""

    day: int
    hour: float
    overcast: bool = False

    @property
    def name(self) -> str:
        """The frame's stem in a data set."""
        hours, minutes = divmod(round(60 * self.hour), 60)
        return f"day{self.day}_{hours:02d}{minutes:02d}{'_overcast' if self.overcast else ''}"


TRAINING_MOMENTS = (
    *(Moment(0, hour) for hour in np.linspace(6.75, 16.75, 9)),
    *(Moment(1, hour) for hour in np.linspace(7.25, 17.25, 6)),
    *(Moment(2, hour, overcast=True) for hour in np.linspace(7, 17, 6)),
)
OBJECT_MOMENTS = (Moment(3, 7.0), Moment(4, 12.0), Moment(5, 10.0, True), Moment(6, 18.72))
"""Low sun, high sun, cloud, and sky alone just after sunset: the canonical lights."""
TEST_MOMENTS = (*(Moment(7, hour) for hour in (7.5, 10.0, 13.0, 16.0)), Moment(8, 11.0, True))


def take_bracket(irradiance: np.ndarray, sensor: Sensor, rng: np.random.Generator) -> Bracket:
    """Fourteen exposures, with the iris set so that the shortest holds the highlights."""
    highlight = np.percentile(irradiance[::4, ::4], 99.9)
    f_number = float(np.clip(np.sqrt(highlight * SHUTTER_TIMES[-1] / _HIGHLIGHT_FILL), 1.8, 28))
    f_number = round(f_number, 1)
    frames = [sensor.expose(irradiance, t, f_number=f_number, rng=rng) for t in SHUTTER_TIMES]
    return Bracket(frames, SHUTTER_TIMES, f_numbers=[f_number] * len(frames))


def write_datasets(folder: Path, site: Site, progress: Progress = silent) -> None:
    """Write ``train/`` (a few patches), ``objects/`` and ``test/`` (every pixel labelled)."""
    sensor, rng = Sensor(), np.random.default_rng(site.seed)
    sets = {"train": TRAINING_MOMENTS, "objects": OBJECT_MOMENTS, "test": TEST_MOMENTS}
    for name, moments in sets.items():
        root = folder / name
        classes = site.objects if name == "objects" else site.materials
        _describe(root, classes, sensor, site.objects if name == "test" else ())
        for moment in progress(moments, f"Rendering {name}"):
            view = site.render(
                moment.hour, moment.day, overcast=moment.overcast, objects=name != "train"
            )
            write_bracket(root / "images" / moment.name, take_bracket(view.irradiance, sensor, rng))
            if name == "objects":
                write_image(root / "labels" / f"{moment.name}.png", view.objects)
            elif name == "test":
                _write_truth(root, moment.name, view)
    write_image(folder / "train" / "labels.png", site.training_patches())


def write_day(
    folder: Path, site: Site, storage: str, count: int, brackets: bool, progress: Progress = silent
) -> None:
    """Write the bag ``day/``, from morning to evening, and every pixel's labels in ``truth/``."""
    sensor, rng, truth = Sensor(), np.random.default_rng(site.seed), folder / "truth"
    _describe(truth, site.materials, sensor, site.objects)
    topic = "/bracket" if brackets else "/image_raw"
    with contextlib.closing(BagWriter(folder / "day", storage)) as bag:
        for hour in progress(np.linspace(*_BAG_HOURS, count).tolist(), "Rendering a day"):
            view, nanoseconds = site.render(hour, _BAG_DAY), round(3600 * hour) * 10**9
            header = header_at(nanoseconds, "camera_optical")
            if brackets:
                message = bracket_message(take_bracket(view.irradiance, sensor, rng), header)
            else:
                time = _AUTO_EXPOSURE_FILL / np.median(view.irradiance)
                message = image_message(sensor.expose(view.irradiance, time, rng=rng), header)
            bag.write(topic, message, nanoseconds)
            _write_truth(truth, frame_name("day", topic, nanoseconds), view)


def _describe(
    root: Path, classes: Sequence[str], sensor: Sensor, objects: Sequence[str] = ()
) -> None:
    write_classes(root / "classes.txt", classes)
    save_camera(root / "camera.yaml", sensor.camera_model())
    if objects:
        write_classes(root / "objects.txt", objects)


def _write_truth(root: Path, name: str, view: SiteView) -> None:
    images = {"labels": view.materials, "lights": view.lights, "objects": view.objects}
    for kind, ids in images.items():
        write_image(root / kind / f"{name}.png", ids)
