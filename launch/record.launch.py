"""Records a camera's topics, within a bound on disk use."""

import posixpath
import time

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction

from bayes_color.ros.launching import argument, executable, is_true

_ARGUMENTS = {
    "bag": ("", "The new folder; by default, bayes_color_<date>_<time>"),
    "topics": (
        "bracket,camera_info,tf,tf_static,/tf,/tf_static",
        "What to record, separated by commas",
    ),
    "namespace": ("", "The namespace of topics that do not start with /"),
    "max_gb": ("10", "The bound on the bag's size, in gigabytes"),
    "overwrite": ("false", "At the bound, delete this bag's oldest files instead of stopping"),
}


def _start(context: LaunchContext) -> list:
    name = argument(context, "bag") or time.strftime("bayes_color_%Y-%m-%d_%H-%M-%S")
    topics = (
        posixpath.join("/", argument(context, "namespace"), topic.strip())
        for topic in argument(context, "topics").split(",")
    )
    command = [executable("bag_tool"), "record", f"--max-gb={argument(context, 'max_gb')}"]
    command += [*["--overwrite"] * is_true(context, "overwrite"), "--", name, *topics]
    # The recorder needs time to write out its buffers.
    return [ExecuteProcess(cmd=command, output="screen", sigterm_timeout="60")]


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in _ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_start)])
