"""Large messages go into a node one at a time; small ones do not wait."""

import threading
import time

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from bayes_color.ros.conversions.images import image_message
from bayes_color.ros.runtime import memory
from bayes_color.ros.runtime.stage import FrameStage


class HeldStage(FrameStage):
    name = "held"

    def __init__(self, node):
        super().__init__(node, None)
        self.begun, self.go_on = [], threading.Event()

    def process(self, frame, header):
        self.begun.append(header.stamp.sec)
        self.go_on.wait()
        return ""

    def value(self, key):
        return next(float(pair.value) for pair in self.report().values if pair.key == key)


@pytest.fixture
def stage(outside):
    stage = HeldStage(outside.node)
    stage.subscribe_large(Image, "frames", lambda image: [image], stage.submit)
    stage.start()
    yield stage
    stage.go_on.set()
    stage.stop()
    memory.expect_frames(large=False)


@pytest.mark.parametrize("rows, taken", [(1, 3), (memory.LARGE_BYTES // 4000 + 1, 1)])
def test_the_newest_frame_is_next_and_the_rest_are_counted(outside, stage, rows, taken):
    publisher = outside.node.create_publisher(Image, "frames", 1)
    outside.wait(publisher.get_subscription_count, "the subscription")
    stage.subscriptions[0].refresh()
    for second in (1, 2, 3):
        header = Header(stamp=Time(sec=second))
        publisher.publish(image_message(np.zeros((rows, 4000), np.uint8), header))
        outside.wait(lambda: stage.begun, "the first frame")
        outside.pause(0.1)
    outside.wait(lambda: stage.value("received") >= taken, "the frames")
    assert stage.value("received") == taken

    since = time.monotonic()
    outside.pause(0.1)
    waited = time.monotonic() - since
    stage.go_on.set()
    outside.wait(lambda: stage.value("processed") == 2, "the newest frame")
    assert stage.begun == [1, 3]
    assert stage.value("delay (ms)") >= 1000 * waited - 0.1
    if hasattr(Subscription, "CallbackType"):
        assert (stage.value("received"), stage.value("dropped")) == (3, 1)
