import numpy as np
import pytest

from bayes_color.camera.picture import ExpectedChange, Picture
from bayes_color.io.brackets import read_bracket
from bayes_color.sim.sensor import Sensor

SENSORS = [Sensor(), Sensor(black=16, white=235, code_noise=3), Sensor(black=0, knee=2)]


def shoot(scene, seconds, sensor=SENSORS[0], seed=0):
    return Picture(sensor.expose(scene, seconds, rng=np.random.default_rng(seed)), 0.0)


def mixed(old, new, rows):
    rgb = new.rgb.copy()
    rgb[rows] = old.rgb[rows]
    return Picture(rgb, 0.0)


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("ratio", [1.15, 1.5, 4, 1 / 1.5, 1 / 100])
@pytest.mark.parametrize("seconds", [3e-6, 3e-5, 3e-4])
def test_only_two_wholly_new_frames_show_a_change(scene, sensor, ratio, seconds):
    before, old = (shoot(scene, seconds, sensor, seed) for seed in (0, 1))
    new, newer = (shoot(scene, seconds * ratio, sensor, seed) for seed in (2, 3))
    change = ExpectedChange(before, ratio)
    assert change.is_visible and change.shows_in(new, newer)
    assert not change.shows_in(old, old) and not change.shows_in(old, new)
    for stale_rows in (np.s_[0::2], np.s_[1::2], np.s_[: len(scene) // 2]):
        straddling = mixed(old, new, stale_rows)
        assert not change.shows_in(old, straddling) and not change.shows_in(straddling, new)


def test_black_and_clipped_pictures_cannot_tell_but_still_rule_out_a_blue_screen(scene):
    blue = Picture(np.full(scene.shape, (0, 0, 255), np.uint8), 0.0)
    for seconds in (1e-8, 1.0):
        change = ExpectedChange(shoot(scene, seconds), 1.5)
        assert not change.is_visible
        assert change.allows(shoot(scene, 1.5 * seconds, seed=1)) and not change.allows(blue)


def test_a_dim_picture_can_tell_once_it_has_risen_from_black(scene):
    dim = shoot(scene, 4e-7)
    assert not ExpectedChange(dim, 1.5).is_visible
    assert ExpectedChange(dim, 1.5, darkest=shoot(scene, 1e-8)).is_visible


def test_shake_and_a_moving_object_do_not_hide_a_change(scene):
    moved = np.roll(scene, (4, 9), axis=(0, 1))
    moved[10:20, 10:25] = 100
    new = shoot(moved, 3e-5, seed=1)
    assert ExpectedChange(shoot(scene, 2e-5), 1.5).shows_in(new, new)


def test_only_a_textured_frame_counts_as_repeated(scene):
    assert shoot(scene, 1e-5).repeats(shoot(scene, 1e-5))
    assert not shoot(scene, 1e-5).repeats(shoot(scene, 1e-5, seed=1))
    white = Picture(np.full((9, 9, 3), 255, np.uint8), 0.0)
    assert not white.repeats(white)


@pytest.mark.parametrize("name", ["skyline", "window"])
@pytest.mark.slow
def test_real_cameras_steps_are_recognised(real_data, name):
    bracket = read_bracket(real_data / "brackets" / name)
    order = np.argsort(bracket.exposures)
    pictures = [Picture(bracket.frames[index], 0.0) for index in order]
    ratios = bracket.exposures[order][1:] / bracket.exposures[order][:-1]
    visible = 0
    for before, after, ratio in zip(pictures, pictures[1:], ratios, strict=False):
        change = ExpectedChange(before, ratio, pictures[0])
        assert change.allows(after)
        if change.is_visible:
            visible += 1
            assert change.shows_in(after, after) and not change.shows_in(before, before)
    assert visible > len(ratios) / 2
