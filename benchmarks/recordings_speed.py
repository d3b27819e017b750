"""What reading and writing add to recognition, and whether memory grows, at 640x480."""

import contextlib
import io
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import median_ms, print_table
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader

from bayes_color.cli.main import app
from bayes_color.hdr import radiance_of
from bayes_color.io import save_objects, save_scene
from bayes_color.io.bags.messages import Package, header_at, image_message, typestore
from bayes_color.io.models import load_recognizer
from bayes_color.io.recordings import find_recordings
from bayes_color.labels import LabelledFrame
from bayes_color.materials.training import train
from bayes_color.objects.acquisition import acquire
from bayes_color.recognition import Stream
from bayes_color.sim.recording import OBJECT_MOMENTS, TRAINING_MOMENTS
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site

FRAMES = 30
SCENE = ("--scene", "scene.npz")
BOTH = (*SCENE, "--objects", "objects.yaml")


def prepare() -> list[np.ndarray]:
    """Write the models, and return the frames of a video."""
    site, sensor, rng = Site(), Sensor(), np.random.default_rng(0)
    camera = sensor.camera_model()

    def expose(irradiance: np.ndarray) -> np.ndarray:
        return sensor.expose(irradiance, 0.15 / np.median(irradiance), rng=rng)

    def frames(moments: tuple, objects: bool) -> Iterator[LabelledFrame]:
        for day, hour, overcast in moments:
            view = site.render(hour, day, overcast=overcast, objects=objects)
            labels = view.objects if objects else site.training_patches()
            yield LabelledFrame(f"{day}_{hour}", camera.linearize(expose(view.irradiance)), labels)

    save_scene(
        "scene.npz", train([*frames(TRAINING_MOMENTS[::2], False)], site.materials, camera)[0]
    )
    shots = [*frames(OBJECT_MOMENTS[:3], True)]
    save_objects("objects.yaml", acquire(shots, site.objects, camera)[0])
    noon = site.render(13, 7).irradiance
    return [expose(noon) for _ in range(FRAMES)]


def write_bag(name: str, photos: list[np.ndarray], storage: str, jpeg: bool = False) -> str:
    """As the recorders do by default: with no compression."""
    store = typestore()
    if storage == "ros1":
        name += ".bag"
        writer = rosbag1.Writer(name)
    else:
        writer = rosbag2.Writer(
            name, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
    kind = f"sensor_msgs/msg/{'CompressedImage' if jpeg else 'Image'}"
    with writer:
        types = typestore("ros1") if storage == "ros1" else store
        connection = writer.add_connection("/image", kind, typestore=types)
        for index, photo in enumerate(photos):
            stamp = 10**9 + index * 10**9 // 30
            message = image_message(photo, header_at(stamp, "camera"))
            if jpeg:
                data = cv2.imencode(".jpg", photo[..., ::-1])[1].ravel()
                fields = {"header": message.header, "format": "jpeg", "data": data}
                message = Package("sensor_msgs").CompressedImage(**fields)
            data = store.serialize_cdr(message, kind)
            writer.write(
                connection, stamp, store.cdr_to_ros1(data, kind) if storage == "ros1" else data
            )
    return name


def command(*words: str) -> None:
    shutil.rmtree("out", ignore_errors=True)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        app([*words, "-o", "out"], standalone_mode=False)


def least_ms(job: Callable[[], object], repeats: int = 2) -> np.ndarray:
    """The least wall time and the least CPU time of a few runs."""
    runs = []
    for _ in range(repeats):
        shutil.rmtree("out", ignore_errors=True)
        start = np.array([time.perf_counter(), time.process_time()])
        job()
        runs.append([time.perf_counter(), time.process_time()] - start)
    return 1000 * np.min(runs, axis=0)


def own_ms(bag: str, models: tuple) -> np.ndarray:
    """The recogniser's time for a frame that is already in memory as radiance."""
    recognizer = load_recognizer("scene.npz", "objects.yaml" if models == BOTH else None)
    recognizer.warm_up()
    (recording,) = find_recordings([Path(bag)])
    recording.open()
    frames = [
        (radiance_of(frame.content, recognizer.camera), frame.seconds)
        for frame in recording.frames()
    ]

    def recognize() -> None:
        stream = Stream(recognizer)
        for frame in frames:
            stream.recognize(*frame)

    return least_ms(recognize) / len(frames)


def overheads(models: tuple, inputs: dict[str, str], outputs: list[str]) -> Iterator[list[object]]:
    """A bag of one frame takes the start-up out of the command's time."""
    start_up = least_ms(lambda: command("recognize", "one", *models), 3)
    for title, bag in inputs.items():
        own = own_ms(bag, models)
        for storage in outputs:
            words = ("recognize", bag, *models, "--format", storage)
            whole = (least_ms(lambda words=words: command(*words)) - start_up) / (FRAMES - 1)
            added = [f"{share:.0%}" for share in whole / own - 1]
            yield ["both" if models == BOTH else "scene", title, storage, own[0], whole[0], *added]


def reading(title: str, bag: str) -> list[object]:
    def ours() -> None:
        (recording,) = find_recordings([Path(bag)])
        recording.open()
        for _ in recording.frames():
            pass

    def theirs() -> None:
        with AnyReader([Path(bag)]) as reader:
            for connection, _, data in reader.messages():
                reader.deserialize(data, connection.msgtype)

    return [title, *(median_ms(job, 0.3) / (10 * FRAMES) for job in (ours, theirs))]


def process(*words: str) -> list[float]:
    """The seconds and the peak megabytes of a command in a process of its own."""
    shutil.rmtree("out", ignore_errors=True)
    # A child's own peak would start from this process's, so a small one stands between.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    program = [sys.executable, "-c", script, sys.executable, "-m", "bayes_color.cli"]
    start = time.perf_counter()
    run = subprocess.run([*program, *words, "-o", "out"], check=True, capture_output=True)
    return [time.perf_counter() - start, int(run.stdout.split()[-1]) / 1024]


def main() -> None:
    photos = prepare()
    write_bag("one", photos[:1], "mcap")
    inputs = {
        "raw MCAP": write_bag("raw", photos, "mcap"),
        "JPEG SQLite": write_bag("jpeg", photos, "sqlite3", jpeg=True),
    }
    print_table(
        "`recognize`: what reading, drawing and writing add to each frame",
        ["Models", "Input", "Output", "Recogniser, ms", "Command, ms", "Added", "Added CPU time"],
        itertools.chain(
            overheads(SCENE, inputs, ["png", "mcap"]), overheads(BOTH, inputs, ["png"])
        ),
    )
    storages = {"SQLite": "sqlite3", "ROS 1": "ros1", "MCAP": "mcap"}
    print_table(
        "Opening a bag of 300 raw frames and reading its messages, ms a frame",
        ["Storage", "bayes_color", "rosbags"],
        (reading(title, write_bag(name, photos * 10, name)) for title, name in storages.items()),
    )
    commands = {
        "recognize": ("recognize", *SCENE),
        "recognize --format mcap": ("recognize", *SCENE, "--format", "mcap"),
        "evaluate": ("evaluate", *SCENE),
        "extract": ("extract",),
    }
    print_table(
        "Whole commands, with a scene",
        ["Command", "30 frames, s", "Peak MB", "300 frames, s", "Peak MB"],
        ([name, *process(*w, "raw"), *process(*w, "mcap")] for name, w in commands.items()),
    )
    bags = [write_bag(name, photos * 5, "mcap") for name in ("first", "second")]
    print_table(
        "`evaluate` on two bags of 150 frames",
        ["--jobs", "Seconds"],
        ([n, process("evaluate", *bags, *SCENE, "-j", n)[0]] for n in "12"),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
