"""Knows a frame again by its content, whatever file or bag it comes from."""

import base64
import contextlib
from collections.abc import Iterable

import numpy as np

from bayes_color.radiance import Radiance

# Above the rounding of another processor, and far below what noise does to the next frame.
SAME_PIXELS = 1e-5
# Allows for a frame that has since been saved as JPEG.
SAME_VIEW = 0.05
_SAMPLES_A_SIDE = 64
_LENGTH = 12


def fingerprint(radiance: Radiance) -> str:
    """The mean colour of a grid of pixels in each quarter of the frame, as text.

    A hash would not do: fusion rounds differently from one machine to another.
    """
    rows, columns = (np.linspace(0, n - 1, _SAMPLES_A_SIDE).astype(int) for n in radiance.shape)
    half = _SAMPLES_A_SIDE // 2
    quarters = radiance.mean[np.ix_(rows, columns)].reshape(2, half, 2, half, 3)
    means = quarters.mean(axis=(1, 3), dtype=np.float64)
    return base64.b64encode(means.astype("<f4").tobytes()).decode()


class Fingerprints:
    """A list of fingerprints to search."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._means = np.array([_means(text) for text in texts]).reshape(-1, _LENGTH)

    def find(self, text: str, tolerance: float = SAME_PIXELS) -> list[int]:
        """The positions of those that agree with `text` to a relative tolerance."""
        means = _means(text)
        is_close = np.abs(self._means - means) <= tolerance * np.abs(means)
        return np.flatnonzero(is_close.all(axis=1)).tolist()


def _means(text: str) -> np.ndarray:
    # One that was mangled in an editor matches nothing.
    with contextlib.suppress(ValueError):
        return np.frombuffer(base64.b64decode(text), "<f4").reshape(_LENGTH)
    return np.full(_LENGTH, np.nan)
