"""recognition_node behind an ordinary camera."""

import array
import functools
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from builtin_interfaces.msg import Time
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from bayes_color.boxes import IGNORED, corners_of, is_scored, match_boxes
from bayes_color.io import Dataset, read_photo, save_objects
from bayes_color.msg import DetectedObjects, Event, LabelClasses, Zones
from bayes_color.objects.acquisition import acquire
from bayes_color.ros.client import grab_radiance
from bayes_color.ros.conversions.images import image_message
from bayes_color.ros.runtime.qos import LATCHED
from bayes_color.srv import FindObject

pixels = CvBridge().imgmsg_to_cv2


@pytest.fixture
def view(taught_site):
    return taught_site.site.render(13.0, 7)


@pytest.fixture
def camera(outside, taught_site, view):
    """Publishes a photo under a header: by default a new one of the view."""
    publisher = outside.node.create_publisher(Image, "image", 5)

    def send(header, photo=None):
        photo = taught_site.expose(view.irradiance) if photo is None else photo
        publisher.publish(photo if isinstance(photo, Image) else image_message(photo, header))

    return send


def names(found):
    return sorted(detection.name for detection in found.objects if detection.label)


def test_a_late_best_effort_jpeg_camera_is_heard(outside, taught_site, view, ask, diagnosis):
    outside.start("recognition_node", "-r", "image:=front/image_raw", **taught_site.files)
    assert diagnosis("no input yet").level == DiagnosticStatus.WARN
    topic = "front/image_raw/compressed"
    publisher = outside.node.create_publisher(CompressedImage, topic, qos_profile_sensor_data)

    def send(header):
        jpeg = cv2.imencode(".jpg", taught_site.expose(view.irradiance)[..., ::-1])[1]
        data = array.array("B", jpeg.tobytes())
        publisher.publish(CompressedImage(header=header, format="jpeg", data=data))

    (materials,) = ask(send, outside.listen(Image, "labels/materials"))
    assert np.mean(pixels(materials) == view.materials) > 0.88


def test_bad_and_blind_frames_are_named_and_survived(outside, taught_site, camera, ask, diagnosis):
    outside.start("recognition_node", **taught_site.files)
    heard = outside.listen(DetectedObjects, "objects"), outside.listen(Image, "labels/materials")
    assert ask(camera, *heard)[0].valid

    camera(Header(), Image(height=240, width=320, step=960, encoding="rgb8"))
    assert diagnosis("has 0 bytes").level == DiagnosticStatus.ERROR
    assert not outside.call(FindObject, "find_object", name="red_barrel").found

    found, materials = ask(functools.partial(camera, photo=np.zeros((60, 80, 3), np.uint8)), *heard)
    assert (found.valid, found.validity, found.objects) == (False, "dark", [])
    assert (pixels(materials) == 255).all()
    assert "dark" in outside.call(FindObject, "find_object", name="red_barrel").message
    infrared = taught_site.photo(12.0)[1][..., 1].copy()
    assert ask(functools.partial(camera, photo=infrared), *heard)[0].validity == "monochrome"
    assert ask(camera, *heard)[0].valid
    assert "Traceback" not in outside.log()


def test_the_search_and_the_models_change_while_it_runs(
    outside, taught_site, view, camera, ask, set_parameters, tmp_path
):
    outside.start("recognition_node", **taught_site.files)
    heard = outside.listen(DetectedObjects, "objects")
    classes = outside.listen(LabelClasses, "labels/classes", LATCHED)
    change = functools.partial(set_parameters, "recognition_node")
    assert names(*ask(camera, heard)) == sorted(taught_site.site.objects)

    (barrel,) = outside.call(FindObject, "find_object", name="red_barrel").objects
    assert view.objects[barrel.attention_y, barrel.attention_x] == 1
    assert "unicorn" in outside.call(FindObject, "find_object", name="unicorn").message

    assert change(n_best=2).successful
    assert len(names(*ask(camera, heard))) == 2
    assert change(n_best=0, only=["orange_crate"], time_budget=30).successful
    assert names(*ask(camera, heard)) == ["orange_crate"]

    (tmp_path / "broken.npz").write_bytes(b"PK not a scene")
    for bad, cause in (
        ({"scene": str(tmp_path / "broken.npz")}, "broken.npz"),
        ({"n_best": -1}, "n_best"),
        ({"where": "unicorn"}, "unicorn"),
        ({"zones": ["gate: 1,2"]}, "3 corners"),
        ({"input": "image"}, "unconfigured"),
    ):
        result = change(**bad)
        assert not result.successful
        assert cause in result.reason
    assert names(*ask(camera, heard)) == ["orange_crate"]

    assert change(objects="", only=[""]).successful
    assert names(*ask(camera, heard)) == []
    outside.wait(lambda: classes[-1].objects == [], "the new names")


def test_the_overlay_s_colours_change_while_it_runs(
    outside, taught_site, camera, ask, set_parameters
):
    def all_in(colour):
        return [f"{name}={colour}" for name in taught_site.site.materials]

    outside.start("recognition_node", scene=taught_site.files["scene"], colours=all_in("red"))
    heard = outside.listen(Image, "labels/overlay")
    assert pixels(*ask(camera, heard)).mean(axis=(0, 1)).argmax() == 0
    assert set_parameters("recognition_node", colours=all_in("#00f")).successful
    refusal = set_parameters("recognition_node", colours=all_in("bleu"))
    assert not refusal.successful and "'bleu'" in refusal.reason
    assert pixels(*ask(camera, heard)).mean(axis=(0, 1)).argmax() == 2


def test_a_node_that_cannot_start_says_why_and_starts_once_mended(
    outside, taught_site, camera, ask, diagnosis, set_parameters
):
    outside.start("recognition_node", scene="missing.npz")
    assert diagnosis("missing.npz").level == DiagnosticStatus.ERROR
    assert set_parameters("recognition_node", scene=str(taught_site.files["scene"])).successful
    assert ask(camera, outside.listen(DetectedObjects, "objects"))[0].valid


def test_a_lifecycle_manager_can_drive_it(outside, taught_site, camera, ask):
    outside.start("recognition_node", autostart=False, **taught_site.files)
    heard = outside.listen(DetectedObjects, "objects")

    def go(*transitions):
        for transition in transitions:
            request = Transition(id=getattr(Transition, f"TRANSITION_{transition}"))
            assert outside.call(
                ChangeState, "recognition_node/change_state", transition=request
            ).success
        return outside.call(GetState, "recognition_node/get_state").current_state.label

    assert go() == "unconfigured"
    assert go("CONFIGURE") == "inactive"
    assert outside.node.count_subscribers(f"{outside.namespace}/image") == 0
    assert go("ACTIVATE", "DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE") == "active"
    assert ask(camera, heard)[0].valid
    assert go("ACTIVE_SHUTDOWN") == "finalized"


def test_an_object_in_a_zone_appears_and_leaves(outside, taught_site, camera, ask, view):
    row, column = np.argwhere(view.objects == 1).mean(axis=0).round().astype(int)
    corners = " ".join(f"{column + x},{row + y}" for x, y in ((-15, -9), (15, -9), (0, 15)))
    outside.start("recognition_node", zones=[f"gate: {corners}"], **taught_site.files)
    events, heard = outside.listen(Event, "events"), outside.listen(DetectedObjects, "objects")
    empty = taught_site.site.render(13.0, 7, objects=False).irradiance
    zones = outside.listen(Zones, "zones")
    ask(lambda header: camera(header, taught_site.expose(empty)), heard, zones)
    for second, scene in enumerate([view.irradiance] * 3 + [empty] * 3, start=101):
        camera(Header(stamp=Time(sec=second)), taught_site.expose(scene))
        outside.wait(lambda second=second: heard[-1].header.stamp.sec == second, "a result")
    outside.wait(lambda: len(events) >= 2, "two events")
    summary = [(e.kind, e.zone, e.detection.name, e.header.stamp.sec) for e in events]
    assert summary == [("appeared", "gate", "red_barrel", 101), ("left", "gate", "red_barrel", 104)]
    outside.wait(lambda: zones[-1].header.stamp.sec == 106, "the zones")
    states = [(m.valid, m.zones[0].occupied, m.zones[0].share > 0.1) for m in zones[-6:]]
    assert states == [(True, True, True)] * 3 + [(True, False, False)] * 3


def test_a_model_file_is_read_only_when_its_parameter_is_set(
    outside, taught_site, camera, ask, set_parameters, tmp_path
):
    path = tmp_path / "objects.yaml"
    save_objects(path, taught_site.objects)
    outside.start("recognition_node", scene=taught_site.files["scene"], objects=path)
    heard = outside.listen(DetectedObjects, "objects")
    assert "red_barrel" in names(*ask(camera, heard))
    path.write_text(path.read_text().replace("red_barrel", "drum"))
    assert set_parameters("recognition_node", min_area=5).successful
    assert set_parameters("recognition_node", scene=str(taught_site.files["scene"])).successful
    assert "red_barrel" in names(*ask(camera, heard))
    assert set_parameters("recognition_node", objects=str(path)).successful
    assert "drum" in names(*ask(camera, heard))


def test_vision_msgs_carry_the_same_detections(outside, taught_site, camera, ask):
    vision = pytest.importorskip("vision_msgs.msg")
    outside.start("recognition_node", **taught_site.files)
    info = outside.listen(vision.LabelInfo, "label_info", LATCHED)
    ours, theirs = ask(
        camera,
        outside.listen(DetectedObjects, "objects"),
        outside.listen(vision.Detection2DArray, "detections"),
    )
    classes = [(entry.class_id, entry.class_name) for entry in info[0].class_map]
    assert classes == [(0, "unknown"), (1, "vegetation"), (2, "pavement")]
    assert ours.objects
    for detection, entry in zip(ours.objects, theirs.detections, strict=True):
        assert entry.results[0].hypothesis.class_id == detection.name
        assert entry.bbox.center.position.x - entry.bbox.size_x / 2 == detection.x
        assert entry.id == str(detection.track_id)


def test_a_command_can_grab_a_frame(outside, taught_site, camera):
    photo = taught_site.photo(10.0)[1]
    with ThreadPoolExecutor() as pool:
        grab = pool.submit(grab_radiance, f"{outside.namespace}/image", taught_site.camera, 60)
        outside.wait(lambda: camera(Header(), photo) or grab.done(), "the grab")
    assert np.array_equal(grab.result().mean, taught_site.camera.linearize(photo).mean)


def test_the_site_map_adapts_is_kept_apart_and_resets(outside, taught_site, camera, ask):
    scene = taught_site.files["scene"]
    trained = scene.read_bytes()
    stained = taught_site.site.render(12.0, 7, cars=False, objects=False).irradiance
    stained[150:175, 100:140] *= (1.6, 0.9, 1.6)
    heard = outside.listen(DetectedObjects, "objects")

    def regions():
        return len(
            ask(lambda header: camera(header, taught_site.expose(stained)), heard)[0].objects
        )

    outside.start("recognition_node", scene=scene, adapt_hours=0.1)
    assert regions() == 1
    for second in range(700, 3000, 600):
        camera(Header(stamp=Time(sec=second)), taught_site.expose(stained))
        outside.wait(lambda second=second: heard[-1].header.stamp.sec == second, "a result")
    assert not heard[-1].objects
    assert outside.stop("recognition_node") == 0

    outside.start("recognition_node", scene=scene)
    assert regions() == 0
    assert outside.call(Trigger, "reset_site_map").success
    assert regions() == 1
    assert scene.read_bytes() == trained
    assert not list(outside.folder.rglob("site_map*"))


def test_real_cones_from_a_topic(real_data, backbone, outside, camera, ask, diagnosis, tmp_path):
    taught, test = (Dataset(real_data / "cones" / part) for part in ("train", "test"))
    database, _ = acquire(taught, taught.classes, taught.camera, backbone)
    save_objects(tmp_path / "cones.yaml", database)
    outside.start("recognition_node", objects=tmp_path / "cones.yaml")
    heard = outside.listen(DetectedObjects, "objects"), outside.listen(Image, "labels/objects")
    right = either = 0
    for frame in test:
        photo = read_photo(test.paths[frame.name])
        found, labels = ask(functools.partial(camera, photo=photo), *heard)
        assert np.count_nonzero(pixels(labels)) == sum(cone.area for cone in found.objects)
        boxes = corners_of([(cone.x, cone.y, cone.width, cone.height) for cone in found.objects])
        matches = match_boxes(boxes, [cone.label for cone in found.objects], frame.boxes)
        right += (matches >= 0).sum()
        either += (matches != IGNORED).sum() + is_scored(frame.boxes).sum()
    assert 2 * right / either > 0.68
    assert any(backbone.name in entry.value for entry in diagnosis("").values)
