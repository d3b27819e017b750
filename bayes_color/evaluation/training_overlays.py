"""Pictures that show what a scene model makes of the frames that taught it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bayes_color.draw.overlay import draw_legend, draw_overlay, tint
from bayes_color.draw.palette import PALETTE, label_palette
from bayes_color.draw.tone_map import tone_map
from bayes_color.io.dataset import Dataset
from bayes_color.io.formats.images import write_image
from bayes_color.labels import UNLABELLED
from bayes_color.materials import SceneModel
from bayes_color.progress import Progress, silent
from bayes_color.recognition import Recognizer

_MOST_OF_EACH_KIND = 4
_SUFFIX = ".overlay.jpg"


def draw_labels(
    picture: np.ndarray, labels: np.ndarray, palette: np.ndarray = PALETTE
) -> np.ndarray:
    """A picture tinted where it is labelled."""
    drawn = np.where((labels == UNLABELLED)[..., None], picture, tint(picture, labels, palette))
    draw_legend(drawn, [("labels", (255, 255, 255))])
    return drawn


def write_training_overlays(
    scene: SceneModel, dataset: Dataset, model_file: Path, progress: Progress = silent
) -> Path:
    """Draw a few labelled and unlabelled frames beside the model file, and return their folder."""
    folder = model_file.with_name(f"{model_file.stem}_overlays")
    for stale in folder.glob(f"*{_SUFFIX}"):
        stale.unlink()
    names, recognizer = list(dataset.paths), Recognizer(scene)
    palette = label_palette(scene.classes)
    labelled = [i for i, name in enumerate(names) if dataset.has_labels(name)]
    others = [i for i, name in enumerate(names) if not dataset.has_labels(name)]
    for index in progress([*_spaced(labelled), *_spaced(others)], "Drawing overlays"):
        frame = dataset[index]
        picture = tone_map(frame.radiance)
        overlay = draw_overlay(picture, recognizer.recognize(frame.radiance), recognizer.names)
        if frame.labels is not None:
            overlay = np.hstack([draw_labels(picture, frame.labels, palette), overlay])
        write_image(folder / f"{frame.name}{_SUFFIX}", overlay)
    return folder


def _spaced(items: Sequence[int]) -> Sequence[int]:
    return items[:: max(-(-len(items) // _MOST_OF_EACH_KIND), 1)]
