"""Fills Numba's cache at set-up, by running each stage once on a tiny simulated site."""

import multiprocessing
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from bayes_color import ground, hdr
from bayes_color.draw.tone_map import tone_map
from bayes_color.labels import LabelledFrame
from bayes_color.materials.training import train
from bayes_color.objects.acquisition import acquire_dataset
from bayes_color.recognition import Recognizer
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site

SITE, SENSOR = Site((120, 160)), Sensor()
CAMERA = SENSOR.camera_model()


def frames(kind: str, hours: Iterable[float]) -> list[LabelledFrame]:
    views, rng = [SITE.render(hour) for hour in hours], np.random.default_rng(0)
    photos = (SENSOR.expose(v.irradiance, 0.15 / np.median(v.irradiance), rng=rng) for v in views)
    return [
        LabelledFrame(str(index), CAMERA.linearize(photo), getattr(view, kind))
        for index, (view, photo) in enumerate(zip(views, photos, strict=True))
    ]


def objects() -> None:
    Recognizer(objects=acquire_dataset(frames("objects", [12]), SITE.objects, CAMERA)).warm_up()


def materials() -> None:
    Recognizer(train(frames("materials", range(7, 18)), SITE.materials, CAMERA)[0]).warm_up()


def the_rest() -> None:
    hdr.warm_up()
    ground.warm_up()
    tone_map(frames("materials", [12])[0].radiance)


if __name__ == "__main__":
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        for job in [pool.submit(part) for part in (objects, materials, the_rest)]:
            job.result()
