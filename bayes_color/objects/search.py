"""The question put to a frame, and its answer."""

from dataclasses import dataclass, field

import numpy as np

from bayes_color.errors import InputError


@dataclass(frozen=True, eq=False)
class Search:
    """What to look for, where, and when to stop.

    Attributes:
        objects: The objects that may occur; empty for all.
        illuminants: The canonical lights that may occur; empty for all.
        mask: (H, W) bool, True where to look.
        where: Look for this object alone. The others still compete for its regions.
        n_best: Stop after this many objects; 0 for all.
        min_probability: Report nothing less probable than this. None: each object's own threshold.
        time_budget: Look for no further object after this many seconds; 0 for no limit.
        force: Give every region its best known object, however improbable. For scoring.
    """

    objects: tuple[str, ...] = ()
    illuminants: tuple[str, ...] = ()
    mask: np.ndarray | None = None
    where: str | None = None
    n_best: int = 0
    min_probability: float | None = None
    time_budget: float = 0.0
    force: bool = False

    def __post_init__(self) -> None:
        for name in ("objects", "illuminants"):
            names = getattr(self, name)
            object.__setattr__(self, name, (names,) if isinstance(names, str) else tuple(names))
        if self.mask is not None:
            if np.ndim(self.mask) != 2:
                raise InputError(f"the mask must be height x width, not {np.shape(self.mask)}")
            object.__setattr__(self, "mask", np.asarray(self.mask) != 0)
        if not 0 <= (self.min_probability or 0) <= 1:
            raise InputError(f"min_probability is {self.min_probability}; it must be 0 to 1")
        for name in ("n_best", "time_budget"):
            if not getattr(self, name) >= 0:
                raise InputError(f"{name} is {getattr(self, name)}; it must be 0 or more")

    def mask_for(self, shape: tuple[int, int]) -> np.ndarray | None:
        """The mask, which must have the frame's height and width."""
        if self.mask is not None and self.mask.shape != shape:
            sizes = [f"{width}x{height}" for height, width in (self.mask.shape, shape)]
            raise InputError(f"the mask is {sizes[0]}, but the frame is {sizes[1]}")
        return self.mask


@dataclass(frozen=True)
class Detection:
    """One object, or one region of no known material. Coordinates are pixels, x before y.

    Attributes:
        label: The object's id; 0, with the name "unknown", for an unknown region.
        runners_up: The next most probable objects, each with its probability.
        box: Left, top, width and height.
        attention_point: Where the search first looked.
        order: Its place in the sequence of attention, from 1.
        track_id: The same from frame to frame in a stream; 0 outside one.
        mask: (height, width) bool, a reported detection's pixels within its box.
    """

    name: str
    label: int
    probability: float
    runners_up: tuple[tuple[str, float], ...]
    box: tuple[int, int, int, int]
    centroid: tuple[float, float]
    area: int
    attention_point: tuple[int, int]
    order: int
    track_id: int = 0
    mask: np.ndarray | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class FoundObjects:
    """The known objects in a frame.

    Attributes:
        labels: (H, W) uint8 object ids; 0 where none was found.
        confidence: (H, W) uint8 probability that the label is right; 0 outside the mask.
        detections: In the order of attention.
        rejected: The candidates that were classified and found too improbable, without masks.
        searched: The search's mask.
        candidates_classified: How many places the search looked at.
    """

    labels: np.ndarray
    confidence: np.ndarray
    detections: tuple[Detection, ...] = ()
    rejected: tuple[Detection, ...] = ()
    searched: np.ndarray | None = None
    candidates_classified: int = 0
