import itertools
import random
import time

import numpy as np
import pytest
from bracket_truth import mislabelled_frames

from bayes_color.hdr import fuse
from bayes_color.io.profile_file import load_profile
from bayes_color.sim.emulator import firmware
from bayes_color.sim.sensor import Sensor


def test_fourteen_exposures_fuse_to_the_scene_and_the_camera_is_put_back(start_rig):
    found = {}
    session = start_rig(exposures=14, prepare=lambda c: found.update(c.firmware.registers))
    bracket = session.next_bracket()
    session.stop()
    assert len(set(bracket.exposure_times)) == 14
    assert bracket.exposure_times[[0, -1]] == pytest.approx([1 / 10000, 1 / 60])
    ratio = fuse(bracket, Sensor().camera_model()).mean / session.scene
    assert np.percentile(ratio, [5, 95]) / np.median(ratio) == pytest.approx(1, abs=0.04)
    assert session.mislabelled() == []
    assert session.frames
    assert session.camera.firmware.registers == found


@pytest.mark.parametrize("brightest", [60_000, 8], ids=["day", "night"])
@pytest.mark.slow
def test_a_delay_far_over_the_profiles_mislabels_nothing(start_rig, brightest):
    sensor = Sensor(black=16, white=235)
    emulate = {"delay_fields": 11, "sensor": sensor}
    session = start_rig(brightest=brightest, emulate=emulate, max_delay=0.35)
    session.next_bracket()
    assert session.mislabelled(sensor) == []


@pytest.mark.slow
def test_a_late_thread_with_stale_buffers_mislabels_nothing(start_rig):
    def make_late(camera):
        draw, grab = random.Random(0), camera.video.grab
        camera.video.grab = lambda: time.sleep(0.3 * (draw.random() < 0.15)) or grab()

    session = start_rig(prepare=make_late, emulate={"delay_fields": 5})
    session.wait_until(lambda: len(session.brackets) >= 2)
    assert session.mislabelled() == []


@pytest.mark.slow
def test_iris_and_then_gain_follow_the_daylight(start_rig):
    session = start_rig(brightest=600_000, schedule="trigger", exposures=4)
    settings = []
    for dimming in (1, 1 / 30, 1 / 500):
        session.scene = session.scene * np.float32(dimming)
        session.rig.trigger()
        bracket = session.next_bracket()
        assert mislabelled_frames(bracket, session.scene) == []
        assert bracket.frames[0].max() < 240 and np.median(bracket.frames[-1]) > 50
        settings.append((bracket.f_numbers[0], bracket.gains[0]))
    noon, evening, dusk = settings
    assert noon[0] > 4 * evening[0] and noon[1] == evening[1] == 1
    assert dusk[0] == 1.8 and dusk[1] > 2


@pytest.mark.slow
def test_a_trigger_takes_one_bracket_among_well_exposed_ordinary_frames(start_rig):
    session = start_rig(schedule="trigger")
    session.wait_until(lambda: len(session.frames) > 20)
    assert not session.brackets
    asked = time.monotonic()
    session.rig.trigger()
    session.next_bracket()
    count = len(session.frames)
    session.wait_until(lambda: len(session.frames) > count + 40)
    assert [when > asked for _, when in session.brackets] == [True]
    assert all(70 < np.median(frame) < 160 for frame, _ in session.frames)
    assert all(a < b for (_, a), (_, b) in itertools.pairwise(session.frames))


@pytest.mark.slow
def test_the_interval_and_the_frame_rate_are_not_exceeded(start_rig):
    started = time.monotonic()
    session = start_rig(schedule="interval", interval=3, frame_rate=2, exposures=2)
    session.wait_until(lambda: len(session.brackets) >= 3)
    session.stop()
    elapsed = time.monotonic() - started
    assert session.brackets[2][1] > started + 6
    assert len(session.frames) <= 2 / 0.9 * elapsed + len(session.brackets)


@pytest.mark.parametrize("brightest", [60_000, 300])
@pytest.mark.slow
def test_the_fewest_exposures_still_cover_the_scene(start_rig, brightest):
    session = start_rig(brightest=brightest, exposures=14, fewest_exposures=True)
    bracket = session.next_bracket()
    assert 2 <= len(bracket) <= 4
    assert bracket.frames[0].max() < 240 and bracket.frames[1].max() > 230
    assert np.percentile(bracket.frames[-1], 1) > 40 or bracket.exposure_times[-1] == 1 / 60
    assert session.mislabelled() == []


@pytest.mark.parametrize(("name", "longest"), [("evi-d31", 1 / 50), ("evi-d70", 1 / 15)])
@pytest.mark.slow
def test_other_models_bracket_with_their_own_tables(start_rig, name, longest):
    session = start_rig(true=load_profile(name), longest_exposure=longest, brightest=3000)
    assert session.next_bracket().exposure_times[-1] == pytest.approx(longest)
    assert session.mislabelled() == []


@pytest.mark.slow
def test_a_camera_that_answers_no_inquiry_still_brackets(start_rig):
    session = start_rig(prepare=lambda camera: camera.firmware.deaf_to.update(range(256)))
    session.next_bracket()
    assert session.mislabelled() == []


@pytest.mark.slow
def test_another_models_profile_gives_an_error_and_no_bracket(start_rig):
    session = start_rig(true=load_profile("evi-d70"), believed=load_profile("evi-330"))
    session.wait_for_status("error", "bayes-color probe")
    assert not session.brackets


@pytest.mark.slow
def test_two_codes_for_one_real_speed_give_no_bracket(start_rig):
    believed = load_profile("evi-330")
    true = believed.model_copy(update={"shutter": believed.shutter | {0x1A: 10000}})
    session = start_rig(true=true, believed=believed, exposures=14)
    session.wait_for_status("error", "does not follow the shutter")
    assert not session.brackets


@pytest.mark.slow
def test_a_camera_that_names_another_model_is_warned_of(start_rig):
    session = start_rig(believed=load_profile("evi-d30"), schedule="trigger")
    session.wait_for_status("warn", "is no Sony EVI-D30")


@pytest.mark.slow
def test_a_knob_turned_behind_its_back_is_turned_back(start_rig):
    session = start_rig(schedule="trigger")
    session.wait_for_status("ok")
    registers = session.camera.firmware.registers
    registers[firmware.WHITE_BALANCE] = 0
    session.wait_until(lambda: registers[firmware.WHITE_BALANCE] == 2)
    assert int(session.rig.status.values["faults"]) >= 1
