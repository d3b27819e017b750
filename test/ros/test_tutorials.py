"""The commands of the robot's and the rig's tutorials."""

import shlex
import shutil

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from bayes_color.io.formats.images import write_image
from bayes_color.msg import Event
from bayes_color.ros.conversions.images import image_message


@pytest.fixture(params=["launch", "by hand"])
def start(request, outside, code_blocks):
    """Starts the nodes in one of a page's two ways, in the test's namespace."""
    by_launch = request.param == "launch"
    if by_launch and not shutil.which("ros2"):
        pytest.skip("the ros2 command is not installed")

    def start(page):
        start = "ros2 launch bayes_color" if by_launch else "ros2 run"
        (block,) = (b for b in code_blocks(page, "sh") if b.startswith(start))
        namespace = outside.namespace
        extra = [f"namespace:={namespace}", "-n"] if by_launch else ["-r", f"__ns:={namespace}"]
        for words in map(shlex.split, block.splitlines()):
            # The wheels have no `ros2 run`.
            words = words if by_launch else words[3:]
            outside.run(words[0], [*words, *extra])

    return start


def test_the_robot(outside, tutorial, start, taught_site, ask):
    photos = outside.folder / "photos"
    for hour in (8, 12, 16):
        view, photo = taught_site.photo(hour, day=1)
        write_image(photos / "images" / f"{hour}.jpg", photo)
        write_image(photos / "labels" / f"{hour}.png", view.materials)
    (photos / "classes.txt").write_text("vegetation\npavement\n")
    tutorial("docs/robot.md", outside.folder)
    start("docs/robot.md")
    images = outside.node.create_publisher(Image, "camera/image_raw", 5)
    infos = outside.node.create_publisher(CameraInfo, "camera/camera_info", 5)
    # Around column 18 there is pavement from the bottom up to row 57, and lawn beyond it.
    road = taught_site.site.render(10, 7, cars=False, objects=False).irradiance[:110]
    k = [100.0, 0.0, 17.5, 0.0, 100.0, 55.0, 0.0, 0.0, 1.0]

    def send(header):
        infos.publish(CameraInfo(header=header, width=320, height=110, k=k))
        images.publish(image_message(taught_site.expose(road), header))

    clouds = ask(send, *(outside.listen(PointCloud2, f"ground/{k}") for k in ("obstacles", "free")))
    points = (np.frombuffer(cloud.data, np.float32).reshape(-1, 3) for cloud in clouds)
    obstacles, free = (own[abs(own[:, 0]) < 0.2, 2] for own in points)
    # The lawn starts on the optical axis, which meets the ground after 1 / sin 35° metres.
    edge = 1 / np.sin(np.radians(35)) - 0.1 * np.sin(np.radians(35))
    assert obstacles.min() == pytest.approx(edge, abs=0.2)
    assert free.max() == pytest.approx(edge, abs=0.2)


def test_the_rig(outside, tutorial, start, taught_site):
    tutorial("docs/rig.md", outside.folder)
    events = outside.listen(Event, "events", 100)
    start("docs/rig.md")
    expected = {("lane", name) for name in taught_site.site.objects} | {("bays", "unknown")}
    outside.wait(lambda: {(e.zone, e.detection.name) for e in events} >= expected, "the events")
    assert {event.kind for event in events} <= {"appeared", "left"}
