"""Plays a bag through the nodes, on the bag's clock."""

import json
import posixpath
import subprocess

from launch import LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, Shutdown, TimerAction

from bayes_color.errors import InputError
from bayes_color.ros.launching import argument, description, executable, is_true, nodes
from bayes_color.topics import camera_info_topic

# For each type of frame: the stages that it needs, the first one's topic, and recognition's input.
_ROUTES = {
    "sensor_msgs/msg/Image": (["recognition"], "image", "image"),
    "sensor_msgs/msg/CompressedImage": (["recognition"], "image/compressed", "compressed"),
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (["recognition"], "image/ffmpeg", "ffmpeg"),
    "foxglove_msgs/msg/CompressedVideo": (["recognition"], "image/foxglove", "foxglove"),
    "bayes_color/msg/ExposureBracket": (["hdr", "recognition"], "bracket", "radiance"),
    "bayes_color/msg/RadianceImage": (["recognition"], "radiance", "radiance"),
}
_SECONDS_FOR_THE_LAST_FRAME = 3.0


def _start(context: LaunchContext) -> list:
    bag = _describe(argument(context, "bag"), argument(context, "topic").split())
    stages, name, kind = _ROUTES[bag["type"]]
    inputs = {
        name: bag["topic"],
        "camera_info": argument(context, "camera_info") or camera_info_topic(bag["topic"]),
        **({"depth": depth} if (depth := argument(context, "depth")) else {}),
        **bag["transforms"],
    }
    # A bag is on simulated time too, but its camera was real, and may have frozen.
    frozen_seconds = float(argument(context, "frozen_seconds"))
    parameters = {"use_sim_time": True, "input": kind, "frozen_seconds": frozen_seconds}

    # Inputs alone, so that recorded results do not mix with the new ones.
    play = ["ros2", "bag", "play", bag["path"], "--topics", *inputs.values()]
    play += ["--clock", "40", "--delay", "2", "--rate", argument(context, "rate")]
    # The default of 1000 messages is 13 GB of brackets.
    play += ["--read-ahead-queue-size", "50", *["--loop"] * is_true(context, "loop")]
    finish = TimerAction(period=_SECONDS_FOR_THE_LAST_FRAME, actions=[Shutdown()])
    player = ExecuteProcess(cmd=play, output="screen", on_exit=[finish])

    # The classes are latched once the models are loaded and compiled, which can take a minute.
    classes = posixpath.join("/", argument(context, "namespace"), "labels/classes")
    wait = ["ros2", "topic", "echo", classes, "bayes_color/msg/LabelClasses", "--once"]
    wait += ["--no-daemon", "--qos-reliability", "reliable", "--qos-durability", "transient_local"]
    waiter = ExecuteProcess(
        cmd=wait, on_exit=lambda _, context: [] if context.is_shutdown else [player]
    )
    return [*nodes(context, stages, parameters, list(inputs.items())), waiter]


def _describe(bag: str, topics: list[str]) -> dict:
    command = [executable("bag_tool"), "describe", "--", bag, *topics]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode:
        raise InputError(run.stderr.strip())
    return json.loads(run.stdout)


def generate_launch_description() -> LaunchDescription:
    return description(
        _start,
        bag=(None, "A ROS 2 bag of images, brackets or radiance"),
        topic=("", "Its topic of frames, if it has several"),
        camera_info=("", "Its CameraInfo, for ground_node; by default, beside the frames"),
        depth=("", "Its aligned depth image, for ground_node"),
        frozen_seconds=("1.0", "How long a picture may repeat exactly; 0 for a simulator's bag"),
        rate=("1.0", "The speed of playing"),
        loop=("false", "Play it again and again"),
    )
