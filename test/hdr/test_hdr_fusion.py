import logging

import cv2
import numpy as np
import pytest
from hdr_measures import (
    PEERS,
    TIMES,
    bound_ratios,
    cramer_rao_deviation,
    error_spreads,
    peer_merge,
    relative_error,
    robust_spread,
    shoot,
    true_response,
    wide_scene,
    with_moving_objects,
)

from bayes_color._native import threads
from bayes_color.errors import InputError
from bayes_color.hdr import Bracket, CameraModel, explains, fuse, fuse_with_report
from bayes_color.sim.sensor import Sensor

SENSORS = [
    Sensor(),
    Sensor(code_noise=3),
    Sensor(black=0, code_noise=2),
    Sensor(black=16, white=235),
    Sensor(bits=9),
]


def flat(*colours):
    """A row of 64x64 patches."""
    return np.repeat(np.array([colours], np.float32), 64, axis=1).repeat(64, axis=0)


@pytest.mark.parametrize("sensor", SENSORS, ids=str)
def test_error_is_near_the_cramer_rao_bound_and_variance_is_honest(sensor):
    scene = wide_scene()
    fusion = fuse_with_report(shoot(scene, sensor), sensor.camera_model())
    ratios = bound_ratios(fusion.radiance.mean, scene, cramer_rao_deviation(sensor, scene))
    # Noise after clipping lowers the clip level, which then cuts off some good codes.
    assert min(ratios) > 0.9 and max(ratios) < (1.2 if sensor.code_noise > 2 else 1.1)
    assert error_spreads(fusion.radiance, scene) == pytest.approx([1] * 11, abs=0.07)
    assert (fusion.shake, fusion.warnings) == (0, ())
    assert fusion.ghost_share < 0.005
    assert (fusion.exposures == TIMES).all()


@pytest.mark.parametrize("sensor", [Sensor(code_noise=3), Sensor(black=16, white=235)])
def test_error_stays_near_the_bound_where_a_frame_begins_to_clip(sensor):
    levels = np.arange(0.92, 1.1, 0.01) / TIMES[1]
    scene = np.repeat(levels, 3 * 6000).reshape(len(levels), -1, 3).astype(np.float32)
    errors = fuse(shoot(scene, sensor), sensor.camera_model()).mean - scene
    ratios = np.sqrt(np.mean(errors**2, axis=(1, 2))) / cramer_rao_deviation(sensor, levels)
    # The clip level cuts off some good codes with the clipped ones.
    assert ratios.max() < 1.6


def test_it_is_the_inverse_variance_mean():
    camera = CameraModel(
        clip_level=254, shot_noise=0, read_noise=0, code_noise=4, response=np.arange(256) / 255
    )
    frames = np.array([20, 43, 78], np.uint8)[:, None, None, None].repeat(3, axis=3)
    radiance = fuse(Bracket(frames, [1, 2, 4]), camera)
    assert radiance.mean == pytest.approx((20 + 2 * 43 + 4 * 78) / 21 / 255, rel=1e-5)
    assert radiance.variance == pytest.approx((4 + 1 / 12) / 21 / 255**2, rel=1e-5)
    assert radiance.camera_id == camera.id


def test_each_frames_gain_and_aperture_count(scene, true_camera):
    rng, gains, f_numbers = np.random.default_rng(0), [1, 1, 2, 2, 8], [4, 2, 2, 1, 1]
    seconds = 16 * TIMES[0] * np.array([1, 1, 1.5, 1, 1])
    settings = zip(seconds, gains, f_numbers, strict=True)
    frames = [Sensor().expose(scene, *setting, rng=rng) for setting in settings]
    radiance = fuse(Bracket(frames, seconds, gains, f_numbers), true_camera)
    assert error_spreads(radiance, scene, 5) == pytest.approx([1] * 5, abs=0.07)


def test_the_order_of_frames_and_the_unit_of_time_do_not_matter(steady, true_camera):
    expected = fuse(steady, true_camera)
    shuffled = steady.select(np.random.default_rng(0).permutation(14))
    radiance = fuse(Bracket(shuffled.frames, 1000 * shuffled.exposures), true_camera)
    assert np.allclose(1e3 * radiance.mean, expected.mean, rtol=2e-3)
    assert np.median(1e6 * radiance.variance / expected.variance) == pytest.approx(1)


def test_threads_do_not_change_the_result(true_camera, monkeypatch):
    bracket = shoot(with_moving_objects(wide_scene((211, 307)), 14), Sensor())
    results = []
    for count in 1, 3:
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        results.append(fuse(bracket, true_camera))
    assert np.allclose(results[0].mean, results[1].mean, rtol=1e-4)
    assert np.allclose(results[0].variance, results[1].variance, rtol=1e-3)


def test_what_is_always_clipped_stays_bright_with_infinite_variance(true_camera):
    limit = 1 / TIMES[0]
    scene = flat([0.9 * limit] * 3, [50 * limit] * 3, [5 * limit, 0.2 * limit, 0.01 * limit])
    radiance = fuse(shoot(scene, Sensor()), true_camera)
    bright, sun, red = np.split(radiance.mean, 3, axis=1)
    assert sun.min() > bright.mean() and np.median(sun) == pytest.approx(limit, rel=0.02)
    clipped = np.isinf(radiance.variance).reshape(64, 3, 64, 3).mean(axis=(0, 2))
    assert clipped == pytest.approx(np.array([[0, 0, 0], [1, 1, 1], [1, 0, 0]]), abs=0.003)
    assert red.mean(axis=(0, 1))[1:] == pytest.approx([0.2 * limit, 0.01 * limit], rel=0.01)


def test_a_channel_that_clips_first_casts_no_colour(true_camera):
    colour = np.array([5000, 300, 20])
    radiance = fuse(shoot(flat(colour), Sensor()), true_camera)
    assert radiance.mean.mean(axis=(0, 1)) == pytest.approx(colour, rel=0.003)


@pytest.mark.parametrize("seed", range(40))
def test_any_frames_give_finite_radiance_and_positive_variance(seed, true_camera):
    rng = np.random.default_rng(seed)
    count, dtype = rng.choice([1, 2, 3, 7, 30, 64]), (np.uint8, np.uint16)[seed % 2]
    shape, top = (count, *rng.choice([1, 2, 17, 67], 2), 3), np.iinfo(dtype).max
    frames = [
        rng.integers(0, top + 1, shape),
        top * rng.integers(0, 2, shape),
        np.zeros(shape),
        np.full(shape, top),
        np.sort(rng.integers(0, top + 1, shape), axis=0),
    ][seed % 5].astype(dtype)
    frames = frames[frames.mean(axis=(1, 2, 3)).argsort()]
    times = np.sort(10 ** rng.uniform(-5, 1, count))
    camera = (true_camera, CameraModel.srgb(), None)[seed % 3]
    radiance = fuse(Bracket(frames, times), camera)
    assert np.isfinite(radiance.mean).all() and (radiance.mean >= 0).all()
    assert (radiance.variance > 0).all()


def test_moving_objects_leave_no_ghosts(scene, steady, true_camera):
    bracket = shoot(with_moving_objects(scene, 14), Sensor())
    fusion = fuse_with_report(bracket, true_camera)
    error = relative_error(fusion.radiance.mean, scene)
    assert error < 1.5 * relative_error(fuse(steady, true_camera).mean, scene)
    for peer in PEERS:
        merged = peer_merge(peer, bracket, true_response(true_camera))
        assert error < relative_error(merged, scene) / 2
    assert error_spreads(fusion.radiance, scene) == pytest.approx([1] * 11, abs=0.1)
    assert (fusion.shake, fusion.warnings) == (0, ())


def test_of_three_frames_one_shows_a_moving_object_whole(true_camera):
    background = wide_scene((120, 160), stops=2) / 20
    scenes = [background.copy() for _ in range(3)]
    for k, view in enumerate(scenes):
        view[40:70, 30 + 20 * k : 60 + 20 * k] = 300, 30, 30
    radiance = fuse(shoot(scenes, Sensor(), np.array([2e-4, 8e-4, 32e-4])), true_camera)
    assert min(np.mean(np.abs(radiance.mean / view - 1) > 0.3) for view in scenes) < 0.002


def test_drifting_light_leaves_no_speckle_and_widens_the_variance(true_camera):
    scene, times = np.full((128, 128, 3), 30, np.float32), 1e-4 * 4.0 ** np.arange(5)
    drift = np.ones((5, 128, 128, 1), np.float32)
    drift[-1, :12] = 1.15
    radiance = fuse(shoot(list(scene * drift), Sensor(), times), true_camera)
    assert np.std(radiance.mean[:12]) / 30 < 0.03
    assert np.median(radiance.variance[:12]) > 3 * np.median(radiance.variance[12:])


@pytest.mark.parametrize("degrees", [0, 0.7])
def test_shake_is_taken_out(true_camera, degrees):
    rng, large = np.random.default_rng(0), wide_scene((280, 360), stops=8)
    views = []
    for _ in TIMES:
        warp = cv2.getRotationMatrix2D((180, 140), rng.uniform(-degrees, degrees), 1)
        warp[:, 2] += rng.integers(-6, 7, 2)
        views.append(cv2.warpAffine(large, warp, (360, 280))[20:-20, 20:-20])
    fusion = fuse_with_report(shoot(views, Sensor()), true_camera)
    assert 4 < fusion.shake < 22
    assert min(np.median(np.abs(fusion.radiance.mean / view - 1)) for view in views) < 0.015
    assert np.isfinite(fusion.radiance.mean).all() and not fusion.warnings


def test_a_wrong_time_is_corrected_and_named(scene, steady, true_camera, caplog):
    stated = TIMES.copy()
    stated[5] *= 2
    stated[11] /= 3
    with caplog.at_level(logging.WARNING):
        radiance = fuse(Bracket(steady.frames, stated), true_camera)
    assert "Corrected: frame 6 (-1.0 stops), frame 12 (+1.6 stops)" in caplog.text
    assert robust_spread((radiance.mean - scene) / np.sqrt(radiance.variance)) < 1.1


def test_a_blank_wall_of_any_brightness_keeps_its_stated_times(true_camera):
    for level in np.geomspace(3, 7000, 60):
        fusion = fuse_with_report(shoot(flat([level] * 3), Sensor()), true_camera)
        assert fusion.radiance.mean.mean() == pytest.approx(level, rel=0.004)
        assert (fusion.shake, fusion.warnings) == (0, ())


def test_flicker_is_corrected_without_a_warning(scene, true_camera):
    flicker = np.exp(np.random.default_rng(0).normal(0, 0.04, 14))
    bracket = Bracket(shoot(scene, Sensor(), TIMES * flicker).frames, TIMES)
    fusion = fuse_with_report(bracket, true_camera)
    assert np.std(np.log(fusion.exposures / TIMES / flicker)) < 0.01
    assert not fusion.warnings


def test_shutter_speeds_given_for_seconds_are_refused(steady, true_camera):
    with pytest.raises(InputError, match="write 1/250"):
        fuse(Bracket(steady.frames, 1 / TIMES), true_camera)


def test_more_noise_and_a_blurred_clip_level_are_noticed(scene):
    noisy = Sensor(code_noise=2.5)
    fusion = fuse_with_report(shoot(scene, noisy), Sensor(code_noise=0.7).camera_model())
    assert error_spreads(fusion.radiance, scene, 5) == pytest.approx([1] * 5, abs=0.15)
    assert fusion.ghost_share < 0.02


def test_another_cameras_bracket_is_told_apart(scene, steady, true_camera):
    linear = true_camera.replace(response=(np.arange(256) / 255).tolist())
    video = shoot(scene, Sensor(black=16, white=225))
    assert explains(true_camera, steady)
    assert not explains(linear, steady) and not explains(true_camera, video)
    assert "does not fit" in fuse_with_report(video, true_camera).warnings[0]


@pytest.mark.parametrize(
    ("frames", "times", "words"),
    [
        ([], [], "0 exposures"),
        (np.zeros((65, 2, 2, 3), np.uint8), 1, "65 exposures"),
        (np.zeros((2, 4, 4), np.uint8), 1, "height x width x 3"),
        (np.zeros((2, 4, 4, 3)), 1, "uint8 or uint16"),
        ([np.zeros((4, 4, 3), np.uint8), np.zeros((4, 5, 3), np.uint8)], 1, "frame 2 is 5x4"),
        (np.zeros((2, 4, 4, 3), np.uint8), [1, 2, 3], "2 frames but 3"),
        (np.zeros((2, 4, 4, 3), np.uint8), [1, 0], "positive"),
        (np.zeros((2, 4, 4, 3), np.uint8), [1, np.nan], "finite"),
        (np.zeros((2, 4, 4, 3), np.uint8), ["a", "b"], "numbers"),
    ],
)
def test_a_bad_bracket_is_refused(frames, times, words):
    with pytest.raises(InputError, match=words):
        Bracket(frames, times)


def test_a_value_beside_a_clipped_channel_counts_for_less():
    camera = CameraModel(
        clip_level=254, shot_noise=0, read_noise=0, code_noise=4, response=np.arange(256) / 255
    ).replace(crosstalk=8)
    frames = np.array([[[[200, 20, 20]]], [[[255, 84, 80]]]], np.uint8)
    green = fuse(Bracket(frames, [1, 4]), camera).mean[0, 0, 1]
    assert 255 * green == pytest.approx((20 + 4 * 84 / 8) / (1 + 16 / 8), rel=1e-5)
