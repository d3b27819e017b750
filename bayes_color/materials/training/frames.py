"""Training frames, as cells."""

import copy
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bayes_color.errors import InputError
from bayes_color.labels import CAST_SHADOW, UNKNOWN, UNLABELLED, LabelledFrame
from bayes_color.materials.appearance import network_image
from bayes_color.materials.features import COLOUR, cell_labels, cell_size, extract_features
from bayes_color.materials.site_map.alignment import shifted
from bayes_color.materials.training.canvas import is_on_canvas_of_zero
from bayes_color.progress import Progress

# These bound the memory and the time of training. A rare class still gets a frame for each fold.
_MOST_CELLS, _MOST_FRAMES, _FRAMES_OF_A_RARE_CLASS = 12_000_000, 96, 3

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class TrainingFrame:
    """One training frame: its cells, its labels and the estimate of its light.

    Attributes:
        labels: (h, w) class ids; all `UNLABELLED` if it has none.
        light_labels: (h, w) the user's light labels, if any.
        light: The lit light vector.
        depth: The shadow's difference from it; None if the frame has no shadows.
        shade: (h, w) from 0, lit, to 1, in shadow.
        changed: (h, w) cells that hide what the site map holds.
        shift: The `drift` by which it was moved into register; None if it was not.
        image: Its `network_image`, until the backbone has seen it.
    """

    name: str
    cells: np.ndarray
    labels: np.ndarray
    light_labels: np.ndarray | None = None
    pixel_shape: tuple[int, int] = (0, 0)
    cell_size: int = 1
    image: np.ndarray | None = None
    shift: np.ndarray | None = None
    light: np.ndarray = field(default_factory=lambda: np.zeros(3))
    depth: np.ndarray | None = None
    shade: np.ndarray = field(init=False)
    changed: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.shade = np.zeros(self.labels.shape, np.float16)
        self.changed = np.zeros(self.labels.shape, bool)

    def copy(self, labels: np.ndarray | None = None) -> "TrainingFrame":
        """A shallow copy, with these (H, W) labels if any are given."""
        other = copy.copy(self)
        if labels is not None:
            if np.shape(labels) != self.pixel_shape or labels.dtype != np.uint8:
                raise InputError(
                    f"the labels of {self.name} are not uint8 of the size of its image"
                )
            other.labels = cell_labels(labels, self.cell_size)
            if self.shift is not None:
                other.labels = shifted(other.labels[None], -self.shift, self.labels.shape, False)[0]
        return other

    def set_light(self, parameters: np.ndarray, has_shadow: bool, shade: np.ndarray) -> None:
        """Take an estimate in the diagonal model. The user's light labels overrule its shade."""
        self.light, self.shade = parameters[:3], shade.astype(np.float16)
        if self.light_labels is not None:
            given = self.light_labels != UNLABELLED
            self.shade[given] = self.light_labels[given] == CAST_SHADOW
            has_shadow = bool((self.shade[given] > 0).any()) or has_shadow
        self.depth = parameters[3:6] if has_shadow else None

    def lighting(self, index: np.ndarray) -> np.ndarray:
        """The light vectors at flat cell indices."""
        depth = np.zeros_like(self.light) if self.depth is None else self.depth
        return self.light + self.shade.ravel()[index, None] * depth

    def reflectance(self) -> np.ndarray:
        """(3, h, w) log colours with the light's gains divided out."""
        colour = self.cells[COLOUR] - self.light[:3, None, None].astype(np.float32)
        if self.depth is not None:
            colour -= self.depth[:3, None, None].astype(np.float32) * self.shade
        return colour


def read_frames(
    frames: Sequence[LabelledFrame], progress: Progress, keep_images: bool = False
) -> tuple[list[TrainingFrame], tuple[int, int]]:
    """The frames to learn from, and the first one's shape.

    Of a large data set, evenly spaced frames are kept, labelled ones first, with any that show a
    rare class.
    """
    if not len(frames):
        raise InputError("there are no frames to learn from")
    shape = frames[0].radiance.shape
    cells_each = np.prod(shape) / cell_size(shape, shape) ** 2
    room = int(np.clip(_MOST_CELLS / cells_each, 1, _MOST_FRAMES))
    spaced = np.linspace(0, len(frames) - 1, min(room, len(frames))).round()
    kept, seen, on_canvas = [], Counter[int](), list[bool]()
    for index in progress(range(len(frames)), "Reading frames"):
        frame = frames[index]
        counts = [] if frame.labels is None else np.bincount(frame.labels.ravel()).tolist()
        present = [label for label, count in enumerate(counts) if count]
        rare = any(seen[k] < _FRAMES_OF_A_RARE_CLASS for k in present if k != UNLABELLED)
        # Keep up with the spacing in labelled frames too, however few of them it lands on.
        behind = len(present) and seen[-1] < np.searchsorted(spaced, index, "right")
        if index in spaced or rare or behind:
            seen.update([*present, -1] if len(present) else [])
            kept.append(_as_cells(frame, cell_size(frame.radiance.shape, shape)))
            on_canvas += [is_on_canvas_of_zero(frame)] if any(present) else []
            if keep_images:
                kept[-1].image = network_image(frame.radiance.mean, shape)
    # One frame's borders may mislead, so the data set is judged as a whole.
    if sum(on_canvas) > len(on_canvas) / 2:
        _log.warning(
            "The labels look like strokes on a canvas of 0, so 0 is read as not labelled. "
            "To teach the unknown with 0, make the unpainted pixels 255"
        )
        for own in kept:
            own.labels[own.labels == UNKNOWN] = UNLABELLED
    return kept, shape


def _as_cells(frame: LabelledFrame, size: int) -> TrainingFrame:
    for labels in (frame.labels, frame.lights):
        if labels is not None and labels.shape != frame.radiance.shape:
            raise InputError(f"the labels of {frame.name} are not the size of its image")
    cells = extract_features(frame.radiance, size)
    return TrainingFrame(
        frame.name,
        cells,
        np.full(cells.shape[1:], UNLABELLED, np.uint8)
        if frame.labels is None
        else cell_labels(frame.labels, size),
        None if frame.lights is None else cell_labels(frame.lights, size),
        frame.radiance.shape,
        size,
    )
