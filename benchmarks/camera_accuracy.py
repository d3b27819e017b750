"""Recovery from faults, and mislabelled frames, on the emulated cameras.

The cameras keep real time and use little CPU, so they all run at once.
"""

import logging
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from bracket_truth import mislabelled_frames
from emulated_rig import Watched, running, site_at_noon
from harness import print_table

from bayes_color.camera import CameraSettings
from bayes_color.camera.device import Device
from bayes_color.camera.profile import Exposure
from bayes_color.hdr import Bracket
from bayes_color.io.profile_file import load_profile
from bayes_color.sim.emulator import EmulatedCamera, Fault

TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 5
SCENE = site_at_noon(120)


def bad_brackets(watched: Watched) -> str:
    bad = sum(bool(mislabelled_frames(bracket, watched.scene)) for _, bracket in watched.brackets)
    return f"{bad} of {len(watched.brackets)}"


def recovery(profile: str, fault: Fault) -> list[object]:
    """Faults of 1 to 4 s that start at any point of a bracket."""
    draw = random.Random(fault.name)
    seconds, reported = [], 0
    with running(SCENE, profile=profile) as watched:
        watched.next_bracket(watched.started)
        for _ in range(TRIALS):
            time.sleep(draw.uniform(0, 2.2))
            before = watched.rig.status.values
            with watched.camera.fault(fault):
                time.sleep(draw.uniform(1, 4))
            seconds.append(watched.next_bracket(time.monotonic()))
            after = watched.rig.status.values
            reported += any(
                before.get(key) != after.get(key) for key in ("faults", "serial retries")
            )
    times = [statistics.median(seconds), max(seconds)]
    return [profile, fault.value, *times, f"{reported} of {TRIALS}", bad_brackets(watched)]


def fixed_wait(delay_fields: int, skipped: int) -> str:
    """The usual recipe: set the shutter, skip some frames, keep the next."""
    profile = load_profile("evi-330")
    shots = [Exposure(code, 9, 1) for code in profile.spread(profile.shutter_codes(0.02), 14)]
    with (
        EmulatedCamera(lambda: SCENE, profile, delay_fields=delay_fields) as camera,
        Device(CameraSettings(port=camera.port), profile, camera.video) as device,
    ):
        device.connect()
        device.control.set("gain", 1)
        time.sleep(0.6)
        frames = []
        for shot in shots:
            device.control.set("shutter", shot.shutter)
            for _ in range(skipped):
                device.grab()
            frames.append(device.picture().rgb)
    bracket = Bracket(frames, list(map(profile.seconds, shots)), 1, profile.iris[9])
    return f"{len(mislabelled_frames(bracket, SCENE))} of 14"


def labels(delay_fields: int) -> list[object]:
    with running(SCENE, {"delay_fields": delay_fields}) as watched:
        for _ in range(3):
            watched.next_bracket(time.monotonic())
    wrong = sum(len(mislabelled_frames(bracket, SCENE)) for _, bracket in watched.brackets)
    ours = f"{wrong} of {14 * len(watched.brackets)}"
    return [delay_fields, ours, fixed_wait(delay_fields, 0), fixed_wait(delay_fields, 5)]


def main() -> None:
    logging.disable(logging.WARNING)
    cases = [("evi-330", fault) for fault in Fault]
    cases += [("uvc", Fault.GRABBER), ("uvc", Fault.FROZEN_VIDEO)]
    with ThreadPoolExecutor(len(cases)) as pool:
        print_table(
            "Seconds from a fault's end to the next whole bracket (emulated)",
            ["Camera", "Fault", "Median", "Worst", "Reported", "Bad brackets"],
            pool.map(lambda case: recovery(*case), cases),
        )
        print_table(
            "Mislabelled frames, when the profile assumes a delay of 3 fields (emulated)",
            ["True delay, fields", "Ours", "Next frame", "Skip 5 frames"],
            pool.map(labels, [1, 3, 9, 24]),
        )


if __name__ == "__main__":
    main()
