"""The launch files under `ros2 launch`, wherever it is installed."""

import os
import re
import shutil
import signal

import pytest
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from bayes_color.msg import DetectedObjects
from bayes_color.ros.conversions.images import image_message

pytest.importorskip("launch_ros")


@pytest.fixture
def launch(outside, taught_site):
    def launch(file, **arguments):
        arguments = {"namespace": outside.namespace, **taught_site.files, **arguments}
        words = [f"{name}:={value}" for name, value in arguments.items()]
        outside.run("launch", ["ros2", "launch", "-n", "bayes_color", file, *words])

    return launch


def node_names(outside):
    nodes = outside.node.get_node_names_and_namespaces()
    return {name for name, namespace in nodes if namespace == outside.namespace} - {"outsider"}


@pytest.mark.parametrize(
    ("single", "nodes"),
    [("false", {"camera_node", "hdr_node", "recognition_node"}), ("true", {"pipeline_node"})],
)
def test_the_simulated_rig(outside, launch, single, nodes):
    small = outside.folder / "small.yaml"
    small.write_text("/**:\n  ros__parameters: {width: 320, height: 240}\n")
    launch("sim.launch.py", single_process=single, params_file=small)
    heard = outside.listen(DetectedObjects, "objects")
    assert outside.wait(lambda: heard, "objects")[0].objects
    outside.wait(lambda: node_names(outside) == nodes, "the nodes' names")
    assert outside.stop("launch") == 0
    assert outside.log().count("finished cleanly") == len(nodes)


def test_an_existing_camera_with_the_ground_and_a_respawn(outside, launch, taught_site, ask):
    pose = outside.folder / "pose.yaml"
    pose.write_text("/**:\n  ros__parameters: {camera_height: 30, camera_pitch: 90}\n")
    scene = shutil.copy(taught_site.files["scene"], outside.folder / "my site: #1.npz")
    launch("image.launch.py", image="cam/raw", drivable="pavement", params_file=pose, scene=scene)
    images = outside.node.create_publisher(Image, "cam/raw", 5)
    infos = outside.node.create_publisher(CameraInfo, "cam/camera_info", 5)
    irradiance = taught_site.site.render(12.0, 7).irradiance

    def send(header):
        k = [300.0, 0.0, 160.0, 0.0, 300.0, 120.0, 0.0, 0.0, 1.0]
        infos.publish(CameraInfo(header=header, width=320, height=240, k=k))
        images.publish(image_message(taught_site.expose(irradiance), header))

    heard = outside.listen(PointCloud2, "ground/obstacles")
    assert ask(send, heard)[0].width > 0
    started = re.search(r"recognition_node.*started with pid \[(\d+)\]", outside.log())
    os.kill(int(started[1]), signal.SIGKILL)
    assert ask(send, heard)[0].width > 0


def test_the_rig_reports_a_missing_camera_and_waits(outside, launch, diagnosis):
    port, video = outside.folder / "no_port", outside.folder / "no_video"
    launch("rig.launch.py", port=port, video=video)
    assert "camera_node" in diagnosis(str(outside.folder / "no_")).name
    assert "recognition_node" in diagnosis("/radiance").name
