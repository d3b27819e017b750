"""Nav2's parameters for one camera and scene."""

import json
import math
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayes_color.errors import InputError
from bayes_color.ground.projection import GroundProjection

BASE_FILE = Path(__file__).with_name("nav2_base.yaml")
"""A complete set of parameters, without our layers."""

_OBSTACLE_LAYER = "nav2_costmap_2d::ObstacleLayer"
_LAYER, _WATCHDOG, _SOURCE = "colour_layer", "colour_watchdog", "colour_obstacles"
# Nav2 filters by height in the odom frame, where the ground may lie anywhere. Every point of ours
# is meant, so none is filtered.
_ANY_HEIGHT = {"min_obstacle_height": -10000.0, "max_obstacle_height": 10000.0}
# Metres by which the camera may sit away from the robot's centre, and so from the window's.
_CAMERA_OFFSET = 1.0
# Humble's controller sends no zero while it waits for a stale costmap. The smoother's timeout does.
_UPDATE_HERTZ, _VELOCITY_TIMEOUT = 10.0, 0.25
# From Jazzy on, the goal fails after this long. It is shorter than the progress checker's 10 s.
_PATIENCE = 5.0


@dataclass(frozen=True)
class Layer:
    """What Nav2 is to be told.

    Attributes:
        projection: That of the camera, with ground_node's range.
        is_semantic: Whether to use kiwicampus's layer, with a cost for each material.
        has_depth: Whether ground_node is given depth. Only `ground/obstacles` carries its findings.
        timeout: Seconds without a cloud, after which the robot stops.
    """

    projection: GroundProjection
    materials: Sequence[str]
    drivable: Sequence[str]
    is_semantic: bool = False
    has_depth: bool = False
    namespace: str = ""
    timeout: float = 0.5

    def add_to(self, base: dict[str, Any]) -> dict[str, Any]:
        """A copy of Nav2's parameters with this layer, in place of any that we added before."""
        # Through JSON, so that parts which YAML's anchors share come apart.
        nodes = json.loads(json.dumps(base, default=str))
        local = _parameters(nodes, "local_costmap", "local_costmap")
        self._add_layers(local, self.timeout)
        # Nav2 takes whole metres. It cuts a ray at the window's edge, and drops marks beyond it.
        side = 2 * math.ceil(self.projection.max_range + _CAMERA_OFFSET)
        for key, least in (("width", side), ("height", side), ("update_frequency", _UPDATE_HERTZ)):
            local[key] = type(least)(max(local.get(key, 0), least))
        if "global_costmap" in nodes:
            # A planner that waited for the camera would fail, and start recoveries that move.
            self._add_layers(_parameters(nodes, "global_costmap", "global_costmap"), 0.0)
        for node, key, value, choose in (
            ("velocity_smoother", "velocity_timeout", _VELOCITY_TIMEOUT, min),
            ("controller_server", "costmap_update_timeout", _PATIENCE, max),
        ):
            own = nodes.setdefault(node, {}).setdefault("ros__parameters", {})
            own[key] = float(choose(own.get(key, value), value))
        if "collision_monitor" in nodes:
            self._add_monitor_source(_parameters(nodes, "collision_monitor"))
        return nodes

    def _add_layers(self, costmap: dict[str, Any], timeout: float) -> None:
        if not isinstance(costmap.get("plugins"), list):
            raise InputError("each costmap needs its list of `plugins`")
        obstacles = self._obstacle_layer(costmap.get("resolution", 0.1), timeout)
        layers = {_LAYER: obstacles}
        if self.is_semantic:
            layers = {_LAYER: self._semantic_layer(), _WATCHDOG: obstacles}
            # The semantic layer never goes stale. This one does, and without depth marks nothing.
            obstacles["min_obstacle_height"] *= 1 if self.has_depth else -1
        costmap.pop(_WATCHDOG, None)
        plugins = [name for name in costmap["plugins"] if name not in (_LAYER, _WATCHDOG)]
        kinds = [str(costmap.get(name, {}).get("plugin")) for name in plugins]
        at = next((i for i, kind in enumerate(kinds) if "Inflation" in kind), len(plugins))
        costmap |= {"plugins": [*plugins[:at], *layers, *plugins[at:]], **layers}

    def _obstacle_layer(self, cell: float, timeout: float) -> dict[str, Any]:
        # Beyond every point, so that Nav2 shortens no ray.
        farthest = round(self.projection.max_range + 4 * cell, 2)
        cloud = {"data_type": "PointCloud2", **_ANY_HEIGHT}
        return {
            "plugin": _OBSTACLE_LAYER,
            "combination_method": 1,
            **_ANY_HEIGHT,
            "observation_sources": f"{_SOURCE} colour_free",
            _SOURCE: {
                "topic": self._topic("ground/obstacles"),
                **cloud,
                "marking": True,
                "clearing": False,
                "expected_update_rate": float(timeout),
                "obstacle_max_range": farthest,
            },
            "colour_free": {
                "topic": self._topic("ground/free"),
                **cloud,
                "marking": False,
                "clearing": True,
                # A nearer start would erase marks that have passed below the camera's view.
                "raytrace_min_range": round(self.projection.blind_range + cell, 2),
                "raytrace_max_range": farthest,
            },
        }

    def _semantic_layer(self) -> dict[str, Any]:
        others = [name for name in ("unknown", *self.materials) if name not in self.drivable]
        reach = math.hypot(self.projection.max_range, self.projection.pose.height)
        costs = {
            kind: {
                "classes": list(names),
                "base_cost": cost,
                "max_cost": cost,
                "dominant_priority": cost > 0,
            }
            for kind, names, cost in (("drivable", self.drivable, 0), ("danger", others, 254))
        }
        return {
            "plugin": "semantic_segmentation_layer::SemanticSegmentationLayer",
            "combination_method": 1,
            "use_approximate_time_sync": False,
            "observation_sources": "colour",
            "colour": {
                "segmentation_topic": self._topic("labels/materials"),
                "confidence_topic": self._topic("labels/confidence"),
                "labels_topic": self._topic("label_info"),
                "pointcloud_topic": self._topic("ground/points"),
                "use_cost_selection": True,
                "min_obstacle_distance": 0.0,
                "max_obstacle_distance": round(reach + 0.1, 2),
                "tile_map_decay_time": 2.0,
                "class_types": list(costs),
                **costs,
            },
        }

    def _add_monitor_source(self, monitor: dict[str, Any]) -> None:
        others = [name for name in monitor.get("observation_sources", []) if name != _SOURCE]
        reach = round(self.projection.pose.height + 1.0, 2)
        monitor["observation_sources"] = [*others, _SOURCE]
        monitor[_SOURCE] = {
            "type": "pointcloud",
            "topic": self._topic("ground/obstacles"),
            "source_timeout": float(self.timeout),
            # In the robot's frame, which may be as high as the camera.
            "min_height": -reach,
            "max_height": reach,
        }

    def _topic(self, name: str) -> str:
        # Before Kilted, a relative topic would fall inside the costmap's own namespace.
        return posixpath.join("/", self.namespace, name)


def _parameters(nodes: Any, *path: str) -> dict[str, Any]:
    for key in (*path, "ros__parameters"):
        if not isinstance(nodes, dict) or not isinstance(nodes := nodes.get(key), dict):
            raise InputError(f"Nav2's parameters have no {'.'.join(path)}.ros__parameters")
    return nodes
