"""Marking only the things that more than one frame shows."""

from collections import deque

import numpy as np

from bayes_color._native.kernels import kernel

# How far a still thing's foot may seem to move: in metres, and as a share of its range.
_JITTER, _JITTER_SHARE = 0.1, 0.03
# Metres a second: a runner may cross the view, and a car in town may come straight on.
_CROSSING_SPEED, _CLOSING_SPEED = 3.0, 15.0
# After a longer gap, such as a blind spell, earlier frames say nothing.
_LONGEST_GAP = 1.0


class Agreement:
    """Confirms a thing if one of the two frames before had an obstacle at its place.

    That delays a new obstacle by one frame. With no earlier frame, every thing is confirmed.
    """

    def __init__(self) -> None:
        self._earlier: deque[tuple[float, np.ndarray]] = deque(maxlen=2)

    def confirm(
        self, marks: np.ndarray, things: np.ndarray, camera: np.ndarray, seconds: float
    ) -> np.ndarray:
        """The mask of the marks to publish.

        Args:
            marks: (N, 2) x and y in a frame that is fixed to the world, such as odom.
            things: (N,) `FreeSpace.things`.
            camera: Its x and y in that frame.
        """
        marks, camera = np.array(marks, float), np.array(camera, float)
        earlier = [(seconds - then, seen) for then, seen in self._earlier]
        earlier = [(age, seen) for age, seen in earlier if 0 <= age <= _LONGEST_GAP]
        self._earlier.append((seconds, marks))
        is_confirmed = np.full(things.max(initial=0) + 1, not earlier)
        for age, seen in earlier:
            _find_again(marks - camera, things.astype(int), seen - camera, float(age), is_confirmed)
        return is_confirmed[things]


@kernel
def _find_again(
    marks: np.ndarray, things: np.ndarray, seen: np.ndarray, age: float, is_confirmed: np.ndarray
) -> None:
    for index, thing in enumerate(things):
        x, y = marks[index, 0], marks[index, 1]
        distance = np.sqrt(x * x + y * y) + 1e-9
        slack = _JITTER + _JITTER_SHARE * distance + _CROSSING_SPEED * age
        for other in range(0 if is_confirmed[thing] else len(seen)):
            behind = (seen[other, 0] * x + seen[other, 1] * y) / distance - distance
            aside = (seen[other, 0] * y - seen[other, 1] * x) / distance
            if abs(aside) <= slack and -slack <= behind <= slack + _CLOSING_SPEED * age:
                is_confirmed[thing] = True


def warm_up() -> None:
    """Load the kernel, so that no frame has to wait for it."""
    agreement = Agreement()
    for _ in range(2):
        agreement.confirm(np.ones((1, 2)), np.ones(1, int), np.zeros(2), 0.0)
