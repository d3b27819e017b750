"""20,000 brackets through hdr_node, recognition_node and ground_node; then an idle spell.

An argument sets another count.
"""

import sys
from collections.abc import Iterator

import numpy as np
import psutil
from builtin_interfaces.msg import Time
from harness import print_table
from node_processes import Outsider, outsider
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from simulated_days import teach
from std_msgs.msg import Header

from bayes_color.hdr import Bracket
from bayes_color.msg import ExposureBracket
from bayes_color.ros.conversions.images import bracket_message
from bayes_color.sim.recording import take_bracket
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site

FRAMES = int(sys.argv[1]) if sys.argv[1:] else 20_000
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


def rows(outside: Outsider) -> Iterator[tuple]:
    nodes = [psutil.Process(process.pid) for process in outside.processes.values()]
    publisher = outside.node.create_publisher(ExposureBracket, "bracket", 1)
    infos = outside.node.create_publisher(CameraInfo, "camera_info", 1)
    info = CameraInfo(width=WIDTH, height=HEIGHT, k=np.float64([150, 0, 80, 0, 150, 60, 0, 0, 1]))
    heard = outside.listen(PointCloud2, "ground/free")
    views = outside.listen(Image, "labels/overlay")
    messages = list(brackets())

    def has_started() -> bool:
        infos.publish(info)
        publisher.publish(messages[0])
        outside.pause(1)
        return bool(heard)

    outside.wait(has_started, "the first result")
    for count in range(1, FRAMES + 1):
        message = messages[count % len(messages)]
        message.header = Header(stamp=Time(sec=10 * count))
        infos.publish(info)
        publisher.publish(message)
        outside.wait(lambda m=message: heard[-1].header == m.header, f"result {count}")
        del heard[:-1], views[:]
        if count % STEP == 0 or count == STEP // 10:
            yield f"MB after {count} frames", *(node.memory_info().rss / 1e6 for node in nodes)
    for node in nodes:
        node.cpu_percent()
    outside.pause(IDLE_SECONDS)
    yield "% of a core when idle", *(node.cpu_percent() for node in nodes)


if __name__ == "__main__":
    with outsider() as outside:
        models = teach(outside.folder, SITE)
        outside.start("hdr_node", **models)
        outside.start("recognition_node", **models)
        outside.start("ground_node", drivable=["pavement"], camera_height=30, camera_pitch=90)
        title = f"Simulated brackets of {WIDTH}x{HEIGHT}, none dropped"
        print_table(title, ["", *outside.processes], rows(outside))
