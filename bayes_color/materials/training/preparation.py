"""The part of training that needs no labels, and so can be kept while they change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayes_color._native.threads import fitting
from bayes_color.appearance import Backbone, load_backbone
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.labels import LabelledFrame
from bayes_color.materials.appearance import MAX_STRIDE
from bayes_color.materials.model import SiteMap
from bayes_color.materials.training.basis import DIAGONAL, MOST_FUNCTIONS, Basis, learn_basis
from bayes_color.materials.training.frames import TrainingFrame, read_frames
from bayes_color.materials.training.site import learn_site, register
from bayes_color.materials.training.views import TrainingViews, describe_frames
from bayes_color.progress import Progress, silent

Labels = Mapping[str, np.ndarray]
"""(H, W) uint8 label images, by the name of their frame."""


@dataclass(frozen=True, eq=False)
class Preparation:
    """Frames that are ready to be fitted. Fitting leaves it as it is.

    Attributes:
        shape: The height and width of the first frame.
        site: The map of a fixed camera, as yet without materials.
        views: None if there is no backbone.
        lacks_backbone: Whether the default one was wanted and could not be had.
    """

    camera: CameraModel
    shape: tuple[int, int]
    frames: list[TrainingFrame]
    site: SiteMap | None
    basis: Basis
    views: TrainingViews | None
    lacks_backbone: bool

    def relabelled(self, labels: Labels | None) -> list[TrainingFrame]:
        """Copies of the frames. Those that are named get new labels, and the rest keep theirs."""
        labels = labels or {}
        if strays := labels.keys() - {frame.name for frame in self.frames}:
            raise InputError(f"'{min(strays)}' is not among the prepared frames")
        return [frame.copy(labels.get(frame.name)) for frame in self.frames]


def prepare(
    frames: Sequence[LabelledFrame],
    camera: CameraModel,
    progress: Progress = silent,
    *,
    backbone: Backbone | str | Path | None = None,
    basis_count: int | None = None,
) -> Preparation:
    """Read frames, run the backbone on them and, if the camera is fixed, map its view.

    Args:
        backbone: One that is loaded to stride 32, or a choice for `load_backbone`.
        basis_count: The light's basis functions; by default chosen from the fitting error.
    """
    if basis_count is not None and not 1 <= basis_count <= MOST_FUNCTIONS:
        raise InputError(f"the basis count must be from 1 to {MOST_FUNCTIONS}, not {basis_count}")
    network = backbone if isinstance(backbone, Backbone) else load_backbone(backbone, MAX_STRIDE)
    if network and MAX_STRIDE not in network.strides:
        raise InputError(f"materials need a backbone that is loaded with max_stride={MAX_STRIDE}")
    with fitting():
        kept, shape = read_frames(frames, progress, keep_images=network is not None)
        site, basis = None, DIAGONAL
        if registered := register(kept):
            site = learn_site(registered, progress)
            basis = learn_basis(registered, site.colour, basis_count)
        elif (basis_count or 1) > 1:
            raise InputError(f"{basis_count} basis functions need frames from a fixed camera")
        views = describe_frames(kept, network, progress) if network else None
    for frame in kept:
        frame.image = None
    return Preparation(camera, shape, kept, site, basis, views, backbone is None and not network)
