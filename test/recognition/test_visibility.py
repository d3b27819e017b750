"""Veils, covers and defocus, on a drawn street and on the simulated site."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from bayes_color.ground import free_pixels
from bayes_color.radiance import Radiance
from bayes_color.recognition import Recognizer
from bayes_color.recognition.visibility.assessment import COVER_NOTE, VEIL_NOTE, assess_visibility

HEIGHT, WIDTH = 240, 320
Y, X = np.mgrid[:HEIGHT, :WIDTH]
ROAD, USUAL_DARK = 0.08, 0.03


def street():
    """Linear light: a sky, house fronts with black windows, and a road with converging lines."""
    grey = np.full((HEIGHT, WIDTH), ROAD, np.float32)
    fronts = np.random.default_rng(0).choice([0.002, 0.002, 0.05, 0.15, 0.3], (20, 53))
    grey[:140] = cv2.resize(fronts, (WIDTH, 140), interpolation=cv2.INTER_NEAREST)
    grey[:30] = 0.9
    for x in range(-240, 600, 130):
        cv2.line(grey, (160 + (x - 160) // 4, 140), (x, HEIGHT), 0.25, 2)
    return np.dstack([grey] * 3)


def blotches(size):
    noise = cv2.GaussianBlur(np.random.default_rng(1).normal(size=Y.shape), (0, 0), size)
    return (noise / noise.std())[..., None]


def assess(light, usual_dark=USUAL_DARK):
    noisy = light * np.random.default_rng(2).normal(1, 0.01, (HEIGHT, WIDTH, 3))
    return assess_visibility(Radiance(noisy, np.square(0.01 * noisy)), usual_dark)


@pytest.mark.parametrize("exposure", [1e-4, 1, 1e4])
def test_a_clear_frame_is_passed_on_as_it_is(exposure):
    radiance = Radiance(exposure * street(), np.square(0.01 * exposure * street()))
    seen = assess_visibility(radiance, USUAL_DARK)
    assert seen.radiance is radiance
    assert (seen.covered, seen.opaque, seen.notes) == (None, None, ())


@pytest.mark.parametrize("transmission", [0.7, 0.5, 0.3])
def test_haze_is_removed_and_its_noise_stays(transmission):
    light = street()
    hazy = transmission * light + (1 - transmission) * light.mean()
    seen, is_road = assess(hazy), light == np.float32(ROAD)
    assert VEIL_NOTE in seen.notes
    assert np.median(seen.radiance.mean[is_road]) == pytest.approx(ROAD, rel=0.1)
    spread = np.sqrt(np.median(seen.radiance.variance[is_road]))
    assert spread == pytest.approx(seen.radiance.mean[is_road].std(), rel=0.1)


def test_a_black_caption_does_not_hide_the_haze():
    hazy = 0.5 * street() + 0.1
    hazy[:15, :150] = 0
    assert np.median(assess(hazy).radiance.mean[street() < 0.01]) < 0.01


@pytest.mark.parametrize("sun", [(40, 20), (160, 70), (330, 0)])
def test_glare_is_removed_wherever_the_sun_is(sun):
    glare = 0.6 / (1 + (np.hypot(X - sun[0], Y - sun[1]) / 100) ** 2)
    seen = assess(street() + glare[..., None] * (1, 0.9, 0.7))
    is_window = street()[..., 0] < 0.01
    remaining = seen.radiance.mean[is_window, 0] / glare[is_window]
    assert np.median(remaining) < 0.1


def test_a_site_with_nothing_dark_is_not_dehazed():
    assert assess(0.5 * street() + 0.1, usual_dark=0.4).notes == ()


@pytest.mark.parametrize("hidden", [Y > 120, Y > 170, X < 130], ids=["half", "third", "side"])
@pytest.mark.parametrize(
    "cover",
    [
        0.008 * (1 + 0.3 * np.sin(2 * X) * np.sin(2 * Y))[..., None],
        0.015 * (1 + 0.15 * blotches(6)),
    ],
    ids=["cloth", "mud"],
)
def test_a_dark_cover_is_found_and_little_else(cover, hidden):
    seen = assess(np.where(hidden[..., None], cover, street()))
    assert seen.notes == (COVER_NOTE,)
    assert seen.covered[hidden].mean() > 0.995
    assert seen.covered[~hidden].mean() < 0.2


def test_a_road_in_deep_shade_is_no_cover():
    assert assess(street() * np.where(Y >= 140, 0.15, 1)[..., None]).covered is None


@pytest.mark.parametrize("size", [1.5, 4, 12])
@pytest.mark.parametrize("clock", ["", "2024-05-17 12:30:05"])
def test_a_mottle_or_a_clock_is_no_scene(size, clock):
    cover = 0.05 * (1 + 0.08 * blotches(size)) * np.ones(3)
    text = cv2.putText(np.zeros(Y.shape, np.uint8), clock, (8, 18), 0, 0.5, 255)
    cover[text > 0] = 1
    assert assess(cover) is None


def test_heavy_defocus_is_no_scene_but_a_soft_lens_is():
    assert assess(cv2.GaussianBlur(street(), (0, 0), 6)) is None
    assert assess(cv2.GaussianBlur(street(), (0, 0), 1)) is not None


@pytest.mark.parametrize("has_map", [True, False])
def test_nothing_behind_a_cover_is_free(taught_site, has_map):
    scene = taught_site.scene if has_map else replace(taught_site.scene, site_map=None)
    photo = taught_site.photo(11.0)[1]
    photo[120:] = np.random.default_rng(0).normal(22, 1.5, photo[120:].shape)
    result = Recognizer(scene, taught_site.objects).recognize(scene.camera.linearize(photo))
    assert not free_pixels(result.materials, result.confidence, [1, 2])[120:].any()
    if not has_map:
        assert COVER_NOTE in result.notes
        assert (result.materials[120:] == 255).all()
