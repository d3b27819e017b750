"""ground_node, fed labels of a road that ends in grass 4 m ahead."""

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from bayes_color.msg import DetectedObject, DetectedObjects, GroundObjects, LabelClasses
from bayes_color.ros.messages import image_message
from bayes_color.ros.qos import LATCHED

# A level camera 1 m high with a focal length of 525 sees 4 m at 131.25 rows below its centre.
K = [525.0, 0.0, 319.5, 0.0, 525.0, 239.5, 0.0, 0.0, 1.0]
LABELS = np.where(np.arange(480)[:, None] > 239.5 + 131.25, 2, np.ones(640)).astype(np.uint8)
CONE = DetectedObject(name="cone", x=300, y=380, width=40, height=35)


@pytest.fixture
def send(outside):
    advertise = outside.node.create_publisher
    classes = LabelClasses(materials=["vegetation", "pavement"])
    advertise(LabelClasses, "labels/classes", LATCHED).publish(classes)
    materials, confidence = (
        advertise(Image, f"labels/{k}", 5) for k in ("materials", "confidence")
    )
    info, objects = (
        advertise(CameraInfo, "camera_info", 5),
        advertise(DetectedObjects, "objects", 5),
    )

    def send(header, labels=LABELS, k=K):
        info.publish(CameraInfo(header=header, width=640, height=480, k=k))
        materials.publish(image_message(labels, header))
        confidence.publish(image_message(np.uint8(255) * (labels != 255), header))
        objects.publish(DetectedObjects(header=header, valid=True, objects=[CONE]))

    return send


def clouds(outside):
    return [outside.listen(PointCloud2, f"ground/{k}") for k in ("points", "obstacles", "free")]


def xyz(cloud):
    return np.frombuffer(cloud.data, np.float32).reshape(-1, 3)


def test_clouds_for_both_kinds_of_layer(outside, send, ask):
    outside.start("ground_node", drivable=["pavement"], camera_height=1)
    located = outside.listen(GroundObjects, "ground/objects")
    points, obstacles, free, objects = ask(send, *clouds(outside), located)
    assert (points.height, points.width, points.row_step) == (480, 640, 640 * 12)
    assert np.isnan(xyz(points)[: 240 * 640]).all()
    assert xyz(obstacles)[:, 2].min() == pytest.approx(4, abs=0.1)
    assert 3.9 < xyz(free)[:, 2].max() < 4
    assert xyz(obstacles)[:, 1] == pytest.approx(0.9, abs=1e-4)
    assert objects.objects[0].position.z == pytest.approx(525 / (414 - 239.5), abs=0.01)


def test_blind_labels_clear_nothing_and_let_the_layer_go_stale(outside, send, ask, diagnosis):
    outside.start("ground_node", drivable=["pavement"], camera_height=1.0)
    points, obstacles, free = clouds(outside)
    ask(send, points, obstacles, free)
    blind, nothing = ask(lambda header: send(header, np.full_like(LABELS, 255)), points, free)
    assert np.isnan(xyz(blind)).all()
    assert nothing.width == 0
    assert diagnosis("blind")
    ask(send, points, obstacles, free)
    assert blind.header not in [cloud.header for cloud in obstacles]


def test_what_cannot_be_projected_is_refused(outside, send, ask, diagnosis, set_parameters):
    outside.start("ground_node", drivable=["pavement"], camera_height=1.0)
    heard = clouds(outside)
    ask(send, *heard)
    for fault, cause in (({"k": [0.0] * 9}, "uncalibrated"), ({"labels": LABELS[::2]}, "640x240")):
        timer = outside.node.create_timer(0.2, lambda fault=fault: send(Header(), **fault))
        assert diagnosis(cause)
        outside.node.destroy_timer(timer)
    assert set_parameters("ground_node", drivable=["vegetation"]).successful
    assert ask(send, *heard)[2].width == 0


def test_the_pose_comes_from_tf_at_the_images_stamp(outside, send, ask):
    tf2_ros = pytest.importorskip("tf2_ros")
    broadcaster = tf2_ros.TransformBroadcaster(outside.node)
    turn = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]).as_quat()

    def send_while_rising(header):
        # Half way between these two, the camera is 1 m high.
        for offset, height in ((-400, 0.5), (400, 1.5)):
            pose = TransformStamped(child_frame_id=header.frame_id)
            pose.header.frame_id = "base_footprint"
            pose.header.stamp.sec = header.stamp.sec
            pose.header.stamp.nanosec = header.stamp.nanosec + offset
            pose.transform.translation.z = height
            for axis, value in zip("xyzw", turn.tolist(), strict=True):
                setattr(pose.transform.rotation, axis, value)
            broadcaster.sendTransform(pose)
        send(header)

    outside.start("ground_node", drivable=["pavement"])
    _, obstacles, _ = ask(send_while_rising, *clouds(outside))
    assert xyz(obstacles)[:, 2].min() == pytest.approx(4, abs=0.1)
