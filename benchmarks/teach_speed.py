"""The teaching page in Chromium, at 640x480: from an action to the picture that answers it."""

import contextlib
import itertools
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import REAL_DATA, has_real_data, print_table
from playwright.sync_api import Page, sync_playwright
from street_video import video
from teach_client import teaching

from bayes_color.io import Dataset, read_photo, write_image
from bayes_color.io.bags import BagWriter
from bayes_color.io.bags.messages import Package, header_at

SIZE, BAG_FRAMES = (640, 480), 5000


def resized(source: Path, target: Path) -> Path:
    """A copy of a data set at `SIZE`."""
    frames = Dataset(source)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.png", "*.jpg"))
    for frame in frames:
        photo = cv2.resize(read_photo(frames.paths[frame.name]), SIZE)
        write_image(target / "images" / f"{frame.name}.png", photo)
        if frame.labels is not None:
            labels = cv2.resize(frame.labels, SIZE, interpolation=cv2.INTER_NEAREST)
            write_image(target / "labels" / f"{frame.name}.png", labels)
    return target


def until(page: Page, condition: str) -> None:
    while not page.locator("canvas").evaluate(f"({{dataset}}) => {condition}"):
        page.wait_for_timeout(10)


def answers(page: Page, dataset: Path, key: str) -> list[float]:
    """Seconds from the end of a drag to a new model on the canvas, after pauses of 0 to 4 s."""
    seconds = []
    with teaching("-o", dataset) as server:
        page.goto(server.address)
        server.wait(lambda state: state["quality"] and not state["work"])
        page.keyboard.press(key)
        area = page.locator("canvas").bounding_box()
        x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
        for index in range(10):
            page.wait_for_timeout(1000 * (index % 5))
            page.mouse.move(x - 200 + 40 * index, y + 100)
            page.mouse.down()
            page.mouse.move(x - 175 + 40 * index, y + 140, steps=5)
            start = time.perf_counter()
            page.mouse.up()
            server.wait(
                lambda s, n=index: max(f["version"] for f in s["frames"]) > n and s["is_current"]
            )
            until(page, f"dataset.model >= {server.call('state')['model']}")
            seconds.append(time.perf_counter() - start)
    return seconds


def bag_rows(page: Page, folder: Path) -> Iterator[tuple]:
    jpegs = [cv2.imencode(".jpg", photo[..., ::-1])[1].ravel() for photo in video(SIZE, 40)]
    with contextlib.closing(BagWriter(folder / "bag")) as bag:
        for index, jpeg in zip(range(BAG_FRAMES), itertools.cycle(jpegs)):
            header = header_at(10**9 + index * 33_000_000, "camera")
            message = Package("sensor_msgs").CompressedImage(
                header=header, format="jpeg", data=jpeg
            )
            bag.write("/camera/compressed", message, index)
    start = time.perf_counter()
    with teaching(folder / "bag", "-o", folder / "new") as server:
        page.goto(server.address)
        until(page, "dataset.frame")
        yield (
            f"From the command to the first frame of {BAG_FRAMES}",
            time.perf_counter() - start,
            "",
        )
        server.wait(lambda state: len(state["frames"]) > 1)
        yield "To the frames that it picks", time.perf_counter() - start, ""
        start = time.perf_counter()
        server.call("play", position=BAG_FRAMES - 1)
        yield "A jump from the first frame to the last", time.perf_counter() - start, ""


def rows(page: Page, folder: Path) -> Iterator[tuple]:
    for title, site, key in (("A stroke", "street", "b"), ("A box", "cones", "o")):
        seconds = answers(page, resized(REAL_DATA / site / "train", folder / site), key)
        yield f"{title}, with 20 labelled frames of {site}", np.median(seconds), max(seconds)
    yield from bag_rows(page, folder)


if __name__ == "__main__" and has_real_data("the teaching page"):
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as temporary:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        header = ["Action", "Median, s", "Longest, s"]
        print_table("The teaching page", header, rows(browser.new_page(), Path(temporary)))
