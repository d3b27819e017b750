import base64
import io
import json
import os
import re
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics as sk

from bayes_color.evaluation import campaign
from bayes_color.io import read_labels, read_photo, save_scene, write_image
from bayes_color.io.fingerprint import fingerprint
from bayes_color.io.recordings import Recording, find_recordings
from bayes_color.recognition import Recognizer


def name(bag, index):
    return f"{bag}__cam-image__1700000000_{index * 10**8:09d}"


@pytest.fixture
def work(tmp_path, monkeypatch, write_bag, day, taught_site):
    """The working folder: two bags of three frames, and their truth with the classes reversed."""
    monkeypatch.chdir(tmp_path)
    site = taught_site.site
    reverse = np.array([0, *range(len(site.materials), 0, -1)], np.uint8)
    for bag, kind, part in (("am", "mcap", slice(3)), ("pm", "ros1", slice(3, 6))):
        write_bag(tmp_path / "bags" / bag, day.photos[part], kind)
        for index, view in enumerate(day.views[part]):
            labels = reverse[view.materials]
            labels[:40] = 255
            truth = {"labels": labels, "lights": view.lights, "objects": view.objects}
            for folder, ids in truth.items():
                write_image(f"truth/{folder}/{name(bag, index)}.png", ids)
    (tmp_path / "truth/classes.txt").write_text("\n".join(site.materials[::-1]).upper())
    (tmp_path / "truth/objects.txt").write_text("\n".join(site.objects))
    return tmp_path


@pytest.fixture
def evaluate(work, cli):
    def evaluate(*words, status=0):
        cli("evaluate", *words, "-o", "report", status=status)
        return json.loads((work / "report/metrics.json").read_text())

    return evaluate


@pytest.mark.parametrize("forcing", [[], ["--no-unknown"]])
def test_measures_agree_with_scikit_learn_on_recognize_s_images(work, cli, evaluate, day, forcing):
    metrics = evaluate("bags", "--truth", "truth", *day.models, *forcing)
    cli("recognize", "bags", *day.models, *forcing, "-o", "out")
    ids = json.loads((work / "out/classes.json").read_text())
    words = {
        "labels": (work / "truth/classes.txt").read_text().lower().splitlines(),
        "lights": ["lit", "shadow"],
        "objects": (work / "truth/objects.txt").read_text().splitlines(),
    }
    ours = {kind: list(names.values()) for kind, names in ids.items()}
    ours["lights"] = ["shadow" if n.startswith("shadow") else "lit" for n in ours["lights"]]

    def pixels(folder, bags, names, axis):
        codes = np.full(256, len(axis) - 1)
        codes[: 1 + len(names)] = [axis.index(n) if n in axis else -1 for n in ["unknown", *names]]
        files = sorted(file for bag in bags for file in folder.glob(f"{bag}__*"))
        return codes[np.array([read_labels(file) for file in files]).ravel()]

    runs = {("am", "pm"): metrics["pooled"], ("pm",): metrics["recordings"][1]}
    errors = {"materials": "error", "lights": "shadow_error", "objects": "object_error"}
    for bags, run in runs.items():
        for (kind, error), folder in zip(errors.items(), words, strict=True):
            summary, axis = run[kind], run[kind]["confusion"]["given"]
            true = pixels(work / "truth" / folder, bags, words[folder], axis)
            given = pixels(work / "out" / kind, bags, ours[kind], axis)
            true, given = (codes[true != len(axis) - 1] for codes in (true, given))
            labels = [axis.index(n) for n in summary["classes"]]
            known = {"labels": labels, "average": None, "zero_division": 0}
            precision, recall, *_ = sk.precision_recall_fscore_support(true, given, **known)
            iou = sk.jaccard_score(true, given, **known)
            for key, theirs in {"iou": iou, "precision": precision, "error": 1 - recall}.items():
                assert [c[key] or 0 for c in summary["classes"].values()] == pytest.approx(theirs)
            assert run[error] == pytest.approx(1 - recall.mean())
            assert summary["mean_iou"] == pytest.approx(iou.mean())
            assert summary["accuracy"] == pytest.approx(sk.accuracy_score(true, given))
            matrix = sk.confusion_matrix(true, given, labels=np.arange(len(axis)))
            rows = [axis.index(n) for n in summary["confusion"]["true"]]
            assert summary["confusion"]["pixels"] == matrix[rows].tolist()
            if kind == "materials" and not forcing:
                unknown = axis.index("unknown")
                balanced = sk.balanced_accuracy_score(true == unknown, given == unknown)
                assert run["unknown_error"] == pytest.approx(1 - balanced)
                headline = sk.jaccard_score(true, given, labels=np.unique(true), average="macro")
                assert run["mean_iou"] == pytest.approx(headline)
            assert (run["mean_iou"] is None) == bool(forcing)
    assert metrics["pooled"]["scored_frames"] == 6 and metrics["pooled"]["error"] < 0.4


def test_workers_give_the_same_measures_and_survive_bad_bags(work, evaluate, write_bag, day):
    (work / "bags/broken.db3").write_text("hello")
    write_bag(work / "bags/garbled", [b"not a picture"])
    runs = [evaluate("bags", "--truth", "truth", *day.models, "-j", n, status=1) for n in (1, 2)]
    failures = {run["name"]: run["failure"] for run in runs[1]["recordings"] if run["failure"]}
    assert set(failures) == {"broken", "garbled"} and "not an MCAP" in failures["broken"]
    # A process that compiles a kernel may round differently from one that loads it.
    for key in ("scored_frames", "error", "unknown_error", "shadow_error", "confidence"):
        assert runs[0]["pooled"][key] == pytest.approx(runs[1]["pooled"][key], abs=1e-3)
    assert len((work / "report/frames.jsonl").read_text().splitlines()) == 6


@pytest.mark.slow
def test_a_worker_that_dies_costs_only_its_own_bag(work, taught_site):
    class Fatal(Recording):
        def frames(self):
            os._exit(1)

    (good,) = find_recordings([work / "bags/am"])
    good.open()
    recordings = [Fatal(work, "fatal"), good]
    loaders = [partial(Recognizer, taught_site.scene)]
    done = campaign.evaluate(recordings, loaders, None, work / "rows", 2)
    assert "crashed" in done.recordings[0][0]["failure"] and done.pooled[0]["frames"] == 3


def test_trained_frames_are_left_out_for_both_models(work, evaluate, day, taught_site):
    seen = fingerprint(taught_site.camera.linearize(day.photos[1]))
    save_scene(work / "other.npz", replace(taught_site.scene, trained_on=(seen,)))
    metrics = evaluate("bags", "--truth", "truth", *day.scene, "--compare", "other.npz")
    assert metrics["recordings"][0]["trained_on"] == [name("am", 1)]
    second = metrics["compared"]["pooled"]
    assert (second["scored_frames"], second["disagreement"]) == (5, 0)
    for file in work.glob(f"truth/*/{name('am', 1)}.png"):
        file.unlink()
    without = evaluate("bags", "--truth", "truth", *day.scene)["pooled"]
    assert without["materials"] == second["materials"] == metrics["pooled"]["materials"]


def test_labels_find_a_renamed_bag_and_not_its_namesake(work, cli, evaluate, write_bag, day):
    cli("extract", "bags/am", "-o", "truth")
    shutil.move("bags/am", "bags/renamed")
    write_bag(work / "bags/am", [photo[::-1] for photo in day.photos[:3]])
    metrics = evaluate("bags/am", "bags/renamed", "--truth", "truth", *day.scene)
    assert [run["scored_frames"] for run in metrics["recordings"]] == [0, 3]
    assert "3 of the 6 labelled frames" in metrics["notes"][0]
    assert evaluate("bags/am", "--truth", "truth", *day.scene, status=1)["pooled"]["error"] is None


def test_one_label_image_scores_every_frame_of_a_fixed_camera(work, evaluate, day, taught_site):
    write_image("fixed/labels.png", taught_site.site.training_patches())
    (work / "fixed/classes.txt").write_text("\n".join(taught_site.site.materials))
    assert evaluate("bags", "--truth", "fixed", *day.scene)["pooled"]["scored_frames"] == 6
    write_image("fixed/images/a.png", day.photos[0])
    assert evaluate("fixed", *day.scene)["pooled"]["scored_frames"] == 1
    write_image("fixed/labels.png", np.ones((4, 4), np.uint8))
    (run,) = evaluate("fixed", *day.scene)["recordings"]
    assert run["error"] is None and "is 4x4" in run["warnings"][0]


def test_names_that_the_model_lacks(work, cli, evaluate, day, taught_site):
    *rest, last = taught_site.site.materials[::-1]
    (work / "truth/classes.txt").write_text("\n".join([*rest, "lava"]))
    metrics = evaluate("bags/am", "--truth", "truth", *day.scene)
    assert "no class 'lava'" in metrics["notes"][0]
    assert last not in metrics["pooled"]["materials"]["classes"]
    (work / "truth/classes.txt").write_text("lava")
    text = cli("evaluate", "bags", "--truth", "truth", *day.scene, "-o", "report", status=1)
    assert "matched by name" in text


def test_without_labels_there_is_still_a_report(work, cli, evaluate, write_bag, day):
    black = np.zeros_like(day.photos[0])
    write_bag(work / "night", [day.photos[0], black, black, *day.photos[1:3]])
    metrics = evaluate("night", *day.scene)
    (run,) = metrics["recordings"]
    assert run["error"] is None and sum(run["class_shares"].values()) == pytest.approx(1, abs=0.01)
    assert run["blind_periods"] == [
        {"cause": "dark", "first_frame": name("night", 1), "start": 0.1, "end": 0.2, "frames": 2}
    ]
    rows = map(json.loads, (work / "report/frames.jsonl").read_text().splitlines())
    by_doubt = sorted((row["confidence"], row["frame"]) for row in rows if "confidence" in row)
    assert metrics["least_sure_frames"] == [frame for _, frame in by_doubt]
    text = cli("extract", "night", "--frames", "report/label_next.txt", "-o", "more")
    assert "Added 3 frames" in text


def test_the_page_stands_alone_and_keeps_names_as_text(work, evaluate, day):
    shutil.move("bags/am", "bags/<i>{{7*7}}$a^")
    evaluate("bags", "--truth", "truth", *day.models, "--compare", day.scene[1])
    page = (work / "report/index.html").read_text()
    assert "&lt;i&gt;{{7*7}}$a^" in page and "<i>" not in page and "<script" not in page
    assert all(re.match("data:|#", link) for link in re.findall(r'(?:src|href)="(.*?)"', page))
    for heading in ("Materials", "Shadows", "Objects", "Detection", "Over time", "Worst frames"):
        assert f">{heading}</h" in page


@pytest.mark.browser
def test_a_browser_decodes_every_picture(work, evaluate, day, browser):
    evaluate("bags", "--truth", "truth", *day.scene)
    with browser.new_page() as page:
        page.goto((work / "report/index.html").as_uri())
        widths = page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert len(widths) > 10 and all(widths)


def test_mean_iou_comes_first(work, cli, day):
    text = cli("evaluate", "bags/am", "--truth", "truth", *day.scene, "-o", "report")
    figure = f"{json.loads((work / 'report/metrics.json').read_text())['pooled']['mean_iou']:.1%}"
    assert f"Mean IoU: {figure}" in text
    card = re.search(
        '<div class="card">(.*?)</div>', (work / "report/index.html").read_text(), re.S
    )
    assert card[1].startswith("Mean IoU") and figure in card[1]


def test_the_user_s_colours_reach_the_overlays_and_the_report(
    work, cli, evaluate, day, taught_site
):
    def red_share(picture):
        red, green, blue = np.moveaxis(picture.astype(int), 2, 0)
        return np.mean(red > np.maximum(green, blue) + 30)

    red = [word for n in taught_site.site.materials for word in ("--colour", f"{n.upper()}=red")]
    for colours, is_red in (([], False), (red, True)):
        cli("recognize", "bags/am", *day.scene, *colours, "-o", "out")
        assert (red_share(read_photo(min(work.glob("out/overlay/*")))) > 0.5) == is_red
        evaluate("bags/am", "--truth", "truth", *day.scene, *colours)
        page = (work / "report/index.html").read_text()
        jpeg = base64.b64decode(re.search('"The overlay" src=".*?,(.*?)"', page)[1])
        assert (red_share(np.array(Image.open(io.BytesIO(jpeg)))) > 0.5) == is_red
        assert ("background: #ff0000" in page) == is_red
    for command in ("recognize", "evaluate"):
        text = cli(command, "bags/am", *day.scene, "--colour", "lava=red", "-o", "new", status=1)
        assert "no material 'lava'" in text and not (work / "new").exists()


def test_another_page_is_not_overwritten(work, cli, day):
    (work / "index.html").write_text("mine")
    assert "not from `evaluate`" in cli("evaluate", "bags", *day.scene, "-o", work, status=1)
    assert (work / "index.html").read_text() == "mine"
