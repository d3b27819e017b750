"""recognition_node on topics of video, and on a simulator's still picture."""

import itertools

import pytest
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from bayes_color.msg import DetectedObjects
from bayes_color.ros.conversions.frame_types import INPUTS
from bayes_color.ros.conversions.images import image_message


@pytest.mark.parametrize("transport", ["compressed", "ffmpeg", "foxglove"])
def test_h264(outside, taught_site, encode_video, transport):
    if transport not in INPUTS:
        pytest.skip(f"the messages of the transport {transport} are not installed")
    kind = INPUTS[transport]
    packets = encode_video([taught_site.photo(12 + i / 100)[1] for i in range(4)])
    publisher = outside.node.create_publisher(kind, f"cam/{transport}", 10)
    ticks = itertools.count(1)

    def send():
        tick = next(ticks)
        header = Header(stamp=Time(sec=tick), frame_id="cam")
        fields = {
            "compressed": {"header": header, "format": "h264"},
            "ffmpeg": {"header": header, "encoding": "h264;yuv420p;bgr8;rgb8", "pts": tick},
            "foxglove": {"timestamp": header.stamp, "frame_id": "cam", "format": "h264"},
        }
        publisher.publish(kind(data=packets[tick % 4][1], **fields[transport]))

    outside.node.create_timer(0.1, send)
    heard = outside.listen(DetectedObjects, "objects")
    outside.start("recognition_node", "-r", "image:=cam", objects=taught_site.files["objects"])
    outside.wait(lambda: len({found.header.stamp.sec % 4 for found in heard}) == 4, "each frame")
    assert all(found.objects and found.header.frame_id == "cam" for found in heard)


def test_a_still_picture_is_frozen_under_simulated_time_only_if_asked(
    outside, taught_site, set_parameters
):
    publisher, ticks = outside.node.create_publisher(Image, "image", 5), itertools.count(1)
    photo = taught_site.photo(12)[1]
    outside.node.create_timer(
        0.1, lambda: publisher.publish(image_message(photo, Header(stamp=Time(sec=next(ticks)))))
    )
    heard = outside.listen(DetectedObjects, "objects")
    outside.start("recognition_node", objects=taught_site.files["objects"], use_sim_time=True)
    outside.wait(lambda: len(heard) > 8, "the frames")
    assert all(found.valid for found in heard)
    assert set_parameters("recognition_node", frozen_seconds=2.0).successful
    outside.wait(lambda: heard[-1].validity == "frozen", "the freeze")
