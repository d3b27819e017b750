"""The probe, step by step."""

import dataclasses
import math
import statistics
from collections.abc import Mapping

from bayes_color.camera.bracketing import as_bracket
from bayes_color.camera.device import Device
from bayes_color.camera.errors import RefusedError
from bayes_color.camera.probe.bench import Bench
from bayes_color.camera.probe.ratios import TableCheck, check_table
from bayes_color.camera.probe.report import ProbeReport
from bayes_color.camera.profile import TABLES, Profile, Table
from bayes_color.camera.settings import CameraSettings
from bayes_color.camera.video import VideoSource
from bayes_color.hdr import calibrate
from bayes_color.progress import Progress, silent

_SLOPE_TOLERANCE = 0.04


def probe(
    settings: CameraSettings,
    profile: Profile,
    known: Mapping[str, Profile],
    video: VideoSource | None = None,
    progress: Progress = silent,
) -> ProbeReport:
    """Measure a camera that looks at a still scene in steady light, and put it back as it was.

    Args:
        known: Profiles to suggest, by name, if this one does not fit.
    """
    with Device(settings, profile, video) as device:
        device.connect()
        report = ProbeReport(device.profile)
        report.facts |= {name: text for name, text in device.control.details.items() if text}
        if profile.control == "visca" and not _identify(device, known, report):
            return report
        bench = Bench(device, settings, progress)
        bench.measure_timing(report)
        runs = {table: bench.sweep(table) for table in TABLES if len(bench.codes[table]) > 1}
        device.verify()
    camera = calibrate([as_bracket([*run], report.profile) for run in runs["shutter"]], progress)
    checks = [check_table(table, shots, report.profile, camera) for table, shots in runs.items()]
    for check in _settle_span(checks, report):
        report.add_table(check)
    return report


def _identify(device: Device, known: Mapping[str, Profile], report: ProbeReport) -> bool:
    """Find the model and the codes that it takes. Says whether measuring is worth while."""
    profile, model = device.profile, device.control.model_id
    tops = {table: _highest_code(device, table) for table in TABLES if getattr(profile, table)}
    report.facts["highest codes"] = ", ".join(f"{name} 0x{top:02X}" for name, top in tops.items())

    def fits(other: Profile) -> bool:
        is_other_model = model is not None and other.model_ids and model not in other.model_ids
        return max(other.shutter, default=None) == tops["shutter"] and not is_other_model

    fitting = [name for name, other in known.items() if fits(other)]
    report.facts["could be"] = ", ".join(fitting) or "none of the shipped profiles"
    if not fits(profile):
        advice = f"Use the profile {' or '.join(fitting)}." if fitting else "Write it a profile."
        report.problems.append(f"This is no {profile.name}. {advice}")
        if fitting:
            return False
    for table, top in tops.items():
        stated = getattr(profile, table)
        if top < max(stated):
            report.problems.append(f"It refuses {table} codes above 0x{top:02X}.")
            kept = {code: value for code, value in stated.items() if code <= top}
            device.profile = report.profile = device.profile.model_copy(update={table: kept})
    return True


def _highest_code(device: Device, table: Table) -> int:
    """The top of the range that the camera takes, looking as far past the table as its length."""

    def takes(code: int) -> bool:
        try:
            device.control.set(table, code)
        except RefusedError:
            return False
        return True

    stated = sorted(getattr(device.profile, table))
    top = next(filter(takes, reversed(stated)), None)
    if top is None:
        raise RefusedError(f"the camera refuses every {table} code of {device.profile.name}")
    while stated[-1] <= top < stated[-1] + len(stated) and takes(top + 1):
        top += 1
    return top


def _settle_span(checks: list[TableCheck], report: ProbeReport) -> list[TableCheck]:
    """Scale the shutter table by iris and gain, since pictures alone leave its scale open.

    Raising every exposure time and the response to one power changes no picture. The response was
    fitted to the shutter table, so such an error appears instead in both of the other tables.
    """
    slopes = [check.slope for check in checks[1:] if not math.isnan(check.slope)]
    if any(abs(slope - 1) <= _SLOPE_TOLERANCE for slope in slopes):
        report.span_is_checked = True
    elif len(slopes) == 2 and abs(slopes[0] / slopes[1] - 1) <= _SLOPE_TOLERANCE:
        report.span_is_checked = True
        power = statistics.mean(slopes)
        report.problems.append(
            f"Iris and gain agree that the shutter spans {1 / power:.2f} times the stated stops."
        )
        return [dataclasses.replace(check, steps=check.steps / power) for check in checks]
    else:
        report.facts["shutter range"] = (
            "not confirmed: that needs an iris or gain table that agrees"
        )
    return checks
