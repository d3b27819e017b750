"""Whether a bracket's frames were really taken as they are labelled."""

import numpy as np

from bayes_color.hdr import Bracket
from bayes_color.sim.sensor import Sensor

_SAME_CODES = 1.5
_FEWEST_SAMPLES = 60


def mislabelled_frames(
    bracket: Bracket, irradiance: np.ndarray, sensor: Sensor | None = None
) -> list[int]:
    """The frames of a still scene in which a field or a colour is not as its label says."""
    sensor, rng = sensor or Sensor(), np.random.default_rng(0)
    wrong = []
    labels = zip(bracket.exposure_times, bracket.gains, bracket.f_numbers, strict=True)
    for index, label in enumerate(labels):
        frame, expected = bracket.frames[index], sensor.expose(irradiance, *label, rng=rng)
        # Pixels clipped in both would dilute the difference.
        telling = np.minimum(frame, expected) < sensor.white - 5
        for part in (np.s_[field::2, :, colour] for field in (0, 1) for colour in range(3)):
            errors = (frame[part].astype(float) - expected[part])[telling[part]]
            if errors.size < _FEWEST_SAMPLES:
                continue
            if abs(errors.mean()) > _SAME_CODES + 3 * errors.std() / np.sqrt(errors.size):
                wrong.append(index)
                break
    return wrong
