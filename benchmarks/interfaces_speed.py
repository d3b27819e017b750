"""Every interface that users call, at four sizes, beside its peer."""

import functools
import itertools
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from harness import has_real_data, median_ms, print_table
from node_processes import Outsider, outsider
from peers import Gaussian, TrainedPeer, labelled_photos
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from street_video import STREET, bracket_of, teach, video

from bayes_color import io
from bayes_color.msg import DetectedObjects
from bayes_color.recognition import Recognizer, Stream
from bayes_color.ros.conversions.images import bracket_message, image_message

SIZES = ((320, 240), (640, 480), (1280, 720), (1920, 1080))
TEN_TIMES_640X480 = (2024, 1518)
FRAMES, LOAD_SECONDS, BRACKET_HERTZ = 40, 7, 2
Row = tuple[str, float, str, float]
Predict = Callable[[np.ndarray], np.ndarray]


def predictor(kind: type) -> Predict:
    """A peer trained on street's three materials."""
    trained = TrainedPeer(kind, labelled_photos(STREET / "train"), background=False)

    def predict(photo: np.ndarray) -> np.ndarray:
        features = trained.peer.features(trained.normalise(photo))
        labels = trained.peer.model.predict(features.reshape(-1, features.shape[2]))
        return labels.reshape(photo.shape[:2])

    return predict


def mean_ms(job: Callable, frames: Sequence) -> float:
    """The time for a frame, over whole passes, so that the cuts count too."""
    return median_ms(lambda: [job(frame) for frame in frames]) / len(frames)


def functions(scene: Path, frames: list, qda: float) -> Iterator[Row]:
    recognizer = Recognizer(io.load_scene(scene))
    stream, clock, linearize = Stream(recognizer), itertools.count(), recognizer.camera.linearize
    lone = mean_ms(lambda frame: recognizer.recognize(linearize(frame)), frames)
    yield "function, a lone frame", lone, "QDA", qda
    streamed = mean_ms(lambda frame: stream.recognize(linearize(frame), next(clock) / 30), frames)
    yield "function, in a stream", streamed, "QDA", qda


def command(scene: Path, frames: list, qda: Predict, folder: Path) -> Row:
    """`recognize` on JPEG files, without its start-up. The peer reads them and writes one PNG."""

    def seconds(count: int) -> float:
        photos = folder / f"photos_{len(frames[0])}_{count}"
        for index, frame in enumerate(frames[:count]):
            io.write_image(photos / f"{index}.jpg", frame)
        start = time.perf_counter()
        words = ["bayes-color", "recognize", photos, "--scene", scene, "-o", f"{photos}_out"]
        subprocess.run(words, check=True, capture_output=True)
        return time.perf_counter() - start

    start_up = min(seconds(1), seconds(1))
    ours = 1000 * (seconds(len(frames)) - start_up) / (len(frames) - 1)
    photos = list(folder.glob(f"photos_{len(frames[0])}_{len(frames)}/*.jpg"))
    peer = mean_ms(lambda p: io.write_image(folder / "peer.png", qda(io.read_photo(p))), photos)
    return "command, each further photo", ours, "QDA with files", peer


def delays_ms(outside: Outsider, topic: str, messages: list, hertz: float, count: int) -> list:
    """From publishing a message to having its labels and its objects. Dropped ones are left out."""
    publisher = outside.node.create_publisher(type(messages[0]), topic, 2)
    arrivals: dict[int, list[float]] = {}

    def arrive(message: Image | DetectedObjects) -> None:
        arrivals.setdefault(message.header.stamp.nanosec, []).append(time.perf_counter())

    outputs = ((Image, "labels/materials"), (DetectedObjects, "objects"))
    listeners = [outside.node.create_subscription(*output, arrive, 10) for output in outputs]
    outside.wait(publisher.get_subscription_count, "the node")
    outside.pause(1)
    sent, start = [], time.perf_counter()
    for index, message in zip(range(count), itertools.cycle(messages)):
        message.header = Header(stamp=Time(nanosec=1000 * index))
        sent.append(time.perf_counter())
        publisher.publish(message)
        if hertz:
            outside.pause(start + (index + 1) / hertz - time.perf_counter())
        else:
            outside.wait(lambda key=1000 * index: len(arrivals.get(key, ())) == 2, "its result")
    outside.pause(1)
    outside.node.destroy_publisher(publisher)
    for listener in listeners:
        outside.node.destroy_subscription(listener)
    return [1000 * (t[1] - sent[key // 1000]) for key, t in arrivals.items() if len(t) == 2]


def stop(outside: Outsider, node: str) -> str:
    """Stop a node, and say how much memory it took at most."""
    peak = outside.peak_megabytes(node)
    outside.stop(node)
    return f"peak {peak:.0f} MB"


def topic(outside: Outsider, files: dict, size: tuple[int, int], qda: float, notes: list) -> Row:
    messages = [image_message(frame, Header()) for frame in video(size, FRAMES, objects=True)]
    outside.start("recognition_node", **files)
    one_by_one = delays_ms(outside, "image", messages, 0, FRAMES)
    for hertz in (20, 30):
        delays = delays_ms(outside, "image", messages, hertz, LOAD_SECONDS * hertz)
        answered = f"{len(delays)} of {LOAD_SECONDS * hertz}"
        notes.append((*size, hertz, answered, *np.percentile(delays, (50, 99))))
    what = f"topic, with 51 objects ({stop(outside, 'recognition_node')})"
    return what, float(np.median(one_by_one)), "QDA alone", qda


def pipeline(outside: Outsider, scene: Path, frame: np.ndarray) -> Row:
    """From publishing a bracket to having its labels. The peer only merges, in a tight loop."""
    bracket = bracket_of(frame)
    exposures, times = list(bracket.frames), bracket.exposure_times.astype(np.float32)
    merges = (cv2.createMergeDebevec(), cv2.createMergeRobertson())
    peer = min(median_ms(functools.partial(merge.process, exposures, times)) for merge in merges)
    outside.start("pipeline_node", first_stage="hdr", scene=scene)
    delays = delays_ms(outside, "bracket", [bracket_message(bracket, Header())], BRACKET_HERTZ, 16)
    what = f"pipeline_node, bracket to labels ({stop(outside, 'pipeline_node')})"
    return what, float(np.median(delays)), "OpenCV's faster merge", peer


def rows(outside: Outsider, notes: list) -> Iterator[tuple]:
    files, qda = teach(outside.folder), predictor(Gaussian)
    for size in (*SIZES, TEN_TIMES_640X480):
        frames = list(video(size, FRAMES if size in SIZES else 10))
        qda_ms = mean_ms(qda, frames)
        measured = [*functions(files["scene"], frames, qda_ms)]
        if size in SIZES:
            measured.append(command(files["scene"], frames, qda, outside.folder))
            measured.append(topic(outside, files, size, qda_ms, notes))
            measured.append(pipeline(outside, files["scene"], frames[0]))
        for what, ours, name, peer in measured:
            yield (
                "{}x{}".format(*size),
                what,
                f"{ours:.1f}",
                name,
                f"{peer:.0f}",
                f"{peer / ours:.1f}x",
            )


if __name__ == "__main__" and has_real_data("the speed of every interface"):
    under_load: list[tuple] = []
    with outsider() as outside:
        header = ["Size", "Interface", "Ours (ms)", "Peer", "Peer (ms)", "Ratio"]
        print_table(
            "Street's three materials, lights and unknown", header, rows(outside, under_load)
        )
    print_table(
        "recognition_node with 51 objects, from an image topic to an outside subscriber",
        ["Width", "Height", "Hz", "Answered", "Median (ms)", "99% (ms)"],
        under_load,
    )
