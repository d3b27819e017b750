"""A model of Nav2's rules, written from its sources for Humble, Jazzy and Kilted."""

import math

import numpy as np
import pytest

SOURCE_DEFAULTS = {
    "data_type": "LaserScan",
    "marking": True,
    "clearing": False,
    "min_obstacle_height": 0.0,
    "max_obstacle_height": 0.0,
    "obstacle_max_range": 2.5,
    "raytrace_min_range": 0.0,
    "raytrace_max_range": 3.0,
    "expected_update_rate": 0.0,
}


def with_defaults(given, defaults):
    """rclcpp refuses a value of another type than the default's, such as 1 for 1.0."""
    assert all(type(given[key]) is type(value) for key, value in defaults.items() if key in given)
    return defaults | given


class ObstacleLayer:
    """nav2_costmap_2d::ObstacleLayer in a rolling window. Points are in the odom frame."""

    def __init__(self, costmap, name):
        costmap = with_defaults(costmap, {"width": 5, "height": 5, "resolution": 0.1})
        self.cell, self.half = costmap["resolution"], min(costmap["width"], costmap["height"]) / 2
        self.own = with_defaults(
            costmap[name], {"min_obstacle_height": 0.0, "max_obstacle_height": 2.0}
        )
        sources = self.own["observation_sources"].split()
        self.sources = [with_defaults(self.own[source], SOURCE_DEFAULTS) for source in sources]
        self.lethal, self.updated = set(), {}

    def update(self, robot, camera, clouds, now=0.0):
        """`clouds` are (N, 3) by topic. Clearing comes before marking."""
        self.lethal = {c for c in self.lethal if self._inside(np.multiply(c, self.cell), robot)}
        for verb in ("clearing", "marking"):
            for source in self.sources:
                if source[verb] and source["topic"] in clouds:
                    assert source["data_type"] == "PointCloud2"
                    self.updated[source["topic"]] = now
                    for point in _within_heights(clouds[source["topic"]], source):
                        getattr(self, f"_{verb}")(source, robot, camera, point)

    def is_current(self, now):
        return all(
            now - self.updated.get(source["topic"], 0.0) <= source["expected_update_rate"]
            for source in self.sources
            if source["expected_update_rate"]
        )

    def _cell(self, point):
        return math.floor(point[0] / self.cell), math.floor(point[1] / self.cell)

    def _inside(self, point, robot):
        return max(abs(point[0] - robot[0]), abs(point[1] - robot[1])) < self.half

    def _marking(self, source, robot, camera, point):
        is_near = math.dist(point[:2], camera) <= source["obstacle_max_range"]
        if is_near and self._inside(point, robot) and len(_within_heights(point[None], self.own)):
            self.lethal.add(self._cell(point))

    def _clearing(self, source, robot, camera, point):
        end = point[:2]
        while not self._inside(end, robot):
            end = camera + 0.99 * (end - camera)
        origin, end = np.array(self._cell(camera)), np.array(self._cell(end))
        least, most = (math.ceil(source[f"raytrace_{k}_range"] / self.cell) for k in ("min", "max"))
        if (length := math.dist(origin, end)) < max(least, 1):
            return
        start = np.floor(origin + (end - origin) / length * least)
        steps = max(int(np.abs(end - start).max()), 1)
        shares = np.arange(int(min(1, most / length) * steps) + 1)[:, None] / steps
        self.lethal -= set(map(tuple, np.rint(start + shares * (end - start)).tolist()))


def _within_heights(points, limits):
    z = points[:, 2]
    return points[(z >= limits["min_obstacle_height"]) & (z <= limits["max_obstacle_height"])]


@pytest.fixture
def obstacle_layer():
    return ObstacleLayer
