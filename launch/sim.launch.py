"""The rig with an emulated camera over the simulated site. Without models, it trains them first."""

import tempfile
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, RegisterEventHandler, Shutdown
from launch.event_handlers import OnShutdown
from launch_ros.substitutions import ExecutableInPackage

from bayes_color.ros.launching import PACKAGE, argument, description, nodes


def _start(context: LaunchContext) -> list:
    stages = ["camera", "hdr", "recognition"]
    parameters = {
        "simulate": True,
        "sim_hour": float(argument(context, "hour")),
        "sim_step": float(argument(context, "step")),
    }
    if argument(context, "scene") or argument(context, "objects"):
        return nodes(context, stages, parameters)
    folder = tempfile.TemporaryDirectory(prefix="bayes_color_")
    site = Path(folder.name)
    scene, objects = str(site / "scene.npz"), str(site / "objects.yaml")
    commands = [
        ["simulate", "-o", str(site)],
        ["train", str(site / "train"), "-o", scene],
        ["acquire", str(site / "objects"), "-o", objects],
    ]
    rig = nodes(context, stages, {**parameters, "scene": scene, "objects": objects})
    cleanup = RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: folder.cleanup()))
    return [cleanup, *_in_turn(commands, rig)]


def _in_turn(commands: list[list[str]], then: list) -> list:
    if not commands:
        return then

    def follow(exit_event: object, context: LaunchContext) -> list:
        if exit_event.returncode != 0:
            return [Shutdown(reason=f"bayes-color {commands[0][0]} failed")]
        return _in_turn(commands[1:], then)

    command = [ExecutableInPackage("bayes-color", PACKAGE), *commands[0]]
    return [ExecuteProcess(cmd=command, output="screen", on_exit=follow)]


def generate_launch_description() -> LaunchDescription:
    return description(
        _start,
        hour=("10.0", "The solar hour at the start"),
        step=("0.05", "Simulated hours between brackets"),
    )
