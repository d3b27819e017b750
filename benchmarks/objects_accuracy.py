"""Objects on real photos of a colour chart, beside pixel classifiers, and in simulation."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import peers
from harness import REAL_DATA, has_real_data, print_table, run_command
from tabletop import Shot, Tabletop

from bayes_color.evaluation.measures import Confusion
from bayes_color.io.dataset import Dataset
from bayes_color.io.formats.images import read_labels
from bayes_color.labels import UNLABELLED
from bayes_color.objects import FoundObjects
from bayes_color.recognition import Recognizer, Result

SEEDS = range(10, 14)
SCENES = 40


def f1(scores: Sequence) -> str:
    right, false, missed = np.sum(scores, axis=0)
    return f"{2 * right / (2 * right + false + missed):.3f}"


def boxes(found: Result | FoundObjects) -> list:
    ranked = sorted(found.detections, key=lambda detection: -detection.probability)
    return [(detection.label, detection.box) for detection in ranked]


def peer_labels(peer: peers.TrainedPeer, image: np.ndarray, smoothing: int) -> np.ndarray:
    features = peer.peer.features(np.ascontiguousarray(image))
    scores = peer.peer.scores(features.reshape(-1, features.shape[2])).astype(float) + 1e-300
    posterior = (scores / scores.sum(axis=1, keepdims=True)).reshape(*image.shape[:2], -1)
    return peer.labels[cv2.blur(posterior, (smoothing, smoothing)).argmax(axis=2)]


def kept_apart(confusion: Confusion) -> tuple[float, float]:
    return 1 - confusion.error(), 1 - confusion.unknown_missed()


def chart_rows() -> Iterator[tuple]:
    root, confusions, strays = REAL_DATA / "chart", (Confusion(), Confusion()), []
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), f"{name}/objects.yaml"
        recognize = ["recognize", root / "test" / "images", "--objects", model, "-o"]
        for words in (
            ["acquire", root / "train", "-o", model],
            [*recognize, folder / "0", "--no-unknown"],
            [*recognize, folder / "1"],
        ):
            run_command(*words)
        lines = (folder / "1" / "detections.jsonl").read_text().splitlines()
        for frame, line in zip(Dataset(root / "test"), lines, strict=True):
            for run, confusion in enumerate(confusions):
                given = read_labels(folder / str(run) / "objects" / f"{frame.name}.png")
                confusion.add(frame.labels, given)
            found = (detection["box"] for detection in json.loads(line)["detections"])
            under = (frame.labels[y : y + h, x : x + w] for x, y, w, h in found)
            strays.append(sum((labels == UNLABELLED).all() for labels in under))
    figures = confusions[0].error(), *kept_apart(confusions[1])
    yield "bayes_color", *(f"{figure:.1%}" for figure in figures), float(np.mean(strays))

    taught, test = (peers.labelled_photos(root / part) for part in ("train", "test"))
    for name, kind in peers.COLOUR_PEERS.items():
        variants = []
        for normalise in (peers.as_taken, peers.grey_world, peers.white_patch):
            peer, confusion = peers.TrainedPeer(kind, taught, normalise), Confusion()
            for photo, labels in test:
                x, y, w, h = cv2.boundingRect((labels != UNLABELLED).view(np.uint8))
                crop = np.s_[y - 3 : y + h + 3, x - 3 : x + w + 3]
                confusion.add(labels[crop], peer_labels(peer, normalise(photo)[crop], 7))
            variants.append((peer.errors(test).error, *kept_apart(confusion)))
        error = min(variant[0] for variant in variants)
        figures = error, *max(variants, key=lambda variant: variant[1] + variant[2])[1:]
        yield name, *(f"{figure:.1%}" for figure in figures), ""


def tabletop_tables() -> None:
    full, empty, alone, predicted = [], [], {True: [], False: []}, []
    by_patches = np.zeros((5, 3), int)
    for seed in SEEDS:
        table = Tabletop(51, seed)
        recognizer = Recognizer(objects=table.teach())
        patches = [0, *(len(thing.paints) for thing in table.things)]
        if seed == SEEDS[0]:
            few = Tabletop(25, seed).teach()
            guesser = Recognizer(objects=table.teach(["daylight"], few))
        for index in range(SCENES):
            shot, bare = table.scene(index), table.scene(SCENES + index, [])
            found = boxes(recognizer.recognize(shot.radiance))
            full.append(shot.score(found))
            empty.append(len(recognizer.recognize(bare.radiance).detections))
            for count in range(1, 5):
                by_patches[count] += score_some(shot, found, lambda k: patches[k] == count)  # noqa: B023
            if seed == SEEDS[0]:
                runs = found, boxes(guesser.recognize(shot.radiance))
                predicted.append([score_some(shot, run, lambda k: k > 25) for run in runs])
        for label in range(1, 52):
            shot = table.alone(label)
            right = shot.score(boxes(recognizer.recognize(shot.radiance)))[0]
            alone[patches[label] == 1].append(right)

    title = f"Simulated table, 51 objects: {len(full)} frames with objects and {len(empty)} without"
    taught_fully, taught_once = np.swapaxes(predicted, 0, 1)
    by_set = [f1(scores) for scores in np.reshape(full, (len(SEEDS), SCENES, 3))]
    rows = [
        ("F1 at IoU 0.5", f1(full)),
        ("False objects in an empty frame", f"{np.mean(empty):.3f}"),
        ("F1 of each set of objects", ", ".join(by_set)),
        *((f"F1, {count}-patch objects", f1([by_patches[count]])) for count in range(1, 5)),
        ("F1 of 26 objects taught under five lights", f1(taught_fully)),
        ("F1 of the same, taught under daylight alone", f1(taught_once)),
        ("Found alone in the frame, one patch", f"{np.mean(alone[True]):.0%}"),
        ("Found alone in the frame, more patches", f"{np.mean(alone[False]):.0%}"),
    ]
    print_table(title, ["Measure", "bayes_color"], rows)


def score_some(shot: Shot, found: list, is_counted: Callable[[int], bool]) -> tuple[int, int, int]:
    truth = tuple(entry for entry in shot.boxes if is_counted(entry[0]))
    return replace(shot, boxes=truth).score([entry for entry in found if is_counted(entry[0])])


def main() -> None:
    if has_real_data("objects on real photos"):
        print_table(
            "Colour chart: 18 objects, taught under 5 lights, in 11 photos",
            ["Method", "Error, forced", "Coloured right", "Grey left 0", "Off the chart, a photo"],
            chart_rows(),
        )
    tabletop_tables()


if __name__ == "__main__":
    main()
