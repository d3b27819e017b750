"""What a system that is left running meets: dead nodes, bad frames, odd clocks and publishers."""

import signal

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from bayes_color.msg import DetectedObjects, RadianceImage
from bayes_color.ros.conversions.images import image_message, radiance_message


def test_the_chain_resumes_after_any_node_is_killed(outside, taught_site):
    nodes = {
        "camera_node": {"simulate": True, "width": 320, "height": 240},
        "hdr_node": taught_site.files,
        "recognition_node": taught_site.files,
    }
    for name, parameters in nodes.items():
        outside.start(name, **parameters)
    heard = outside.listen(DetectedObjects, "objects")
    outside.wait(lambda: heard, "the first result")
    for name, parameters in nodes.items():
        assert outside.stop(name, signal.SIGKILL) == -signal.SIGKILL
        killed = outside.node.get_clock().now().to_msg().sec
        outside.start(name, **parameters)
        outside.wait(lambda killed=killed: heard[-1].header.stamp.sec > killed, f"a new {name}")
        assert heard[-1].valid


def test_bad_frames_get_no_answer_and_odd_ones_their_own(outside, taught_site, ask, diagnosis):
    outside.start("recognition_node", **taught_site.files)
    publisher = outside.node.create_publisher(RadianceImage, "radiance", 5)
    found, labels = (
        outside.listen(DetectedObjects, "objects"),
        outside.listen(Image, "labels/lights"),
    )

    def message(photo, header):
        return radiance_message(taught_site.camera.linearize(photo), header)

    photo = taught_site.photo(12.0)[1]
    ask(lambda header: publisher.publish(message(photo, header)), found, labels)

    refused = Header(stamp=Time(sec=500))
    truncated, empty, huge, not_a_number = (message(photo, refused) for _ in range(4))
    truncated.radiance.data = truncated.radiance.data[:1000]
    empty.radiance.height = 0
    huge.radiance.height = huge.radiance.width = 60_000
    not_a_number.radiance = image_message(np.full(photo.shape, np.nan, np.float32), refused)
    for bad, cause in (
        (truncated, "1000 bytes"),
        (empty, "empty"),
        (huge, "the limit is"),
        (not_a_number, "NaN"),
    ):
        publisher.publish(bad)
        assert diagnosis(cause)

    for second, odd, validity in (
        (400, np.zeros_like(photo), "dark"),
        (401, np.full_like(photo, 255), "overexposed"),
        (402, photo[::2, ::2].copy(), "ok"),
        (3, photo, "ok"),
    ):
        header = Header(stamp=Time(sec=second))
        publisher.publish(message(odd, header))
        outside.wait(lambda h=header: found[-1].header == labels[-1].header == h, "its answer")
        assert found[-1].validity == validity
        assert (labels[-1].height, labels[-1].width) == odd.shape[:2]
    assert refused not in [answer.header for answer in found + labels]
    assert "Traceback" not in outside.log()


def test_repeated_ctrl_c_is_still_a_clean_exit(outside, diagnosis):
    outside.start("ground_node", camera_height=1.0)
    assert diagnosis("no input yet")
    while outside.processes["ground_node"].poll() is None:
        outside.processes["ground_node"].send_signal(signal.SIGINT)
        outside.pause(0.01)
    assert outside.stop("ground_node") == 0


def test_qos_can_be_overridden_while_simulated_time_stands_still(outside, taught_site, diagnosis):
    image, lights = f"{outside.namespace}/image", f"{outside.namespace}/labels/lights"
    overrides = {
        f"qos_overrides.{image}.subscription.reliability": "best_effort",
        f"qos_overrides.{lights}.publisher.reliability": "best_effort",
    }
    outside.start(
        "recognition_node", use_sim_time=True, threads=1, **overrides, **taught_site.files
    )
    assert diagnosis("no input yet")
    ends = (
        outside.wait(lambda: outside.node.get_subscriptions_info_by_topic(image), "a subscription"),
        outside.wait(lambda: outside.node.get_publishers_info_by_topic(lights), "a publisher"),
    )
    assert [end.qos_profile.reliability for (end,) in ends] == [ReliabilityPolicy.BEST_EFFORT] * 2
