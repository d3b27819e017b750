"""Runs the rig's three nodes through simulated days and nights, and judges their events."""

import functools
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from node_processes import Outsider

from bayes_color.msg import DetectedObjects, Event, ExposureBracket
from bayes_color.ros.runtime.qos import LATCHED
from bayes_color.sim.site import Site

FIRST_DAY = 7
# The share of a box that a car or an object must fill. Its own shadow may fill the rest.
_LEAST_FILL = 0.25


@dataclass
class Days:
    """What an outside subscriber heard.

    Attributes:
        validity: That of each result, by the simulated hours since the first midnight.
        true_events: Counts by kind.
        false_events: The hour and the message of each event that the truth does not bear out.
    """

    validity: dict[float, str]
    true_events: Counter
    false_events: list[tuple[float, Event]]


def teach(folder: Path, site: Site) -> dict[str, Path]:
    """Make a site's model files in a folder, with the commands that a user would run."""
    for command in (
        f"simulate --seed {site.seed} --width {site.shape[1]} -o site",
        "train site/train -o scene.npz",
        "acquire site/objects -o objects.yaml",
    ):
        subprocess.run(
            ["bayes-color", *command.split()], cwd=folder, check=True, capture_output=True
        )
    return {"scene": folder / "scene.npz", "objects": folder / "objects.yaml"}


def run_days(outside: Outsider, site: Site, models: dict[str, Path], step: float) -> Days:
    """Two days from midnight, with a bracket every `step` hours. A node that exits is an error.

    `step` must be exact in binary, or rounding could put the truth in another hour than the view.
    """
    outside.start("hdr_node", **models)
    outside.start("recognition_node", **models)
    results, events = (
        outside.listen(DetectedObjects, "objects"),
        outside.listen(Event, "events", 100),
    )
    outside.wait(lambda: outside.node.count_subscribers(f"{outside.namespace}/radiance"), "start")
    outside.wait(lambda: outside.node.count_subscribers(f"{outside.namespace}/bracket"), "start")
    headers: list = []
    outside.node.create_subscription(
        ExposureBracket, "bracket", lambda bracket: headers.append(bracket.header), LATCHED
    )
    view = {"height": site.shape[0], "width": site.shape[1], "sim_seed": site.seed}
    outside.start(
        "camera_node", simulate=True, sim_day=FIRST_DAY, sim_hour=0.0, sim_step=step, **view
    )
    for count in range(round(48 / step) + 2):
        outside.wait(lambda count=count: len(headers) > count, "the next bracket")
    assert outside.stop("camera_node") == 0

    @functools.lru_cache(2)
    def things(hours: float) -> np.ndarray:
        day, hour = divmod(24 * FIRST_DAY + hours, 24)
        full, empty = (site.render(hour, int(day), cars=on, objects=on) for on in (True, False))
        return full.materials != empty.materials

    days = Days({step * headers.index(r.header): r.validity for r in results}, Counter(), [])
    for event in events:
        hours, found = step * headers.index(event.header), event.detection
        box = things(hours)[found.y : found.y + found.height, found.x : found.x + found.width]
        # Only an appearance is judged by its box: a shadow that left must first have appeared.
        if event.kind == Event.LEFT or (event.kind == Event.APPEARED and box.mean() >= _LEAST_FILL):
            days.true_events[event.kind] += 1
        else:
            days.false_events.append((hours, event))
    return days
