"""A bracket to radiance and its variance."""

import logging
from dataclasses import dataclass

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr.alignment import align
from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration import fit_camera
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.evidence import FOR_THESE_FRAMES, TooLittleEvidence
from bayes_color.hdr.exposures import describe_contradictions
from bayes_color.hdr.merging import merge_pixels, vote
from bayes_color.hdr.survey import NOISE_LEVELS, Survey, survey
from bayes_color.hdr.tables import code_tables
from bayes_color.progress import Progress, silent
from bayes_color.radiance import Radiance

# With fewer frames a majority means little, and would cut moving things to pieces.
_FEWEST_TO_OUTVOTE = 5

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
    stated = bracket.exposures
    found = survey(bracket, camera)
    if found.is_out_of_range:
        raise InputError(f"the frames use more than the camera model's {camera.bits} bits")
    if (
        np.diff(np.log(stated[bracket.order]) + found.log_errors[bracket.order]).min(initial=0)
        < -0.1
    ):
        # Frames were listed out of order, so the wrong ones were compared.
        bracket = bracket.with_exposures(stated * np.exp(found.log_errors))
        found = survey(bracket, camera)
    rejected, shake = np.zeros(bracket.frames[0].shape[:2], np.uint64), 0.0
    if found.is_shaken:
        bracket, rejected, shake = align(bracket, found.reference)
    if shake:
        found = survey(bracket, camera, rejected == 0)._replace(reference=found.reference)
    bracket = bracket.with_exposures(bracket.exposures * np.exp(found.log_errors))
    if found.contradicts_camera:
        warnings.append("The bracket does not fit the camera model; calibrate this camera")
    else:
        warnings += describe_contradictions(bracket.names, np.log(bracket.exposures / stated))

    radiance, ghost_share = _merge(bracket, camera, found, rejected)
    return Fusion(radiance, bracket.exposures, shake, ghost_share, tuple(warnings))


def _merge(
    bracket: Bracket, camera: CameraModel, found: Survey, rejected: np.ndarray
) -> tuple[Radiance, float]:
    """Merge every pixel, then vote on those where frames disagree and merge them again."""
    order = bracket.order
    gains, table_numbers = np.unique(bracket.gains[order], return_inverse=True)
    by_gain = [code_tables(camera, bracket.stack.dtype, gain) for gain in gains]
    scales = np.interp(by_gain[0].levels, NOISE_LEVELS, found.noise_scales).astype(np.float32)
    frames = (
        bracket.stack.reshape(len(bracket), -1),
        order,
        np.array([np.stack([t.signals, t.weights / scales], axis=-1) for t in by_gain]),
        table_numbers,
        bracket.exposures[order].astype(np.float32),
        np.float32(by_gain[0].clip_signal),
        np.float32(camera.crosstalk),
    )
    shape, masks = bracket.frames[0].shape, rejected.reshape(-1)
    mean, variance = np.empty(shape, np.float32), np.empty(shape, np.float32)
    disputed = np.empty(masks.size, bool)
    results = mean.reshape(-1, 3), variance.reshape(-1, 3), disputed
    merge_pixels(*frames, np.arange(masks.size, dtype=np.uint32), masks, *results)

    ghosts = np.flatnonzero(disputed).astype(np.uint32)
    vote(*frames, ghosts, masks, _votes(order, found.reference))
    merge_pixels(*frames, ghosts, masks, *results)
    return Radiance(mean, variance, camera.id), len(ghosts) / masks.size


def _votes(order: np.ndarray, reference: int) -> np.ndarray:
    """What each frame counts for, in order of exposure. Ties go to those near the reference."""
    place = np.flatnonzero(order == reference)[0]
    votes = 1 - 0.01 * np.abs(np.arange(len(order)) - place)
    if len(order) < _FEWEST_TO_OUTVOTE:
        votes[place] = len(order)
    return votes.astype(np.float32)
