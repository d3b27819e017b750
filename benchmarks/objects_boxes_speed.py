"""Teaching from boxes and finding cones, through every interface, beside the detector."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from box_peers import onnx_detector, run_detector
from harness import REAL_DATA, has_real_data, median_ms, paired_ms, print_table, run_command
from interfaces_speed import delays_ms, stop
from node_processes import Outsider, outsider
from std_msgs.msg import Header

from bayes_color.io import load_objects, read_photo
from bayes_color.objects import Search
from bayes_color.recognition import Recognizer
from bayes_color.ros.conversions.images import image_message

CONES = REAL_DATA / "cones"


def teaching_rows(folder: Path) -> Iterator[tuple]:
    for name in ("barrel", "buoys", "cones"):
        train, model = REAL_DATA / name / "train", folder / f"{name}.yaml"
        ours = median_ms(lambda: run_command("acquire", train, "-o", model), 0) / 1000  # noqa: B023
        run = run_detector(train, REAL_DATA / name / "test")
        yield name, ours, *((run.seconds, f"{run.seconds / ours:.1f}x") if run else ("", ""))


def finding(model: Path, **options: object) -> Callable[[np.ndarray], object]:
    recognizer = Recognizer(objects=load_objects(model), search=Search(**options))
    return lambda photo: recognizer.recognize(recognizer.camera.linearize(photo))


def each_ms(jobs: Sequence[Callable], photos: Sequence[np.ndarray]) -> list[float]:
    passes = (lambda job=job: any(job(photo) is None for photo in photos) for job in jobs)
    return [time / len(photos) for time in paired_ms(*passes, rounds=3)]


def frame_rows(model: Path, photos: Sequence[np.ndarray]) -> Iterator[tuple]:
    run = run_detector(CONES / "train", CONES / "test")
    jobs = [finding(model), *([onnx_detector(run)] if run else [])]
    for size, step in (((640, 640), 1), ((320, 320), 2), ((1920, 1088), 4)):
        ours, *peer = each_ms(jobs, [cv2.resize(photo, size) for photo in photos[::step]])
        yield "{}x{}".format(*size), ours, *((peer[0], ours / peer[0]) if peer else ("", ""))


def search_rows(model: Path, photos: Sequence[np.ndarray]) -> Iterator[tuple]:
    searches = {"Every object": {}, "The best": {"n_best": 1}}
    searches |= {f"Where is {name}": {"where": name} for name in load_objects(model).names}
    times = each_ms([finding(model, **options) for options in searches.values()], photos)
    return ((name, time, time / times[0]) for name, time in zip(searches, times, strict=True))


def interface_rows(outside: Outsider, model: Path, photos: Sequence[np.ndarray]) -> Iterator[tuple]:
    def command_ms(source: Path) -> float:
        words = "recognize", source, "--objects", model, "-o", outside.folder / source.stem
        return median_ms(lambda: run_command(*words), 0)

    one = command_ms(min((CONES / "test" / "images").iterdir()))
    yield "`recognize`, one photo", one
    yield "Each further photo", (command_ms(CONES / "test" / "images") - one) / (len(photos) - 1)
    outside.start("recognition_node", objects=model)
    delays = delays_ms(outside, "image", [image_message(p, Header()) for p in photos], 30, 210)
    answered = f"{len(delays)} of 210 answered, {stop(outside, 'recognition_node')}"
    yield f"Topic at 30 Hz, median delay ({answered})", float(np.median(delays))


if __name__ == "__main__" and has_real_data("the speed of objects taught from boxes"):
    frames = [read_photo(path) for path in sorted((CONES / "test" / "images").iterdir())]
    with outsider() as node:
        header = ["Set", "`acquire`, s", "Detector, s", "Ratio"]
        print_table("Teaching from 20 frames", header, teaching_rows(node.folder))
        cones = node.folder / "cones.yaml"
        header = ["Size", "Ours, ms", "Detector in ONNX Runtime, ms", "Share of its time"]
        print_table("A frame of cones, `linearize` included", header, frame_rows(cones, frames))
        print_table("What attention saves", ["Search", "ms", "Share"], search_rows(cones, frames))
        print_table("Other interfaces", ["", "ms"], interface_rows(node, cones, frames))
