"""The emulator against the protocol's bytes, without the client."""

import itertools
import time

import numpy as np
import pytest
import serial
from bracket_truth import mislabelled_frames

from bayes_color.hdr import Bracket
from bayes_color.io.profile_file import load_profile
from bayes_color.sim.emulator import Fault
from bayes_color.sim.emulator.firmware import Firmware
from bayes_color.sim.emulator.imager import DAYLIGHT_BALANCE, Imager, Setting
from bayes_color.sim.sensor import Sensor

MANUAL = ("81 01 04 39 03", "90 41 ff 90 51 ff")
ZOOM_IN = ("81 01 04 47 00 03 0f 0f", "90 41 ff")
DIALOGUES = {
    "address": [("88 30 02", "88 30 03 ff"), ("81 09 04 00", ""), ("82 09 04 00", "a0 50 02 ff")],
    "clear": [("88 01 00 01", "88 01 00 01 ff"), ("81 01 00 01", "90 50 ff")],
    "version": [("81 09 00 02", "90 50 00 20 04 02 01 00 02 ff")],
    "shutter": [
        MANUAL,
        ("81 01 04 4a 00 00 01 0b", "90 41 ff 90 51 ff"),
        ("81 09 04 4a", "90 50 00 00 01 0b ff"),
    ],
    "wrong mode": [("81 01 04 4a 00 00 01 0b", "90 41 ff 90 61 41 ff")],
    "bad value": [MANUAL, ("81 01 04 4a 00 00 01 0c", "90 60 02 ff")],
    "lacking": [("81 01 04 5a 03", "90 60 02 ff")],
    "too long": [("81" + " 01" * 15, "90 60 01 ff")],
    "two sockets": [
        ZOOM_IN,
        ("81 01 04 38 03", "90 42 ff 90 52 ff"),
        ("81 01 04 48 09 00 00 00", "90 42 ff"),
        (MANUAL[0], "90 60 03 ff"),
    ],
    "cancel": [ZOOM_IN, ("81 21", "90 61 04 ff"), ("81 21", "90 61 05 ff")],
}


@pytest.mark.parametrize("dialogue", DIALOGUES.values(), ids=DIALOGUES)
def test_the_firmware_answers_as_the_protocol_says(dialogue):
    firmware = Firmware(load_profile("evi-d30"))
    for request, reply in dialogue:
        assert (firmware.handle(bytes.fromhex(request), 0) + firmware.complete(0)).hex(" ") == reply


def test_the_zoom_takes_time_and_can_be_watched():
    firmware = Firmware(load_profile("evi-d30"))
    firmware.handle(bytes.fromhex(ZOOM_IN[0]), 0)
    assert firmware.handle(bytes.fromhex("81 09 04 47"), 0.5).hex(" ") == "90 50 00 01 00 00 ff"
    assert (firmware.complete(1.9), firmware.complete(2.1)) == (b"", b"\x90\x51\xff")


def test_no_packet_crashes_the_firmware():
    firmware, rng = Firmware(load_profile("evi-d30")), np.random.default_rng(0)
    alphabet = np.array([0, 1, 2, 3, 4, 9, 0x0F, 0x21, 0x30, 0x39, 0x47, 0x4A, 0xFE], np.uint8)
    for step in range(5000):
        start = rng.choice(["81 01 04", "81 09 04", "81", "88", ""])
        body = bytes.fromhex(start) + rng.choice(alphabet, rng.integers(6)).tobytes()
        reply = firmware.handle(body, step) + firmware.complete(step)
        assert reply[-1:] in (b"", b"\xff")
        firmware.setting()


def test_it_takes_one_packet_a_field_and_announces_its_power_up(evi330):
    with serial.Serial(evi330.port, timeout=60) as port:
        started = time.monotonic()
        port.write(bytes.fromhex("81 09 04 00 ff") * 10)
        assert port.read(40) == bytes.fromhex("90 50 02 ff") * 10
        assert time.monotonic() - started > 9 / 60
        with evi330.fault(Fault.POWER):
            pass
        assert port.read(3) == bytes.fromhex("90 38 ff")


def test_unread_video_leaves_four_stale_buffers_and_then_a_gap(evi330):
    evi330.video.open()
    time.sleep(0.4)
    gaps = [b - a for a, b in itertools.pairwise([evi330.video.grab() for _ in range(5)])]
    assert gaps[:3] == pytest.approx([1 / 29.97] * 3)
    assert gaps[3] > 0.2


def test_a_frame_that_straddles_a_change_is_found_mislabelled(scene):
    imager = Imager(lambda: scene, Sensor(), seed=0)
    imager.change(0, Setting(1e-5, balance=DAYLIGHT_BALANCE))
    imager.change(10, Setting(1.2e-5, balance=DAYLIGHT_BALANCE))
    frames = [imager.frame([(np.s_[1::2], t), (np.s_[0::2], t + 1)]) for t in (8, 9, 10)]
    assert mislabelled_frames(Bracket(frames, 1e-5), scene) == [1, 2]
    assert mislabelled_frames(Bracket(frames, 1.2e-5), scene) == [0, 1]
