"""The rig's nodes as separate processes, seen by an outside subscriber."""

import signal

import numpy as np
import pytest
from cv_bridge import CvBridge
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_srvs.srv import Trigger

from bayes_color.evaluation.measures import Confusion
from bayes_color.labels import lit_or_shadow
from bayes_color.msg import DetectedObjects, ExposureBracket, LabelClasses, RadianceImage
from bayes_color.ros.conversions.images import bracket_message
from bayes_color.ros.runtime.qos import LATCHED
from bayes_color.sim.recording import take_bracket

SIMULATED = {"simulate": True, "width": 320, "height": 240, "sim_day": 7, "sim_hour": 9.0}
pixels = CvBridge().imgmsg_to_cv2


def one_frame(outside, *lists):
    def whole():
        for last in lists[-1]:
            frame = [next((m for m in heard if m.header == last.header), None) for heard in lists]
            if all(frame):
                return frame
        return None

    return outside.wait(whole, "one frame on every topic")


def test_every_image_that_is_published_converts_with_cv_bridge(outside, taught_site):
    outside.start("pipeline_node", **SIMULATED, **taught_site.files)
    brackets = outside.listen(ExposureBracket, "bracket")
    radiances = outside.listen(RadianceImage, "radiance")
    outside.wait(lambda: brackets and radiances, "a bracket and its radiance")
    topics = outside.node.get_publisher_names_and_types_by_node("pipeline_node", outside.namespace)
    heard = [outside.listen(Image, name) for name, (kind,) in topics if kind.endswith("msg/Image")]
    assert len(heard) == 7
    outside.wait(lambda: all(heard), "every image")
    nested = [*brackets[0].images, radiances[0].radiance, radiances[0].variance]
    for image in (*(messages[0] for messages in heard), *nested):
        converted = np.atleast_3d(pixels(image))
        assert converted.shape == (240, 320, 1 if image.encoding == "mono8" else 3)
        assert converted.dtype == (np.float32 if image.encoding == "32FC3" else np.uint8)
        assert converted.tobytes() == bytes(image.data)


def test_three_nodes_turn_exposures_into_labels(outside, taught_site):
    outside.start("camera_node", **SIMULATED)
    outside.start("hdr_node", **taught_site.files)
    outside.start("recognition_node", **taught_site.files)
    classes = outside.listen(LabelClasses, "labels/classes", LATCHED)
    bracket, info, radiance, materials, lights, overlay, found = one_frame(
        outside,
        outside.listen(ExposureBracket, "bracket"),
        outside.listen(CameraInfo, "camera_info", 200),
        outside.listen(RadianceImage, "radiance"),
        *(outside.listen(Image, f"labels/{kind}") for kind in ("materials", "lights", "overlay")),
        outside.listen(DetectedObjects, "objects"),
    )
    truth = taught_site.site.render(9.0, 7)

    assert len(bracket.images) == len(set(bracket.exposure_times)) == 14
    assert (info.width, info.height, info.k[0]) == (320, 240, 0)
    assert radiance.radiance.encoding == radiance.variance.encoding == "32FC3"
    assert np.median(np.abs(pixels(radiance.radiance) / truth.irradiance - 1)) < 0.05
    assert (pixels(radiance.variance) > 0).all()

    assert (materials.encoding, overlay.encoding) == ("mono8", "rgb8")
    assert classes[-1].materials == ["vegetation", "pavement"]
    by_material, by_light = Confusion(), Confusion()
    by_material.add(truth.materials, pixels(materials))
    by_light.add(truth.lights, lit_or_shadow(pixels(lights), classes[-1].lights))
    assert by_material.error() < 0.08
    assert by_light.error() < 0.1
    known = [detection for detection in found.objects if detection.label]
    assert found.valid
    assert sorted(detection.name for detection in known) == sorted(taught_site.site.objects)
    assert all(truth.objects[round(d.centroid_y), round(d.centroid_x)] == d.label for d in known)

    assert outside.stop("camera_node") == outside.stop("hdr_node") == 0
    assert outside.stop("recognition_node", signal.SIGTERM) == 0
    assert "Traceback" not in outside.log()


def test_a_triggered_bracket_reaches_a_node_that_starts_later(outside, taught_site, diagnosis):
    outside.start("camera_node", schedule="trigger", **SIMULATED)
    brackets = outside.listen(ExposureBracket, "bracket")
    frames = outside.listen(Image, "image_raw")
    outside.wait(lambda: len(frames) > 3, "ordinary frames")
    assert not brackets
    assert outside.call(Trigger, "trigger").success
    outside.wait(lambda: brackets, "the bracket")
    outside.start("hdr_node", **taught_site.files)
    radiance = outside.listen(RadianceImage, "radiance", LATCHED)
    assert outside.wait(lambda: radiance, "its radiance")[0].header == brackets[0].header


def test_one_process_does_it_all(outside, taught_site):
    lens = outside.folder / "lens.yaml"
    lens.write_text(
        "image_width: 320\nimage_height: 240\n"
        "camera_matrix: {data: [300, 0, 159.5, 0, 300, 119.5, 0, 0, 1]}\n"
        "distortion_coefficients: {data: [0, 0, 0, 0, 0]}\n"
        "rectification_matrix: {data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}\n"
        "projection_matrix: {data: [300, 0, 159.5, 0, 0, 300, 119.5, 0, 0, 0, 1, 0]}\n"
    )
    ground = {"drivable": ["pavement"], "camera_height": 30, "camera_pitch": 90}
    outside.start(
        "pipeline_node", camera_info_file=lens, **ground, **SIMULATED, **taught_site.files
    )
    materials, cloud = one_frame(
        outside,
        outside.listen(Image, "labels/materials"),
        outside.listen(PointCloud2, "ground/points"),
    )
    assert np.mean(pixels(materials) == taught_site.site.render(9.0, 7).materials) > 0.9
    points = np.frombuffer(cloud.data, np.float32).reshape(240, 320, 3)
    assert np.nanmax(points, axis=(0, 1)) == pytest.approx([15.95, 11.95, 30], abs=0.2)
    assert outside.stop("pipeline_node") == 0


def test_hdr_node_calibrates_itself_once(outside, taught_site, ask, diagnosis):
    view = taught_site.site.render(10.0, 7)
    bracket = take_bracket(view.irradiance, taught_site.sensor, np.random.default_rng(0))
    publisher = outside.node.create_publisher(ExposureBracket, "bracket", 1)
    heard = outside.listen(RadianceImage, "radiance")
    ids = []
    for _ in range(2):
        outside.start("hdr_node")
        (radiance,) = ask(lambda header: publisher.publish(bracket_message(bracket, header)), heard)
        ids.append(radiance.camera_id)
        ratio = pixels(radiance.radiance) / view.irradiance
        assert np.median(np.abs(ratio / np.median(ratio) - 1)) < 0.05
        publisher.publish(ExposureBracket())
        assert diagnosis("0 exposures")
        assert outside.stop("hdr_node") == 0
    assert ids[0] == ids[1]
    assert outside.log().count("Calibrated the camera") == 1
