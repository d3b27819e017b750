"""Recognition on the topic of a camera that is already running."""

import posixpath

from launch import LaunchContext, LaunchDescription

from bayes_color.ros.launching import argument, description, nodes


def _start(context: LaunchContext) -> list:
    topic = argument(context, "image")
    image = topic.removesuffix("/compressed")
    info = argument(context, "camera_info") or posixpath.join(
        posixpath.dirname(image), "camera_info"
    )
    parameters = {"input": "compressed"} if image != topic else {}
    return nodes(context, ["recognition"], parameters, [("image", image), ("camera_info", info)])


def generate_launch_description() -> LaunchDescription:
    return description(
        _start,
        image=("image", "The camera's topic: an Image, or a CompressedImage at .../compressed"),
        camera_info=("", "Its CameraInfo, for ground_node; by default, beside the image"),
    )
