"""Recognition on the topic of a camera that is already running."""

from launch import LaunchContext, LaunchDescription

from bayes_color.ros.launching import argument, description, nodes
from bayes_color.topics import TRANSPORTS, camera_info_topic, split_transport


def _start(context: LaunchContext) -> list:
    topic = argument(context, "image")
    transport = argument(context, "transport") or split_transport(topic)[1]
    remappings = [
        (f"image/{transport}" if transport in TRANSPORTS else "image", topic),
        ("camera_info", argument(context, "camera_info") or camera_info_topic(topic)),
        ("depth", argument(context, "depth") or "depth"),
    ]
    return nodes(context, ["recognition"], {"input": transport}, remappings)


def generate_launch_description() -> LaunchDescription:
    return description(
        _start,
        image=("image", "The camera's topic. It may end in /compressed, /ffmpeg or /foxglove"),
        transport=("", "compressed, ffmpeg or foxglove, if the topic's name does not say it"),
        camera_info=("", "Its CameraInfo, for ground_node; by default, beside the image"),
        depth=("", "A depth image that is aligned to it, for ground_node"),
    )
