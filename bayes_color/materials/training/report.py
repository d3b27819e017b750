"""What training tells the user."""

from dataclasses import dataclass

import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.materials.model import SceneModel
from bayes_color.materials.training.fitting import Fitting
from bayes_color.materials.training.validation import HeldOutCells, is_by_place, is_dense

# Two classes that are confused more often than this are worth telling the user about.
_INSEPARABLE = 0.1


@dataclass(frozen=True)
class TrainingReport:
    """How training went. Figures are cross-validated shares, from 0 to 1.

    Attributes:
        frames: How many frames the lights were learned from.
        even_frames: The names of those that went into the SVD.
        held_out: What was held out: "frames" or "places".
        class_errors: By name, for each class that could be tested, with no cell left unknown.
        inseparable: Pairs of classes that are often taken for each other, and how often.
        unknown_error: None if too few pixels are labelled 0.
        ious: By name, at default settings. Empty unless whole labelled frames were held out.
        notes: What the user should know, and can do next.
    """

    frames: int
    even_frames: tuple[str, ...]
    held_out: str
    class_errors: dict[str, float]
    inseparable: tuple[tuple[str, str, float], ...]
    unknown_error: float | None
    ious: dict[str, float]
    notes: tuple[str, ...]

    @property
    def error(self) -> float | None:
        """The mean of the class errors; None if nothing could be held out."""
        return float(np.mean(list(self.class_errors.values()))) if self.class_errors else None

    @property
    def mean_iou(self) -> float | None:
        """The mean of the `ious`; None if the labels cannot support one."""
        return float(np.mean(list(self.ious.values()))) if self.ious else None

    def __str__(self) -> str:
        if self.mean_iou is not None:
            worst = min(self.ious, key=self.ious.__getitem__)
            lines = [f"Mean IoU on frames held out: {self.mean_iou:.1%}. Other places will differ."]
            lines += [f"  {name}: {iou:.1%}" for name, iou in self.ious.items()]
            lines.append(f"Next: label more frames that show {worst}.")
        else:
            lines = [
                "Mean IoU: these labels cannot support an estimate. For one, label three frames "
                "all over, or run `evaluate` on other labelled frames."
            ]
            if self.error is not None:
                lines.append(f"Error on held-out labels: {self.error:.1%}. Whole frames do worse.")
                lines += [f"  {name}: {error:.1%}" for name, error in self.class_errors.items()]
            lines.append("Next: look at the overlays, and add strokes where they are wrong.")
        lines += [
            f"Cannot separate {one} from {other} ({share:.0%} confused): "
            "merge them, or label more of each."
            for one, other, share in self.inseparable
        ]
        return "\n".join([*lines, *self.notes])


def summarise(
    model: Fitting, scene: SceneModel, held: HeldOutCells, flagged: np.ndarray
) -> TrainingReport:
    """The report, given which of the held-out cells are flagged as unknown."""
    classes, known = scene.classes, held.truth != UNKNOWN
    counts = _confusion(held.truth[known], held.given[known], len(classes))[1:, 1:]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    errors = {name: float(1 - shares[k, k]) for k, name in enumerate(classes) if counts[k].any()}
    mutual = np.triu(shares + shares.T, 1) / 2
    pairs = tuple(
        (classes[one], classes[other], float(mutual[one, other]))
        for one, other in np.argwhere(mutual > _INSEPARABLE)
    )
    unknown_error, ious = None, {}
    if held.has_unknown and known.any():
        unknown_error = float(flagged[known].mean() + 1 - flagged[~known].mean()) / 2
    if is_dense(model.labelled) and len(model.labelled) >= 3:
        counts = _confusion(held.truth, held.given * ~flagged, len(classes))
        unions = counts.sum(axis=0) + counts.sum(axis=1) - counts.diagonal()
        names = enumerate(("unknown", *classes))
        ious = {name: float(counts[k, k] / unions[k]) for k, name in names if counts[k].any()}

    notes = [
        f"Warning: next to nothing is labelled {name}, so it is left out. Paint a patch of it."
        for name in model.undrawn
    ]
    if model.prepared.lacks_backbone:
        notes.append("The backbone could not be had, so this is taught on colour alone.")
    if not (model.samples.label == UNKNOWN).any():
        notes.append(
            "Nothing is labelled 0, 'none of these'. Paint that on walls, cars and people."
        )
    how = "places" if is_by_place(model) else "frames"
    figures = errors, pairs, unknown_error, ious
    return TrainingReport(len(model.used), model.basis.frames, how, *figures, tuple(notes))


def _confusion(truth: np.ndarray, given: np.ndarray, classes: int) -> np.ndarray:
    pairs = truth.astype(int) * (classes + 1) + given
    return np.bincount(pairs, minlength=(classes + 1) ** 2).reshape(classes + 1, -1)
