"""Shots of a still scene at each code of a table."""

import itertools
import math
from collections.abc import Callable

from bayes_color.camera.errors import PictureError
from bayes_color.camera.exposer import Shot
from bayes_color.camera.profile import TABLES, Exposure, Profile, Table
from bayes_color.progress import Progress

# The middle tones are kept this many stops from mid-grey, where codes measure light well.
_DARKEST, _BRIGHTEST = -2.5, 1.8
_SAME_LIGHT = 0.015


def plan_runs(
    profile: Profile, table: Table, codes: dict[Table, list[int]], grey_stops: float
) -> list[list[Exposure]]:
    """Runs of exposures that differ only in one table. Each starts at the code where the last ends.

    Args:
        codes: The codes to use of each table, darkest first.
        grey_stops: The log2 of the relative exposure that suits the scene.
    """

    def stops(exposure: Exposure) -> float:
        return math.log2(profile.relative(exposure)) - grey_stops

    def cost(exposure: Exposure) -> float:
        return abs(stops(exposure) - _DARKEST) + abs(math.log2(profile.linear_gain(exposure))) / 2

    runs: list[list[Exposure]] = []
    for previous, code in itertools.pairwise(codes[table]):
        if not runs or stops(runs[-1][-1]) > _BRIGHTEST:
            choices = {name: codes[name] for name in TABLES if codes[name]} | {table: [previous]}
            options = itertools.product(*choices.values())
            start = min((Exposure(**dict(zip(choices, o, strict=True))) for o in options), key=cost)
            if not runs or start != runs[-1][-1]:
                runs.append([start])
        runs[-1].append(runs[-1][-1]._replace(**{table: code}))
    return runs


def shoot_runs(
    runs: list[list[Exposure]], shoot: Callable[[Exposure], Shot], progress: Progress, title: str
) -> list[list[Shot]]:
    """Take each run, and then its middle shot again to check that the light held."""
    wanted = [exposure for run in runs for exposure in (*run, run[len(run) // 2])]
    shots = iter([shoot(exposure) for exposure in progress(wanted, title)])
    taken = []
    for run in runs:
        *run_shots, again = itertools.islice(shots, len(run) + 1)
        if not again.picture.matches(run_shots[len(run) // 2].picture, _SAME_LIGHT):
            raise PictureError(
                "the light changed while measuring; probe a still, steadily lit scene"
            )
        taken.append(run_shots)
    return taken
