"""`bayes-color nav2` and the files in config/, against the model of Nav2 in conftest.py."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from bayes_color.ground import GroundProjection, Lens, Pose, find_free_space

CONFIG = Path(__file__).parents[2] / "config"
CAMERAS = [(1.0, 35), (1.3, 3), (0.35, 12)]
LENS = Lens.pinhole((240, 320), 262.5)
STOCK = """
local_costmap:
  local_costmap:
    ros__parameters:
      width: 3
      height: 3
      resolution: 5e-2
      plugins: ["voxel_layer", "inflation_layer"]
      voxel_layer: {plugin: "nav2_costmap_2d::VoxelLayer", enabled: True}
      inflation_layer: {plugin: "nav2_costmap_2d::InflationLayer"}
velocity_smoother:
  ros__parameters: {velocity_timeout: 1.0, max_velocity: [0.26, 0.0, 1.0]}
"""


@pytest.fixture
def nav2(cli, taught_site, tmp_path):
    def nav2(height, pitch, *more, status=0, out="nav2.yaml"):
        words = ["--scene", taught_site.files["scene"], "--drivable", "pavement", *more]
        words += ["--camera-height", height, "--camera-pitch", pitch, "-o", tmp_path / out]
        words += [] if "--focal-length" in more else ["--focal-length", 262.5]
        said = cli("nav2", *words, status=status)
        return said if status else yaml.safe_load((tmp_path / out).read_text())

    return nav2


def costmap(nodes, name="local_costmap"):
    return nodes[name][name]["ros__parameters"]


def see(layer, projection, robot_x, patch_x=None, ground_z=0.0, now=0.0):
    """The robot looks along x at road, with a patch of 20 cm of something else on it."""
    camera = np.array([robot_x + 0.2, 0.01])
    x, y, _ = np.moveaxis(projection.pose.to_ground(projection.points), 2, 0)
    labels = np.ones(LENS.shape, np.uint8)
    if patch_x:
        labels[(abs(x + camera[0] - patch_x) < 0.1) & (abs(y) < 0.1)] = 0
    space = find_free_space(projection, labels, np.full_like(labels, 255), [1])
    clouds = {
        f"/ground/{name}": projection.pose.to_ground(projection.lifted(getattr(space, name), 0.1))
        + np.append(camera, ground_z)
        for name in ("obstacles", "free")
    }
    layer.update((robot_x, 0), camera, clouds, now)
    return np.array(sorted(layer.lethal)).reshape(-1, 2) * layer.cell


@pytest.mark.parametrize(("height", "pitch"), CAMERAS)
@pytest.mark.parametrize("ground_z", [-0.13, -40.0, 25.0])
def test_marks_are_made_and_cleared_at_any_height_in_odom(
    nav2, obstacle_layer, height, pitch, ground_z
):
    layer = obstacle_layer(costmap(nav2(height, pitch)), "colour_layer")
    projection = GroundProjection(LENS, Pose.fixed(height, pitch))
    patch = projection.blind_range + 0.6 if ground_z < 0 else projection.max_range - 0.2
    assert see(layer, projection, 0, patch, ground_z)[:, 0] == pytest.approx(patch, abs=0.16)
    assert layer.lethal and not len(see(layer, projection, 0, None, ground_z))


@pytest.mark.parametrize(("height", "pitch"), CAMERAS)
def test_a_mark_outlives_passing_below_the_view(nav2, obstacle_layer, height, pitch):
    layer = obstacle_layer(costmap(nav2(height, pitch)), "colour_layer")
    projection = GroundProjection(LENS, Pose.fixed(height, pitch))
    patch = projection.blind_range + 0.6
    for robot_x in np.linspace(0, patch - 0.3, 6):
        marks = see(layer, projection, robot_x, patch)
        assert (np.hypot(*(marks - (patch - 0.1, 0)).T) < 0.1).any()


@pytest.mark.parametrize("options", [(), ("--semantic",)])
def test_a_blind_robot_stops_within_a_second_on_humble_too(nav2, obstacle_layer, options):
    nodes = nav2(1.0, 35, *options)
    layer = obstacle_layer(costmap(nodes), "colour_watchdog" if options else "colour_layer")
    marks = see(layer, GroundProjection(LENS, Pose.fixed(1.0, 35)), 0, 2.0)
    assert bool(len(marks)) != bool(options)
    updates = np.arange(0, 5, 1 / costmap(nodes)["update_frequency"])
    stale = next(now for now in updates if not layer.is_current(now))
    # Humble's controller then falls silent, and its last command stands until this timeout.
    assert 0.4 < stale + nodes["velocity_smoother"]["ros__parameters"]["velocity_timeout"] < 1
    monitor = nodes["collision_monitor"]["ros__parameters"]
    assert [monitor[name]["source_timeout"] for name in monitor["observation_sources"]] == [0.5]


@pytest.mark.parametrize(("kind", "options"), [("obstacle", ()), ("semantic", ("--semantic",))])
def test_the_shipped_files_are_the_commands_and_define_all_that_they_name(nav2, kind, options):
    text = (CONFIG / f"nav2_{kind}_layer.yaml").read_text()
    nodes = yaml.safe_load(text)
    assert nodes == nav2(1.0, 35, "--focal-length", 525, "--size", "640x480", *options)
    # ROS's parser knows no aliases.
    assert not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text))
    for own in (costmap(nodes), costmap(nodes, "global_costmap")):
        assert all("::" in own[name]["plugin"] for name in own["plugins"])
        assert own["plugins"][-1] == "inflation_layer"
    for node, key in (
        ("controller_server", "controller_plugins"),
        ("docking_server", "dock_plugins"),
        ("collision_monitor", "polygons"),
    ):
        own = nodes[node]["ros__parameters"]
        assert own[key] and all(name in own for name in own[key])


def test_the_semantic_layer_lists_every_material(nav2):
    source = costmap(nav2(1.0, 35, "--semantic", "--namespace", "r1"))["colour_layer"]["colour"]
    listed = {kind: source[kind]["classes"] for kind in source["class_types"]}
    assert listed == {"drivable": ["pavement"], "danger": ["unknown", "vegetation"]}
    assert source["pointcloud_topic"] == "/r1/ground/points"


def test_the_users_own_file_keeps_its_layers_and_is_not_overwritten(nav2, tmp_path):
    (base := tmp_path / "mine.yaml").write_text(STOCK)
    nodes = nav2(1.0, 35, "--base", base)
    assert costmap(nodes)["plugins"] == ["voxel_layer", "colour_layer", "inflation_layer"]
    assert (costmap(nodes)["width"], costmap(nodes)["resolution"]) == (14, 0.05)
    assert nodes["velocity_smoother"]["ros__parameters"]["max_velocity"] == [0.26, 0.0, 1.0]
    assert nav2(1.0, 35, "--base", tmp_path / "nav2.yaml") == nodes
    assert "did not write it" in nav2(1.0, 35, "--base", base, out="mine.yaml", status=1)
    assert base.read_text() == STOCK


def test_what_cannot_work_is_refused(nav2, tmp_path):
    assert "pitch it down" in nav2(1.0, -14, status=1)
    assert "the scene has" in nav2(1.0, 35, "--drivable", "road", status=1)
    (base := tmp_path / "other.yaml").write_text("a: 1\n")
    assert "local_costmap" in nav2(1.0, 35, "--base", base, status=1)
