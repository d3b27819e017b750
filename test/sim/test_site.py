import numpy as np
import pytest

from bayes_color.labels import CAST_SHADOW, LIT, UNLABELLED
from bayes_color.sim.layout import PAVEMENT, VEGETATION
from bayes_color.sim.site import Site


@pytest.fixture(scope="module")
def site():
    return Site((240, 320))


def colour(view, material, light):
    return np.median(view.irradiance[(view.materials == material) & (view.lights == light)], axis=0)


def test_shadow_is_darker_and_bluer_and_a_low_sun_is_redder(site):
    noon, morning = site.render(12), site.render(7)
    sun, shade = colour(noon, PAVEMENT, LIT), colour(noon, PAVEMENT, CAST_SHADOW)
    low_sun = colour(morning, PAVEMENT, LIT)
    assert 3 < sun[1] / shade[1] < 10
    assert shade[2] / shade[0] > 1.2 * sun[2] / sun[0]
    assert low_sun[2] / low_sun[0] < sun[2] / sun[0]
    assert colour(noon, VEGETATION, LIT).argmax() == 1


def test_the_building_casts_the_shadow_that_trigonometry_gives(site):
    # At 9:00, 40 degrees north and declination 12, the sun is 0.69 east for 0.66 up.
    row = site.render(9, cars=False).lights[2]
    length = (1 + np.argmax(row[238::-1] == LIT)) / 10
    assert length == pytest.approx(4.0 * 0.6917 / 0.6635, abs=0.3)


def test_cloud_casts_no_shadow(site):
    assert (site.render(10, overcast=True).lights == LIT).all()


def test_views_repeat_and_days_differ(site):
    assert np.array_equal(site.render(9, 1).irradiance, Site((240, 320)).render(9, 1).irradiance)
    assert not np.array_equal(site.render(9, 1).objects, site.render(9, 2).objects)


def test_nothing_ever_stands_on_the_training_patches(site):
    patches = site.training_patches()
    painted = patches != UNLABELLED
    for day in range(8):
        view = site.render(8 + day, day, overcast=True)
        assert np.array_equal(view.materials[painted], patches[painted])
        assert set(np.unique(view.objects)) == {0, 1, 2, 3, 4}


def test_lamps_light_the_night_in_pools_of_their_own_colour(site):
    night = site.render(23, cars=False, objects=False).irradiance
    under_sodium, under_led, far_away = night[122, 62], night[160, 268], night[235, 5]
    assert under_sodium[0] > 4 * under_sodium[2]
    assert under_led[0] < 3 * under_led[2]
    assert under_sodium.mean() > 10 * far_away.mean()
    assert 500 < np.median(site.render(12).irradiance) / under_sodium.mean() < 10_000
