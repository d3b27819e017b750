"""The page in Chromium, with real pointer events."""

import contextlib
import re
import resource
import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest
from teach_client import teaching

from bayes_color.io import load_scene, read_labels, read_photo
from bayes_color.io.bags import BagWriter
from bayes_color.io.bags.messages import header_at, image_message
from bayes_color.io.editable_dataset import EditableDataset

pytestmark = pytest.mark.browser
PLACE = """async ([x, y]) => {
  const { canvas, placement } = await import("./stage.js");
  const [{ left, top }, at] = [canvas.getBoundingClientRect(), placement()];
  return [left + at.x + x * at.scale, top + at.y + y * at.scale];
}"""


class User:
    def __init__(self, page):
        from playwright.sync_api import expect

        expect.set_options(timeout=600_000)
        page.set_default_timeout(600_000)
        self.page, self.expect, self.press = page, expect, page.keyboard.press

    def open(self, address):
        self.page.goto(address)
        self.sees("frame", "[0-9a-f]{16}")

    def sees(self, part, pattern):
        self.expect(self.page.locator("canvas")).to_have_attribute(
            f"data-{part}", re.compile(pattern)
        )

    def reads(self, selector, text):
        self.expect(self.page.locator(selector)).to_contain_text(text)

    def add(self, kind, names):
        self.page.get_by_label(f"A new {kind}").fill(names)
        self.press("Enter")
        self.reads(f"#{kind}s .chosen", names.partition(",")[0])
        self.saved()

    def place(self, point):
        return self.page.evaluate(PLACE, point)

    def drag(self, *points):
        self.page.mouse.move(*self.place(points[0]))
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*self.place(point), steps=3)
        self.page.mouse.up()

    def saved(self):
        self.reads("#saved", "Labels saved")


@pytest.fixture
def user(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}, has_touch=True) as context:
        faults = []
        context.on("weberror", lambda fault: faults.append(fault.error))
        yield User(context.new_page())
    assert not faults


@pytest.fixture
def server(photos, tmp_path, user):
    with teaching(photos, "-o", tmp_path, "--backbone", "none") as server:
        user.open(server.address)
        yield server


def painted(root, *rows, x=80):
    return read_labels(root / "labels/0.png")[list(rows), x].tolist()


def test_from_nothing_to_a_saved_model(server, user, tmp_path):
    page, name = user.page, "<img src=x onerror=alert(1)>"
    user.reads("#hint", "Start by naming")
    user.add("material", f"{name}, road")
    user.drag((20, 15), (150, 15))
    user.press("2")
    user.drag((20, 140), (150, 140))
    user.press("u")
    user.drag((20, 70), (150, 70))
    user.press("Control+z")
    user.press("Control+z")
    user.press("Control+Shift+z")
    user.press("e")
    user.drag((120, 5), (120, 25))
    user.saved()
    assert painted(tmp_path, 15, 70, 140) == [1, 255, 2] and painted(tmp_path, 15, x=120) == [255]
    user.sees("model", "[1-9]")
    user.reads("#quality", "road")
    user.reads("#strip", "sure")
    page.get_by_label("road is drivable").check()
    for legend in ("unsure", "shadow", "Magenta", "Green: free"):
        user.press("v")
        user.reads("#notes", legend)
    user.press("n")
    user.sees("model", "[1-9]")
    user.press("a")
    user.drag((80, 10))
    user.expect(page.locator("#strip .tag:text('Painted')")).to_have_count(2)
    page.get_by_label("Edit road").click()
    page.locator("#class-dialog").get_by_label("Name").fill("path")
    page.locator("#class-dialog").get_by_label("Colour").fill("#123456")
    page.get_by_role("button", name="Done").click()
    user.reads("#materials", "path")
    page.get_by_role("button", name="Save models").click()
    user.expect(page.locator("#command")).to_have_value(re.compile("drivable:=path"))
    assert load_scene(tmp_path / "models/scene.npz").classes == (name, "path")
    assert "path=#123456" in (tmp_path / "models/parameters.yaml").read_text()
    assert page.locator("aside img").count() == 0


def test_boxes_and_zones(server, user, tmp_path):
    def boxes():
        user.saved()
        return [(box.name, *box.corners) for box in EditableDataset(tmp_path).boxes("0") or ()]

    user.add("object", "cone")
    user.drag((60, 60), (20, 30))
    assert boxes() == [("cone", 20, 30, 60, 60)]
    user.drag((40, 45), (50, 50))
    user.drag((70, 65), (90, 80))
    assert boxes() == [("cone", 30, 35, 90, 80)]
    user.press("Delete")
    assert boxes() == []
    user.page.get_by_role("button", name="Undo").click()
    assert boxes() == [("cone", 30, 35, 90, 80)]

    # Finds are given here, so that the test does not rest on what one box teaches.
    finds = [{"name": "cone", "box": [x, 100, 20, 20], "probability": 0.9} for x in (10, 150)]
    user.page.route("**/result?*", lambda route: route.fulfill(json={"model": 99, "finds": finds}))
    user.page.select_option("#view", "light")
    user.sees("model", "99")
    for tool, x in (("Accept", 20), ("Reject", 160)):
        user.page.get_by_role("button", name=tool, exact=True).click()
        user.drag((x, 110))
    assert boxes()[1:] == [("cone", 10, 100, 30, 120), ("unknown", 150, 100, 170, 120)]

    user.press("z")
    for corner in ((10, 10), (100, 10), (100, 90), (10, 10)):
        user.drag(corner)
    user.page.locator("#zone-dialog").get_by_label("Name").fill("gate")
    user.press("Enter")
    user.reads("#zones", "gate")
    assert server.call("state")["zones"] == {"gate": [[10, 10], [100, 10], [100, 90]]}


def test_a_pen_and_a_finger_paint_and_two_fingers_zoom(server, user, tmp_path):
    send = user.page.context.new_cdp_session(user.page).send

    def touch(kind, *points):
        fingers = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(points)]
        send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

    user.add("material", "grass")
    (x0, y), (x1, _) = user.place((60, 75)), user.place((100, 75))
    touch("Start", (x0, y), (x1, y))
    touch("Move", (x0 - 30, y), (x1 + 30, y))
    touch("End")
    assert user.place((100, 75))[0] - user.place((60, 75))[0] > x1 - x0 + 40
    touch("Start", user.place((60, 55)))
    touch("Move", user.place((100, 55)))
    touch("End")
    for kind, x in (("Pressed", 60), ("Moved", 100), ("Released", 100)):
        place = dict(zip("xy", user.place((x, 95)), strict=True))
        pen = {"pointerType": "pen", "button": "left", "buttons": int(kind != "Released")}
        send("Input.dispatchMouseEvent", {"type": f"mouse{kind}", "clickCount": 1, **pen, **place})
    user.saved()
    assert painted(tmp_path, 55, 75, 95) == [1, 255, 1]


def test_a_full_disk_and_a_lost_server_are_shown_and_lose_no_stroke(server, user, tmp_path):
    user.add("material", "grass")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (50, -1))
    user.drag((20, 15), (150, 15))
    user.reads("#alarm", "Cannot save")
    user.open(server.address)
    user.reads("#alarm", "1 unsaved edit")
    server.process.kill()
    user.drag((20, 60), (150, 60))
    user.reads("#alarm", "The server is gone")
    with teaching(
        "-o", tmp_path, "--port", urlsplit(server.address).port, "--backbone", "none"
    ) as again:
        user.reads("#alarm", "new address")
        user.open(again.address)
        user.saved()
    assert painted(tmp_path, 15, 60) == [1, 1]


def test_a_recording_plays_and_scrubs_and_one_key_adds_a_frame(user, photos, tmp_path):
    frames = [np.roll(read_photo(photos / "0.png"), index, axis=1) for index in range(8)]
    with contextlib.closing(BagWriter(tmp_path / "run")) as bag:
        for index, frame in enumerate(frames):
            bag.write("/cam", image_message(frame, header_at(10**9 + index * 10**8, "cam")), index)
    shutil.copytree(photos, tmp_path / "set/images")
    with teaching(tmp_path / "run", "-o", tmp_path / "set", "--backbone", "none") as server:
        user.open(server.address)
        user.press("p")
        user.reads("#counter", "8 of 8")
        user.reads("#play", "Play")
        user.page.locator("#position").fill("3")
        user.sees("position", "3")
        user.press("f")
        user.expect(user.page.locator("#strip li")).to_have_count(4)
    (added,) = (tmp_path / "set/images").glob("run*")
    assert np.array_equal(read_photo(added), frames[3])
