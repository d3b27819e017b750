"""The changes that a page asks for, and how to undo them.

A page sends what it did, never whole labels, so two pages add to each other's work.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from bayes_color.draw.strokes import region_mask, stroke_mask
from bayes_color.errors import InputError
from bayes_color.io.editable_dataset import Box, Kind
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.teach.learner import Learner
from bayes_color.teach.workspace import Workspace

_STEPS_KEPT, _IDS_KEPT = 200, 10_000
_Coordinate = Annotated[float, Field(ge=-1e5, le=1e5)]
_Point = tuple[_Coordinate, _Coordinate]


class _Edit(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    id: str = Field(max_length=64)
    tab: str = Field(max_length=64)


class Stroke(_Edit):
    """A `name` of None erases, and "unknown" is none of the materials."""

    kind: Literal["stroke"]
    frame: str
    name: str | None
    points: list[_Point] = Field(min_length=1, max_length=20_000)
    width: float = Field(gt=0, le=2000)


class Accept(_Edit):
    """Label the region around a point as the model that the page showed has it."""

    kind: Literal["accept"]
    frame: str
    model: int
    point: _Point


class ChangeBoxes(_Edit):
    """With neither list, this says whether a frame with no boxes `is_empty` or unlabelled."""

    kind: Literal["boxes"]
    frame: str
    remove: list[Box] = Field([], max_length=1000)
    add: list[Box] = Field([], max_length=1000)
    is_empty: bool = False


class ChangeClass(_Edit):
    """With no `name` it adds a class, and with a `new_name` of None it deletes one."""

    kind: Literal["class"]
    of: Kind
    name: str = ""
    new_name: str | None
    colour: str | None = Field(None, pattern="^#[0-9a-fA-F]{6}$")
    is_drivable: bool | None = None


class ChangeZone(_Edit):
    """With no corners, it deletes the zone."""

    kind: Literal["zone"]
    name: str = Field(pattern=r"^\S(.{0,58}\S)?$")
    corners: list[_Point] = Field(max_length=200)


class Undo(_Edit):
    """Take back this page's last edit, or make it again."""

    kind: Literal["undo", "redo"]


Edit = Annotated[
    Stroke | Accept | ChangeBoxes | ChangeClass | ChangeZone | Undo, Field(discriminator="kind")
]


class _HistoryEntry(NamedTuple):
    frame: str
    undo: Callable[[], None]
    redo: Callable[[], None]


class Editor:
    """Applies edits, each once, and keeps each page's history."""

    def __init__(self, workspace: Workspace, learner: Learner) -> None:
        self._workspace, self._dataset, self._learner = workspace, workspace.dataset, learner
        self._applied: deque[str] = deque(maxlen=_IDS_KEPT)
        self._histories: dict[str, tuple[deque[_HistoryEntry], deque[_HistoryEntry]]] = defaultdict(
            lambda: (deque(maxlen=_STEPS_KEPT), deque(maxlen=_STEPS_KEPT))
        )

    def apply(self, edit: Edit) -> str:
        """Make an edit and save it. Returns the frame that it changed, if any."""
        with self._workspace.changes:
            # A page sends an edit again if the answer was lost.
            if edit.id in self._applied:
                return ""
            frame = self._apply(edit)
            self._applied.append(edit.id)
            self._workspace.changes.announce()
            return frame

    def can_step(self, tab: str) -> list[bool]:
        """Whether a page can undo, and redo."""
        return [bool(steps) for steps in self._histories.get(tab, ((), ()))]

    def _apply(self, edit: Edit) -> str:
        done, undone = self._histories[edit.tab]
        if isinstance(edit, ChangeClass):
            self._change_class(edit)
            return ""
        if isinstance(edit, Undo):
            source, target = (done, undone) if edit.kind == "undo" else (undone, done)
            if not source:
                return ""
            getattr(source[-1], edit.kind)()
            target.append(source.pop())
            return target[-1].frame
        if isinstance(edit, ChangeZone):
            step = self._change_zone(edit)
        else:
            name = self._workspace.name_of(edit.frame)
            step = (
                self._box(name, edit) if isinstance(edit, ChangeBoxes) else self._paint(name, edit)
            )
        step.redo()
        done.append(step)
        undone.clear()
        return step.frame

    def _paint(self, name: str, edit: Stroke | Accept) -> _HistoryEntry:
        shape = self._workspace.open(name)[1].shape
        labels = self._dataset.labels(name, shape)
        if isinstance(edit, Stroke):
            mask, label = stroke_mask(shape, edit.points, edit.width), self._label(edit.name)
        else:
            result, names = self._learner.result_of(name, edit.model)
            x, y = np.clip(edit.point, 0, np.subtract(shape[::-1], 1)).astype(int).tolist()
            if (given := result.materials[y, x]) == UNLABELLED:
                raise InputError("the model cannot tell what is there; paint it instead")
            mask = region_mask(result.materials, x, y) & (labels == UNLABELLED)
            label = self._label(("unknown", *names.materials)[given])
        places = np.flatnonzero(mask).astype(np.uint32)
        before = labels.flat[places]

        def replace(old: np.ndarray | int, new: np.ndarray | int) -> None:
            # What another page has painted over since then stays.
            now = self._dataset.labels(name, shape)
            now.flat[places] = np.where(now.flat[places] == old, new, now.flat[places])
            self._dataset.write_labels(name, now)
            self._workspace.note_edit(name, "materials")

        return _HistoryEntry(name, lambda: replace(label, before), lambda: replace(before, label))

    def _label(self, name: str | None) -> int:
        names = self._dataset.names["materials"]
        if not names or name not in (None, "unknown", *names):
            raise InputError(f"there is no material '{name}'" if names else "add a material first")
        return (
            UNLABELLED if name is None else UNKNOWN if name == "unknown" else names.index(name) + 1
        )

    def _box(self, name: str, edit: ChangeBoxes) -> _HistoryEntry:
        height, width = shape = self._workspace.open(name)[1].shape
        before, added = self._dataset.boxes(name), []
        if not self._dataset.names["objects"]:
            raise InputError("add an object first")
        if any(box not in (before or ()) for box in edit.remove):
            raise InputError("that box has been changed in another tab")
        for box in edit.add:
            x0, y0, x1, y1 = np.clip(box.corners, 0, (width, height) * 2).round().tolist()
            if box.name not in ("unknown", *self._dataset.names["objects"]):
                raise InputError(f"there is no object '{box.name}'")
            if not (x1 > x0 and y1 > y0):
                raise InputError("that box has no area inside the frame")
            added.append(box._replace(corners=(x0, y0, x1, y1)))

        def replace(old: list[Box], new: list[Box], is_empty: bool) -> None:
            kept = [box for box in self._dataset.boxes(name) or () if box not in (*old, *new)]
            self._dataset.write_boxes(name, shape, [*kept, *new] or ([] if is_empty else None))
            self._workspace.note_edit(name, "objects")

        return _HistoryEntry(
            name,
            lambda: replace(added, edit.remove, before == []),
            lambda: replace(edit.remove, added, edit.is_empty),
        )

    def _change_zone(self, edit: ChangeZone) -> _HistoryEntry:
        if 0 < len(edit.corners) < 3:
            raise InputError("a zone needs three corners or more")
        workspace, corners = self._workspace, [(round(x), round(y)) for x, y in edit.corners]
        before = workspace.preferences.zones.get(edit.name, [])

        def replace(new: list[tuple[int, int]]) -> None:
            zones = {k: v for k, v in (workspace.preferences.zones | {edit.name: new}).items() if v}
            workspace.prefer(workspace.preferences.model_copy(update={"zones": zones}))

        return _HistoryEntry("", lambda: replace(before), lambda: replace(corners))

    def _change_class(self, edit: ChangeClass) -> None:
        workspace, old, new = self._workspace, edit.name, edit.new_name
        if old and old not in self._dataset.names[edit.of]:
            raise InputError(f"there is no class '{old}'")
        # Colours that follow the names would otherwise shift under the user's eyes.
        colours = {
            k: "#{:02x}{:02x}{:02x}".format(*v) for k, v in workspace.colours(edit.of).items()
        }
        if not old:
            self._dataset.add_class(edit.of, new or "")
        elif new is None:
            self._dataset.delete_class(edit.of, old)
        elif new != old:
            self._dataset.rename_class(edit.of, old, new)
        if old and new != old:
            if new is None or edit.of == "objects":
                # Their steps hold ids and names that are gone.
                self._histories.clear()
            workspace.reload()
        preferences, colour = workspace.preferences.model_copy(deep=True), colours.pop(old, None)
        if new and (colour := edit.colour or colour):
            colours[new] = colour
        preferences.colours[edit.of] = colours
        if edit.of == "materials":
            was_drivable = old in preferences.drivable
            is_drivable = was_drivable if edit.is_drivable is None else edit.is_drivable
            preferences.drivable = [name for name in preferences.drivable if name != old]
            preferences.drivable += [new] if new and is_drivable else []
        workspace.prefer(preferences)
