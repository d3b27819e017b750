"""Follows each unknown thing in a fixed camera's view by its own pixels.

A changed region may hold several things, and they may part again. So regions are not tracked: each
thing keeps the cells that it covers, and only cells that no thing explains can start a new one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from bayes_color.objects import Detection
from bayes_color.recognition.region_shapes import connected_regions
from bayes_color.recognition.unknown_regions import SMALLEST_AREA

# The grid on which things are followed. It bounds the time for large frames.
_CELLS = 60_000
# A thing is at rest once it has not moved by this share of its size for this long.
_MOVE, _REST_SECONDS = 0.1, 2.0
# How far a moving thing may be from where it was expected, in its own sizes.
_REACH = 1.5
# The cosine within which a place lies ahead of it. Being hidden skews its velocity.
_AHEAD = 0.3
# The time in which the extent of a thing that has shrunk is forgotten.
_FADE_SECONDS = 4.0
# A thing is still there with this share of its cells, or with any solid part.
_KEPT = 0.5
# What this disc does not fit into is the rim of a neighbour, which drift and shadows shift.
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(eq=False)
class _Thing:
    """A tracked blob of changed cells.

    Attributes:
        cells, visible: (n, 2) x and y: all of it when last `seen`, and what this frame shows.
        anchor: Its centre when it last `moved`.
        extent: The largest `size` that it has had of late.
        region: The one that it last lay in.
        has_gained, emerged_at: Whether this frame gave it new cells, and any apart from the rest.
        is_scenery: Whether it is only the site in another light; None until that is tested.
    """

    id: int
    cells: np.ndarray
    seen: float
    moved: float
    anchor: np.ndarray
    visible: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    extent: float = 0.0
    region: Detection | None = None
    is_scenery: bool | None = None
    has_gained: bool = False
    emerged_at: tuple[int, int] | None = None
    misses: int = 0

    @property
    def size(self) -> float:
        return float(np.sqrt(len(self.cells)))

    def is_moving(self, seconds: float) -> bool:
        return seconds - self.moved <= _REST_SECONDS

    def move_to(self, cells: np.ndarray, seconds: float) -> None:
        centre = _centre(cells)
        if seconds > self.seen:
            velocity = (centre - _centre(self.cells)) / (seconds - self.seen)
            self.velocity = (self.velocity + velocity) / 2 if self.velocity.any() else velocity
        if np.linalg.norm(centre - self.anchor) > _MOVE * self.size:
            self.anchor, self.moved = centre, seconds
        self.cells = self.visible = cells
        self.extent = max(self.size, self.extent * np.exp((self.seen - seconds) / _FADE_SECONDS))


class Things:
    """The unknown things in frames of one size.

    Attributes:
        patience: A thing is forgotten once it has gone unseen for this long, and for two frames.
        parents: For each part that split off in the last frame, the id of its thing.
    """

    def __init__(self, shape: tuple[int, int], ids: Iterator[int]) -> None:
        self._stride = int(np.ceil(np.sqrt(shape[0] * shape[1] / _CELLS)))
        self._shape, self._ids, self.patience = shape, ids, 1.0
        self._grid = tuple(-(-side // self._stride) for side in shape)
        self._least = SMALLEST_AREA * self._grid[0] * self._grid[1]
        self._things: list[_Thing] = []
        self.parents: dict[int, int] = {}

    def update(
        self,
        regions: Sequence[Detection],
        is_covered: np.ndarray,
        seconds: float,
        is_scenery: Callable[[Detection], bool],
    ) -> tuple[list[Detection], list[Detection]]:
        """Take a frame's unknown regions.

        Args:
            is_covered: (H, W) the pixels that do not look like the site, in a region or not.
            is_scenery: Whether a new thing is only the site, in another light.

        Returns:
            The regions, each with the id of its oldest thing; and the things that are in view.
        """
        # Scenery is tested again now and then, since a thing may have come to stand on it.
        self._things = [
            thing
            for thing in self._things
            if (thing.misses < 2 or seconds - thing.seen <= self.patience)
            and not (thing.is_scenery and not thing.is_moving(seconds))
        ]
        self.parents = {}
        if not (regions or self._things):
            return [], []
        region_of = self._paint(regions)
        is_covered = (region_of > 0) | is_covered[:: self._stride, :: self._stride]
        owners = self._find_known(is_covered, seconds)
        for cells in self._pieces((region_of > 0) & (owners == 0)):
            self._explain(cells, owners, seconds)
        for thing in [*self._things]:
            self._finish(thing, region_of, seconds)
        sightings, oldest = [], dict[int, int]()
        for thing in sorted((t for t in self._things if not t.misses), key=lambda t: t.id):
            counts = np.bincount(region_of[_at(thing.visible)], minlength=len(regions) + 1)
            for number in np.flatnonzero(counts).tolist():
                oldest.setdefault(number, thing.id)
            if counts[1:].any():
                thing.region = regions[int(counts[1:].argmax())]
            sighting = self._describe(thing)
            if thing.is_scenery is None:
                thing.is_scenery = is_scenery(sighting)
            if not thing.is_scenery:
                sightings.append(sighting)
        ids = (oldest.get(number + 1) or next(self._ids) for number in range(len(regions)))
        return [replace(r, track_id=id_) for r, id_ in zip(regions, ids, strict=True)], sightings

    def hand_over(self, known: Detection) -> int:
        """Stop tracking the thing that a known object covers, and return its id; 0 if none."""
        x, y, width, height = np.divide(known.box, self._stride)
        for thing in self._things:
            inside = (thing.cells >= (x, y)) & (thing.cells < (x + width, y + height))
            if inside.all(axis=1).mean() > _KEPT:
                self._things.remove(thing)
                return thing.id
        return 0

    def _paint(self, regions: Sequence[Detection]) -> np.ndarray:
        """Each cell's region, from 1."""
        region_of, stride = np.zeros(self._grid, np.uint8), self._stride
        for number, region in enumerate(regions, start=1):
            assert region.mask is not None
            x, y = region.box[:2]
            mask = region.mask[-y % stride :: stride, -x % stride :: stride]
            window = region_of[-(-y // stride) :, -(-x // stride) :]
            window[: mask.shape[0], : mask.shape[1]][mask] = number
        return region_of

    def _find_known(self, is_covered: np.ndarray, seconds: float) -> np.ndarray:
        """Look for each thing where it is expected. Returns each cell's thing, from 1."""
        owners = np.zeros(self._grid, np.int32)
        # A moving thing may pass in front of others, so those at rest take their cells first.
        self._things.sort(key=lambda thing: (thing.is_moving(seconds), thing.id))
        for number, thing in enumerate(self._things, start=1):
            cells = thing.cells
            if is_moving := thing.is_moving(seconds):
                cells = cells + np.rint(thing.velocity * (seconds - thing.seen)).astype(int)
                (y, x), (height, width) = _at(cells), self._grid
                cells = cells.compress((x >= 0) & (y >= 0) & (x < width) & (y < height), axis=0)
            is_free = is_moving or owners[_at(cells)] == 0
            cells = cells.compress(is_covered[_at(cells)] & is_free, axis=0)
            # A moving thing is found again by the new cells that it touches.
            thing.visible = cells if is_moving or self._is_there(thing, cells) else cells[:0]
            thing.has_gained, thing.emerged_at = False, None
            owners[_at(thing.visible)] = number
        return owners

    def _is_there(self, thing: _Thing, cells: np.ndarray) -> bool:
        return len(cells) >= _KEPT * len(thing.cells) or bool(self._solid_parts(cells))

    def _explain(self, cells: np.ndarray, owners: np.ndarray, seconds: float) -> None:
        """Give connected new cells to the things that moved there, or start things with them."""
        mask, corner = _mask_of(cells)
        around = _cells_of(cv2.dilate(mask, _SQUARE) - mask) + corner
        numbers = np.unique(owners[_at(around.clip(0, np.subtract(self._grid[::-1], 1)))])
        neighbours = [self._things[number - 1] for number in numbers.tolist() if number]
        movers = [thing for thing in neighbours if _may_have_reached(thing, cells, seconds)]
        if not neighbours:
            centre = _centre(cells)
            lost = [thing for thing in self._things if _may_emerge_at(thing, centre, seconds)]
            movers = sorted(lost, key=lambda t: np.linalg.norm(_centre(t.cells) - centre))[:1]
            for thing in movers:
                thing.emerged_at = cells[0, 1], cells[0, 0]
        if movers:
            for thing, own in zip(movers, _nearest(cells, movers), strict=True):
                thing.visible, thing.has_gained = np.concatenate([thing.visible, own]), True
            return
        for own in self._solid_parts(cells) if neighbours else [cells]:
            id_ = next(self._ids)
            self._things.append(_Thing(id_, own, seconds, seconds, _centre(own), own))

    def _finish(self, thing: _Thing, region_of: np.ndarray, seconds: float) -> None:
        """Record where a thing now is. Its parts in other regions become things of their own."""
        cells = thing.visible
        if not (len(cells) and (thing.has_gained or self._is_there(thing, cells))):
            thing.misses += 1
            return
        if thing.is_moving(seconds) or thing.has_gained:
            numbers = region_of[_at(cells)]
            sizes = np.bincount(numbers, minlength=2)
            # The largest part keeps the id, or the one that has come out from behind something.
            main = region_of[thing.emerged_at] if thing.emerged_at else sizes[1:].argmax() + 1
            for number in np.flatnonzero(sizes).tolist():
                if number in (0, main) or (sizes[number] < self._least and not thing.emerged_at):
                    continue
                part = cells[numbers == number]
                child = replace(thing, id=next(self._ids), cells=part, visible=part)
                self._things.append(replace(child, seen=seconds, misses=0))
                self.parents[child.id] = thing.id
                thing.visible = thing.visible[region_of[_at(thing.visible)] != number]
                # The jump of its centre is no motion.
                thing.seen = seconds
            thing.move_to(thing.visible, seconds)
        elif len(cells) < _KEPT * len(thing.cells):
            thing.cells = cells
        thing.seen, thing.misses = seconds, 0

    def _pieces(self, mask: np.ndarray) -> list[np.ndarray]:
        """Each connected piece's cells. Tiny pieces are left out."""
        regions = connected_regions(mask.view(np.uint8), self._least / 2)
        return [_cells_of(piece) + box[:2] for _, box, piece in regions]

    def _solid_parts(self, cells: np.ndarray) -> list[np.ndarray]:
        if len(cells) < 2 * self._least:
            return []
        mask, corner = _mask_of(cells)
        parts = self._pieces(cv2.morphologyEx(mask, cv2.MORPH_OPEN, _DISC))
        return [part + corner for part in parts if len(part) >= 2 * self._least]

    def _describe(self, thing: _Thing) -> Detection:
        """A thing as a detection. If it fills most of its region, that gives the exact mask."""
        region, cells, stride = thing.region, thing.visible, self._stride
        assert region is not None
        if abs(len(cells) * stride**2 / region.area - 1) < 2 * _MOVE:
            return replace(region, track_id=thing.id)
        mask, corner = _mask_of(cells, margin=0)
        x, y = (corner * stride).tolist()
        pixels = mask.repeat(stride, 0).repeat(stride, 1)[
            : self._shape[0] - y, : self._shape[1] - x
        ]
        centroid = _centre(cells) * stride
        return replace(
            region,
            box=(x, y, pixels.shape[1], pixels.shape[0]),
            centroid=tuple(centroid.tolist()),
            area=int(np.count_nonzero(pixels)),
            attention_point=tuple(centroid.astype(int).tolist()),
            track_id=thing.id,
            mask=pixels.view(bool),
        )


def _at(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cells[:, 1], cells[:, 0]


def _centre(cells: np.ndarray) -> np.ndarray:
    # Several times quicker than a mean down the columns.
    return np.einsum("ij->j", cells) / len(cells)


def _cells_of(mask: np.ndarray) -> np.ndarray:
    return cv2.findNonZero(mask).reshape(-1, 2).astype(int)


def _mask_of(cells: np.ndarray, margin: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """A uint8 mask of the cells, and the x and y of its corner."""
    x, y, width, height = cv2.boundingRect(cells.astype(np.int32, order="C"))
    corner = np.array([x, y]) - margin
    mask = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
    mask[_at(cells - corner)] = 1
    return mask, corner


def _may_have_reached(thing: _Thing, cells: np.ndarray, seconds: float) -> bool:
    """Whether new cells may be a thing's own: it moves, or has lost as many cells behind it."""
    lost = len(thing.cells) - len(thing.visible)
    has_started = seconds - thing.seen <= _REST_SECONDS and lost > max(len(cells) / 2, thing.size)
    return not thing.is_scenery and (thing.is_moving(seconds) or has_started)


def _may_emerge_at(thing: _Thing, centre: np.ndarray, seconds: float) -> bool:
    """Whether a moving thing can have got to a place, unseen on the way."""
    extent = max(thing.extent, thing.size)
    if thing.is_scenery or not thing.is_moving(seconds):
        return False
    offset = centre - _centre(thing.cells) - thing.velocity * (seconds - thing.seen)
    distance = np.hypot(*offset)
    # If a part of it is in view, the rest must lie ahead.
    is_ahead = offset @ thing.velocity > _AHEAD * distance * np.hypot(*thing.velocity)
    return bool(distance <= _REACH * extent and (is_ahead or not len(thing.visible)))


def _nearest(cells: np.ndarray, things: Sequence[_Thing]) -> list[np.ndarray]:
    """The cells, shared out among the things by their distance in each thing's own size."""
    if len(things) == 1:
        return [cells]
    distances = [np.linalg.norm(cells - _centre(t.visible), axis=1) / t.size for t in things]
    choice = np.argmin(distances, axis=0)
    return [cells[choice == index] for index in range(len(things))]
