"""Mean IoU after 60 scripted strokes, each on the largest error in the frame that is offered."""

import base64
import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import REAL_DATA, has_real_data, print_table
from materials_moving_accuracy import SITES, mean_iou
from PIL import Image
from teach_client import teaching

from bayes_color.io import Dataset, load_scene
from bayes_color.labels import UNLABELLED
from bayes_color.recognition import Recognizer

STROKES = 60
# In pixels of a frame that is 480 wide, as the strokes of `scribbles/` are.
LENGTH, WIDTH = 50, 9


def stroke_on_largest_error(truth: np.ndarray, given: np.ndarray) -> tuple[int, list, float]:
    """The true label, the two ends and the width of a stroke that stays inside that label."""
    largest = (0, 0, None)
    for label in np.unique(truth[truth != UNLABELLED]).tolist():
        is_wrong = ((truth == label) & (given != label)).view(np.uint8)
        _, regions, stats, _ = cv2.connectedComponentsWithStats(is_wrong)
        if len(stats) > 1 and stats[1:, 4].max() > largest[0]:
            largest = stats[1:, 4].max(), label, regions == 1 + stats[1:, 4].argmax()
    _, label, region = largest
    depth, room = (
        cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        for mask in (region, truth == label)
    )
    (y, x), scale = np.unravel_index(depth.argmax(), depth.shape), truth.shape[1] / 480
    width = min(WIDTH * scale, 2 * room[y, x] - 1)
    lines = []
    for angle in np.linspace(0, np.pi, 8, endpoint=False):
        ends = []
        for direction in np.outer((1, -1), (np.cos(angle), np.sin(angle))):
            path = np.rint(
                np.add((x, y), np.outer(np.arange(LENGTH * scale / 2), direction))
            ).astype(int)
            path = path.clip(0, np.subtract(truth.shape[::-1], 1))
            fits = region[path[:, 1], path[:, 0]] & (room[path[:, 1], path[:, 0]] > width / 2)
            ends.append(path[np.cumprod(fits).sum() - 1] + 0.5)
        lines.append(ends)
    return (
        label,
        np.array(max(lines, key=lambda e: np.hypot(*(e[0] - e[1])))).tolist(),
        float(width),
    )


def taught_scene(site: str, folder: Path) -> Path:
    """Only the script sees the labels of `train/`."""
    frames = Dataset(REAL_DATA / site / "train")
    truths, names = {frame.name: frame.labels for frame in frames}, ("unknown", *frames.classes)
    with teaching(frames.root / "images", "-o", folder) as page:
        for name in frames.classes:
            page.edit("class", of="materials", new_name=name)
        used = set[int]()
        for _ in range(STROKES):
            state = page.wait(
                lambda s: s["is_current"] and not any("Rating" in w for w, _ in s["work"])
            )
            frame = next(one for one in state["frames"] if one["id"] == state["offered"])
            truth, result = truths[frame["name"]], page.call("result", frame=frame["id"])
            given = np.full_like(truth, UNLABELLED)
            if result["model"]:
                layer = Image.open(io.BytesIO(base64.b64decode(result["layer"].partition(",")[2])))
                given = np.resize([0, *sorted(used - {0})], 256)[np.array(layer)]
            label, points, width = stroke_on_largest_error(truth, given)
            page.edit("stroke", frame=frame["id"], name=names[label], points=points, width=width)
            used.add(label)
        return Path(page.call("save", {})["files"][0])


def rows(sites: list[str]) -> Iterator[tuple]:
    for site in sites:
        with tempfile.TemporaryDirectory() as folder:
            model = Recognizer(load_scene(taught_scene(site, Path(folder))))
        for test in SITES[site]:
            frames = Dataset(REAL_DATA / site / test)
            pairs = ((frame.labels, model.recognize(frame.radiance).materials) for frame in frames)
            yield f"{site}/{test}", f"{100 * mean_iou(pairs):.1f}"


if __name__ == "__main__" and has_real_data("the teaching page"):
    print_table(
        f"After {STROKES} strokes", ["Set", "Mean IoU (%)"], rows(sys.argv[1:] or list(SITES))
    )
