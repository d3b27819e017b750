"""How long a change of exposure takes to show in the video."""

import itertools
import statistics
from typing import NamedTuple

from bayes_color.camera.device import Device
from bayes_color.camera.errors import PictureError
from bayes_color.camera.exposer import Exposer
from bayes_color.camera.picture import STEADY
from bayes_color.camera.profile import Exposure

_CLEAR_CHANGE = 4 * STEADY


class Step(NamedTuple):
    """One timed change.

    Attributes:
        delay: Seconds from its completion to the start of the first frame that wholly shows it.
        period: Seconds from frame to frame.
    """

    delay: float
    period: float


def time_step(device: Device, exposer: Exposer, before: Exposure, after: Exposure) -> Step:
    """Change a settled camera's exposure, and watch for as long as the video may lag."""
    old = exposer.await_steady(exposer.change(before, before))
    changed = exposer.change(after, before)
    watch = device.max_delay + (2 * device.profile.iris_delay if before.iris != after.iris else 0)
    pictures = [device.picture(changed)]
    while pictures[-1].time < changed + watch or len(pictures) < 3:
        pictures.append(device.picture())
    new = pictures[-1]
    if new.matches(old, _CLEAR_CHANGE) or not new.matches(pictures[-2], STEADY):
        raise PictureError(
            f"a change of exposure did not show within {watch:.1f} s: the video is frozen or "
            "another camera's, the scene is black, or the video lags more (raise max_delay)"
        )
    period = statistics.median(b.time - a.time for a, b in itertools.pairwise(pictures))
    first = next(picture for picture in pictures if picture.matches(new, STEADY))
    return Step(max(first.time - period - changed, 0), period)
