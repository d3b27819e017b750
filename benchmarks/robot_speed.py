"""From a 640x480 image to `ground/obstacles`, seen from outside the nodes.

The camera publishes with config/fastdds_large_images.xml, unless the argument is `plain`.
"""

import itertools
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from builtin_interfaces.msg import Time
from harness import REAL_DATA, has_real_data, print_table, run_command
from node_processes import Outsider, outsider
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header
from street_video import video

from bayes_color.ros.conversions.images import image_message, with_data

HERTZ, FRAMES = 15, 150
PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
K = [600.0, 0.0, 319.5, 0.0, 600.0, 239.5, 0.0, 0.0, 1.0]
ROBOT = {"drivable": ["pavement"], "camera_height": 1.3, "camera_pitch": 3.0}


def delays_ms(outside: Outsider, photos: list[np.ndarray], has_depth: bool) -> list[float]:
    topics = ((Image, "image"), (CameraInfo, "camera_info"), (Image, "depth"))
    images, infos, depths = (outside.node.create_publisher(*topic, 2) for topic in topics)
    dips = np.sin(np.radians(3)) + (np.arange(480) - 239.5) / 600
    level = np.repeat(1300 / np.maximum(dips, 0.05), 640).astype(np.uint16)
    depth = with_data(Image(height=480, width=640, step=1280, encoding="16UC1"), level)
    sent, delays = {}, []

    def arrive(cloud: PointCloud2) -> None:
        delays.append(1000 * (time.perf_counter() - sent[cloud.header.stamp.nanosec]))

    outside.node.create_subscription(PointCloud2, "ground/obstacles", arrive, 10)
    outside.wait(
        lambda: images.get_subscription_count() and infos.get_subscription_count(), "nodes"
    )
    outside.pause(1)
    start = time.perf_counter()
    for index, photo in zip(range(FRAMES), itertools.cycle(photos)):
        depth.header = header = Header(stamp=Time(sec=index, nanosec=index))
        infos.publish(CameraInfo(header=header, width=640, height=480, k=K))
        sent[index] = time.perf_counter()
        if has_depth:
            depths.publish(depth)
        images.publish(image_message(photo, header))
        outside.pause(start + (index + 1) / HERTZ - time.perf_counter())
    outside.pause(0.5)
    return delays


def rows(scene: Path) -> Iterator[tuple]:
    photos = list(video((640, 480), 40))
    ways = (["recognition_node", "ground_node"], ["pipeline_node"])
    for nodes, has_depth in itertools.product(ways, (False, True)):
        with outsider() as outside:
            for node in nodes:
                outside.start(node, scene=scene, first_stage="recognition", **ROBOT)
            delays = delays_ms(outside, photos, has_depth)
        placed = "Simulated depth" if has_depth else "Level ground"
        yield " and ".join(nodes), placed, len(delays), *np.percentile(delays, (50, 99))


if __name__ == "__main__" and has_real_data("the delay to ground/obstacles"):
    if sys.argv[1:] != ["plain"]:
        os.environ[PROFILE] = str(Path(__file__).parents[1] / "config/fastdds_large_images.xml")
    with outsider() as place:
        # Fast DDS has read it by now, and the nodes are to keep their defaults.
        os.environ.pop(PROFILE, None)
        run_command("train", REAL_DATA / "street" / "train", "-o", place.folder / "scene.npz")
        header = ["Nodes", "Placed by", f"Answered of {FRAMES}", "Median, ms", "99%, ms"]
        print_table(f"street at {HERTZ} Hz", header, rows(place.folder / "scene.npz"))
