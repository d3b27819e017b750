import numpy as np
import pytest

from bayes_color.io import write_image
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of three 200x150 views, with lawn above row 25 and pavement from row 45 to 100."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for seed in range(3):
        light = Site((240, 320), seed).render(10 + seed, cars=False).irradiance
        light = np.ascontiguousarray(light[20:170, 15 * seed : 15 * seed + 200])
        write_image(
            folder / f"{seed}.png", Sensor().expose(light, 0.15 / np.median(light), rng=rng)
        )
    return folder
