import json
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from bayes_color.io import read_labels, write_image
from bayes_color.io.bags import BagWriter, bags_in
from bayes_color.io.bags.messages import header_at, image_message


@pytest.fixture
def recognize(taught_site, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day, hour in ("mon", 9), ("tue", 15):
        write_image(f"{day}/IMG_0001.png", taught_site.photo(hour)[1])
    return lambda day: cli("recognize", day, "--scene", taught_site.files["scene"], "-o", "out")


def frames_in(path):
    return [json.loads(line)["frame"] for line in path.read_text().splitlines()]


def test_another_picture_of_the_same_name_replaces_nothing(recognize, tmp_path, caplog):
    recognize("mon")
    monday = read_labels("out/lights/IMG_0001.png")
    recognize("tue")
    assert "saved as IMG_0001_2" in caplog.text
    recognize("tue")
    assert np.array_equal(read_labels("out/lights/IMG_0001.png"), monday)
    assert frames_in(tmp_path / "out/detections.jsonl") == ["IMG_0001", "IMG_0001_2"]


def test_a_line_that_was_cut_short_spoils_no_other(recognize, tmp_path):
    recognize("mon")
    with (tmp_path / "out/detections.jsonl").open("a") as lines:
        lines.write('{"frame": "IMG_0002", "vali')
    recognize("tue")
    assert frames_in(tmp_path / "out/detections.jsonl") == ["IMG_0001", "IMG_0001_2"]


def test_a_flipped_bit_in_our_bags_is_noticed(tmp_path):
    writer, noise = (
        BagWriter(tmp_path / "bag"),
        np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8),
    )
    writer.write("/image", image_message(noise, header_at(1, "camera")), 1)
    writer.close()
    data, faults = bytearray((tmp_path / "bag/bag.mcap").read_bytes()), []
    data[len(data) // 2] ^= 1
    (tmp_path / "bag/bag.mcap").write_bytes(data)
    assert not list(bags_in(tmp_path / "bag")[0].messages("/image", faults.append))
    assert "damaged" in faults[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "fuse BRACKET -o a.npz",
        "fuse BRACKET -o a.exr",
        "fuse BRACKET -o a.hdr",
        "recognize mon --scene SCENE -o out",
        "recognize mon --scene SCENE -o out --format sqlite3",
    ],
)
def test_a_full_disk_is_one_line(recognize, taught_site, tmp_path, words):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    recognize("mon")
    (tmp_path / "out").rename("earlier")
    (tmp_path / "tue/exposures.csv").write_text("IMG_0001.png,0.01\n")
    if "fuse" in words:
        subprocess.run(
            [sys.executable, "-m", "bayes_color.cli", "fuse", "tue", "-o", "b.npz"], check=True
        )
    names = {"BRACKET": "tue", "SCENE": str(taught_site.files["scene"])}
    command = [sys.executable, "-m", "bayes_color.cli", *(names.get(w, w) for w in words.split())]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_files)
    assert done.returncode == 1 and "Error: " in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.glob("a.*"))


@pytest.mark.slow
def test_sigterm_stops_the_workers(taught_site, tmp_path):
    for index in range(400):
        (path := tmp_path / f"{'ab'[index % 2]}/{index}.png").parent.mkdir(exist_ok=True)
        path.symlink_to(tmp_path / "one.png")
    write_image(tmp_path / "one.png", taught_site.photo(9)[1])
    words = ["evaluate", "a", "b", "-j", "2", "--scene", taught_site.files["scene"], "-o", "out"]
    command = [sys.executable, "-m", "bayes_color.cli", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        while process.poll() is None and not list(tmp_path.glob("out/.*/0")):
            time.sleep(0.05)
        process.terminate()
        # A worker that lived on would hold the pipe open.
        said = process.communicate(timeout=60)[0]
    assert process.returncode == 128 + signal.SIGTERM and b"Traceback" not in said
