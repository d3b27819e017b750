"""Teaches from patches and boxes, runs three nodes over DDS, and scores what they publish."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from node_processes import Outsider, outsider
from sensor_msgs.msg import Image

from bayes_color.draw.overlay import draw_text
from bayes_color.draw.palette import label_palette
from bayes_color.draw.tone_map import tone_map
from bayes_color.evaluation.measures import Confusion
from bayes_color.evaluation.training_overlays import draw_labels
from bayes_color.io import Dataset
from bayes_color.io.editable_dataset import Box, EditableDataset
from bayes_color.io.formats.images import write_image
from bayes_color.io.messages.images import decode_message, image_array
from bayes_color.labels import UNKNOWN, lit_or_shadow
from bayes_color.msg import DetectedObjects, LabelClasses
from bayes_color.objects.acquisition.instances import instances_of, objects_in
from bayes_color.ros.runtime.qos import LATCHED
from bayes_color.sim.site import Site, SiteView

DAY, HOUR = 7, 8.0
WHITE = (255, 255, 255)


def run(folder: Path, command: str) -> None:
    print(f"\n$ bayes-color {command}", flush=True)
    subprocess.run(["bayes-color", *command.split()], cwd=folder, check=True)


def box_objects(site: Path) -> Dataset:
    """A data set of boxes, as the teaching page writes it, from the simulator's masks."""
    masked = Dataset(site / "objects")
    masks = shutil.ignore_patterns("labels", "classes.txt")
    shutil.copytree(masked.root, site / "boxes", ignore=masks)
    boxed = EditableDataset(site / "boxes")
    for name in masked.classes:
        boxed.add_class("objects", name)
    for frame in masked:
        corners, labels = objects_in(instances_of(frame, len(masked.classes)))
        pairs = zip(labels, corners.tolist(), strict=True)
        boxes = [Box(masked.classes[label - 1], tuple(box)) for label, box in pairs]
        boxed.write_boxes(frame.name, frame.radiance.shape, boxes)
    return Dataset(site / "boxes")


def teach(folder: Path) -> list[np.ndarray]:
    """Make the models with the commands that a user would run. Returns pictures of the labels."""
    run(folder, "simulate -o site")
    run(folder, "calibrate site/train/images/day0_1145 site/train/images/day1_0915 -o camera.yaml")
    painted, boxed = Dataset(folder / "site/train"), box_objects(folder / "site")[1]
    run(folder, "train site/train --camera camera.yaml -o scene.npz")
    run(folder, "acquire site/boxes --camera camera.yaml -o objects.yaml")
    noon, boxes = painted[4], tone_map(boxed.radiance)
    for x0, y0, x1, y1 in boxed.boxes.corners.astype(int).tolist():
        cv2.rectangle(boxes, (x0, y0), (x1, y1), WHITE, 2)
    patches = draw_labels(tone_map(noon.radiance), noon.labels, label_palette(painted.classes))
    return [panel(patches, "taught: a few patches"), panel(boxes, "taught: boxes in four frames")]


def watch(outside: Outsider) -> dict:
    """Start the nodes, and return one frame's messages by topic."""
    print("\nStarting camera_node, hdr_node and recognition_node...", flush=True)
    models = {"scene": "scene.npz", "objects": "objects.yaml"}
    outside.start("camera_node", simulate=True, sim_day=DAY, sim_hour=HOUR)
    outside.start("hdr_node", **models)
    outside.start("recognition_node", **models)
    images = ("radiance/preview", "labels/materials", "labels/lights", "labels/overlay")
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


def panel(image: np.ndarray, title: str) -> np.ndarray:
    image = image.copy()
    draw_text(image, title, 0, len(image), WHITE)
    return np.pad(image, ((2, 2), (2, 2), (0, 0)), constant_values=255)


def main(path: Path) -> int:
    """Run the demo, and write its picture."""
    start = time.monotonic()
    with outsider() as outside:
        taught = teach(outside.folder)
        frame = watch(outside)
    labels = {
        kind: image_array(frame[f"labels/{kind}"], 1, np.uint8)[..., 0]
        for kind in ("materials", "lights")
    }
    found, classes = frame["objects"], frame["labels/classes"]
    has_worked = report(labels, found, classes, Site().render(HOUR, DAY))
    published = [
        panel(decode_message(frame[topic]), f"another day: {topic}")
        for topic in ("radiance/preview", "labels/overlay")
    ]
    write_image(path, np.vstack([np.hstack(taught), np.hstack(published)]))
    print(f"Wrote {path} after {time.monotonic() - start:.0f} s")
    print("For your own frames: source scripts/env.bash; bayes-color teach VIDEO -o site")
    return 0 if has_worked else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
