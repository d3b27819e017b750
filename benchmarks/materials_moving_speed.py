"""Materials from a moving camera: a frame beside the DINOv2 probe, training, and the node.

Arguments choose among the parts: frames, train and topic.
"""

import functools
import itertools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness import REAL_DATA, has_real_data, median_ms, print_table, run_command
from interfaces_speed import LOAD_SECONDS, delays_ms, stop
from node_processes import outsider
from objects_boxes_speed import CONES, each_ms
from peers import labelled_photos
from probe import Probe, has_probe
from std_msgs.msg import Header
from street_video import STREET, video

from bayes_color.io import Dataset
from bayes_color.materials import SceneModel
from bayes_color.materials.training import train
from bayes_color.recognition import Recognizer, Stream
from bayes_color.ros.conversions.images import image_message

SIZES = ((640, 480), (320, 240), (1920, 1080))
FRAMES = 10
Job = Callable[[np.ndarray], object]


def lone_and_streamed(name: str, scene: SceneModel) -> dict[str, Job]:
    recognizer = Recognizer(scene)
    stream, clock, linearize = Stream(recognizer), itertools.count(), recognizer.camera.linearize
    return {
        f"{name}, a lone frame": lambda photo: recognizer.recognize(linearize(photo)),
        f"{name}, in a stream": lambda photo: stream.recognize(linearize(photo), next(clock) / 30),
    }


def frame_rows(probe: Probe | None) -> Iterator[tuple]:
    frames = Dataset(STREET / "train")
    teach = functools.partial(train, frames, frames.classes, frames.camera)
    jobs = lone_and_streamed("Default", teach()[0])
    jobs |= lone_and_streamed("`--backbone none`", teach(backbone="none")[0])
    for size in SIZES:
        peers = [probe.predict] if probe else []
        times = each_ms([*jobs.values(), *peers], list(video(size, FRAMES)))
        for name, ours in zip(jobs, times, strict=False):
            beside = (times[-1], f"{times[-1] / ours:.1f}x") if probe else ("", "")
            yield "{}x{}".format(*size), name, ours, *beside


def training_rows(folder: Path) -> Iterator[tuple]:
    for site in ("street", "trail", "water"):
        words = "train", REAL_DATA / site / "train", "-o", folder / f"{site}.npz"
        yield site, median_ms(functools.partial(run_command, *words), 0) / 1000


def topic_rows() -> Iterator[tuple]:
    messages = [image_message(photo, Header()) for photo in video((640, 480), 4 * FRAMES)]
    with outsider() as outside:
        scene, objects = outside.folder / "street.npz", outside.folder / "cones.yaml"
        run_command("train", STREET / "train", "-o", scene)
        run_command("acquire", CONES / "train", "-o", objects)
        for hertz in (20, 30):
            outside.start("recognition_node", scene=scene, objects=objects)
            delays = delays_ms(outside, "image", messages, hertz, LOAD_SECONDS * hertz)
            answered = f"{len(delays)} of {LOAD_SECONDS * hertz}"
            percentiles = np.percentile(delays or [np.nan], (50, 99))
            yield hertz, answered, *percentiles, stop(outside, "recognition_node")


def main(parts: list[str]) -> None:
    if "frames" in parts:
        probe = Probe(labelled_photos(STREET / "train")) if has_probe() else None
        header = ["Size", "Ours", "ms", "DINOv2 probe in ONNX Runtime, ms", "Ratio"]
        print_table("A street frame, `linearize` included", header, frame_rows(probe))
    if "train" in parts:
        with tempfile.TemporaryDirectory() as folder:
            print_table("`train` on 20 frames", ["Set", "Seconds"], training_rows(Path(folder)))
    if "topic" in parts:
        print_table(
            "recognition_node with street's scene and cones' objects, from a topic at 640x480",
            ["Hz", "Answered", "Median delay, ms", "99%, ms", "Memory"],
            topic_rows(),
        )


if __name__ == "__main__" and has_real_data("the speed of materials from a moving camera"):
    main(sys.argv[1:] or ["frames", "train", "topic"])
