"""Finding objects by colour alone, beside OpenCV's back-projection for each one."""

import itertools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from harness import median_ms, paired_ms, print_table, run_command
from tabletop import Shot, Tabletop

from bayes_color.io import save_objects
from bayes_color.io.formats.images import write_image
from bayes_color.objects import ObjectDatabase, ObjectFinder, Search
from bayes_color.recognition import Recognizer

HUE_SATURATION = ([0, 1], [0, 180, 0, 256])
FRAMES = 8


def histograms_of(table: Tabletop) -> list[np.ndarray]:
    histograms = []
    for label in range(1, len(table.names) + 1):
        shot = table.teaching_shots(label, "daylight")[0]
        image, (channels, ranges) = cv2.cvtColor(shot.photo, cv2.COLOR_RGB2HSV), HUE_SATURATION
        counts = cv2.calcHist([image], channels, shot.labels, [30, 32], ranges)
        histograms.append(255 * counts / counts.max())
    return histograms


def back_project(photo: np.ndarray, histograms: list[np.ndarray]) -> None:
    image, (channels, ranges) = cv2.cvtColor(photo, cv2.COLOR_RGB2HSV), HUE_SATURATION
    for histogram in histograms:
        likeness = cv2.calcBackProject([image], channels, histogram, ranges, 1)
        cv2.connectedComponentsWithStats(cv2.threshold(likeness, 50, 1, cv2.THRESH_BINARY)[1])


def each_ms(job: Callable, items: Sequence) -> float:
    return median_ms(lambda: [job(item) for item in items]) / len(items)


def race(recognizer: Recognizer, histograms: list[np.ndarray], frames: list) -> tuple[float, float]:
    """Our time for a frame, and the peer's."""
    ours, peer = paired_ms(
        lambda: [recognizer.recognize(recognizer.camera.linearize(frame)) for frame in frames],
        lambda: [back_project(frame, histograms) for frame in frames],
        rounds=3,
    )
    return ours / len(frames), peer / len(frames)


def frame_rows(
    databases: dict[int, ObjectDatabase], histograms: list[np.ndarray], photos: list[np.ndarray]
) -> Iterator[tuple]:
    for count, size in (
        (51, (640, 480)),
        (250, (640, 480)),
        (51, (320, 240)),
        (51, (1920, 1080)),
    ):
        recognizer = Recognizer(objects=databases[count])
        frames = [cv2.resize(photo, size, interpolation=cv2.INTER_AREA) for photo in photos]
        known = [*itertools.islice(itertools.cycle(histograms), count)]
        ours, peer = race(recognizer, known, frames)
        yield count, "x".join(map(str, size)), ours, peer, f"{peer / ours:.1f}x"


def search_rows(database: ObjectDatabase, shots: list[Shot]) -> Iterator[tuple]:
    finder = ObjectFinder(database)
    searches = {
        "What: every object": lambda shot: Search(),
        "The 3 best": lambda shot: Search(n_best=3),
        "The best": lambda shot: Search(n_best=1),
        "Where: an object in view": lambda shot: Search(where=database.names[shot.boxes[0][0] - 1]),
        "Where: an absent object": lambda shot: Search(
            where=database.names[min({*range(51)} - {label - 1 for label, _ in shot.boxes})]
        ),
    }
    for name, search in searches.items():
        questions = [(shot.radiance, search(shot)) for shot in shots]
        classified = np.mean(
            [finder.find(*question).candidates_classified for question in questions]
        )
        milliseconds = each_ms(lambda question: finder.find(*question), questions)
        yield name, f"{classified:.0f}", milliseconds


def command_rows(
    table: Tabletop, database: ObjectDatabase, photos: list[np.ndarray]
) -> Iterator[tuple]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def seconds(line: str) -> float:
            return median_ms(lambda: run_command(*line.split(), folder=folder), 0) / 1000

        save_objects(folder / "objects.yaml", database)
        for stem, shot in zip(("shot", "empty"), table.teaching_shots(1, "daylight"), strict=True):
            write_image(folder / f"{stem}.png", cv2.resize(shot.photo, (640, 480)))
        for index, photo in enumerate(photos):
            write_image(folder / "frames" / f"{index}.png", photo)
        yield (
            f"`recognize`, {len(photos)} frames",
            seconds("recognize frames --objects objects.yaml -o out"),
        )
        lesson = "shot.png --background empty.png --name new --illuminant daylight"
        yield "`acquire`, one object", seconds(f"acquire {lesson} -o objects.yaml")


def main() -> None:
    table = Tabletop(51)
    databases = {51: table.teach()}
    databases[250] = Tabletop(250).teach(["daylight"], databases[51])
    histograms, shots = histograms_of(table), [table.scene(index) for index in range(FRAMES)]
    photos = [shot.photo for shot in shots]
    print_table(
        "Objects in a simulated photo, `linearize` included",
        ["Objects", "Size", "Ours, ms", "Back-projection and components, ms", "Ratio"],
        frame_rows(databases, histograms, photos),
    )
    print_table(
        "What attention saves at 640x480",
        ["Search", "Regions classified", "ms"],
        search_rows(databases[51], shots),
    )
    print_table(
        "Commands, with 51 objects at 640x480",
        ["Command", "Seconds"],
        command_rows(table, databases[51], photos),
    )


if __name__ == "__main__":
    main()
