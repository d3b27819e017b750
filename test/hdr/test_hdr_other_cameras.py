"""Brackets from film, from a camera on a pole, with no times, or with a frame that is amiss."""

import cv2
import numpy as np
import pytest
from hdr_measures import TIMES, left_out_errors, odd_even_spreads, relative_error, shoot, wide_scene
from PIL import Image

from bayes_color.errors import InputError
from bayes_color.hdr import Bracket, CameraModel, calibrate, fuse, fuse_with_report
from bayes_color.hdr.fusion.subpixel import shifted
from bayes_color.io.brackets import read_bracket
from bayes_color.io.formats.radiance import save_radiance
from bayes_color.sim.sensor import Sensor

SCENE = wide_scene()


def with_gamma(gamma, times=TIMES):
    noise = np.random.default_rng(0).normal(0, 1, (len(times), *SCENE.shape))
    codes = 255 * (SCENE * times[:, None, None, None]).clip(0, 1) ** (1 / gamma) + noise
    return np.uint8(codes.round().clip(0, 255))


def moved(image, shift):
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, np.c_[np.eye(2), shift], image.shape[1::-1], None, flags, 1)


def save(folder, frames, orientations=None):
    for n, frame in enumerate(frames):
        exif = Image.Exif()
        exif[0x0112] = orientations[n] if orientations else 1
        Image.fromarray(frame).save(folder / f"{n}.png", exif=exif)


@pytest.mark.parametrize("wrong_stops", [0, 1])
def test_a_wrong_curve_is_not_taken_for_wrong_times(wrong_stops):
    errors = wrong_stops * (np.arange(len(TIMES)) == 5)
    fusion = fuse_with_report(
        Bracket(with_gamma(2.2, TIMES * 2.0**errors), TIMES), CameraModel.srgb()
    )
    assert np.log2(fusion.exposures / TIMES) == pytest.approx(errors, abs=0.1)
    assert fusion.ghost_share < 0.02 and "curve" in fusion.warnings[0]
    assert len(fusion.warnings) == 1 + wrong_stops


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_shifts_agree_with_opencv(dtype):
    stack = np.random.default_rng(0).integers(0, 256, (3, 20, 30, 3)).astype(dtype)
    shifts = np.array([[0, 0], [0.25, -0.75], [-3.5, 2.125]])
    expected = np.array([*map(moved, stack, shifts)]).clip(0, 255)
    assert np.abs(shifted(stack, shifts, 255).astype(int) - expected).max() <= 1


def test_a_tremor_is_taken_out():
    shifts, sensor = np.random.default_rng(0).uniform(-0.7, 0.7, (len(TIMES), 2)), Sensor()
    scenes = [moved(SCENE, shift) for shift in shifts]
    fusion = fuse_with_report(shoot(scenes, sensor), sensor.camera_model())
    assert 0.7 < fusion.shake < 2
    inner = np.s_[4:-4, 4:-4]
    assert min(relative_error(fusion.radiance.mean[inner], scene[inner]) for scene in scenes) < 3


def test_times_are_estimated_where_none_are_stated(tmp_path, caplog):
    save(tmp_path, with_gamma(2.2, TIMES[[9, 3, 6]]))
    stops = np.log2(read_bracket(tmp_path).exposures)
    assert stops == pytest.approx(np.log2(TIMES[[9, 3, 6]] / TIMES[6]), abs=0.2)
    assert "estimated" in caplog.text


def test_a_frame_that_does_not_belong_is_named_with_the_cause(tmp_path):
    frames = with_gamma(2.2, TIMES[3:11:2])
    save(tmp_path, frames, [1, 3, 6, 1])
    assert np.array_equal(read_bracket(tmp_path).stack, frames)
    for wrong, cause in (frames[2, ::-1, ::-1], "upside down"), (frames[2, ::-1], "another scene"):
        save(tmp_path, [*frames[:2], wrong, frames[3]])
        with pytest.raises(InputError, match=f"2.png .*{cause}"):
            read_bracket(tmp_path)


def test_a_border_with_no_picture_is_left_out():
    sensor = Sensor()
    bracket = shoot(SCENE, sensor, TIMES[::5])
    bracket.stack[1, :12] = 0, 0, 255
    assert np.median(np.abs(fuse(bracket, sensor.camera_model()).mean / SCENE - 1)[:12]) < 0.1


def test_radiance_files_open_in_opencv(tmp_path):
    radiance = fuse(shoot(SCENE, Sensor()), Sensor().camera_model())
    save_radiance(tmp_path / "a.hdr", radiance)
    read = cv2.imread(str(tmp_path / "a.hdr"), cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert (np.abs(read - radiance.mean) <= 0.01 * radiance.mean.max(axis=2, keepdims=True)).all()


@pytest.mark.slow
def test_the_memorial_church(real_data):
    bracket = read_bracket(real_data / "brackets/memorial")
    assert all(0.8 < spread < 1.4 for spread in odd_even_spreads(bracket))
    errors = left_out_errors(Bracket(bracket.stack[:, ::2, ::2], bracket.exposures), 4)
    assert errors[0, 0] < errors[1, 0]


@pytest.mark.slow
def test_calibrate_and_fuse_blame_the_same_frames(real_data, caplog):
    whole = read_bracket(real_data / "brackets/wrong_times")
    # As many of these agree with each other at the one end as at the other.
    bracket = whole.select(whole.order[4:])
    camera = calibrate(bracket)
    assert [*caplog.messages] == [*fuse_with_report(bracket, camera).warnings] != []
