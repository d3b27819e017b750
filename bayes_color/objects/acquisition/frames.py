"""The frames that objects are taught from. They are read again for each pass, to bound memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from bayes_color._native.threads import map_threads
from bayes_color.appearance.pyramid import Pyramid
from bayes_color.boxes import Boxes
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.labels import LabelledFrame
from bayes_color.objects.acquisition.backdrop import check_camera
from bayes_color.objects.acquisition.instances import (
    Tile,
    cut_tiles,
    instances_of,
    is_complete,
    is_labelled,
    objects_in,
)
from bayes_color.objects.attention.contrast_table import count_bins, window_colours
from bayes_color.progress import Progress

MAX_FRAMES = 200
"""Of more labelled frames than this, an even spread is used."""

# An error names this many bad frames at most.
_MOST_FAULTS = 10

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class TeachingFrame:
    """What is kept of one labelled frame.

    Attributes:
        index: Its place among all the frames.
        is_complete: See `instances.is_complete`.
        is_boxed: Whether its labels came as boxes.
        colours, bins: The `window_colours` of its objects, and its `count_bins`.
    """

    index: int
    name: str
    shape: tuple[int, int]
    boxes: Boxes
    is_complete: bool
    is_boxed: bool
    tiles: list[Tile]
    colours: np.ndarray
    bins: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        """The labels of its objects."""
        return objects_in(self.boxes)[1]


class TeachingSet:
    """A data set's labelled frames.

    Attributes:
        frames: Those that are used.
        labelled: How many there are in all.
    """

    def __init__(
        self,
        source: Sequence[LabelledFrame],
        classes: Sequence[str],
        camera: CameraModel,
        progress: Progress,
    ) -> None:
        self.source, self.classes, self.camera, self._progress = source, classes, camera, progress
        indices, self.labelled = list(range(len(source))), 0
        if len(source) > MAX_FRAMES:
            labels = self._read(self._labels_of, indices, "Reading labels")
            indices, self.labelled = _spread(labels), len(labels)
        self.frames = list(self._read(self._summarise, indices, "Reading frames").values())
        self.labelled = self.labelled or len(self.frames)
        if not any(tile.label for frame in self.frames for tile in frame.tiles):
            raise InputError(
                "no object is labelled in any frame: draw boxes, or paint ids in labels/<stem>.png"
            )

    def pyramid(self, frame: TeachingFrame) -> Pyramid:
        """Read a frame again."""
        return Pyramid(self.source[frame.index].radiance)

    def map(self, job: Callable[[Item], Value], items: Sequence[Item], title: str) -> list[Value]:
        """`map_threads`, with this set's progress."""
        return map_threads(job, items, self._progress, title)

    def _read(
        self, job: Callable[[int, LabelledFrame], Value], indices: list[int], title: str
    ) -> dict[int, Value]:
        """Run a job on each labelled frame. Bad frames are refused together, in one error."""
        faults = {}

        def attempt(index: int) -> Value | None:
            try:
                return job(index, frame) if is_labelled(frame := self.source[index]) else None
            except InputError as error:
                faults[index] = str(error)
                return None

        results = zip(indices, self.map(attempt, indices, title), strict=True)
        if faults:
            more = [f"and {len(faults) - _MOST_FAULTS} more"] * (len(faults) > _MOST_FAULTS)
            raise InputError(
                "; ".join([*map(faults.__getitem__, sorted(faults)[:_MOST_FAULTS]), *more])
            )
        return {index: result for index, result in results if result is not None}

    def _labels_of(self, _: int, frame: LabelledFrame) -> set[int]:
        return set(objects_in(instances_of(frame, len(self.classes)))[1].tolist())

    def _summarise(self, index: int, frame: LabelledFrame) -> TeachingFrame:
        check_camera(frame.radiance, self.camera)
        pyramid, boxes = Pyramid(frame.radiance), instances_of(frame, len(self.classes))
        return TeachingFrame(
            index,
            frame.name,
            pyramid.shape,
            boxes,
            is_complete(frame),
            frame.boxes is not None,
            cut_tiles(frame, boxes, pyramid),
            window_colours(pyramid, objects_in(boxes)[0]),
            count_bins(pyramid),
        )


def _spread(labels: dict[int, set[int]]) -> list[int]:
    """About `MAX_FRAMES` frames: evenly spaced among those of each class, and among all."""

    def spaced(indices: list[int], count: int) -> set[int]:
        return {indices[i] for i in np.linspace(0, len(indices) - 1, count).astype(int)}

    classes, chosen = set().union(*labels.values()), set[int]()
    for label in classes:
        own = [index for index in labels if label in labels[index]]
        chosen |= spaced(own, max(MAX_FRAMES // (2 * len(classes)), 3))
    rest = [index for index in labels if index not in chosen]
    return sorted(chosen | spaced(rest, min(max(MAX_FRAMES - len(chosen), 0), len(rest))))
