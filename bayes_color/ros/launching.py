"""What the launch files share.

`ros2 launch` loads them in the system's Python, so they may import nothing that comes from pip.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from bayes_color.ros.environment import node_environment

PACKAGE = "bayes_color"
_RESPAWN_SECONDS = 1.0
# As in Nav2, a robot's transforms lie in its namespace.
_TF_REMAPPINGS = (("/tf", "tf"), ("/tf_static", "tf_static"))
# Arguments that set the parameter of the same name. Left empty, they leave it to params_file.
_PARAMETER_ARGUMENTS: dict[str, tuple[type, str]] = {
    "scene": (str, "The scene file from `bayes-color train`"),
    "objects": (str, "The object file from `bayes-color acquire`"),
    "camera": (str, "The camera file; by default, the one that the models record"),
    "drivable": (list, "Materials to drive on, separated by commas; starts ground_node"),
    "use_sim_time": (bool, "Follow /clock"),
    "autostart": (bool, "Start without a lifecycle manager; true by default"),
}


def argument(context: LaunchContext, name: str) -> str:
    """A launch argument's text."""
    return str(LaunchConfiguration(name).perform(context))


def is_true(context: LaunchContext, name: str) -> bool:
    """A launch argument's truth."""
    return bool(evaluate_condition_expression(context, [LaunchConfiguration(name)]))


def executable(name: str) -> str:
    """The path of one of the package's programs, which starts its own Python."""
    return str(Path(get_package_prefix(PACKAGE), "lib", PACKAGE, name))


def description(
    actions: Callable[[LaunchContext], list[Any]], **own: tuple[str | None, str]
) -> LaunchDescription:
    """A launch file's `own` arguments (default, help), the shared ones, and its actions."""
    defaults = Path(get_package_share_directory(PACKAGE), "config", "parameters.yaml")
    arguments = {
        **own,
        **{name: ("", text) for name, (_, text) in _PARAMETER_ARGUMENTS.items()},
        "params_file": (str(defaults), "The nodes' parameters"),
        "namespace": ("", "The namespace of the nodes and their topics"),
        "single_process": ("false", "Run the stages in one pipeline_node"),
        "use_respawn": ("true", "Restart a node that dies"),
        "dds_profile": (
            str(defaults.with_name("fastdds_memory.xml")),
            "For Fast DDS, unless the environment configures it; empty: none",
        ),
        "log_level": ("info", "debug, info, warn or error"),
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=actions)])


def nodes(
    context: LaunchContext,
    stages: Sequence[str],
    parameters: dict[str, Any] | None = None,
    remappings: Sequence[tuple[str, str]] = (),
) -> list[Node]:
    """The nodes of some stages, and of the ground stage if anything is drivable."""
    params_file = Path(argument(context, "params_file")).expanduser()
    if not params_file.is_file():
        # launch_ros would only warn, and run with other settings than the user's.
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    values = {name: _read(context, name, kind) for name, (kind, _) in _PARAMETER_ARGUMENTS.items()}
    values |= parameters or {}
    if is_true(context, "single_process"):
        values["first_stage"], stages = stages[0], ["pipeline"]
    elif values["drivable"]:
        stages = [*stages, "ground"]
    given = {name: _typed(value) for name, value in values.items() if value != ""}
    return [
        Node(
            package=PACKAGE,
            executable=f"{stage}_node",
            namespace=argument(context, "namespace") or None,
            parameters=[params_file, given] if given else [params_file],
            remappings=[*remappings, *_TF_REMAPPINGS],
            ros_arguments=["--log-level", argument(context, "log_level")],
            respawn=is_true(context, "use_respawn"),
            respawn_delay=_RESPAWN_SECONDS,
            additional_env=node_environment(context.environment, argument(context, "dds_profile")),
            output="screen",
        )
        for stage in stages
    ]


def _read(context: LaunchContext, name: str, kind: type) -> Any:
    text = argument(context, name)
    if not text or kind is str:
        return text
    if kind is bool:
        return is_true(context, name)
    return [item.strip(" '\"") for item in text.strip("[]").split(",")]


def _typed(value: Any) -> ParameterValue:
    """Keeps text as text, which launch_ros would otherwise read as YAML."""
    return ParameterValue(value, value_type=list[str] if isinstance(value, list) else type(value))
