"""A bracket to radiance and its variance."""

import logging
from dataclasses import dataclass

import numpy as np

from bayes_color.hdr.alignment import align
from bayes_color.hdr.borders import find_borders
from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration.checks import FOR_THESE_FRAMES, TooLittleEvidence
from bayes_color.hdr.calibration.fit import fit_camera
from bayes_color.hdr.calibration.noise import robust_variances
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.exposure_check.check import ExposureCheck, check_exposures, is_calibrated
from bayes_color.hdr.exposures import (
    describe_contradictions,
    errors_as_listed,
    in_order_of_brightness,
)
from bayes_color.hdr.fusion.ghosts import merge_without_ghosts
from bayes_color.hdr.fusion.merging import Merge
from bayes_color.hdr.fusion.subpixel import remove_subpixel_shift, shifted
from bayes_color.hdr.tables import pack_bracket
from bayes_color.progress import Progress, silent
from bayes_color.radiance import Radiance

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
    stated, bracket = bracket, in_order_of_brightness(bracket)
    was_reordered = bracket is not stated
    dealt = bracket
    missing, shake = find_borders(bracket), 0.0
    if is_calibrated(camera, bracket) and not was_reordered and missing is None:
        found, merge = _survey_while_merging(bracket, camera)
    else:
        found, merge = check_exposures(bracket, camera, missing), None
    if found.is_shaken and missing is None:
        bracket, missing, shake, found = _steadied(bracket, camera, found)
    log_errors = errors_as_listed(found.log_errors, dealt, stated)
    if was_reordered or log_errors.any():
        bracket = bracket.with_exposures(stated.exposures * np.exp(log_errors))
    if found.contradicts_camera:
        warnings.append("The bracket does not fit the camera model; calibrate this camera")
    else:
        warnings += [_OTHER_CURVE] * found.has_other_curve + describe_contradictions(
            bracket.names, log_errors
        )

    if merge is None:
        merge = Merge(pack_bracket(bracket, found.camera, found.noise_scales))
        merge.finish()
    ghost_share = _remove_ghosts(merge, found.reference, missing)
    shape = bracket.frames[0].shape
    radiance = Radiance(merge.mean.reshape(shape), merge.variance.reshape(shape), camera.id)
    return Fusion(radiance, bracket.exposures, shake, ghost_share, tuple(warnings))


def warm_up() -> None:
    """Compile or load every kernel of this package, so that no frame has to wait for that."""
    frame = np.zeros((1, 1, 3), np.uint8)
    CameraModel.srgb().linearize(frame)
    fuse(Bracket([frame, frame], 1), CameraModel.srgb())
    flat = Bracket(np.zeros((2, 48, 48, 3), np.uint8), 1)
    remove_subpixel_shift(flat, pack_bracket(flat, CameraModel.srgb()), 0, 255)
    shifted(flat.stack, np.zeros((2, 2)), 255)
    robust_variances(np.ones(1), np.zeros(1, np.uint8), rounds=1)


def _survey_while_merging(
    bracket: Bracket, camera: CameraModel
) -> tuple[ExposureCheck, Merge | None]:
    """Most brackets of a calibrated camera need no correction, so spare cores start at once."""
    merge = Merge(pack_bracket(bracket, camera))
    with merge:
        found = check_exposures(bracket, camera)
        if not found.confirms(camera):
            return found, None
        merge.finish()
    return found, merge


def _steadied(
    bracket: Bracket, camera: CameraModel, found: ExposureCheck
) -> tuple[Bracket, np.ndarray | None, float, ExposureCheck]:
    """What `align` gives, and a new survey. A mere tremor is far quicker to take out."""
    top_code = camera.top_code(bracket.stack.dtype)
    if steadied := remove_subpixel_shift(
        bracket, pack_bracket(bracket, camera), found.reference, top_code
    ):
        again = check_exposures(steadied[0], camera)
        if not again.is_shaken:
            return steadied[0], None, steadied[1], again._replace(reference=found.reference)
    bracket, missing, shake = align(bracket, found.reference)
    again = check_exposures(bracket, camera, missing) if shake else found
    return bracket, missing, shake, again._replace(reference=found.reference)


def _remove_ghosts(merge: Merge, reference: int, missing: np.ndarray | None) -> float:
    """Merge again where frames disagree or are missing. Returns the share that disagreed."""
    if missing is None:
        pixels = np.flatnonzero(merge.disputed)
        left_out = np.zeros(len(pixels), np.uint64)
    else:
        pixels = np.flatnonzero(merge.disputed | (missing.ravel() != 0))
        left_out = missing.take(pixels)
    merge_without_ghosts(merge.frames, reference, pixels, left_out, merge.mean, merge.variance)
    return np.count_nonzero(left_out == 0) / merge.disputed.size
