from dataclasses import replace

import cv2
import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.labels import UNKNOWN, lit_or_shadow
from bayes_color.materials import MaterialOptions, classify
from bayes_color.radiance import Radiance

FORCED = MaterialOptions(detect_unknown=False)


@pytest.fixture(scope="module")
def unmapped(rig):
    return replace(rig.scene, site_map=None)


@pytest.fixture(params=["site map", "no map"])
def scene(request, rig, unmapped):
    return rig.scene if request.param == "site map" else unmapped


@pytest.mark.parametrize("hour", [7.5, 10.0, 13.0, 16.0])
def test_materials_and_shadows_on_another_day(rig, scene, error, hour):
    view = rig.view(hour, cars=True)
    found = classify(scene, rig.shoot(view.irradiance), FORCED)
    assert error(view.materials, found.materials) < 0.01
    assert error(view.lights, lit_or_shadow(found.lights, scene.lights)) < 0.05
    assert [light.name for light in found.illumination][1:] == ["shadow"]
    assert sum(light.share for light in found.illumination) == pytest.approx(1)


def test_an_overcast_frame_has_no_shadow(rig, scene):
    found = classify(scene, rig.shoot(rig.view(11.0, 8, overcast=True, cars=True).irradiance))
    assert [(light.name, light.share) for light in found.illumination] == [("overcast", 1)]
    assert (found.lights == scene.lights.index("overcast") + 1).all()


def test_road_marks_and_the_building_are_unknown_and_the_rest_is_not(rig, scene):
    view = rig.view(10.0)
    is_unknown = classify(scene, rig.shoot(view.irradiance)).materials == UNKNOWN
    assert is_unknown[view.materials == UNKNOWN].mean() > 0.85
    assert is_unknown[view.materials != UNKNOWN].mean() < 0.04


def through_jpeg(rig, irradiance):
    encoded = cv2.imencode(".jpg", rig.photo(irradiance), [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
    return rig.camera.linearize(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


CAMERAS = {
    "white balance": lambda rig, light: rig.shoot(light * np.float32([1.35, 1, 0.7])),
    "near black": lambda rig, light: rig.shoot(light, grey=0.015),
    "clipped": lambda rig, light: rig.shoot(light, grey=0.7),
    "haze": lambda rig, light: rig.shoot(light + 0.3 * light.mean()),
    "JPEG": through_jpeg,
}


@pytest.mark.parametrize("fault", CAMERAS)
def test_what_cameras_do_to_a_frame_changes_little(rig, scene, error, fault):
    view = rig.view(10.0)
    found = classify(scene, CAMERAS[fault](rig, view.irradiance), FORCED)
    assert error(view.materials, found.materials) < 0.02


def test_the_light_reports_the_cameras_gains(rig, scene):
    radiance, gains = rig.shoot(rig.view(13.0).irradiance), np.float32([0.6, 0.5, 0.4])
    scaled = Radiance(radiance.mean * gains, radiance.variance * gains**2)
    before, after = (classify(scene, one).illumination[0].colour for one in (radiance, scaled))
    assert np.divide(after, before) == pytest.approx(gains, rel=0.08)


def test_a_pan_from_grass_to_pavement_is_labelled_all_the_way(rig, unmapped):
    view, previous = rig.view(13.0), None
    for top in [*range(0, 56, 4), 24, 0]:
        crop = np.s_[top : top + 32, 2:34]
        radiance = rig.shoot(view.irradiance[crop])
        previous = classify(unmapped, radiance, FORCED, previous)
        for found in (previous, classify(unmapped, radiance, FORCED)):
            assert (found.materials == view.materials[crop]).mean() > 0.95, top


def test_a_stream_carries_the_light_and_recovers_at_once_from_a_cut(rig, scene):
    noon = rig.shoot(rig.view(13.0).irradiance)
    carried = classify(scene, noon, previous=classify(scene, noon))
    assert carried.state.age == 1
    assert (carried.materials == classify(scene, noon).materials).mean() > 0.995
    for cut in (rig.view(7.5).irradiance, rig.view(11.0, 8, overcast=True).irradiance):
        after, alone = (classify(scene, rig.shoot(cut), previous=p) for p in (carried, None))
        assert np.array_equal(after.materials, alone.materials)
        assert np.array_equal(after.lights, alone.lights)


def test_priors_rule_out_a_material(rig, scene):
    options = MaterialOptions(detect_unknown=False, material_priors={"pavement": 0})
    assert (classify(scene, rig.shoot(rig.view(13.0).irradiance), options).materials == 1).all()


@pytest.mark.parametrize(
    ("hour", "has_shadow"), [(23, False), (3, False), (12, True), (None, True)]
)
def test_light_priors_follow_the_time_of_day(rig, scene, hour, has_shadow):
    priors = {f"{name}@19-6": 0 for name in scene.lights if "sun" in name}
    options = MaterialOptions(light_priors=priors, hour=hour)
    found = classify(scene, rig.shoot(rig.view(10.0).irradiance), options)
    assert ("shadow" in [light.name for light in found.illumination]) == has_shadow


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"material_priors": {"water": 1}}, "no material 'water'"),
        ({"material_priors": {"pavement": -1}}, "0 or more"),
        ({"material_priors": {"pavement": 0, "vegetation": 0}}, "every material"),
        ({"light_priors": {"sun@19-30": 0}, "hour": 1}, "from 0 to 24"),
        ({"light_priors": {"moon": 1}}, "no light 'moon'"),
        ({"hour": 25}, "from 0 to 24"),
    ],
)
def test_bad_priors_are_named(rig, options, cause):
    with pytest.raises(InputError, match=cause):
        classify(rig.scene, rig.frames[0].radiance, MaterialOptions(**options))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (37, 1), (3, 5), (240, 320), (241, 323)])
@pytest.mark.parametrize("content", ["black", "white", "noise", "huge"])
def test_any_frame_gets_labels_in_range(rig, shape, content):
    codes = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    if content in ("black", "white"):
        codes[:] = 255 * (content == "white")
    radiance = rig.camera.linearize(codes)
    if content == "huge":
        radiance = Radiance(radiance.mean * 1e12, np.zeros_like(radiance.mean))
    found = classify(rig.scene, radiance, previous=classify(rig.scene, radiance))
    assert found.materials.shape == found.lights.shape == found.confidence.shape == shape
    assert found.materials.max() <= 2
    assert 1 <= found.lights.min() <= found.lights.max() <= len(rig.scene.lights)
    assert np.isfinite([light.colour for light in found.illumination]).all()


def test_edges_stay_sharp_at_twice_the_trained_size(rig, scene, error):
    view = rig.view(13.0)
    large = cv2.resize(view.irradiance, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    truth = view.materials.repeat(2, axis=0).repeat(2, axis=1)
    assert error(truth, classify(scene, rig.shoot(large), FORCED).materials) < 0.005


def test_confidence_is_the_share_that_is_right(rig, scene):
    view = rig.view(10.0, cars=True)
    found = classify(scene, rig.shoot(view.irradiance))
    is_right, is_sure = found.materials == view.materials, found.confidence > 230
    assert found.confidence.mean() / 255 == pytest.approx(is_right.mean(), abs=0.04)
    assert is_right[is_sure].mean() > 0.98 > is_right[~is_sure].mean()
