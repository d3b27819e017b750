"""ground_node, fed labels of a road that ends in grass 4 m ahead."""

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header

from bayes_color.msg import DetectedObject, DetectedObjects, GroundObjects, LabelClasses
from bayes_color.ros.conversions.images import image_message
from bayes_color.ros.runtime.qos import LATCHED

# A level camera 1 m high with a focal length of 525 sees 4 m at 131.25 rows below its centre.
K = [525.0, 0.0, 319.5, 0.0, 525.0, 239.5, 0.0, 0.0, 1.0]
LABELS = np.where(np.arange(480)[:, None] > 239.5 + 131.25, 2, np.ones(640)).astype(np.uint8)
CONE = DetectedObject(name="cone", x=300, y=380, width=40, height=35)
KITE = DetectedObject(name="kite", x=300, y=20, width=40, height=35)
OPTICAL = [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]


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
        objects.publish(DetectedObjects(header=header, valid=True, objects=[CONE, KITE]))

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
    assert [placed.detection.name for placed in objects.objects] == ["cone"]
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


def test_a_pose_with_next_to_no_range_is_a_warning(outside, send, diagnosis):
    outside.start("ground_node", drivable=["pavement"], camera_height=1.0, camera_pitch=-14.0)
    outside.node.create_timer(0.2, lambda: send(Header()))
    assert "pitch it down" in diagnosis("sees the ground only from").message


def test_depth_places_the_labels_and_must_not_stop(outside, send, ask, diagnosis):
    depths = outside.node.create_publisher(Image, "aligned", 5)
    # A wall of the road's colour, 3 m ahead.
    millimetres = 1000 * np.minimum(525 / np.maximum(np.arange(480) - 239.5, 1), 3)
    data = np.repeat(millimetres, 640).astype(np.uint16).tobytes()

    def send_with_depth(header):
        fields = {"height": 480, "width": 640, "step": 1280, "encoding": "16UC1", "data": data}
        depths.publish(Image(header=header, **fields))
        send(header, np.full_like(LABELS, 2))

    outside.start("ground_node", "-r", "depth:=aligned", drivable=["pavement"], camera_height=1.0)
    located = outside.listen(GroundObjects, "ground/objects")
    _, obstacles, free, objects = ask(send_with_depth, *clouds(outside), located)
    assert xyz(obstacles)[:, 2] == pytest.approx(3, abs=0.02)
    assert xyz(free)[:, 2].max() <= 3
    assert objects.objects[1].position.y == pytest.approx(3 * (54 - 239.5) / 525, abs=0.02)
    outside.node.create_timer(0.2, lambda: send(Header()))
    assert diagnosis("no depth image")


@pytest.fixture
def place(outside):
    """Sends a transform to the image's frame, some nanoseconds from its stamp."""
    broadcaster = pytest.importorskip("tf2_ros").TransformBroadcaster(outside.node)

    def place(header, parent, height, offset=0, turn=OPTICAL, x=0.0):
        pose = TransformStamped(child_frame_id=header.frame_id)
        pose.header.frame_id = parent
        pose.header.stamp = Time(sec=header.stamp.sec, nanosec=header.stamp.nanosec + offset)
        pose.transform.translation.x, pose.transform.translation.z = x, height
        for axis, value in zip("xyzw", Rotation.from_matrix(turn).as_quat().tolist(), strict=True):
            setattr(pose.transform.rotation, axis, value)
        broadcaster.sendTransform(pose)

    return place


def test_the_pose_comes_from_tf_at_the_images_stamp(outside, send, ask, place):
    def send_while_rising(header):
        # Half way between these two, the camera is 1 m high.
        place(header, "base_footprint", 0.5, -400)
        place(header, "base_footprint", 1.5, 400)
        send(header)

    outside.start("ground_node", drivable=["pavement"])
    _, obstacles, _ = ask(send_while_rising, *clouds(outside))
    assert xyz(obstacles)[:, 2].min() == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("pose", [{}, {"camera_height": 1.0}])
def test_an_image_in_a_body_frame_gets_points_in_that_frame(outside, send, ask, place, pose):
    def send_in_body_frame(header):
        header.frame_id = "camera_link"
        place(header, "base_footprint", 1.0, turn=np.eye(3))
        send(header)

    outside.start("ground_node", drivable=["pavement"], **pose)
    heard = clouds(outside)
    outside.wait(lambda: xyz(ask(send_in_body_frame, *heard)[1])[:, 0].min() > 3.9, "tf")
    assert xyz(heard[1][-1])[:, 2] == pytest.approx(-0.9, abs=1e-3)


def test_frames_must_agree_in_odom_while_the_robot_moves(outside, send, ask, place, diagnosis):
    outside.start("ground_node", drivable=["pavement"], camera_height=1.0)
    obstacles = clouds(outside)[1]

    def drive(header, x=0.0, thing=None):
        labels = np.full_like(LABELS, 2)
        if thing:
            foot = round(239.5 + 525 / (thing - x))
            labels[foot - 60 : foot, 300:340] = 0
        place(header, "odom", 1.0, x=x)
        outside.pause(0.2)
        send(header, labels)

    def is_agreeing():
        ask(drive, obstacles)
        return ("agreement in", "odom") in [(v.key, v.value) for v in diagnosis("").values]

    outside.wait(is_agreeing, "tf")
    ask(drive, obstacles)
    counts = []
    for step, thing in enumerate([None, 5.0, None, None, 8.0, 8.0, 8.0], start=1):
        header = Header(stamp=Time(sec=100, nanosec=step * 10**8), frame_id="camera_optical")
        drive(header, 0.7 * step, thing)
        outside.wait(lambda header=header: obstacles[-1].header == header, "its cloud")
        counts.append(obstacles[-1].width > 0)
    assert counts == [False] * 5 + [True] * 2
