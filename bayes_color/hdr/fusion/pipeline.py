"""A bracket to radiance and its variance."""

import logging
from dataclasses import dataclass

import numpy as np

from bayes_color.hdr.alignment import align
from bayes_color.hdr.borders import find_borders
from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration.checks import FOR_THESE_FRAMES, TooLittleEvidence
from bayes_color.hdr.calibration.fit import fit_camera
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.exposure_check.check import ExposureCheck, check_exposures
from bayes_color.hdr.exposures import (
    describe_contradictions,
    errors_as_listed,
    in_order_of_brightness,
)
from bayes_color.hdr.fusion.ghosts import remove_ghosts
from bayes_color.hdr.fusion.merging import merge
from bayes_color.hdr.fusion.subpixel import remove_subpixel_shift, shifted
from bayes_color.hdr.tables import pack_bracket
from bayes_color.progress import Progress, silent
from bayes_color.radiance import Radiance

Content = np.ndarray | Bracket | Radiance
"""A frame as it was recorded: a photo, a bracket, or radiance."""

_OTHER_CURVE = (
    "The camera's curve is a little off the model's, so the variance is larger; calibrate it"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Fusion:
    """A fused bracket, and what had to be done to it.

    Attributes:
        radiance: the result.
        exposures: (N,) the relative exposures that were used, in the bracket's order.
        shake: the largest shift, in pixels, that was taken out; 0 for a steady bracket.
        ghost_share: the share of pixels at which frames disagreed.
        warnings: what the user should know.
    """

    radiance: Radiance
    exposures: np.ndarray
    shake: float
    ghost_share: float
    warnings: tuple[str, ...]

    def describe(self) -> str:
        """A line for the user."""
        clipped = np.isinf(self.radiance.variance).any(axis=2).mean()
        shake = f"{self.shake:.1f} pixels of shake taken out" if self.shake else "steady"
        return (
            f"{len(self.exposures)} exposures, {shake}; frames disagreed at {self.ghost_share:.1%} "
            f"of pixels, and {clipped:.2%} are clipped in every exposure"
        )


def fuse(bracket: Bracket, camera: CameraModel | None = None) -> Radiance:
    """The radiance of a bracket, such that radiance * relative exposure is the camera's signal.

    Wrong exposure times are corrected, shake is taken out and ghosts are rejected. Without a
    camera model, the bracket calibrates itself. Warnings are logged.
    """
    fusion = fuse_with_report(bracket, camera)
    for warning in fusion.warnings:
        logger.warning("%s", warning)
    return fusion.radiance


def fuse_with_report(
    bracket: Bracket, camera: CameraModel | None = None, progress: Progress = silent
) -> Fusion:
    """`fuse`, returning what it found instead of logging it."""
    warnings = []
    if camera is None:
        try:
            camera, _ = fit_camera([bracket], FOR_THESE_FRAMES, progress)
        except TooLittleEvidence as error:
            camera = CameraModel.srgb()
            warnings.append(f"Assuming an sRGB camera, since {error}")
    camera.check_bits(bracket.stack)
    ordered = in_order_of_brightness(bracket)
    aligned, missing, shake, found = _aligned(ordered, camera)
    log_errors = errors_as_listed(found.log_errors, ordered, bracket)
    if ordered is not bracket or log_errors.any():
        aligned = aligned.with_exposures(bracket.exposures * np.exp(log_errors))
    frames = pack_bracket(aligned, found.camera, found.noise_scales)
    mean, variance, disputed = merge(frames)
    ghost_share = remove_ghosts(frames, found.reference, disputed, missing, mean, variance)
    if found.contradicts_camera:
        warnings.append("The bracket does not fit the camera model; calibrate this camera")
    else:
        warnings += [_OTHER_CURVE] * found.has_other_curve
        warnings += describe_contradictions(bracket.names, log_errors)
    shape = bracket.frames[0].shape
    radiance = Radiance(mean.reshape(shape), variance.reshape(shape), camera.id)
    return Fusion(radiance, aligned.exposures, shake, ghost_share, tuple(warnings))


def radiance_of(content: Content, camera: CameraModel) -> Radiance:
    """Linearise a photo or fuse a bracket. Radiance is left as it is."""
    if isinstance(content, Radiance):
        return content
    return fuse(content, camera) if isinstance(content, Bracket) else camera.linearize(content)


def warm_up() -> None:
    """Compile or load every kernel of this package, so that no frame has to wait for that."""
    frame = np.zeros((1, 1, 3), np.uint8)
    CameraModel.srgb().linearize(frame)
    fuse(Bracket([frame, frame], 1), CameraModel.srgb())
    flat = Bracket(np.zeros((2, 48, 48, 3), np.uint8), 1)
    remove_subpixel_shift(flat, pack_bracket(flat, CameraModel.srgb()), 0, 255)
    shifted(flat.stack, np.zeros((2, 2)), 255)


def _aligned(
    bracket: Bracket, camera: CameraModel
) -> tuple[Bracket, np.ndarray | None, float, ExposureCheck]:
    """What `align` gives, and the exposure check of the result."""
    borders = find_borders(bracket)
    found = check_exposures(bracket, camera, borders)
    if borders is not None or not found.is_shaken:
        return bracket, borders, 0.0, found
    # A shift of a pixel or two is far quicker to take out than to track corners.
    frames, top_code = pack_bracket(bracket, camera), camera.top_code(bracket.stack.dtype)
    if steadied := remove_subpixel_shift(bracket, frames, found.reference, top_code):
        again = check_exposures(steadied[0], camera)
        if not again.is_shaken:
            return steadied[0], None, steadied[1], again._replace(reference=found.reference)
    bracket, missing, shake = align(bracket, found.reference)
    again = check_exposures(bracket, camera, missing) if shake else found
    return bracket, missing, shake, again._replace(reference=found.reference)
