"""Every node's peak memory, with a subscriber on each of its outputs; and its CPU time when idle.

A node is first sent one frame at a time, and then flooded: sent frames as fast as DDS takes them.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from harness import has_real_data, print_table
from mjpeg_server import mjpeg_server
from node_processes import Outsider, outsider
from rclpy.duration import Duration
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header
from street_video import bracket_of, teach, video

from bayes_color import msg
from bayes_color.hdr import CameraModel
from bayes_color.io.profile_file import load_profile
from bayes_color.io.results import LABEL_IMAGES
from bayes_color.ros.conversions.images import bracket_message, image_message, radiance_message
from bayes_color.ros.runtime import qos
from bayes_color.sim.emulator import EmulatedCamera

SIZES = ((640, 480), (1280, 720), (1920, 1080))
FRAMES, FLOOD, ACK_SECONDS, IDLE_SECONDS = 3, 10, 0.5, 2

# The last output of each kind comes last, so it tells that a frame is done.
CAMERA = {"image_raw": Image, "bracket": msg.ExposureBracket}
HDR = {"radiance": msg.RadianceImage, "radiance/preview": Image}
RECOGNITION = {
    "objects": msg.DetectedObjects,
    **{f"labels/{kind}": Image for kind in (*LABEL_IMAGES, "overlay")},
}
GROUND = {f"ground/{name}": PointCloud2 for name in ("obstacles", "points", "free")}


class Case(NamedTuple):
    node: str
    parameters: dict[str, Any]
    inputs: tuple[str, ...]
    outputs: dict[str, type]


def cases(files: dict[str, Path]) -> Iterator[Case]:
    yield Case("hdr_node", files, ("bracket",), HDR)
    yield Case("recognition_node", files, ("image",), RECOGNITION)
    yield Case("recognition_node", files, ("radiance",), RECOGNITION)
    yield Case("pipeline_node", {"first_stage": "hdr", **files}, ("bracket",), HDR | RECOGNITION)
    pose = {"drivable": ["road"], "camera_height": 1.0, "camera_pitch": 30.0}
    labels = ("labels/materials", "labels/confidence", "labels/classes", "camera_info")
    yield Case("ground_node", pose, labels, GROUND)
    yield Case("camera_node", {}, (), CAMERA)
    yield Case("pipeline_node", files, (), CAMERA | HDR | RECOGNITION)


def inputs(width: int, height: int) -> dict[str, Any]:
    """A message for each topic."""
    (frame,), header = video((width, height), 1, objects=True), Header()
    radiance = CameraModel.srgb().linearize(frame)
    lens = np.float64([width, 0, width / 2, 0, width, height / 2, 0, 0, 1])
    return {
        "image": image_message(frame, header),
        "radiance": radiance_message(radiance, header),
        "bracket": bracket_message(bracket_of(frame), header),
        "labels/materials": image_message(np.uint8(1 + (frame[..., 1] > 128)), header),
        "labels/confidence": image_message(np.full((height, width), 255, np.uint8), header),
        "labels/classes": msg.LabelClasses(materials=["road", "pavement"]),
        "camera_info": CameraInfo(width=width, height=height, k=lens),
    }


class Watched:
    """A running node, and a subscriber on each of its outputs."""

    def __init__(self, outside: Outsider, case: Case) -> None:
        outside.start(case.node, **case.parameters)
        self._outside, self._name, self.answers = outside, case.node, 0
        self._folder = Path(f"/proc/{outside.processes[case.node].pid}")
        *others, last = case.outputs
        callbacks = {last: self._count} | dict.fromkeys(others, lambda _: None)
        self._listeners = [
            outside.node.create_subscription(kind, topic, callbacks[topic], 1, raw=True)
            for topic, kind in case.outputs.items()
        ]

    def peak(self) -> str:
        """The most megabytes so far."""
        return f"{self._outside.peak_megabytes(self._name):.0f}"

    def idle_load(self) -> float:
        """The percentage of a core that it takes without input."""
        self._outside.pause(0.5)
        before = self._cpu_seconds()
        self._outside.pause(IDLE_SECONDS)
        return 100 * (self._cpu_seconds() - before) / IDLE_SECONDS

    def ask(self, send: Callable[[], object]) -> None:
        """Send, and again every few seconds until there is an answer."""
        before, again = self.answers, 0.0

        def is_answered() -> bool:
            nonlocal again
            if self.answers == before and time.monotonic() > again:
                send()
                again = time.monotonic() + 3
            return self.answers > before

        self._outside.wait(is_answered, "an answer")

    def close(self) -> None:
        self._outside.stop(self._name)
        for listener in self._listeners:
            self._outside.node.destroy_subscription(listener)

    def _count(self, _: bytes) -> None:
        self.answers += 1

    def _cpu_seconds(self) -> float:
        threads = self._folder.glob("task/*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def row(outside: Outsider, case: Case, sizes: list[dict]) -> list:
    """One process goes through the sizes, from the smallest."""
    node, cells, ticks = Watched(outside, case), [], itertools.count(1)
    publishers = {
        topic: outside.node.create_publisher(type(sizes[0][topic]), topic, qos.LATCHED)
        for topic in case.inputs
    }
    for messages in sizes:

        def send(messages: dict = messages) -> None:
            header = Header(stamp=Time(nanosec=next(ticks)))
            for topic, publisher in publishers.items():
                if topic != "labels/classes" or header.stamp.nanosec == 1:
                    messages[topic].header = header
                    publisher.publish(messages[topic])

        for _ in range(FRAMES):
            node.ask(send)
        one_by_one = node.peak()
        for _ in range(FLOOD):
            send()
            # Without this, a busy machine may never get one message across whole.
            publishers[case.inputs[0]].wait_for_all_acked(Duration(seconds=ACK_SECONDS))
            for _ in case.outputs:
                outside.pause(0.001)
        outside.pause(1)
        cells.append(f"{one_by_one} / {node.peak()}")
    idle = node.idle_load()
    node.close()
    for publisher in publishers.values():
        outside.node.destroy_publisher(publisher)
    return [f"{case.node}, reading {case.inputs[0]}", *cells, idle]


def camera_row(outside: Outsider, case: Case) -> list:
    """At the largest size only, from an emulated camera in this process, over an MJPEG stream."""
    (frame,) = video(SIZES[-1], 1)
    irradiance = 60_000 * CameraModel.srgb().linearize(frame).mean
    camera = EmulatedCamera(lambda: irradiance, load_profile("evi-330"))
    with camera, mjpeg_server(camera.video) as url:
        parameters = {"port": camera.port, "video": url, "max_delay": 1.0, **case.parameters}
        node = Watched(outside, case._replace(parameters=parameters))
        outside.wait(lambda: node.answers >= 2, "two brackets")
        peak = node.peak()
        node.close()
    return [f"{case.node}, driving a camera", *[""] * (len(SIZES) - 1), peak, ""]


def rows(outside: Outsider) -> Iterator[list]:
    sizes = [inputs(*size) for size in SIZES]
    for case in cases(teach(outside.folder)):
        yield row(outside, case, sizes) if case.inputs else camera_row(outside, case)


if __name__ == "__main__" and has_real_data("the nodes' memory"):
    with outsider() as outside:
        header = ["Node", *("{}x{}".format(*size) for size in SIZES), "Idle, % of a core"]
        print_table("Peak MB, frame by frame / flooded", header, rows(outside))
