import json
import subprocess
import sys

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from bayes_color.io import read_labels, write_image
from bayes_color.recognition import Recognizer, Stream

KINDS = ("materials", "lights", "objects", "confidence")


def lines(folder):
    return [json.loads(line) for line in (folder / "detections.jsonl").read_text().splitlines()]


def images(folder, kind):
    return np.array([read_labels(folder / kind / f"{r['frame']}.png") for r in lines(folder)])


def test_a_bag_gives_what_a_stream_gives(tmp_path, cli, write_bag, day, taught_site):
    cli("recognize", write_bag(tmp_path / "run", day.photos), *day.models, "-o", tmp_path / "out")
    stream = Stream(Recognizer(taught_site.scene, taught_site.objects))
    results = [
        stream.recognize(taught_site.camera.linearize(photo), line["seconds"])
        for photo, line in zip(day.photos, lines(tmp_path / "out"), strict=True)
    ]
    for kind in KINDS:
        assert np.array_equal(images(tmp_path / "out", kind), [getattr(r, kind) for r in results])


def test_state_is_reset_between_bags_and_when_a_bag_loops(tmp_path, cli, write_bag, day):
    stamps = [k * 10**9 for k in (1, 2, 3)]
    write_bag(tmp_path / "bags/a", day.photos[:3] * 2, stamps=stamps * 2)
    write_bag(tmp_path / "bags/b", day.photos[:3], stamps=[stamp + 10**10 for stamp in stamps])
    cli("recognize", tmp_path / "bags", *day.models, "-o", tmp_path / "out")
    found = [line["detections"] for line in lines(tmp_path / "out")]
    assert found[0] and found[:3] == found[3:6] == found[6:]
    first, looped, other = np.split(images(tmp_path / "out", "confidence"), 3)
    assert np.array_equal(first, looped) and np.array_equal(first, other)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_results_as_a_bag_that_another_reader_decodes(tmp_path, cli, write_bag, day, storage):
    bag = write_bag(tmp_path / "run", day.photos[:2])
    cli("recognize", bag, *day.models, "-o", tmp_path / "files")
    cli("recognize", bag, *day.models, "--format", storage, "-o", tmp_path / "bag")
    topics = {}
    with AnyReader([tmp_path / "bag"]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            topics.setdefault(connection.topic, []).append(message)
    for kind in KINDS:
        stored = [message.data.reshape(240, 320) for message in topics[f"/labels/{kind}"]]
        assert np.array_equal(stored, images(tmp_path / "files", kind))
    last, line = topics["/objects"][1], lines(tmp_path / "files")[1]
    assert [found.name for found in last.objects] == [d["name"] for d in line["detections"]]
    assert (last.header.frame_id, last.header.stamp.nanosec) == ("camera", 10**8)
    assert "pavement" in topics["/labels/classes"][0].materials
    assert "exists" in cli("recognize", bag, *day.models, "--format", storage, "-o", bag, status=1)


def test_one_bad_frame_or_bag_does_not_stop_the_rest(tmp_path, cli, write_bag, day):
    write_image(tmp_path / "a.jpg", day.photos[0])
    jpeg = (tmp_path / "a.jpg").read_bytes()
    write_bag(tmp_path / "bags/good", [jpeg, b"not a picture", jpeg])
    (tmp_path / "bags/bad.mcap").write_text("hello")
    text = cli("recognize", tmp_path / "bags", *day.scene, "-o", tmp_path / "out", status=1)
    assert "2 of 3 frames" in text and "Skipped bad" in text and "skipped a frame" in text


@pytest.mark.parametrize("name", ["classes.txt", "lights/a.png", "labels/a.png", "classes.json"])
def test_labels_are_never_overwritten(tmp_path, cli, day, name):
    write_image(tmp_path / "a.png", day.photos[0])
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    text = cli("recognize", tmp_path / "a.png", *day.scene, "-o", tmp_path / "out", status=1)
    assert "another output folder" in text and mine.read_text() == "mine"


def test_earlier_results_stay_with_the_classes_that_explain_them(tmp_path, cli, day):
    out = tmp_path / "out"
    for name in "aba":
        write_image(tmp_path / f"{name}.png", day.photos[0])
        cli("recognize", tmp_path / f"{name}.png", *day.scene, "-o", out)
    assert [line["frame"] for line in lines(out)] == ["b", "a"]
    cli("recognize", tmp_path / "a.png", *day.models, "-o", out)
    assert [file.name for file in (out / "materials").iterdir()] == ["a.png"]
    assert len(images(out / "earlier_1", "materials")) == 2


@pytest.mark.slow
def test_no_ros_is_imported(tmp_path, write_bag, day):
    script = (
        "import sys; sys.modules.update(rclpy=None, sensor_msgs=None, std_msgs=None);"
        "from bayes_color.cli.main import main; main()"
    )
    words = ["recognize", write_bag(tmp_path / "run", day.photos[:1]), *day.scene, "-o", "out"]
    subprocess.run(
        [sys.executable, "-c", script, *words, "--format", "mcap"], cwd=tmp_path, check=True
    )
    assert (tmp_path / "out/out.mcap").exists()
