"""`evaluate` on flat coloured rectangles, with boxes as the truth."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from bayes_color.io import write_image

RED, BLUE = "<i>red{{7*7}}$^[b]", "blue"
PAINTS = {RED: (0.6, 0.08, 0.08), BLUE: (0.08, 0.15, 0.6)}
GREY, WIDTH, HEIGHT = 0.25, 320, 240
CLASSES = [BLUE.upper(), "stranger", RED]
# Left, top, width and height; the paint there, and the label.
THINGS = [
    ((20, 20, 50, 60), RED, RED),
    ((120, 20, 50, 60), BLUE, BLUE.upper()),
    ((220, 20, 50, 60), BLUE, RED),
    ((20, 140, 50, 60), None, RED),
    ((120, 140, 30, 10), None, RED),
]


def write_objects(path, names):
    def patch(paint):
        return {"vertices": {"noon": [*(c / sum(paint) for c in paint[:2]), sum(paint) / 3 / GREY]}}

    objects = [{"name": name, "patches": [patch(PAINTS[name])]} for name in names]
    header = {"format": "bayes_color/objects", "version": 1, "illuminants": ["noon"]}
    Path(path).write_text(yaml.safe_dump({**header, "objects": objects}))


def photo(seed):
    light = np.full((HEIGHT, WIDTH, 3), GREY)
    for (x, y, width, height), paint, _ in THINGS:
        light[y : y + height, x : x + width] = PAINTS.get(paint, GREY)
    noise = np.random.default_rng(seed).normal(0, 1.5, light.shape)
    return (255 * light ** (1 / 2.2) + noise).astype(np.uint8)


@pytest.fixture
def evaluate(tmp_path, monkeypatch, cli):
    """Runs on a YOLO set of two photos, and returns what was printed, the metrics and the page."""
    monkeypatch.chdir(tmp_path)
    write_objects("objects.yaml", [RED, BLUE])
    lines = [
        f"{CLASSES.index(label)} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} "
        f"{w / WIDTH} {h / HEIGHT}"
        for (x, y, w, h), _, label in THINGS
    ]
    Path("set/labels").mkdir(parents=True)
    Path("set/classes.txt").write_text("\n".join(CLASSES))
    for seed, name in enumerate("ab"):
        write_image(f"set/images/{name}.png", photo(seed))
        Path(f"set/labels/{name}.txt").write_text("\n".join(lines))

    def evaluate(*words):
        text = cli("evaluate", *words, "--objects", "objects.yaml", "-o", "report")
        metrics = json.loads(Path("report/metrics.json").read_text())
        return text, metrics, Path("report/index.html").read_text()

    return evaluate


def counts(scores):
    return [scores[key] for key in ("found", "missed", "false", "left_out")]


def test_boxes_are_scored_by_name_and_printed(evaluate):
    text, metrics, _ = evaluate("set/images", "--truth", "set")
    detection = metrics["pooled"]["detection"]
    assert counts(detection["by_object"][RED]) == [2, 4, 0, 2]
    assert counts(detection["by_object"][BLUE]) == [2, 0, 2, 0]
    assert re.search(re.escape(RED) + r" +2 +4 +0 +100.0% +33.3% +50.0% +33.3%", text)
    assert re.search(r"Pooled +4 +4 +2 +66.7% +50.0% +57.1%", text)
    assert "under 16 pixels high (--min-height): 2" in text and "no class 'stranger'" in text
    row = json.loads(Path("report/frames.jsonl").read_text().splitlines()[0])
    assert (row["found"], row["missed"], row["false"]) == (2, 2, 1)


def test_min_height_applies_to_a_set_that_is_its_own_truth(evaluate):
    text, metrics, _ = evaluate("set", "--min-height", 10)
    assert counts(metrics["pooled"]["detection"]["objects"]) == [4, 6, 2, 0]
    assert metrics["min_height"] == 10 and "left out" not in text


def test_only_the_split_that_holds_the_input_is_the_truth(evaluate):
    for split in ("train", "test"):
        shutil.copytree("set", f"splits/{split}")
    Path("splits/train/labels/a.txt").write_text("")
    splits = {"train": "train/images", "test": "test/images", "names": CLASSES}
    Path("splits/data.yaml").write_text(yaml.safe_dump(splits))
    _, metrics, _ = evaluate("splits/test/images", "--truth", "splits/data.yaml")
    assert counts(metrics["pooled"]["detection"]["objects"]) == [4, 4, 2, 2]


def test_a_blind_frame_misses_its_boxes(evaluate):
    write_image("set/images/b.png", np.zeros((HEIGHT, WIDTH, 3), np.uint8))
    _, metrics, page = evaluate("set")
    assert counts(metrics["pooled"]["detection"]["objects"]) == [2, 6, 1, 2]
    assert "Blind frame:&nbsp;4." in page


def test_boxes_come_before_a_label_image(evaluate):
    write_image("set/objects/b.png", np.zeros((HEIGHT, WIDTH), np.uint8))
    Path("set/objects.txt").write_text(BLUE)
    _, metrics, _ = evaluate("set")
    assert counts(metrics["pooled"]["detection"]["objects"]) == [4, 4, 2, 2]


def test_the_page_shows_both_models_mistakes_and_keeps_names_as_text(evaluate):
    write_objects("other.yaml", [BLUE])
    text, metrics, page = evaluate("set", "--compare", "other.yaml")
    assert counts(metrics["compared"]["pooled"]["detection"]["objects"]) == [2, 0, 2, 0]
    assert "Object (A)" in text and "Object (B)" in text
    for heading in ("Precision and recall", "Missed objects", "False finds"):
        assert f">{heading}</h2>" in page
    assert page.count('alt="A close-up"') == 4 + 2 + 2
    assert "Attention never got there" in page and "on a class that the model lacks" in page
    assert "Wrong name: on &lt;i&gt;red{{7*7}}$^[b]" in page and "<i>" not in page


@pytest.mark.slow
def test_workers_give_the_same_scores_and_gallery(evaluate):
    inputs = ("set/images/a.png", "set/images/b.png", "--truth", "set")
    runs = [evaluate(*inputs, "--jobs", jobs) for jobs in (1, 2)]
    one, two = (metrics["pooled"]["detection"]["objects"] for _, metrics, _ in runs)
    assert counts(one) == counts(two) == [4, 4, 2, 2] and one["causes"] == two["causes"]
    assert [page.count('alt="A close-up"') for *_, page in runs] == [6, 6]
