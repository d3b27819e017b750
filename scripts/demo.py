"""Trains on the simulated site, runs the three nodes over DDS, and scores what they publish."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from node_processes import Outsider, outsider
from sensor_msgs.msg import Image

from bayes_color.draw.overlay import colour_labels, draw_legend, draw_text
from bayes_color.draw.palette import UNKNOWN_COLOUR, label_palette
from bayes_color.evaluation.measures import Confusion
from bayes_color.io.formats.images import write_image
from bayes_color.io.messages.images import decode_message, image_array
from bayes_color.labels import CAST_SHADOW, LIT, UNKNOWN, lit_or_shadow
from bayes_color.msg import DetectedObjects, LabelClasses
from bayes_color.ros.runtime.qos import LATCHED
from bayes_color.sim.site import Site, SiteView

DAY, HOUR = 7, 8.0
WHITE = (255, 255, 255)


def teach(folder: Path) -> None:
    """Make the models with the commands that a user would run."""
    for command in (
        "simulate -o site",
        "calibrate site/train/images/day0_1145 site/train/images/day1_0915 -o camera.yaml",
        "train site/train --camera camera.yaml -o scene.npz",
        "acquire site/objects --camera camera.yaml -o objects.yaml",
    ):
        print(f"\n$ bayes-color {command}", flush=True)
        subprocess.run(["bayes-color", *command.split()], cwd=folder, check=True)


def watch(outside: Outsider) -> dict:
    """Start the nodes, and return one frame's messages by topic."""
    print("\nStarting camera_node, hdr_node and recognition_node...", flush=True)
    models = {"scene": "scene.npz", "objects": "objects.yaml"}
    outside.start("camera_node", simulate=True, sim_day=DAY, sim_hour=HOUR)
    outside.start("hdr_node", **models)
    outside.start("recognition_node", **models)
    images = ("radiance/preview", "labels/materials", "labels/lights", "labels/objects")
    heard = {topic: outside.listen(Image, topic) for topic in images}
    heard["objects"] = outside.listen(DetectedObjects, "objects")
    classes = outside.listen(LabelClasses, "labels/classes", LATCHED)

    def whole_frame() -> dict | None:
        for found in heard["objects"]:
            frame = {
                t: m for t, messages in heard.items() for m in messages if m.header == found.header
            }
            if len(frame) == len(heard) and classes:
                return {**frame, "labels/classes": classes[-1]}
        return None

    return outside.wait(whole_frame, "a labelled frame")


def report(labels: dict, found: DetectedObjects, classes: LabelClasses, truth: SiteView) -> bool:
    """Print the scores, and return whether the nodes did their job."""
    materials, lights = Confusion(), Confusion()
    materials.add(truth.materials, labels["materials"])
    lights.add(truth.lights, lit_or_shadow(labels["lights"], classes.lights))
    print(f"\nAccuracy on a day that was not trained on, at {HOUR:.0f}:00 (simulated):")
    print(f"  materials                {1 - materials.error():6.1%}")
    print(f"  sun against shadow       {1 - lights.error():6.1%}")
    print(f"  unknown pixels flagged   {1 - materials.unknown_missed():6.1%}")
    known = [detection for detection in found.objects if detection.label != UNKNOWN]
    print("Objects found:")
    right = set()
    for detection in known:
        x, y = round(detection.centroid_x), round(detection.centroid_y)
        is_right = truth.objects[y, x] == detection.label
        right |= {detection.name} if is_right else set()
        verdict = "right" if is_right else "WRONG"
        print(f"  {detection.name:24} p = {detection.probability:.2f} at ({x}, {y}), {verdict}")
    print(f"  {len(right)} of the {len(Site.objects)} that are there, ", end="")
    print(f"and {len(found.objects) - len(known)} unknown regions")
    return found.valid and materials.error() < 0.1 and bool(right)


def picture(
    view: np.ndarray, labels: dict, found: DetectedObjects, classes: LabelClasses
) -> np.ndarray:
    """Radiance, materials, lights, unknown and objects, side by side."""

    def panel(image: np.ndarray, title: str, legend: list = ()) -> np.ndarray:
        image = image.copy()
        draw_legend(image, [(title, WHITE), *legend])
        return np.pad(image, ((2, 2), (2, 2), (0, 0)), constant_values=255)

    materials = label_palette(classes.materials).copy()
    materials[UNKNOWN] = 0
    lights = np.zeros_like(materials)
    lights[LIT], lights[CAST_SHADOW] = (250, 210, 60), (60, 80, 150)
    objects = np.where(labels["objects"][..., None] != UNKNOWN, view, view // 4)
    known = sorted((d for d in found.objects if d.label != UNKNOWN), key=lambda d: d.x)
    for turn, detection in enumerate(known):
        top = detection.y + (detection.height + 3 if turn % 2 else -20)
        draw_text(objects, detection.name, detection.x - 20, top, WHITE)
    unknown = np.where(
        labels["materials"][..., None] == UNKNOWN, np.uint8(UNKNOWN_COLOUR), view // 3
    )
    top = [
        panel(view, "radiance"),
        panel(
            colour_labels(labels["materials"], materials),
            "materials",
            [*zip(classes.materials, materials[1:].tolist(), strict=False)],
        ),
        panel(
            colour_labels(lit_or_shadow(labels["lights"], classes.lights), lights),
            "lights",
            [("lit", lights[LIT].tolist()), ("shadow", (130, 150, 230))],
        ),
    ]
    bottom = np.hstack([panel(unknown, "unknown"), panel(objects, "objects")])
    margin = top[0].shape[1] // 2
    return np.vstack(
        [np.hstack(top), np.pad(bottom, ((0, 0), (margin, margin), (0, 0)), constant_values=255)]
    )


def main(path: Path) -> int:
    """Run the demo, and write its picture."""
    start = time.monotonic()
    with outsider() as outside:
        teach(outside.folder)
        frame = watch(outside)
    labels = {
        kind: image_array(frame[f"labels/{kind}"], 1, np.uint8)[..., 0]
        for kind in ("materials", "lights", "objects")
    }
    found, classes = frame["objects"], frame["labels/classes"]
    has_worked = report(labels, found, classes, Site().render(HOUR, DAY))
    write_image(path, picture(decode_message(frame["radiance/preview"]), labels, found, classes))
    print(f"Wrote {path} after {time.monotonic() - start:.0f} s")
    return 0 if has_worked else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
