import pytest
from hdr_measures import shoot, wide_scene

from bayes_color.hdr import calibrate
from bayes_color.sim.sensor import Sensor


@pytest.fixture(scope="session")
def scene():
    """Eleven stops of coloured texture."""
    return wide_scene((120, 160))


@pytest.fixture(scope="session")
def true_camera():
    return Sensor().camera_model()


@pytest.fixture(scope="session")
def steady(scene):
    """Fourteen exposures of the scene."""
    return shoot(scene, Sensor())


@pytest.fixture(scope="session")
def calibrated(steady):
    return calibrate(steady)
