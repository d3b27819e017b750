"""Takes one frame from a live topic, for commands."""

import os
import time
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.io.stage_messages import decode_radiance
from bayes_color.io.video_packets import PacketDecoder, is_packet
from bayes_color.msg import ExposureBracket
from bayes_color.radiance import Radiance
from bayes_color.ros.frame_types import INPUTS
from bayes_color.ros.subscription import MatchingSubscription

_TYPES = {
    f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}": kind
    for kind in (*INPUTS.values(), ExposureBracket)
}


def grab_radiance(topic: str, camera: CameraModel, timeout: float) -> Radiance:
    """The next frame on a topic of images, brackets or radiance."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"bayes_color_{os.getpid()}", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        radiance = decode_radiance(_next_message(node, executor, topic, timeout), camera)
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown(context=context)
    if radiance.camera_id not in ("", camera.id):
        raise InputError(
            f"{topic} comes from camera model {radiance.camera_id}, not {camera.id}; "
            "give hdr_node's camera file as --camera"
        )
    return radiance


def _next_message(node: Any, executor: Any, topic: str, timeout: float) -> Any:
    try:
        topic = node.resolve_topic_name(topic)
    except Exception:
        raise InputError(f"{topic!r} is not a valid topic name") from None
    received: list = []
    subscription, video = None, PacketDecoder(Header)

    def receive(message: Any) -> None:
        received.extend(video.decode(message) if is_packet(message) else [message])

    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        if subscription:
            subscription.refresh()
        elif publishers := node.get_publishers_info_by_topic(topic):
            kind = publishers[0].topic_type
            if kind not in _TYPES:
                raise InputError(f"{topic} carries {kind}, not one of {', '.join(_TYPES)}")
            subscription = MatchingSubscription(
                node, _TYPES[kind], topic, receive, take_latched=False, depth=30
            )
        executor.spin_once(timeout_sec=0.1)
        # The first bracket to come may have been started before the call.
        if len(received) > (subscription is not None and kind.startswith("bayes_color")):
            return received[-1]
    cause = "sent no new frame" if subscription else "had no publisher"
    raise InputError(f"{topic} {cause} within {timeout:g} s")
