import logging

import cv2
import numpy as np
import pytest
from hdr_measures import (
    PEERS,
    TIMES,
    error_spreads,
    peer_merge,
    peer_response,
    relative_error,
    shoot,
    wide_scene,
    with_moving_objects,
)

from bayes_color.errors import InputError
from bayes_color.hdr import Bracket, CameraModel, calibrate, fuse, fuse_with_report
from bayes_color.sim.sensor import Sensor

STOPS = TIMES[0] * 2.0 ** np.arange(8)


def assert_recovered(found, sensor):
    true, levels = sensor.camera_model(), np.arange(sensor.black + 20, sensor.white - 20, 10.0)
    ratio = found.signal(levels) / true.signal(levels)
    assert ratio / np.median(ratio) == pytest.approx(1, abs=0.02)
    assert found.black_level == pytest.approx(sensor.black, abs=1.5)
    assert sensor.white - 5 * sensor.code_noise - 1 <= found.clip_level < sensor.white
    assert found.white_level == pytest.approx(sensor.white, abs=0.5)
    assert found.noise_in_levels(levels) == pytest.approx(true.noise_in_levels(levels), rel=0.2)


def test_response_levels_and_noise_are_recovered(calibrated):
    assert_recovered(calibrated, Sensor())


@pytest.mark.slow
@pytest.mark.parametrize(
    "sensor",
    [
        Sensor(black=16, white=235),
        Sensor(black=0, code_noise=2),
        Sensor(full_well=1500, read_noise=4),
        Sensor(knee=2),
        Sensor(bits=10),
        Sensor(bits=16, code_noise=0.2),
    ],
    ids=str,
)
def test_other_cameras_are_recovered_and_give_honest_variance(sensor):
    scene = wide_scene()
    camera = calibrate(shoot(scene, sensor))
    assert_recovered(camera, sensor)
    assert camera.bits == (16 if sensor.bits == 8 else sensor.bits)
    radiance = fuse(shoot(scene, sensor, seed=2), camera)
    spreads = error_spreads(radiance, scene * np.median(radiance.mean / scene))
    assert spreads == pytest.approx([1] * 11, abs=0.1)


@pytest.mark.parametrize("gamma", [(1, 1, 1), (2.0, 2.2, 2.5)])
def test_power_laws_from_an_independent_simulation(scene, gamma):
    rng, gamma = np.random.default_rng(0), np.array(gamma)
    electrons = [rng.poisson(8000 * scene * t) + rng.normal(0, 4, scene.shape) for t in STOPS]
    frames = np.rint(255 * (np.array(electrons) / 8000).clip(0, 1) ** (1 / gamma)).astype(np.uint8)
    ramp = np.arange(50, 250, 20, np.uint8).repeat(3).reshape(1, -1, 3)
    ratio = calibrate(Bracket(frames, STOPS)).linearize(ramp).mean / (ramp / 255) ** gamma
    assert ratio / np.median(ratio) == pytest.approx(1, abs=0.03)


def test_self_calibration_halves_opencvs_error(scene, steady, calibrated):
    error = relative_error(fuse(steady, calibrated).mean, scene)
    for peer in PEERS:
        merged = peer_merge(peer, steady, peer_response(peer, steady))
        assert error < relative_error(merged, scene) / 2


def test_moving_objects_do_not_bend_the_response(scene):
    assert_recovered(calibrate(shoot(with_moving_objects(scene, 14), Sensor())), Sensor())


def test_a_shutter_that_sticks_is_corrected_and_named(scene, caplog):
    true = np.minimum(STOPS, STOPS[5])
    with caplog.at_level(logging.WARNING):
        camera = calibrate(Bracket(shoot(scene, Sensor(), true).frames, STOPS))
    assert "Corrected: frame 7 (-1.0 stops), frame 8 (-2.0 stops)" in caplog.text
    assert_recovered(camera, Sensor())


def test_brackets_at_several_gains_tell_the_noise_at_each(scene):
    gains, levels = (1, 8), np.arange(30.0, 230, 20)
    camera = calibrate([shoot(scene / gain, Sensor(), STOPS, gain=gain) for gain in gains])
    for gain in gains:
        found, true = (model.replace(gain=gain) for model in (camera, Sensor().camera_model()))
        assert found.noise_in_levels(levels) == pytest.approx(
            true.noise_in_levels(levels), rel=0.15
        )


@pytest.mark.parametrize("sensor", [Sensor(black=0), Sensor(black=16, white=235)], ids=str)
def test_repeats_give_the_noise(scene, sensor):
    camera = calibrate(shoot(scene, sensor, np.full(6, TIMES[6])))
    levels, true = np.arange(40.0, 220, 20), sensor.camera_model()
    assert camera.noise_in_levels(levels) == pytest.approx(true.noise_in_levels(levels), rel=0.15)
    assert camera.black_level == pytest.approx(sensor.black, abs=0.5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda stack: stack[:1], "at least two"),
        (lambda stack: stack[:, :4, :4], "too few pixels"),
        (lambda stack: stack // 8, "too dark"),
        (lambda stack: stack // 4 + 190, "too bright"),
        (lambda stack: stack[[4] * 8], "automatic exposure"),
        (
            lambda stack: np.sort(stack[:, :1, :1], axis=0).repeat(99, axis=1),
            "blank|too few levels",
        ),
    ],
)
def test_frames_that_show_too_little_are_refused_with_the_reason(scene, change, words):
    frames = change(shoot(scene, Sensor(), STOPS).stack)
    with pytest.raises(InputError, match=words):
        calibrate(Bracket(frames, STOPS[: len(frames)]))


def test_different_scenes_are_refused():
    scenes = [wide_scene((120, 160), seed) for seed in range(8)]
    with pytest.raises(InputError, match="same still scene"):
        calibrate(shoot(scenes, Sensor(), STOPS))


def test_fusion_falls_back_on_srgb_and_says_so(steady):
    fusion = fuse_with_report(steady.select([6]))
    assert fusion.radiance.camera_id == CameraModel.srgb().id
    assert "Assuming an sRGB camera" in fusion.warnings[0]


def test_linearize_follows_the_srgb_standard():
    photo = np.array([[[0, 10, 128], [188, 253, 255]]], np.uint8)
    for codes in photo, photo * np.uint16(257), np.asfortranarray(photo):
        radiance = CameraModel.srgb().linearize(codes)
        assert radiance.mean.ravel() == pytest.approx(
            [0, 0.0030353, 0.2158605, 0.5028865, 0.9822506, 1], abs=1e-6
        )
        assert np.isinf(radiance.variance).ravel().tolist() == [False] * 5 + [True]
        assert (radiance.variance > 0).all()


def test_linearize_gives_honest_variance(scene, true_camera):
    signal = scene * np.float32(TIMES[0])
    radiance = true_camera.linearize(Sensor().expose(signal, 1, rng=np.random.default_rng(0)))
    assert error_spreads(radiance, signal, 4)[1:] == pytest.approx([1] * 3, abs=0.1)


def test_frames_deeper_than_the_model_are_refused():
    with pytest.raises(InputError, match="10 bits"):
        Sensor(bits=10).camera_model().linearize(np.full((2, 2, 3), 2000, np.uint16))


@pytest.mark.parametrize("tones", [8, 160])
def test_stripes_and_ramps_are_not_taken_for_shaken(tones):
    row = np.geomspace(5, 6000, tones).repeat(160 // tones).astype(np.float32)
    scene = np.tile(row[None, :, None], (120, 1, 3))
    assert_recovered(calibrate(shoot(scene, Sensor())), Sensor())


def test_only_a_compressing_camera_is_allowed_large_errors(scene, calibrated):
    frames = shoot(scene, Sensor(), STOPS).frames
    jpegs = Bracket([cv2.imdecode(cv2.imencode(".jpg", frame)[1], 1) for frame in frames], STOPS)
    camera = calibrate(jpegs)
    assert (calibrated.tolerance, calibrated.crosstalk) == (1, 1) and camera.tolerance > 1
    strict = fuse_with_report(jpegs, camera.replace(tolerance=1))
    assert fuse_with_report(jpegs, camera).ghost_share < strict.ghost_share
