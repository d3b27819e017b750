"""A bracketing camera, HDR fusion and recognition."""

from launch import LaunchContext, LaunchDescription

from bayes_color.ros.launching import argument, description, nodes


def _start(context: LaunchContext) -> list:
    camera = {name: argument(context, name) for name in ("port", "video", "profile", "schedule")}
    return nodes(context, ["camera", "hdr", "recognition"], camera)


def generate_launch_description() -> LaunchDescription:
    return description(
        _start,
        port=("", "The VISCA serial port or pyserial URL; /dev/ttyUSB0 by default"),
        video=("", "The V4L2 device or stream URL; /dev/video0 by default"),
        profile=("", "evi-330 (the default), evi-d30, evi-d31, evi-d70, uvc, or a file"),
        schedule=("", "continuous (the default), interval or trigger"),
    )
