import functools
from types import SimpleNamespace

import numpy as np
import pytest

from bayes_color.evaluation.measures import Confusion
from bayes_color.labels import LabelledFrame
from bayes_color.materials.training import train
from bayes_color.sim.recording import TRAINING_MOMENTS
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site


@pytest.fixture(scope="session")
def rig():
    """A simulated site through a camera with automatic exposure, and a scene taught on patches."""
    site, sensor = Site((240, 320), seed=1), Sensor()
    camera = sensor.camera_model()

    def photo(irradiance, grey=0.18):
        return sensor.expose(irradiance, grey / irradiance.mean(), rng=np.random.default_rng(0))

    def shoot(irradiance, grey=0.18):
        return camera.linearize(photo(irradiance, grey))

    @functools.cache
    def view(hour, day=7, overcast=False, cars=False):
        return site.render(hour, day, overcast=overcast, cars=cars, objects=False)

    patches = site.training_patches()
    views = [view(m.hour, m.day, m.overcast, True) for m in TRAINING_MOMENTS]
    frames = [
        LabelledFrame(moment.name, shoot(one.irradiance), patches)
        for moment, one in zip(TRAINING_MOMENTS, views, strict=True)
    ]
    scene, report = train(frames, site.materials, camera)
    return SimpleNamespace(**locals())


@pytest.fixture(scope="session")
def error():
    """The mean, over the known classes, of the share of pixels that are wrong."""

    def error(truth, given):
        confusion = Confusion()
        confusion.add(truth, given)
        return confusion.error()

    return error
