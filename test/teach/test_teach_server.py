"""`bayes-color teach`, through its requests."""

import base64
import contextlib
import io
import resource
import shlex
import signal
from urllib.parse import urlsplit

import numpy as np
import pytest
import yaml
from PIL import Image
from teach_client import teaching

from bayes_color.io import load_objects, load_scene, read_labels, read_photo
from bayes_color.io.bags import BagWriter
from bayes_color.io.bags.messages import header_at, image_message
from bayes_color.recognition import Recognizer

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def opened(*words, **options):
    with teaching(*words, **options) as page:
        state = page.call("state")
        page.frames = [frame["id"] for frame in state["frames"]]
        for name in ("grass", "road")[len(state["materials"]) :]:
            page.edit("class", of="materials", new_name=name)
        yield page


def stroke(page, name, y, frame=0, **more):
    points = [[20, y], [150, y]]
    return page.edit("stroke", frame=page.frames[frame], name=name, points=points, width=12, **more)


def test_the_saved_models_are_those_of_the_commands(photos, tmp_path, cli):
    root = tmp_path / "my set; $(x)"
    with opened(photos, "-o", root) as page:
        with pytest.raises(ValueError, match="nothing to save"):
            page.call("save", {})
        page.edit("class", of="materials", new_name="never painted")
        page.edit("class", of="materials", name="road", new_name="road", is_drivable=True)
        page.edit("class", of="objects", new_name="mark")
        for frame in range(3):
            stroke(page, "grass", 15, frame)
            stroke(page, "road", 140, frame)
            box = ["mark", [30 - 15 * frame, 120, 50 - 15 * frame, 130], False]
            page.edit("boxes", frame=page.frames[frame], add=[box])
        page.edit("zone", name="gate: 1", corners=[[0, 0], [50, 0], [0, 50]])
        saved = page.call("save", {})
        quality = page.call("state")["quality"]["materials"]
        assert quality["scores"].keys() == {"grass", "road"} and "never" in str(quality["advice"])
        assert page.call("result", frame=page.frames[0], view="free")["model"]
    cli("train", root, "-o", tmp_path / "scene.npz")
    cli("acquire", root, "-o", tmp_path / "objects.yaml")
    ours, theirs = (
        Recognizer(load_scene(folder / "scene.npz"), load_objects(folder / "objects.yaml"))
        for folder in (root / "models", tmp_path)
    )
    radiance = ours.camera.linearize(read_photo(photos / "1.png"))
    one, other = ours.recognize(radiance), theirs.recognize(radiance)
    assert np.array_equal(one.materials, other.materials) and one.detections == other.detections
    assert (one.materials[10:20] == 1).mean() > 0.8
    assert f"params_file:={root}/models/parameters.yaml" in shlex.split(saved["command"])
    parameters = yaml.safe_load((root / "models/parameters.yaml").read_text())["/**"]
    assert parameters["ros__parameters"]["zones"] == ["gate: 1: 0,0 50,0 0,50"]


def test_two_tabs_a_repeat_and_a_kill_lose_nothing(photos, tmp_path, cli):
    file = tmp_path / "labels/0.png"
    with opened(photos, "-o", tmp_path, "--backbone", "none") as page:
        assert "another `teach`" in cli("teach", "-o", tmp_path, "--port", 0, status=1)
        stroke(page, "grass", 20, id="first")
        page.tab = "two"
        stroke(page, "road", 28)
        stroke(page, "grass", 20, id="first")
        assert read_labels(file)[[16, 24, 32], 80].tolist() == [1, 2, 2]
        page.tab = "one"
        page.edit("undo")
        assert read_labels(file)[[16, 24, 32], 80].tolist() == [255, 2, 2]
        page.edit("redo")
        page.process.kill()
    with opened("-o", tmp_path, "--backbone", "none") as page:
        layer = page.call("labels", frame=page.frames[0])["layer"].partition(",")[2]
        assert np.array(Image.open(io.BytesIO(base64.b64decode(layer))))[[16, 24], 80].tolist() == [
            1,
            2,
        ]
        page.wait(lambda state: state["model"] and state["is_current"])
        model = page.call("result", frame=page.frames[1])["model"]
        page.edit("accept", frame=page.frames[1], model=model, point=[80, 10])
        assert (read_labels(tmp_path / "labels/1.png") != 255).sum() > 100
        page.process.send_signal(signal.SIGTERM)
        assert page.process.wait(60) == 0


def test_a_write_that_fails_is_reported_and_changes_nothing(photos, tmp_path):
    with opened(photos, "-o", tmp_path, "--backbone", "none") as page:
        stroke(page, "grass", 20)
        before = (tmp_path / "labels/0.png").read_bytes()
        resource.prlimit(page.process.pid, resource.RLIMIT_FSIZE, (50, -1))
        with pytest.raises(ValueError, match="507"):
            stroke(page, "road", 80, id="again")
        assert [path.read_bytes() for path in (tmp_path / "labels").iterdir()] == [before]
        resource.prlimit(page.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        stroke(page, "road", 80, id="again")
        assert read_labels(tmp_path / "labels/0.png")[80, 80] == 2


def test_only_the_page_with_the_token_gets_in(photos, tmp_path):
    with opened(photos, "-o", tmp_path, "--backbone", "none") as page:
        parts = urlsplit(page.address)
        server = f"http://{parts.netloc}"
        assert parts.hostname == "127.0.0.1" and page.request(page.address)[0] == 200
        for path in ("/", "/state", "/main.js", f"{parts.path[:-2]}/state", "/%C3%A9/"):
            assert page.request(server + path)[0] == page.request(server + path, {})[0] == 401
        assert page.request(page.address, Host=f"site.example:{parts.port}")[0] == 403
        assert page.request(f"{page.address}save", {}, Origin="http://site.example")[0] == 403
        assert page.request(page.address, Origin=server)[0] == 200
        assert page.request(f"{page.address}..%2Fserver.py")[0] == 404
        assert page.request(f"{page.address}picture?frame=../images/0.png")[0] == 400
        with pytest.raises(ValueError, match="400"):
            page.edit("stroke", frame=page.frames[0], name="road", points=[], width=1e9)


def test_a_bag_gives_frames_to_start_with_and_any_other_on_request(photos, tmp_path):
    photo = read_photo(photos / "0.png")
    frames = [np.uint8(photo * (0.5 + index / 60)) for index in range(30)]
    with contextlib.closing(BagWriter(tmp_path / "run")) as bag:
        for index, frame in enumerate(frames, start=1):
            bag.write("/cam", image_message(frame, header_at(index * 10**9, "cam")), index)
    with opened(tmp_path / "run", "-o", tmp_path / "set", "--backbone", "none") as page:
        assert page.wait(lambda state: len(state["frames"]) >= 12)["sources"][0]["count"] == 30
        assert [page.call("play", position=at)["position"] for at in (20, 3, 99)] == [20, 3, 29]
        assert page.request(f"{page.address}preview?position=7")[1].startswith(b"\xff\xd8")
        page.call("take", {}, position=17)
    assert np.array_equal(
        read_photo(tmp_path / "set/images/run__cam__0000000018_000000000.png"), frames[17]
    )
