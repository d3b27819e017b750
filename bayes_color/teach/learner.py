"""The models that follow the labels: a draft at once, and the full one when the user pauses."""

import functools
import threading
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple

from bayes_color.appearance import Backbone, load_backbone
from bayes_color.errors import InputError
from bayes_color.evaluation.advice import Quality, mean_confidence, most_worth_labelling
from bayes_color.io import load_objects, load_scene
from bayes_color.io.annotations.taught import STATE
from bayes_color.io.editable_dataset import Kind
from bayes_color.labels import UNKNOWN, UNLABELLED, LabelledFrame
from bayes_color.materials.appearance import MAX_STRIDE
from bayes_color.materials.training import Preparation, fit, prepare
from bayes_color.objects.acquisition import acquire
from bayes_color.recognition import ClassNames, Recognizer, Result
from bayes_color.teach.trainer import Trainer
from bayes_color.teach.workspace import Workspace

FILES: dict[Kind, str] = {"materials": "scene.npz", "objects": "objects.yaml"}
# A draft learns from this many frames at most, those edited last first. The full model has all.
_DRAFT_FRAMES, _DRAFT_BOXED_FRAMES, _RATED_FRAMES = 40, 24, 200
_PAUSE_SECONDS = 1.5
_RESULTS_KEPT = 4
JOBS = PREPARING, FITTING, BOXING, TRAINING = (
    "Preparing the frames",
    "Fitting",
    "Learning the boxes",
    "Training",
)


class Taught(NamedTuple):
    """A model, or None if the labels give none, and the version of the labels that it has seen."""

    version: int
    is_full: bool
    model: Any


class Learner:
    """Keeps a recogniser up to date with a workspace.

    Attributes:
        serial: Counts the recognisers, so that a page can tell a newer result from an older.
        saves: Counts the requests to save, each of which ends the wait for a pause.
        quality: Of the latest full models.
        sure: How sure a recent recogniser is of each frame.
    """

    def __init__(self, workspace: Workspace, backbone: str | None) -> None:
        self._workspace, self._changes, self._choice = workspace, workspace.changes, backbone
        self.taught: dict[Kind, Taught] = dict.fromkeys(FILES, Taught(0, False, None))
        self.serial = self.saves = self._saves_seen = 0
        self.recognizer: Recognizer | None = None
        self.quality: dict[Kind, Quality] = {}
        self.sure: dict[str, float] = {}
        self._has_unknown = False
        self._prepared: Preparation | None = None
        self._results: dict[tuple[str, int], tuple[Result, ClassNames]] = {}
        self._trainer, self._loading = Trainer(workspace.dataset.root, backbone), threading.Lock()
        self._backbones: dict[int, Backbone | None] = {}

    def start(self) -> None:
        """Start the jobs."""
        versions, follow = self._workspace.versions, self._changes.follow
        follow(PREPARING, self._frames_to_prepare, self._prepare)
        follow(FITTING, lambda: (versions["materials"], self._prepared), self._draft_scene)
        follow(BOXING, lambda: versions["objects"], self._draft_objects)
        follow("Rating the frames", lambda: (self.serial, versions["frames"]), self._rate)
        follow(TRAINING, self._drafted_versions, self._train)

    def close(self) -> None:
        """Stop training."""
        self._trainer.close()

    def is_current(self, kind: Kind, is_full: bool = False) -> bool:
        """Whether the model of a kind has seen the labels as they are."""
        return self.taught[kind][:2] >= (self._workspace.versions[kind], is_full)

    def offered(self) -> str | None:
        """The frame that is most worth labelling next."""
        workspace = self._workspace
        since = {name: workspace.edits - at for name, at in workspace.edited.items()}
        return most_worth_labelling(self.sure or dict.fromkeys(workspace.dataset.frames, 0), since)

    def result_of(self, name: str, serial: int) -> tuple[Result, ClassNames]:
        """A result that `recognize` has lately given."""
        if (name, serial) not in self._results:
            raise InputError("the model has changed since that was drawn; click again")
        return self._results[name, serial]

    def recognize(self, name: str) -> tuple[int, Result, ClassNames] | None:
        """A frame under the current recogniser, with that one's serial."""
        with self._changes:
            serial, recognizer = self.serial, self.recognizer
        if recognizer is None:
            return None
        if (found := self._results.get((name, serial))) is None:
            found = recognizer.recognize(self._workspace.open(name)[1]), recognizer.names
            self._results = dict(
                [*[*self._results.items()][-_RESULTS_KEPT:], ((name, serial), found)]
            )
        return serial, *found

    def full_file(self, kind: Kind) -> Path:
        """Where the latest full model is."""
        return self._workspace.dataset.root / STATE / FILES[kind]

    def _backbone(self, stride: int) -> Backbone | str:
        with self._loading:
            if stride not in self._backbones:
                self._backbones[stride] = load_backbone(self._choice, stride)
        return self._backbones[stride] or "none"

    def _latest_first(self, names: Any, labelled: set[str], count: int) -> list[str]:
        edited = self._workspace.edited
        ranked = sorted(names, key=lambda name: (name not in labelled, -edited.get(name, 0), name))
        return sorted(ranked[:count])

    def _frames_to_prepare(self) -> tuple[str, ...] | None:
        workspace = self._workspace
        if workspace.dataset.names["objects"] and not workspace.dataset.names["materials"]:
            return None
        names = self._latest_first(workspace.dataset.frames, workspace.painted, _DRAFT_FRAMES)
        return (workspace.camera.id, *names) if names else None

    def _prepare(self, key: tuple[str, ...]) -> None:
        workspace, progress = self._workspace, self._changes.progress(PREPARING)
        frames = [LabelledFrame(name, workspace.open(name)[1]) for name in key[1:]]
        backbone = self._backbone(MAX_STRIDE)
        self._prepared = prepare(frames, workspace.camera, progress, backbone=backbone)

    def _draft_scene(self, key: tuple[int, Preparation | None]) -> None:
        workspace, (version, prepared) = self._workspace, key
        with self._changes:
            classes, wanted = workspace.dataset.names["materials"], self._frames_to_prepare()
            frames = [f for f in prepared.frames if f.name in workspace.painted] if prepared else []
            labels = {f.name: workspace.dataset.labels(f.name, f.pixel_shape) for f in frames}
            if wanted and workspace.painted.intersection(wanted[1:]) - labels.keys():
                return
        is_drawn = any(((ids != UNKNOWN) & (ids != UNLABELLED)).any() for ids in labels.values())
        self._has_unknown = any((ids == UNKNOWN).any() for ids in labels.values())
        scene = fit(prepared, classes, labels) if prepared and is_drawn else None
        self._adopt("materials", Taught(version, False, scene))

    def _draft_objects(self, version: int) -> None:
        workspace, database = self._workspace, None
        with self._changes:
            names = self._latest_first(workspace.boxed, workspace.boxed, _DRAFT_BOXED_FRAMES)
            classes = workspace.dataset.names["objects"]
            boxes = {name: workspace.dataset.numbered_boxes(name) for name in names}

        def is_stale() -> bool:
            return workspace.versions["objects"] != version

        if any(own and (own.labels % UNLABELLED).any() for own in boxes.values()):
            frames = [LabelledFrame(n, workspace.open(n)[1], boxes=own) for n, own in boxes.items()]
            given = workspace.camera, self._backbone(16), self._changes.progress(BOXING, is_stale)
            database = acquire(frames, classes, *given, is_quick=True)[0]
        self._adopt("objects", Taught(version, False, database))

    def _drafted_versions(self) -> tuple | None:
        """Those of the labels, once their drafts are there."""
        if not all(map(self.is_current, FILES)):
            return None
        return *(self._workspace.versions[kind] for kind in FILES), self.saves

    def _train(self, key: tuple) -> None:
        versions, changes = self._workspace.versions, self._changes

        def report(kind: Kind, version: int, title: str, share: float) -> None:
            if versions[kind] != version:
                raise CancelledError(title)
            changes.report(TRAINING, title, share)

        with changes:
            is_hurried, self._saves_seen = key[-1] != self._saves_seen, key[-1]
            if not is_hurried and changes.wait_for(
                lambda: changes.is_closed or self._drafted_versions() != key, _PAUSE_SECONDS
            ):
                return
        for kind, version in zip(FILES, key, strict=False):
            if self.taught[kind].model is not None and not self.taught[kind].is_full:
                file, heard = self.full_file(kind), functools.partial(report, kind, version)
                quality = self._trainer.run(kind, self._workspace.camera, file, heard)
                model = (load_scene if kind == "materials" else load_objects)(file)
                self.quality[kind] = quality
                self._adopt(kind, Taught(version, True, model))

    def _adopt(self, kind: Kind, taught: Taught) -> None:
        with self._changes:
            if taught[:2] < self.taught[kind][:2]:
                return
            self.taught[kind] = taught
            if taught.model is None:
                self.quality.pop(kind, None)
            # Until the other is fitted again, it may be of a camera model that has been replaced.
            camera = self._workspace.camera.id
            models = [
                t.model if t.model and t.model.camera.id == camera else None
                for t in self.taught.values()
            ]
            self.recognizer = Recognizer(*models) if any(models) else None
            self.serial += 1
            self._changes.announce()

    def _rate(self, key: tuple[int, int]) -> None:
        workspace, recognizer, sure = self._workspace, self.recognizer, dict[str, float]()
        names = list(workspace.dataset.frames) if recognizer else []
        for name in names[:: len(names) // _RATED_FRAMES + 1]:
            is_stale = self.serial != key[0] or not all(map(self.is_current, FILES))
            if is_stale or self._changes.is_closed:
                return
            assert recognizer is not None
            share = mean_confidence(
                recognizer.recognize(workspace.open(name)[1]), recognizer.names, self._has_unknown
            )
            sure |= {} if share is None else {name: share}
        self.sure = sure
