"""The same messages, read from a bag by `recognize` and sent through recognition_node."""

import contextlib
import json
import subprocess

import cv2
import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image

from bayes_color.io import read_labels
from bayes_color.io.bags import BagWriter, bags_in, messages
from bayes_color.io.results import LABEL_IMAGES
from bayes_color.msg import DetectedObjects, ExposureBracket
from bayes_color.sim.recording import take_bracket

# Minutes apart, so that the site map adapts; then the bag loops.
HOURS = (9.0, 9.05, 9.1, 12.0, 16.0, 9.0, 9.05)


def compressed(site, view, header):
    jpeg = cv2.imencode(".jpg", site.expose(view.irradiance)[..., ::-1])[1].ravel()
    return messages.Package("sensor_msgs").CompressedImage(header=header, format="jpeg", data=jpeg)


def raw(site, view, header):
    return messages.image_message(site.expose(view.irradiance), header)


def bracket(site, view, header):
    taken = take_bracket(view.irradiance, site.sensor, np.random.default_rng(0))
    return messages.bracket_message(taken, header)


@pytest.mark.parametrize(
    ("topic", "kind", "make"),
    [
        ("image", Image, raw),
        ("image/compressed", CompressedImage, compressed),
        ("bracket", ExposureBracket, bracket),
    ],
)
def test_a_bag_gives_the_labels_that_the_nodes_give(outside, taught_site, topic, kind, make):
    bag, out = outside.folder / "run", outside.folder / "out"
    outside.start("recognition_node", **taught_site.files)
    if topic == "bracket":
        outside.start("hdr_node", **taught_site.files)
    with contextlib.closing(BagWriter(bag)) as writer:
        for index, hour in enumerate(HOURS):
            header = messages.header_at(int(3600 * hour) * 10**9, "camera")
            writer.write(topic, make(taught_site, taught_site.site.render(hour, 7), header), index)
    models = [word for name, file in taught_site.files.items() for word in (f"--{name}", file)]
    subprocess.run(["bayes-color", "recognize", bag, *models, "-o", out], check=True)
    lines = [json.loads(line) for line in (out / "detections.jsonl").read_text().splitlines()]
    # ROS itself decodes the bag's bytes.
    sent = [deserialize_message(m.data, kind) for m in bags_in(bag)[0].messages(topic, pytest.fail)]

    heard = {name: outside.listen(Image, f"labels/{name}") for name in LABEL_IMAGES}
    heard["found"] = outside.listen(DetectedObjects, "objects")
    publisher = outside.node.create_publisher(kind, topic, 5)

    def answers(header):
        found = {name: [m for m in got if m.header == header] for name, got in heard.items()}
        return all(found.values()) and {name: got[-1] for name, got in found.items()}

    # Until all are connected, the first picture is sent. Its return then starts the stream afresh.
    probe = deserialize_message(next(bags_in(bag)[0].messages(topic, pytest.fail)).data, kind)
    probe.header.stamp.sec = 10**6

    def is_connected():
        if not answers(probe.header):
            publisher.publish(probe)
            outside.pause(1.0)
        return answers(probe.header)

    outside.wait(is_connected, "the nodes")
    # A picture that only repeats is a frozen camera, not a recording that starts again.
    publisher.publish(sent[-1])
    outside.wait(lambda: answers(sent[-1].header), "another picture")
    for message, line in zip(sent, lines, strict=True):
        for got in heard.values():
            got.clear()
        publisher.publish(message)
        live = outside.wait(lambda header=message.header: answers(header), "labels")
        for name in LABEL_IMAGES:
            assert (
                bytes(live[name].data) == read_labels(out / name / f"{line['frame']}.png").tobytes()
            )
        tracks = [(found.name, found.track_id, found.area) for found in live["found"].objects]
        assert tracks == [(d["name"], d["track_id"], d["area"]) for d in line["detections"]]
        assert live["found"].valid and tracks
