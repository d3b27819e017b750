"""A camera on the bench: timed steps, and sweeps of its tables."""

import statistics

from bayes_color.camera.bracketing import usable_shutters
from bayes_color.camera.device import Device
from bayes_color.camera.exposer import Exposer, Shot
from bayes_color.camera.metering import Meter
from bayes_color.camera.probe.report import ProbeReport
from bayes_color.camera.probe.sweep import plan_runs, shoot_runs
from bayes_color.camera.probe.timing import time_step
from bayes_color.camera.profile import Exposure, Table
from bayes_color.camera.settings import CameraSettings
from bayes_color.progress import Progress

_WEBCAM_CODES = 24
_METERING_TRIES = 6
_TIMED_STEPS = 4


class Bench:
    """Takes shots after a fixed delay, since checking a picture needs the tables under test."""

    def __init__(self, device: Device, settings: CameraSettings, progress: Progress) -> None:
        self._device, self._progress = device, progress
        self._exposer = Exposer(device)
        profile = self._profile = device.profile
        shutters = usable_shutters(profile, settings)
        self.codes: dict[Table, list[int]] = {
            "shutter": profile.spread(shutters, _WEBCAM_CODES),
            "iris": sorted(profile.iris, key=lambda code: -profile.iris[code]),
            "gain": sorted(profile.gain, key=lambda code: profile.gain[code]),
        }
        if profile.control == "visca":
            self.codes["shutter"] = shutters
        self._waits = {"shutter": device.max_delay, "iris": device.max_delay + profile.iris_delay}
        self._present: Exposure | None = None
        meter = Meter(profile, shutters)
        shot = self._shoot(meter.first_guess)
        for _ in range(_METERING_TRIES):
            if meter.ordinary(shot) != shot.exposure:
                shot = self._shoot(meter.ordinary(shot))
        self._ordinary, self._grey_stops = shot.exposure, meter.grey_stops(shot)

    def measure_timing(self, report: ProbeReport) -> None:
        """Time steps of the shutter and the iris, and use the result for later shots."""
        timed: list[Table] = ["shutter", "iris"] if len(self.codes["iris"]) > 1 else ["shutter"]
        delays = {}
        for table in timed:
            codes, usual = self.codes[table], self._ordinary
            place = codes.index(min(codes, key=lambda code: abs(code - getattr(usual, table))))
            far = codes[(place + len(codes) // 2) % len(codes)]
            ends = (usual, usual._replace(**{table: far}))
            steps = [
                time_step(self._device, self._exposer, ends[turn % 2], ends[1 - turn % 2])
                for turn in self._progress(range(_TIMED_STEPS), f"Timing the {table}")
            ]
            least, delays[table] = min(steps).delay, max(steps).delay
            report.facts[f"{table} delay"] = f"{1000 * least:.0f} to {1000 * delays[table]:.0f} ms"
            self._waits[table] = 1.25 * delays[table] + steps[0].period
        frame_rate = 1 / statistics.median(step.period for step in steps)
        report.facts["frame rate"] = f"{frame_rate:.2f} Hz"
        report.timing["delay"] = round(delays["shutter"], 3)
        if "iris" in delays:
            report.timing["iris_delay"] = round(max(delays["iris"] - delays["shutter"], 0), 3)
        stated = self._profile.field_rate / 2
        if self._profile.control == "visca" and abs(frame_rate / stated - 1) > 0.1:
            report.timing["field_rate"] = round(2 * frame_rate, 2)
            report.problems.append(
                f"The video has {frame_rate:.0f} frames a second, the profile {stated:.0f}. "
                "PAL and NTSC models have different shutter tables."
            )

    def sweep(self, table: Table) -> list[list[Shot]]:
        """Shots at each of a table's codes."""
        runs = plan_runs(self._profile, table, self.codes, self._grey_stops)
        return shoot_runs(runs, self._shoot, self._progress, f"Measuring the {table}")

    def _shoot(self, exposure: Exposure) -> Shot:
        moves_iris = self._present is None or self._present.iris != exposure.iris
        changed = self._exposer.change(exposure, self._present)
        self._present = exposure
        wait = self._waits["iris" if moves_iris else "shutter"] + 2 * self._profile.seconds(
            exposure
        )
        return Shot(exposure, self._exposer.await_steady(changed + wait))
