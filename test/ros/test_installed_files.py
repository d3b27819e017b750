"""The launch files and the programs, as a ROS 2 from apt would start them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix

PREFIX = Path(get_package_prefix("bayes_color"))
# The wheels have no launch, and it is not what is tested: any name of it will do.
LOAD_WITHOUT_PIP_PACKAGES = """
import runpy, sys
from unittest.mock import MagicMock
for name in (
    "ament_index_python.packages launch.actions launch.conditions launch.event_handlers "
    "launch.substitutions launch_ros.actions launch_ros.parameter_descriptions "
    "launch_ros.substitutions"
).split():
    sys.modules[name] = sys.modules[name.partition(".")[0]] = MagicMock()
sys.modules["ament_index_python.packages"].get_package_share_directory = str
sys.path.append(sys.argv[1])
runpy.run_path(sys.argv[2])["generate_launch_description"]()
"""


@pytest.mark.parametrize("name", ["image", "record", "replay", "rig", "sim"])
def test_each_launch_file_loads_in_a_python_with_only_its_standard_library(name):
    file = PREFIX / f"share/bayes_color/launch/{name}.launch.py"
    package = next(PREFIX.glob("**/bayes_color/ros")).parents[1]
    command = [sys.executable, "-I", "-S", "-c", LOAD_WITHOUT_PIP_PACKAGES, package, file]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("own", ["", "glibc.malloc.arena_max=2"])
def test_a_node_starts_by_name_with_tunables_that_glibc_accepts(outside, monkeypatch, own):
    monkeypatch.setenv("GLIBC_TUNABLES", own)
    outside.run("node", ["ground_node", "--ros-args", "-p", "camera_height:=1"])
    outside.wait(lambda: "active" in outside.log(), "the node")
    entries = Path(f"/proc/{outside.processes['node'].pid}/environ").read_bytes().split(b"\0")
    (tunables,) = (os.fsdecode(entry) for entry in entries if entry.startswith(b"GLIBC_TUNABLES"))
    assert "hugetlb=1" in tunables and not tunables.endswith(":")
