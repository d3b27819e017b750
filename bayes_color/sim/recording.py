"""Brackets and data sets of the simulated site."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayes_color.hdr import Bracket
from bayes_color.io.brackets import write_bracket
from bayes_color.io.camera_file import save_camera
from bayes_color.io.images import write_image
from bayes_color.progress import Progress, silent
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site

SHUTTER_TIMES = 1 / np.geomspace(60, 10_000, 14).round()
# In the shortest exposure, the brightest parts fill this much of the sensor's range.
_HIGHLIGHT_FILL = 0.3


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
        _write_classes(root, site.objects if name == "objects" else site.materials)
        save_camera(root / "camera.yaml", sensor.camera_model())
        for moment in progress(moments, f"Rendering {name}"):
            view = site.render(
                moment.hour, moment.day, overcast=moment.overcast, objects=name != "train"
            )
            write_bracket(root / "images" / moment.name, take_bracket(view.irradiance, sensor, rng))
            truth = {
                "train": {},
                "objects": {"labels": view.objects},
                "test": {"labels": view.materials, "lights": view.lights, "objects": view.objects},
            }
            for kind, ids in truth[name].items():
                write_image(root / kind / f"{moment.name}.png", ids)
    write_image(folder / "train" / "labels.png", site.training_patches())


def _write_classes(root: Path, names: Sequence[str]) -> None:
    root.mkdir(parents=True, exist_ok=True)
    (root / "classes.txt").write_text("\n".join(names) + "\n", encoding="utf-8")
