"""`bayes-color nav2`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bayes_color.cli import options
from bayes_color.cli.console import output
from bayes_color.cli.outputs import check_suffix
from bayes_color.cli.robot import ground_settings, read_lens
from bayes_color.errors import InputError

_FIRST_LINE = "# Nav2's parameters, written by `bayes-color nav2`."


def nav2(
    out: Annotated[Path, typer.Option("--output", "-o", help="The parameter file to write.")],
    params: options.Params = None,
    scene: options.Scene = None,
    drivable: options.Drivable = None,
    camera_height: options.CameraHeight = None,
    camera_pitch: options.CameraPitch = None,
    camera_roll: options.CameraRoll = None,
    camera_info: options.CameraInfoFile = None,
    focal_length: options.FocalLength = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="With --focal-length. [default: the scene's]"),
    ] = None,
    base: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your Nav2 parameters, to add the layer to.")
    ] = None,
    semantic: Annotated[
        bool, typer.Option("--semantic", help="Use kiwicampus's layer, with a cost by material.")
    ] = False,
    depth: Annotated[bool, typer.Option("--depth", help="ground_node is given depth.")] = False,
    namespace: Annotated[str, typer.Option(help="That of our nodes.")] = "",
    timeout: Annotated[
        float, typer.Option(min=0.05, help="Seconds without a cloud until the robot stops.")
    ] = 0.5,
) -> None:
    """Write complete Nav2 parameters, with a costmap layer for this scene and camera.

    The ranges and the costmap's window follow from the camera's pose and lens.
    """
    from bayes_color.ground import Lens
    from bayes_color.ground.nav2 import BASE_FILE, Layer
    from bayes_color.io import load_scene
    from bayes_color.io.atomic import write_atomically
    from bayes_color.io.formats.parameters import parameter_text, read_settings, read_typed
    from bayes_color.settings.models import ModelSettings

    check_suffix(out, (".yaml", ".yml"))
    if out.exists() and not out.read_bytes().startswith(_FIRST_LINE.encode()):
        raise InputError(f"{out} exists, and this command did not write it; choose another name")
    settings = ground_settings(params, drivable, camera_height, camera_pitch, camera_roll)
    files = read_settings(params, ModelSettings, "recognition_node", scene=scene and str(scene))
    needs = {
        "--scene": files.scene,
        "--drivable": settings.drivable,
        "--camera-height": settings.camera_height,
        "either --camera-info or --focal-length": bool(camera_info) != bool(focal_length),
    }
    if missing := [option for option, value in needs.items() if not value]:
        raise InputError(f"give {', '.join(missing)}")
    model, pose = load_scene(files.scene), settings.fixed_pose
    settings.drivable_ids(model.classes)
    if camera_info:
        lens = read_lens(camera_info, settings.rectified)
    else:
        lens = Lens.pinhole(_shape(size) if size else model.shape, focal_length or 0)
    assert pose is not None
    level = settings.project(lens, pose, settings.read_body(), depth)
    if fault := level.range_warning():
        raise InputError(fault)
    layer = Layer(level, model.classes, settings.drivable, semantic, depth, namespace, timeout)
    text = (
        f"{_FIRST_LINE}\n# For a camera {pose.height:g} m high, with {lens.shape[1]}x"
        f"{lens.shape[0]} pixels and a focal length of {lens.matrix[0]:g}. See docs/robot.md.\n"
    ) + parameter_text(layer.add_to(read_typed(base or BASE_FILE)))
    write_atomically(out, text.encode())
    output.print(
        f"Wrote {out}. Obstacles are marked out to {level.max_range:.1f} m, "
        f"and cleared from {level.blind_range:.1f} m on."
    )
    if not base:
        output.print("Set robot_radius and the speeds in it, or give your own file as --base.")


def _shape(size: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)x(\d+)", size.strip().lower())):
        raise InputError(f"--size reads WIDTHxHEIGHT, as in 640x480, not {size!r}")
    return int(sides[2]), int(sides[1])
