"""Each fault is reported and recovered from. benchmarks/camera_accuracy.py times the recovery."""

import time

import numpy as np
import pytest
from bracket_truth import mislabelled_frames

from bayes_color.sim.emulator import Fault, firmware

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault.SERIAL_CABLE, "no VISCA reply"),
        (Fault.SERIAL_ADAPTER, "serial port"),
        (Fault.POWER, "no VISCA reply"),
        (Fault.FROZEN_VIDEO, "frozen"),
        (Fault.VIDEO_CABLE, "no signal"),
        (Fault.GRABBER, "no video"),
    ],
)
def test_a_lasting_fault_is_named_and_then_recovered_from(shared_rig, fault, words):
    shared_rig.wait_for_status("ok")
    with shared_rig.camera.fault(fault):
        shared_rig.wait_for_status("error", words)
    shared_rig.next_bracket()
    registers = shared_rig.camera.firmware.registers
    assert (registers[firmware.ZOOM], registers[firmware.FOCUS]) == (100, 0x2800)
    assert shared_rig.mislabelled() == []


def test_line_noise_is_counted_and_spoils_no_bracket(shared_rig):
    def retries():
        return int(shared_rig.rig.status.values["serial retries"])

    shared_rig.wait_for_status("ok")
    before = retries()
    with shared_rig.camera.fault(Fault.LINE_NOISE):
        shared_rig.wait_until(lambda: retries() > before + 3)
    shared_rig.next_bracket()
    assert shared_rig.mislabelled() == []


def test_brief_glitches_spoil_no_bracket(shared_rig):
    for pause, fault in enumerate([Fault.POWER, Fault.VIDEO_CABLE, Fault.FROZEN_VIDEO]):
        time.sleep(0.3 + 0.2 * pause)
        with shared_rig.camera.fault(fault):
            time.sleep(0.25)
        shared_rig.next_bracket()
    assert shared_rig.mislabelled() == []


def test_frozen_video_between_brackets_is_reported_and_not_passed_on(start_rig):
    session = start_rig(schedule="trigger")
    session.wait_until(lambda: session.frames)
    with session.camera.fault(Fault.FROZEN_VIDEO):
        session.wait_for_status("error", "frozen")
    session.wait_for_status("ok")
    assert len({frame.tobytes() for frame, _ in session.frames}) == len(session.frames)


def test_a_bracket_during_which_the_light_changed_is_dropped(start_rig):
    def brighten_once_in_mid_bracket(camera):
        retrieve = camera.video.retrieve

        def retrieve_and_watch():
            codes.append(camera.firmware.registers[firmware.SHUTTER])
            if 0x1B in codes and codes[-1] < 0x0C and not brightened:
                brightened.append(True)
                session.scene = session.scene * np.float32(1.4)
            return retrieve()

        camera.video.retrieve = retrieve_and_watch

    codes, brightened = [], []
    session = start_rig(exposures=8, prepare=brighten_once_in_mid_bracket)
    assert mislabelled_frames(session.next_bracket(), session.scene) == []
    assert int(session.rig.status.values["faults"]) >= 1


def test_total_darkness_gives_no_bracket(start_rig):
    session = start_rig(brightest=0, exposures=2, max_delay=0.1)
    session.wait_until(lambda: "too dark" in session.rig.status.message)
    assert not session.brackets
