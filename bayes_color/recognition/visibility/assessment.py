"""What can be seen of the scene in one frame: through a veil, and past a cover."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials import SceneLabels, SceneModel
from bayes_color.radiance import Radiance
from bayes_color.recognition.visibility import occlusion
from bayes_color.recognition.visibility.thumbnail import Thumbnail
from bayes_color.recognition.visibility.veil import estimate_veil, remove_veil

VEIL_NOTE = "a veil of haze or glare was removed"
OPAQUE_NOTE = "part of the view is lost in haze or glare"
COVER_NOTE = "part of the lens seems covered"


@dataclass(frozen=True, eq=False)
class Visibility:
    """A frame made ready for the scene model.

    Attributes:
        radiance: The frame without its veil; the same object if it had none.
        covered: (H, W) bool: where the lens seems covered. None if nowhere.
        opaque: (H, W) bool: where the veil lets too little through. None if nowhere.
        notes: For the user. Their wording is fixed, so that they can be counted.
    """

    radiance: Radiance
    covered: np.ndarray | None = None
    opaque: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def applied_to(self, labels: SceneLabels) -> SceneLabels:
        """The labels with "cannot tell" in the hidden parts, and with the notes."""
        if not self.notes:
            return labels
        hidden = np.zeros(labels.materials.shape, bool)
        if self.opaque is not None:
            # A dark obstacle sends little light through a veil, and should still be marked.
            hidden |= self.opaque & (labels.materials != UNKNOWN)
        if self.covered is not None:
            hidden |= self.covered
        mask = hidden * np.uint8(UNLABELLED)
        return replace(
            labels,
            materials=labels.materials | mask,
            confidence=labels.confidence & ~mask,
            notes=(*labels.notes, *self.notes),
        )


def assess_visibility(
    radiance: Radiance, usual_dark: float, site_map: occlusion.Structure | None = None
) -> Visibility | None:
    """Remove a frame's veil and find its hidden parts. Returns None if it shows no scene at all.

    Args:
        usual_dark: The site's `veil.dark_level`.
        site_map: The `map_structure` of the map that the frame matches. The match shows that the
            scene is there, so only a partial cover is looked for.
    """
    thumbnail = Thumbnail(radiance.mean)
    if not thumbnail.is_measurable:
        return Visibility(radiance)
    structure = occlusion.measure_structure(thumbnail)
    covers, veil = occlusion.find_covers(thumbnail, structure, site_map), None
    if site_map is None:
        if occlusion.shows_no_scene(thumbnail, structure, usual_dark):
            return None
        veil = estimate_veil(thumbnail, usual_dark, covers, occlusion.has_lines(structure))
        if veil and veil.opaque.all():
            return None
    covered = _enlarged(covers, radiance.shape)
    opaque = _enlarged(veil.opaque, radiance.shape) if veil else None
    findings = {VEIL_NOTE: veil, OPAQUE_NOTE: opaque, COVER_NOTE: covered}
    notes = tuple(note for note, finding in findings.items() if finding is not None)
    return Visibility(remove_veil(radiance, veil) if veil else radiance, covered, opaque, notes)


def map_structure(scene: SceneModel) -> occlusion.Structure | None:
    """The lines of a fixed camera's view, or None if the scene has no site map."""
    if scene.site_map is None:
        return None
    picture = np.ascontiguousarray(np.exp(np.moveaxis(scene.site_map.colour, 0, 2)), np.float32)
    full_size = cv2.resize(picture, (max(scene.shape[1], 2), max(scene.shape[0], 2)))
    return occlusion.measure_structure(Thumbnail(full_size))


def warm_up() -> None:
    """Load every kernel that `assess_visibility` can need, by showing it a frame with glare."""
    y, x = np.mgrid[:96, :128]
    grey = 0.1 * ((x + y) % 5 > 1) * (y > 48) + 1 / (1 + (np.hypot(x - 64, y) / 64) ** 2)
    estimate_veil(Thumbnail(np.dstack([grey] * 3).astype(np.float32)), 0.0, None, True)


def _enlarged(mask: np.ndarray | None, shape: tuple[int, int]) -> np.ndarray | None:
    if mask is None or not mask.any():
        return None
    return cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)
