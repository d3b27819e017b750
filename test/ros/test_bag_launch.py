"""record.launch.py and replay.launch.py under `ros2 launch`, with a stand-in for `ros2 bag`."""

import contextlib
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
from ament_index_python.packages import get_package_prefix

from bayes_color.io.bags import BagWriter
from bayes_color.io.bags.messages import header_at, image_message
from bayes_color.msg import DetectedObjects


@pytest.fixture
def launch(outside, monkeypatch):
    ros2, stand_in = outside.folder / "ros2", Path(__file__).with_name("ros2_bag_stand_in.py")
    ros2.write_text(
        f'#!/bin/sh\n[ "$1" = bag ] && exec "{sys.executable}" "{stand_in}" "$@"\n'
        f'exec "{shutil.which("ros2")}" "$@"\n'
    )
    ros2.chmod(0o755)
    monkeypatch.setenv("PATH", f"{outside.folder}{os.pathsep}{os.environ['PATH']}")

    def launch(file, **arguments):
        pytest.importorskip("launch_ros")
        words = [f"{k}:={v}" for k, v in {"namespace": outside.namespace, **arguments}.items()]
        outside.run("launch", ["ros2", "launch", "-n", "bayes_color", file, *words])

    return launch


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_recorder_never_outlives_the_tool_that_bounds_it(outside, launch, how):
    tool = Path(get_package_prefix("bayes_color"), "lib/bayes_color/bag_tool")
    outside.run("tool", [tool, "record", "run", "/camera"])
    outside.wait((outside.folder / "run/run_0.mcap").exists, "the first file")
    (recorder,) = psutil.Process(outside.processes["tool"].pid).children()
    assert outside.stop("tool", how) == (0 if how == signal.SIGINT else -how)
    with contextlib.suppress(psutil.NoSuchProcess):
        outside.wait(lambda: recorder.status() == psutil.STATUS_ZOMBIE, "the recorder's end", 20)


def test_recording_stops_at_its_bound(outside, launch):
    launch("record.launch.py", bag="run", topics="cam/image, /tf", max_gb=0.3)
    assert outside.processes["launch"].wait(120) == 0, outside.log()
    assert 1e8 < sum(file.stat().st_size for file in outside.folder.glob("run/*")) <= 3e8
    assert "near max_gb" in outside.log()
    expression = re.search(r"recording (\S+)", outside.log())[1]
    topics = [f"{outside.namespace}/cam/image", "/tf", "/tf_static", "/cam/image"]
    assert [topic for topic in topics if re.search(expression, topic)] == topics[:2]


def test_an_overwriting_recording_goes_on_until_it_is_stopped(outside, launch):
    launch("record.launch.py", bag="run", max_gb=0.3, overwrite="true")
    outside.wait((outside.folder / "run/run_12.mcap").exists, "the thirteenth file")
    assert outside.stop("launch") == 0 and "ERROR" not in outside.log()
    assert sum(file.stat().st_size for file in outside.folder.glob("run/*")) <= 3e8


def test_a_replay_waits_for_the_node_and_ends_with_the_bag(outside, launch, taught_site):
    with contextlib.closing(BagWriter(outside.folder / "run")) as bag:
        for second in (1, 2, 3):
            header = header_at(second * 10**9, "camera")
            photo = image_message(taught_site.photo(12)[1], header)
            bag.write(f"{outside.namespace}/front/raw", photo, second * 10**9)
    heard = outside.listen(DetectedObjects, "objects")
    launch("replay.launch.py", bag="run", **taught_site.files)
    outside.wait(lambda: heard and heard[-1].header.stamp.sec == 3, "the last frame")
    assert heard[-1].objects
    assert outside.processes["launch"].wait(60) == 0, outside.log()
