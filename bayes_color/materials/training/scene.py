"""The steps of training, in order."""

from collections.abc import Sequence
from pathlib import Path

from bayes_color._native.threads import fitting
from bayes_color.appearance import Backbone
from bayes_color.hdr import CameraModel
from bayes_color.labels import LabelledFrame
from bayes_color.materials.model import SceneModel
from bayes_color.materials.training import validation
from bayes_color.materials.training.fitting import Fitting
from bayes_color.materials.training.preparation import Labels, Preparation, prepare
from bayes_color.materials.training.report import TrainingReport, summarise
from bayes_color.progress import Progress, silent


def train(
    frames: Sequence[LabelledFrame],
    classes: Sequence[str],
    camera: CameraModel,
    progress: Progress = silent,
    *,
    backbone: Backbone | str | Path | None = None,
    basis_count: int | None = None,
    use_site_map: bool = True,
) -> tuple[SceneModel, TrainingReport]:
    """Learn a site's materials and lights: `prepare`, and then `calibrate`.

    Args:
        frames: Their labels are (H, W) uint8: `classes` from 1, 0 for none, 255 if unpainted.
        camera: The model that gave their radiance. Other arguments are as in `prepare` and `fit`.
    """
    prepared = prepare(frames, camera, progress, backbone=backbone, basis_count=basis_count)
    return calibrate(prepared, classes, progress=progress, use_site_map=use_site_map)


def fit(
    prepared: Preparation,
    classes: Sequence[str],
    labels: Labels | None = None,
    progress: Progress = silent,
    *,
    use_site_map: bool = True,
) -> SceneModel:
    """A quick model, to look at while labelling. Its confidence is not calibrated.

    Args:
        classes: The names of ids 1, 2, ...
        labels: New labels for some of the frames.
        use_site_map: If false, a fixed camera's map helps to learn but is not kept.
    """
    with fitting():
        model = Fitting(prepared, classes, labels, use_site_map, progress, is_quick=True)
        (scene,) = (model.scene() for _ in progress([model], "Fitting"))
    return scene


def calibrate(
    prepared: Preparation,
    classes: Sequence[str],
    labels: Labels | None = None,
    progress: Progress = silent,
    *,
    use_site_map: bool = True,
) -> tuple[SceneModel, TrainingReport]:
    """The full model: as `fit`, but it also learns from unlabelled pixels, and is validated."""
    with fitting():
        model = Fitting(prepared, classes, labels, use_site_map, progress, is_quick=False)
        scene, held, flagged = validation.cross_validate(model, progress)
    return scene, summarise(model, scene, held, flagged)
