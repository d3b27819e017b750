"""Real barrels, buoys and cones, through `acquire` and `recognize`, beside two peers."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from box_peers import back_projection_f1, detector_f1, run_detector
from harness import REAL_DATA, has_real_data, print_table, run_command

from bayes_color.boxes import IGNORED, corners_of, is_scored, match_boxes
from bayes_color.io import Dataset

SETS = ("barrel", "buoys", "cones")
FIVES = [range(first, 20, 4) for first in range(4)]
"""Every fourth teaching frame, from each of the first four."""


def teach(name: str, folder: Path, frames: Sequence[int] = (), *options: str) -> Path:
    train, model = REAL_DATA / name / "train", folder / "objects.yaml"
    shutil.rmtree(folder, ignore_errors=True)
    if frames:
        stems = [sorted((train / "images").iterdir())[index].stem for index in frames]
        others = lambda _, files: [f for f in files if f[-4:] == ".jpg" and f[:-4] not in stems]  # noqa: E731
        train = shutil.copytree(
            train, folder / "train", ignore=others, copy_function=shutil.copyfile
        )
    run_command("acquire", train, "-o", model, *options)
    return model


def find(name: str, model: Path) -> list[list[dict]]:
    """Each test frame's detections, most probable first."""
    out = model.with_name(name)
    run_command("recognize", REAL_DATA / name / "test" / "images", "--objects", model, "-o", out)
    frames = map(json.loads, (out / "detections.jsonl").read_text().splitlines())
    return [sorted(f["detections"], key=lambda found: -found["probability"]) for f in frames]


def f1(name: str, model: Path) -> float:
    right = either = 0
    for frame, found in zip(Dataset(REAL_DATA / name / "test"), find(name, model), strict=True):
        boxes, labels = corners_of([d["box"] for d in found]), [d["label"] for d in found]
        matches = match_boxes(boxes, labels, frame.boxes)
        right += (matches >= 0).sum()
        either += (matches != IGNORED).sum() + is_scored(frame.boxes).sum()
    return 2 * right / either


def ours(folder: Path) -> Iterator[tuple]:
    for backbone in ("mobilenetv3_large", "mobilenetv3_small", "resnet18", "none"):
        scores, strays = [], []
        for name in SETS:
            model = teach(name, folder, (), "--backbone", backbone)
            scores.append(f1(name, model))
            others = [found for other in SETS if other != name for found in find(other, model)]
            strays.append(float(np.mean([*map(len, others)])))
        yield f"bayes_color, {backbone}: F1", *scores
        yield "False finds a frame in the other two sets", *strays
    for frames in FIVES:
        yield (
            f"bayes_color from frames {[*frames]}",
            *(f1(s, teach(s, folder, frames)) for s in SETS),
        )


def peers() -> Iterator[tuple]:
    parts = [(REAL_DATA / name / "train", REAL_DATA / name / "test") for name in SETS]
    for frames in ((), tuple(FIVES[0])):
        taught = f" from frames {[*frames]}" if frames else ""
        yield f"Back-projection{taught}", *(back_projection_f1(*part, frames) for part in parts)
        if all(runs := [run_detector(*part, frames) for part in parts]):
            scores = (detector_f1(run, test) for run, (_, test) in zip(runs, parts, strict=True))
            yield f"Fine-tuned detector{taught}", *scores


if __name__ == "__main__" and has_real_data("objects taught from boxes"):
    with tempfile.TemporaryDirectory() as temporary:
        print_table("F1 at default settings", ["", *SETS], ours(Path(temporary) / "work"))
    print_table("The peers' F1, with thresholds chosen on the answers", ["", *SETS], peers())
