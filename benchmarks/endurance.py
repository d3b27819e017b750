"""Resident memory over 20,000 frames, none dropped; then an idle spell.

`real` sends 1080p photos to recognition_node with street's scene and cones' objects. `rig` sends
small simulated brackets of days and nights through three nodes. A number sets another count.
"""

import itertools
import os
import sys
from collections.abc import Callable, Iterator
from unittest import mock

import cv2
import numpy as np
import psutil
from builtin_interfaces.msg import Time
from harness import REAL_DATA, has_real_data, print_table, run_command
from node_processes import Outsider, outsider
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from simulated_days import teach
from std_msgs.msg import Header
from street_video import video

from bayes_color.hdr import Bracket
from bayes_color.io import read_photo
from bayes_color.msg import DetectedObjects, ExposureBracket
from bayes_color.ros.conversions.images import bracket_message, image_message
from bayes_color.sim.recording import take_bracket
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site

FRAMES = next((int(word) for word in sys.argv[1:] if word.isdigit()), 20_000)
STEP, IDLE_SECONDS = FRAMES // 5, 20
HEIGHT, WIDTH = 120, 160
SITE = Site((HEIGHT, WIDTH))


def brackets() -> Iterator[ExposureBracket]:
    """Days and nights, in which cars and objects come and go. Five exposures each."""
    sensor, rng = Sensor(), np.random.default_rng(0)
    for hours in np.arange(0, 72, 1.3):
        whole = take_bracket(SITE.render(hours % 24, 7 + int(hours // 24)).irradiance, sensor, rng)
        parts = (whole.frames[::3], whole.exposure_times[::3])
        yield bracket_message(Bracket(*parts, f_numbers=whole.f_numbers[::3]), Header())


def rows(outside: Outsider, messages: list, send: Callable, heard: list, period: float) -> Iterator:
    """Send each message once the last has been answered. Stamps are `period` seconds apart."""
    nodes = [psutil.Process(process.pid) for process in outside.processes.values()]

    def has_started() -> bool:
        send(messages[0])
        outside.pause(1)
        return bool(heard)

    outside.wait(has_started, "the first result")
    for count, message in zip(range(1, FRAMES + 1), itertools.cycle(messages)):
        seconds, fraction = divmod(count * period, 1)
        message.header = Header(stamp=Time(sec=int(seconds), nanosec=int(1e9 * fraction)))
        send(message)
        outside.wait(lambda m=message: heard[-1].header == m.header, f"result {count}")
        del heard[:-1]
        if count % STEP == 0 or count == STEP // 10:
            yield f"MB after {count} frames", *(node.memory_info().rss / 1e6 for node in nodes)
    yield "Peak MB", *map(outside.peak_megabytes, outside.processes)
    for node in nodes:
        node.cpu_percent()
    outside.pause(IDLE_SECONDS)
    yield "% of a core when idle", *(node.cpu_percent() for node in nodes)


def real(outside: Outsider) -> None:
    models = {"scene": outside.folder / "scene.npz", "objects": outside.folder / "cones.yaml"}
    run_command("train", REAL_DATA / "street/train", "-o", models["scene"])
    run_command("acquire", REAL_DATA / "cones/train", "-o", models["objects"])
    # With an empty cache of kernels, the node takes the most memory.
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(outside.folder / "kernels")):
        outside.start("recognition_node", **models)
    cones = sorted((REAL_DATA / "cones/test/images").iterdir())[:10]
    photos = [*video((1920, 1080), 40), *(cv2.resize(read_photo(p), (1920, 1080)) for p in cones)]
    messages = [image_message(photo, Header()) for photo in photos]
    publisher = outside.node.create_publisher(Image, "image", 1)
    outside.node.create_subscription(Image, "labels/materials", lambda _: None, 1, raw=True)
    table = rows(
        outside, messages, publisher.publish, outside.listen(DetectedObjects, "objects"), 0.1
    )
    print_table("Photos of streets and cones at 1920x1080", ["", *outside.processes], table)


def rig(outside: Outsider) -> None:
    models = teach(outside.folder, SITE)
    outside.start("hdr_node", **models)
    outside.start("recognition_node", **models)
    outside.start("ground_node", drivable=["pavement"], camera_height=30, camera_pitch=90)
    publisher = outside.node.create_publisher(ExposureBracket, "bracket", 1)
    infos = outside.node.create_publisher(CameraInfo, "camera_info", 1)
    info = CameraInfo(width=WIDTH, height=HEIGHT, k=np.float64([150, 0, 80, 0, 150, 60, 0, 0, 1]))
    outside.node.create_subscription(Image, "labels/overlay", lambda _: None, 1, raw=True)

    def send(message: ExposureBracket) -> None:
        infos.publish(info)
        publisher.publish(message)

    table = rows(outside, list(brackets()), send, outside.listen(PointCloud2, "ground/free"), 10)
    print_table(f"Simulated brackets of {WIDTH}x{HEIGHT}", ["", *outside.processes], table)


if __name__ == "__main__":
    parts = [part for part in (real, rig) if part.__name__ in sys.argv] or [real, rig]
    for part in parts:
        if part is rig or has_real_data("the long run at 1080p"):
            with outsider() as outside:
                part(outside)
