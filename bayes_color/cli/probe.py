"""`bayes-color probe`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayes_color.cli.console import output, progress_bar
from bayes_color.cli.outputs import check_output
from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.camera.probe.report import ProbeReport

_UNITS = {"shutter": "1/{:g} s", "iris": "f/{:g}", "gain": "{:g} dB"}


def probe(
    profile: Annotated[
        str, typer.Option(help="evi-330, evi-d30, evi-d31, evi-d70, uvc (a webcam), or a file.")
    ] = "evi-330",
    port: Annotated[str, typer.Option(help="The serial port, or a pyserial URL.")] = "/dev/ttyUSB0",
    video: Annotated[str, typer.Option(help="The V4L2 device, or a stream's URL.")] = "/dev/video0",
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a profile of the measured values.")
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", help="Any other parameter of the camera node, as NAME=VALUE."),
    ] = None,
    emulate: Annotated[
        bool, typer.Option("--emulate", help="Probe an emulated camera instead of a real one.")
    ] = False,
) -> None:
    """Identify a camera, measure its delay, and compare its real exposure ratios with its profile.

    Point it at a still scene in steady light that does not flicker. It takes about half a minute,
    and leaves the camera as it was. The exit status is 1 if the profile does not fit.
    """
    from bayes_color.camera import CameraSettings
    from bayes_color.camera.probe import run
    from bayes_color.io.formats.yaml_file import validate
    from bayes_color.io.profile_file import load_profile, save_profile, shipped_profiles

    if out:
        check_output(out, "profile")
    entries = {"profile": profile, "port": port, "video": video}
    entries |= {name: value for name, _, value in (text.partition("=") for text in setting or ())}
    settings = validate("the options", entries, CameraSettings)
    stated = load_profile(settings.profile)
    known = {name: load_profile(name) for name in shipped_profiles()}
    with contextlib.ExitStack() as stack:
        source = None
        if emulate:
            from bayes_color.sim.emulator import EmulatedCamera, EmulatedWebcam
            from bayes_color.sim.site import Site

            scene = Site((240, 320)).render(10.0, overcast=True).irradiance
            if stated.control == "uvc":
                source = EmulatedWebcam(lambda: scene / 16).video
            else:
                camera = stack.enter_context(EmulatedCamera(lambda: scene, stated))
                settings, source = settings.model_copy(update={"port": camera.port}), camera.video
        report = run.probe(settings, stated, known, source, progress_bar)
    _print_report(report)
    if out and not report.tables:
        raise InputError(f"nothing was measured, so {out} was not written")
    if out:
        save_profile(out, report.corrected_profile())
        output.print(f"Wrote the measured values to {out}")
    raise typer.Exit(1 if report.problems else 0)


def _print_report(report: "ProbeReport") -> None:
    for check in report.tables:
        stated, measured = getattr(report.profile, check.table), check.values(report.profile)
        unit = _UNITS[check.table]
        output.print(f"\n{check.table:<9}{'profile':<14}{'measured':<14}stops brighter")
        for code, error in zip(check.codes, check.errors, strict=True):
            found = f"{unit.format(measured[code]):<14}{error:+.2f}" if code in measured else "-"
            output.print(f"{f'0x{code:02X}':<9}{unit.format(stated[code]):<14}{found}")
    output.print()
    for name, text in report.facts.items():
        output.print(f"{name}: {text}")
    for problem in report.problems:
        output.print(problem, style="red")
    if not report.problems:
        output.print(f"What was measured fits the profile {report.profile.name}.", style="green")
