"""How a recording's measures change over time, in constant memory."""

from typing import Any

import numpy as np

from bayes_color.evaluation.scorecard import ERRORS, Row

_COLUMNS = ("time", "mean_iou", *ERRORS, "confidence", "unknown_share", "milliseconds", "blind")
_POINTS = 256
_MOST_PERIODS = 200


class Timeline:
    """Means over runs of frames. When the points are used up, neighbours merge.

    Attributes:
        blind_periods: The first runs of frames in which the camera could not see.
    """

    def __init__(self) -> None:
        self._sums = np.zeros((_POINTS, 2, len(_COLUMNS)))
        self._frames, self._frames_a_point, self._validity = 0, 1, "ok"
        self.blind_periods: list[dict[str, Any]] = []
        self._period: dict[str, Any] = {}

    def add(self, name: str, time: float, row: Row) -> None:
        """Take the next frame, `time` seconds into its recording."""
        if self._frames == _POINTS * self._frames_a_point:
            merged = self._sums[::2] + self._sums[1::2]
            self._sums = np.concatenate([merged, np.zeros_like(merged)])
            self._frames_a_point *= 2
        values = {**row, "time": time, "blind": row["validity"] != "ok"}
        self._sums[self._frames // self._frames_a_point] += [
            [values.get(column, 0) for column in _COLUMNS],
            [column in values for column in _COLUMNS],
        ]
        self._frames += 1
        self._follow_blindness(name, time, row["validity"])

    def summary(self) -> dict[str, list[float | None]]:
        """Each measure that any frame has, point by point."""
        points = self._sums[self._sums[:, 1, 0] > 0]
        return {
            column: [round(total / n, 5) if n else None for total, n in points[..., i].tolist()]
            for i, column in enumerate(_COLUMNS)
            if points[:, 1, i].any()
        }

    def _follow_blindness(self, name: str, time: float, validity: str) -> None:
        if validity != self._validity:
            self._validity = validity
            self._period = {"cause": validity, "first_frame": name, "start": time, "frames": 0}
            if validity != "ok" and len(self.blind_periods) < _MOST_PERIODS:
                self.blind_periods.append(self._period)
        if validity != "ok":
            self._period |= {"end": time, "frames": self._period["frames"] + 1}
