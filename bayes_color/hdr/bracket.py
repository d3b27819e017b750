"""Frames of one scene at several exposures."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from bayes_color.errors import InputError
from bayes_color.limits import MAX_EXPOSURES, check_image_size

MAX_BRACKET_PIXELS = 400_000_000

_LAYOUT: Final = ("C", "A", "W")


def as_frame(image: ArrayLike, name: str) -> np.ndarray:
    """Check an RGB image, and give it the one layout that the kernels are compiled for."""
    frame = np.asarray(image)
    if frame.ndim != 3 or frame.shape[2] != 3:
        raise InputError(f"{name} must be height x width x 3 (RGB), not {frame.shape}")
    if frame.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name} must be uint8 or uint16, not {frame.dtype}")
    check_image_size(frame.shape[0], frame.shape[1], name)
    return np.require(frame, requirements=_LAYOUT)


def check_exposure_count(count: int, source: str = "the bracket") -> None:
    """Refuse a bracket with no frames or too many."""
    if not 1 <= count <= MAX_EXPOSURES:
        raise InputError(f"{source} has {count} exposures; it needs 1 to {MAX_EXPOSURES}")


def check_bracket_size(count: int, height: int, width: int, source: str = "the bracket") -> None:
    """Refuse a bracket whose frames would not fit in memory together."""
    if count * height * width > MAX_BRACKET_PIXELS:
        raise InputError(
            f"{source} has {count} frames of {width}x{height}; "
            f"the limit is {MAX_BRACKET_PIXELS // 10**6} megapixels in all"
        )


class Bracket:
    """Frames of one scene, in any order, and how each was exposed.

    Attributes:
        frames: N RGB images of one size, all uint8 or all uint16.
        stack: the same memory as one (N, H, W, 3) array.
        exposure_times: (N,) seconds.
        gains: (N,) linear amplifier gains; 1 is ISO 100 or 0 dB, and the default.
        f_numbers: (N,) apertures; 1 by default.
        names: what messages call the frames.
    """

    def __init__(
        self,
        frames: Sequence[np.ndarray] | np.ndarray,
        exposure_times: ArrayLike,
        gains: ArrayLike | None = None,
        f_numbers: ArrayLike | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        check_exposure_count(len(frames))
        self.names = tuple(names or (f"frame {i + 1}" for i in range(len(frames))))
        checked = [as_frame(*named) for named in zip(frames, self.names, strict=True)]
        first = checked[0]
        check_bracket_size(len(checked), first.shape[0], first.shape[1])
        for frame, name in zip(checked, self.names, strict=True):
            if (frame.shape, frame.dtype) != (first.shape, first.dtype):
                raise InputError(
                    f"{name} is {_describe(frame)}, but {self.names[0]} is {_describe(first)}"
                )
        self.stack = np.require(np.asarray(frames), requirements=_LAYOUT)
        self.frames = tuple(self.stack)
        self.exposure_times = _per_frame(exposure_times, len(self), "exposure times")
        self.gains = _per_frame(1 if gains is None else gains, len(self), "gains")
        self.f_numbers = _per_frame(1 if f_numbers is None else f_numbers, len(self), "f-numbers")

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def exposures(self) -> np.ndarray:
        """(N,) relative exposures: seconds * gain / f_number**2."""
        return self.exposure_times * self.gains / self.f_numbers**2

    @property
    def order(self) -> np.ndarray:
        """The frames' indices, from the shortest exposure to the longest."""
        return np.argsort(self.exposures, kind="stable")

    def with_exposures(self, exposures: np.ndarray) -> "Bracket":
        """The same frames, with their times changed to give these relative exposures."""
        times = self.exposure_times * (exposures / self.exposures)
        return Bracket(self.stack, times, self.gains, self.f_numbers, self.names)

    def select(self, indices: Sequence[int] | np.ndarray) -> "Bracket":
        """The bracket of some of the frames, in the order given."""
        chosen = np.asarray(indices, int)
        return Bracket(
            self.stack[chosen],
            self.exposure_times[chosen],
            self.gains[chosen],
            self.f_numbers[chosen],
            [self.names[i] for i in chosen],
        )


def _describe(frame: np.ndarray) -> str:
    return f"{frame.shape[1]}x{frame.shape[0]} {frame.dtype}"


def _per_frame(values: ArrayLike, count: int, name: str) -> np.ndarray:
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"the {name} must be numbers") from None
    if numbers.ndim == 0:
        numbers = np.full(count, numbers)
    if numbers.shape != (count,):
        raise InputError(f"there are {count} frames but {numbers.size} {name}")
    if not (np.isfinite(numbers) & (numbers > 0)).all():
        raise InputError(f"the {name} must be positive and finite, not {numbers.tolist()}")
    return numbers
