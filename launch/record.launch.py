"""Records a camera's topics, within a bound on disk use."""

import asyncio
import contextlib
import posixpath
import re
import time
from pathlib import Path

from launch import LaunchContext, LaunchDescription, events
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueCoroutine,
    OpaqueFunction,
    Shutdown,
)
from launch.logging import get_logger

from bayes_color.io.bags.quota import CACHE_BYTES, Quota
from bayes_color.ros.launching import argument, is_true

_SECONDS_BETWEEN_LOOKS = 0.25
_ARGUMENTS = {
    "bag": ("", "The new folder; by default, bayes_color_<date>_<time>"),
    "topics": ("bracket,camera_info,/tf,/tf_static", "What to record, separated by commas"),
    "namespace": ("", "The namespace of topics that do not start with /"),
    "max_gb": ("10", "The bound on the bag's size, in gigabytes"),
    "overwrite": ("false", "At the bound, delete this bag's oldest files instead of stopping"),
}


def _start(context: LaunchContext) -> list:
    name = argument(context, "bag") or time.strftime("bayes_color_%Y-%m-%d_%H-%M-%S")
    folder = Path(name).expanduser().absolute()
    quota = Quota(folder, 1e9 * float(argument(context, "max_gb")), is_true(context, "overwrite"))
    topics = (
        posixpath.join("/", argument(context, "namespace"), topic.strip())
        for topic in argument(context, "topics").split(",")
    )
    # An expression, since Humble and later releases take a list of topics in different ways.
    command = ["ros2", "bag", "record", "--regex", f"^({'|'.join(map(re.escape, topics))})$"]
    command += ["--output", str(folder), "--max-bag-size", str(quota.part_bytes)]
    command += ["--max-cache-size", str(CACHE_BYTES)]
    recorder = ExecuteProcess(cmd=command, output="screen", on_exit=Shutdown())

    return [recorder, OpaqueCoroutine(coroutine=_watch, args=[quota])]


async def _watch(context: LaunchContext, quota: Quota) -> None:
    # Launch cancels this when it shuts down, and would take that for a fault.
    with contextlib.suppress(asyncio.CancelledError):
        while quota.has_room():
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        reason = "Stopping: the bag is near max_gb, or its disk is nearly full"
        get_logger("record").warning(reason)
        await context.emit_event(events.Shutdown(reason=reason))


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in _ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_start)])
