from dataclasses import replace

import cv2
import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.ground import free_pixels
from bayes_color.hdr import CameraModel
from bayes_color.radiance import Radiance
from bayes_color.recognition import Recognizer, Stream
from bayes_color.recognition.stream.events import EventRules

RNG = np.random.default_rng(0)


FAULTS = {
    "dark": lambda rig, light: rig.sensor.expose(light, 2e-4 / np.median(light), rng=RNG),
    "overexposed": lambda rig, light: rig.sensor.expose(light, 100 / np.median(light), rng=RNG),
    "covered": lambda rig, light: rig.expose(cv2.GaussianBlur(light, (0, 0), 60)),
    "monochrome": lambda rig, light: rig.expose(light)[..., [1, 1, 1]],
    "strange_light": lambda rig, light: rig.expose(light * np.float32([1.8, 0.7, 0.1])),
}


@pytest.fixture(scope="module")
def recognizer(taught_site):
    return Recognizer(taught_site.scene, taught_site.objects)


@pytest.fixture
def watch(recognizer):
    """Feeds photos to one stream, a second apart."""
    stream, clock = Stream(recognizer), iter(range(1000))
    return lambda photo: stream.recognize(recognizer.camera.linearize(photo), next(clock))


def assert_blind(result, state):
    assert result.validity == state
    assert all((getattr(result, k) == 255).all() for k in ("materials", "lights", "objects"))
    assert not result.confidence.any()
    assert not free_pixels(result.materials, result.confidence, [1, 2]).any()
    assert result.detections == result.events == ()


@pytest.mark.parametrize("state", FAULTS)
def test_a_blind_spell_frees_nothing_raises_no_event_and_ends(taught_site, watch, state):
    light = taught_site.site.render(11.0, 7).irradiance
    before = [watch(taught_site.expose(light)) for _ in range(3)]
    assert before[1].events
    for _ in range(4):
        assert_blind(watch(FAULTS[state](taught_site, light)), state)
    for _ in range(3):
        after = watch(taught_site.expose(light))
        assert (after.validity, after.events) == ("ok", ())
    assert {d.track_id for d in after.detections} == {d.track_id for d in before[2].detections}


@pytest.mark.parametrize(
    ("state", "fault"),
    [
        ("covered", lambda rig, light: RNG.normal(40, 12, light.shape).clip(0).astype(np.uint8)),
        (
            "monochrome",
            lambda rig, light: rig.expose(light[..., [1]] * np.float32([1.3, 0.8, 1.1])),
        ),
    ],
    ids=["a cover at full gain", "tinted infrared"],
)
def test_noise_is_no_detail_and_a_tint_is_no_colour(taught_site, watch, state, fault):
    assert_blind(watch(fault(taught_site, taught_site.site.render(9.0, 7).irradiance)), state)


def test_a_black_part_of_the_view_is_never_free(taught_site, watch):
    light = taught_site.site.render(11.0, 7, cars=False).irradiance
    light[140:, :100] = 0
    result = watch(taught_site.expose(light))
    is_free = free_pixels(result.materials, result.confidence, [1, 2])
    assert not is_free[140:, :100].any()
    assert is_free[150:175, 120:].mean() > 0.8


def test_a_frozen_picture_is_blind_until_it_moves(taught_site, watch):
    view, photo = taught_site.photo(11.0)
    results = [watch(photo) for _ in range(6)]
    assert [result.validity for result in results[:3]] == ["ok"] * 3
    assert_blind(results[3], "frozen")
    assert_blind(results[5], "frozen")
    after = watch(taught_site.expose(view.irradiance))
    assert (after.validity, after.events) == ("ok", ())


def test_a_looping_bag_gives_the_same_results_again(taught_site, recognizer):
    frames = [recognizer.camera.linearize(taught_site.photo(hour)[1]) for hour in (9, 9.2, 15)]
    stream = Stream(recognizer)
    first, again = ([stream.recognize(f, t) for t, f in enumerate(frames)] for _ in range(2))
    for one, other in zip(first, again, strict=True):
        assert np.array_equal(one.materials, other.materials)
        assert (one.detections, one.events) == (other.detections, other.events)


def test_a_change_over_most_of_the_view_is_one_event(taught_site, watch):
    view = taught_site.site.render(11.0, 7, cars=False, objects=False)
    drifts = cv2.resize(RNG.uniform(0.4, 1, (24, 32)).astype(np.float32), (320, 240))
    snow = view.irradiance.copy()
    snow[40:] = 5 * view.irradiance.mean() * drifts[40:, :, None]
    scenes = [view.irradiance] * 2 + [snow] * 4 + [view.irradiance] * 3
    kinds = [event.kind for scene in scenes for event in watch(taught_site.expose(scene)).events]
    assert kinds == ["view_changed", "view_restored"]


def test_flickers_and_things_of_the_wrong_size_raise_no_event(taught_site, recognizer):
    full, empty = (taught_site.site.render(12, 7, cars=False, objects=o) for o in (True, False))

    def events(views, rules):
        stream = Stream(recognizer, rules)
        photos = (recognizer.camera.linearize(taught_site.expose(v.irradiance)) for v in views)
        return [e for n, p in enumerate(photos) for e in stream.recognize(p, 0.2 * n).events]

    assert not events([empty, full, empty, full, full, empty], EventRules())
    large = events([empty, *[full] * 4], EventRules(min_area=260))
    assert sorted(e.detection.name for e in large) == ["blue_yellow_bin", "cyan_magenta_case"]


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (37, 5), (64, 64)])
def test_frames_of_any_shape_get_labels_of_that_shape(recognizer, watch, shape):
    if shape == (1, 1) and cv2.__version__ == "4.5.4":
        pytest.skip("this OpenCV takes no colour image of one pixel")
    result = watch(RNG.integers(0, 256, (*shape, 3), np.uint8))
    assert result.materials.shape == result.objects.shape == result.confidence.shape == shape


def test_foreign_and_broken_radiance_is_refused(taught_site, recognizer):
    photo = taught_site.photo(12.0)[1]
    with pytest.raises(InputError, match="camera model"):
        recognizer.recognize(CameraModel.srgb().linearize(photo))
    good = recognizer.camera.linearize(photo)
    for field in ("mean", "variance"):
        values = getattr(good, field).copy()
        values[100, 101, 2] = np.nan
        with pytest.raises(InputError, match="NaN"):
            recognizer.recognize(replace(good, **{field: values}))
    with pytest.raises(InputError, match="x 3"):
        Radiance(good.mean[..., 0], good.variance[..., 0])
