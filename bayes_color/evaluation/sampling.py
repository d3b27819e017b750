"""Picks the frames of some recordings that span their light."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel, radiance_of
from bayes_color.io.frames import Frame
from bayes_color.io.sources import Recording
from bayes_color.radiance import Radiance
from bayes_color.recognition import Validity
from bayes_color.recognition.quality import check_quality, check_values

_MOST_OF_A_RECORDING = 1000
_GRID = (64, 48)
# In log units. A feature that varies less than this is noise, and is not stretched.
_LEAST_SPREAD = 0.02


class SampledFrame(NamedTuple):
    """A frame that could be labelled, and its `describe_light`."""

    name: str
    light: np.ndarray


def describe_light(radiance: Radiance) -> np.ndarray:
    """Log brightness, the two colour ratios of the mean, and the contrast that shadows give."""
    sample = cv2.resize(radiance.mean, _GRID, interpolation=cv2.INTER_NEAREST).reshape(-1, 3)
    logs = np.log(np.maximum(sample, 1e-3 * sample.mean()))
    red, green, blue = logs.mean(axis=0)
    dark, bright = np.percentile(logs.mean(axis=1), [10, 90])
    return np.array([green, red - green, blue - green, bright - dark])


def sample_frames(
    recording: Recording,
    camera: CameraModel,
    wanted: int = 0,
    most: int = _MOST_OF_A_RECORDING,
    look: Callable[[int, Frame, Radiance], None] = lambda *_: None,
) -> Iterator[SampledFrame | None]:
    """For each frame of an open recording, a candidate; None if it is passed over or blind.

    Args:
        wanted, most: From the larger of these to twice as many frames are read.
        look: Is shown each frame that is read, with its index.
    """
    stride, usable = max(recording.count // max(most, wanted), 1), 0
    for index, frame in enumerate(recording.frames()):
        candidate = None
        try:
            if index % stride == 0:
                radiance = radiance_of(frame.content, camera)
                look(index, frame, radiance)
                check_values(radiance)
                validity = check_quality(radiance).validity
                usable += 1
                if validity is Validity.OK:
                    candidate = SampledFrame(frame.name, describe_light(radiance))
                else:
                    recording.warn(f"passed over a blind frame: {validity}")
        except InputError as error:
            recording.skip(frame, error, usable)
        yield candidate


def span(lights: np.ndarray, count: int) -> list[int]:
    """The most typical light, then always the one farthest from those chosen.

    A larger `count` extends a smaller one's choice. Exact repeats are never chosen.
    """
    points = lights / np.maximum(lights.std(axis=0), _LEAST_SPREAD)
    chosen = [int(np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin())]
    distances = np.full(len(points), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
        if not distances.any():
            break
        chosen.append(int(distances.argmax()))
    return chosen
