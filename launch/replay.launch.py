"""Plays a bag through the nodes, on the bag's clock."""

import posixpath
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, Shutdown, TimerAction

from bayes_color.errors import InputError
from bayes_color.io.bags import Bag, bags_in, is_bag
from bayes_color.io.recordings import BagTopic
from bayes_color.ros.launching import argument, description, is_true, nodes

# For each type of frame: the stages that it needs, the first one's topic, and recognition's input.
_ROUTES = {
    "sensor_msgs/msg/Image": (["recognition"], "image", "image"),
    "sensor_msgs/msg/CompressedImage": (["recognition"], "image/compressed", "compressed"),
    "bayes_color/msg/ExposureBracket": (["hdr", "recognition"], "bracket", "radiance"),
    "bayes_color/msg/RadianceImage": (["recognition"], "radiance", "radiance"),
}
_SECONDS_FOR_THE_LAST_FRAME = 3.0


def _start(context: LaunchContext) -> list:
    bag = _find_bag(Path(argument(context, "bag")).expanduser().absolute())
    frames = BagTopic(bag)
    frames.open(argument(context, "topic").split())
    stages, name, kind = _ROUTES[frames.type]
    info = argument(context, "camera_info") or posixpath.join(
        posixpath.dirname(frames.topic.removesuffix("/compressed")), "camera_info"
    )
    parameters = {"use_sim_time": True, "input": kind}
    remappings = [(name, frames.topic), ("camera_info", info)]

    # Inputs alone, so that recorded results do not mix with the new ones.
    inputs = [frames.topic, info, "/tf", "/tf_static"]
    play = ["ros2", "bag", "play", str(bag.path), "--topics", *inputs]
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
    return [*nodes(context, stages, parameters, remappings), waiter]


def _find_bag(path: Path) -> Bag:
    bags = bags_in(path) if path.is_dir() or is_bag(path) else []
    if len(bags) != 1:
        raise InputError(f"{path} is not one bag; give a rosbag2 folder, or an .mcap or .db3 file")
    if any(topic.encoding != "cdr" for topic in bags[0].count_messages() if topic.type in _ROUTES):
        raise InputError(f"{path} is from ROS 1: use `bayes-color recognize`, or rosbags-convert")
    return bags[0]


def generate_launch_description() -> LaunchDescription:
    return description(
        _start,
        bag=(None, "A ROS 2 bag of images, brackets or radiance"),
        topic=("", "Its topic of frames, if it has several"),
        camera_info=("", "Its CameraInfo, for ground_node; by default, beside the frames"),
        rate=("1.0", "The speed of playing"),
        loop=("false", "Play it again and again"),
    )
