"""The exposure that each code really gives, beside what the profile says."""

import itertools
from dataclasses import dataclass

import numpy as np

from bayes_color.camera.exposer import Shot
from bayes_color.camera.profile import Profile, Table
from bayes_color.hdr import CameraModel

TOLERANCE_STOPS = 0.12
"""Rounded nominal values, such as f/11 for f/11.3, are out by up to 0.08."""
_DARKEST_CODE, _BRIGHTEST_CODE = 24, 225
_LEAST_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class TableCheck:
    """One table, darkest code first. Only ratios can be measured, so most codes are taken as right.

    Attributes:
        stated: The log2 of each code's exposure according to the profile.
        steps: The measured stops from each code to the next; NaN where the picture cannot tell.
    """

    table: Table
    codes: list[int]
    stated: np.ndarray
    steps: np.ndarray

    @property
    def is_complete(self) -> bool:
        """Whether every step was measured."""
        return not np.isnan(self.steps).any()

    @property
    def errors(self) -> np.ndarray:
        """How many stops brighter than stated each code is; NaN where no step reaches it."""
        excess = self.steps - np.diff(self.stated)
        errors = np.concatenate([[0], np.nancumsum(excess)])
        unknown = np.isnan([*excess, np.nan]) & np.isnan([np.nan, *excess])
        errors[unknown] = np.nan
        return errors if unknown.all() else errors - np.nanmedian(errors)

    @property
    def slope(self) -> float:
        """Measured stops per stated stop: the median over all pairs of codes."""
        known = ~np.isnan(self.errors)
        stated, errors = self.stated[known], self.errors[known]
        rise, run = errors[:, None] - errors, stated[:, None] - stated
        return 1 + float(np.median(rise[run > 1] / run[run > 1])) if (run > 1).any() else np.nan

    def values(self, profile: Profile) -> dict[int, float]:
        """The measured codes' values, in the table's own unit."""
        stated = getattr(profile, self.table)
        measured = {}
        for code, error in zip(self.codes, self.errors.tolist(), strict=True):
            if self.table == "gain":
                value = round(stated[code] + 20 * np.log10(2) * error, 2)
            else:
                value = stated[code] * 2 ** (-error / (2 if self.table == "iris" else 1))
            if not np.isnan(value):
                measured[code] = float(f"{value:.4g}")
        return measured


def check_table(
    table: Table, runs: list[list[Shot]], profile: Profile, camera: CameraModel
) -> TableCheck:
    """Measure each step of the runs through the camera's response."""
    ramp = np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 256, 3)
    response = camera.linearize(ramp).mean[0].mean(axis=1)
    pairs = [pair for run in runs for pair in itertools.pairwise(run)]
    ratios = [profile.relative(b.exposure) / profile.relative(a.exposure) for a, b in pairs]
    return TableCheck(
        table,
        [getattr(shot.exposure, table) for shot in (pairs[0][0], *(b for _, b in pairs))],
        np.cumsum(np.log2([1, *ratios])),
        np.array([_stops_between(a, b, response) for a, b in pairs]),
    )


def _stops_between(first: Shot, second: Shot, response: np.ndarray) -> float:
    levels = np.stack([first.picture.levels, second.picture.levels]).astype(int)
    usable = ((levels >= _DARKEST_CODE) & (levels <= _BRIGHTEST_CODE)).all(axis=0)
    if usable.mean() < _LEAST_SHARE:
        return np.nan
    before, after = response[levels[:, usable]].sum(axis=1, dtype=float)
    return float(np.log2(after / before))
