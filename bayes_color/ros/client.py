"""A command's own node: frames from a live topic, and models handed to running nodes."""

import os
import time
import uuid
from collections import deque
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel, radiance_of
from bayes_color.io.messages.radiance import decode_content
from bayes_color.io.messages.video import PacketDecoder, is_packet
from bayes_color.msg import ExposureBracket
from bayes_color.radiance import Radiance
from bayes_color.ros.conversions.frame_types import INPUTS
from bayes_color.ros.runtime.subscription import MatchingSubscription

_TYPES = {
    f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}": kind
    for kind in (*INPUTS.values(), ExposureBracket)
}
_DISCOVERY_SECONDS, _LOADING_SECONDS = 3.0, 120.0


class Client:
    """A node in a context of its own. Use it from one thread, and `close` it."""

    def __init__(self) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        name = f"bayes_color_{os.getpid()}_{uuid.uuid4().hex[:4]}"
        self.node = rclpy.create_node(name, context=self._context)
        self.executor = SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.node)

    def close(self) -> None:
        """Leave the ROS graph."""
        self.executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)


class LiveTopic(Client):
    """A topic of images, video, brackets or radiance.

    Attributes:
        type: That of its messages; empty until it has a publisher.
    """

    def __init__(self, topic: str) -> None:
        super().__init__()
        self._subscription: Any = None
        self.type, self._video, self._frames = "", PacketDecoder(Header), deque[Any](maxlen=1)
        try:
            self.topic = self.node.resolve_topic_name(topic)
        except Exception:
            self.close()
            raise InputError(f"{topic!r} is not a valid topic name") from None

    def poll(self) -> Any:
        """The next frame's message, or None after a tenth of a second."""
        if self.type:
            self._subscription.refresh()
        elif publishers := self.node.get_publishers_info_by_topic(self.topic):
            if (kind := publishers[0].topic_type) not in _TYPES:
                raise InputError(f"{self.topic} carries {kind}, not one of {', '.join(_TYPES)}")
            self.type, self._subscription = (
                kind,
                MatchingSubscription(
                    self.node, _TYPES[kind], self.topic, self._receive, take_latched=False, depth=10
                ),
            )
        self.executor.spin_once(timeout_sec=0.1)
        return self._frames.pop() if self._frames else None

    def _receive(self, message: Any) -> None:
        self._frames.extend(self._video.decode(message) if is_packet(message) else [message])


def grab_radiance(topic: str, camera: CameraModel, timeout: float) -> Radiance:
    """The next frame on a topic."""
    live, messages, deadline = LiveTopic(topic), list[Any](), time.monotonic() + timeout
    try:
        # The first bracket to come may have been started before the call.
        while len(messages) <= live.type.startswith("bayes_color"):
            if time.monotonic() > deadline:
                cause = "sent no new frame" if live.type else "had no publisher"
                raise InputError(f"{live.topic} {cause} within {timeout:g} s")
            messages += filter(None, [live.poll()])
    finally:
        live.close()
    radiance = radiance_of(decode_content(messages[-1]), camera)
    if radiance.camera_id not in ("", camera.id):
        raise InputError(
            f"{topic} comes from camera model {radiance.camera_id}, not {camera.id}; "
            "give hdr_node's camera file as --camera"
        )
    return radiance


def hand_over(parameters: dict[str, Any], node: str = "") -> str:
    """Set parameters of a recognition node, and return its name. Without one, there must be one."""
    client = Client()
    try:
        node = node or _only_recognizer(client)
        service = client.node.create_client(
            SetParametersAtomically, f"{node}/set_parameters_atomically"
        )
        # On a busy machine, discovery can take several times as long as usual.
        if not service.wait_for_service(_LOADING_SECONDS):
            raise InputError(f"the node {node} is not running")
        values = [Parameter(key, value=v).to_parameter_msg() for key, v in parameters.items()]
        answer = service.call_async(SetParametersAtomically.Request(parameters=values))
        client.executor.spin_until_future_complete(answer, _LOADING_SECONDS)
        if not (answer.done() and answer.result().result.successful):
            cause = answer.result().result.reason if answer.done() else "it gave no answer"
            raise InputError(f"{node} did not take the models: {cause}")
        return node
    finally:
        client.close()


def _only_recognizer(client: Client) -> str:
    # To the end, since a second robot's node may take longer to be found than the first's.
    time.sleep(_DISCOVERY_SECONDS)
    nodes = [
        f"{namespace.rstrip('/')}/{name}"
        for name, namespace in client.node.get_node_names_and_namespaces()
        if name in ("recognition_node", "pipeline_node")
    ]
    if len(nodes) != 1:
        found = f"several are running: {', '.join(sorted(nodes))}" if nodes else "none is running"
        raise InputError(f"this needs one recognition node, but {found}. Name it with --node")
    return nodes[0]
