"""The launch files and the programs, as a ROS 2 from apt would start them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix

from bayes_color.ros.environment import node_environment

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


def test_a_node_that_starts_by_name_keeps_its_environment(outside):
    outside.run("node", ["ground_node", "--ros-args", "-p", "camera_height:=1"])
    outside.wait(lambda: "active" in outside.log(), "the node")
    entries = Path(f"/proc/{outside.processes['node'].pid}/environ").read_bytes()
    assert (b"GLIBC_TUNABLES" in entries) == ("GLIBC_TUNABLES" in os.environ)


@pytest.mark.parametrize(
    ("given", "profile", "expected"),
    [
        ({"ROS_DISTRO": "humble"}, "a.xml", "FASTRTPS_DEFAULT_PROFILES_FILE"),
        ({"ROS_DISTRO": "kilted"}, "a.xml", "FASTDDS_DEFAULT_PROFILES_FILE"),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "own.xml"}, "a.xml", None),
        ({}, "", None),
    ],
)
def test_the_launch_environment_leaves_the_users_own_dds_settings(given, profile, expected):
    added = node_environment(given, profile)
    assert added.pop("GLIBC_TUNABLES") == "glibc.malloc.hugetlb=1"
    assert added == ({expected: profile, "RMW_FASTRTPS_USE_QOS_FROM_XML": "1"} if expected else {})


def test_the_users_own_tunables_come_last_and_so_win():
    added = node_environment({"GLIBC_TUNABLES": "glibc.malloc.hugetlb=0"}, "")
    assert added == {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.hugetlb=0"}
