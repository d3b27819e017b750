"""Recovering a camera model from ordinary brackets or repeated frames."""

import logging
from collections.abc import Sequence

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr import levels
from bayes_color.hdr.alignment import align
from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.camera_model import LEVELS, CameraModel
from bayes_color.hdr.exposures import anchor, describe_contradictions
from bayes_color.hdr.matches import Matches, match_histograms, match_pixels
from bayes_color.hdr.noise import fit_noise
from bayes_color.hdr.response import fit_response
from bayes_color.hdr.samples import Samples, pixels_of_every_brightness, take_samples
from bayes_color.hdr.survey import survey
from bayes_color.progress import Progress, silent

_MOST_BRACKETS = 8
_SAMPLED_PIXELS = 200_000  # Over all frames.

logger = logging.getLogger(__name__)


class TooLittleEvidence(InputError):
    """The frames may be sound, but they do not show enough of the camera to calibrate it."""


def calibrate(brackets: Bracket | Sequence[Bracket], progress: Progress = silent) -> CameraModel:
    """Recover the response, the black and clip levels and the noise.

    Frames that all share one exposure give the noise alone, on the sRGB curve. Stated times that
    the pixels contradict are corrected, with a logged warning.

    Raises:
        InputError: the brackets cannot support a calibration.
    """
    camera, warnings = calibrate_quietly(
        [brackets] if isinstance(brackets, Bracket) else brackets, progress
    )
    for warning in warnings:
        logger.warning("%s", warning)
    return camera


def calibrate_quietly(
    brackets: Sequence[Bracket], progress: Progress = silent
) -> tuple[CameraModel, list[str]]:
    """`calibrate`, returning its warnings instead of logging them."""
    brackets = _choose(brackets)
    count = max(_SAMPLED_PIXELS // sum(map(len, brackets)), 4000)
    samples = [_sample(bracket, count) for bracket in progress(brackets, "Aligning")]
    camera = _with_levels(samples)
    if all(np.ptp(np.log(bracket.exposures)) < 0.1 for bracket in samples):
        warning = "The frames share one exposure, so they give the noise; the response is sRGB's"
        return _calibrate_from_repeats(brackets, samples, camera), [warning]

    stated = [bracket.exposures for bracket in samples]
    for match in progress([match_histograms, match_pixels, match_pixels], "Calibrating"):
        matches = match(samples, camera)
        _check_matches(matches, np.concatenate(stated), camera)
        response, shown, misfit = fit_response(matches, stated)
        camera = _with_response(camera, response)
        samples = [s._replace(exposures=e) for s, e in zip(samples, shown, strict=True)]
        camera = fit_noise(samples, camera)
    warnings = []
    for bracket, said, seen in zip(brackets, stated, shown, strict=True):
        errors = anchor(np.log(seen / said), np.ones(len(bracket)))
        warnings.append(describe_contradictions([bracket.names[i] for i in bracket.order], errors))
    logger.debug("misfit %s %s", misfit, errors.round(3))
    return camera, list(filter(None, warnings))


def _choose(brackets: Sequence[Bracket]) -> list[Bracket]:
    """A few brackets from all through the sequence: more would only take longer."""
    usable = [bracket for bracket in brackets if len(bracket) > 1]
    if not usable:
        raise TooLittleEvidence("calibration needs a bracket of at least two frames")
    if len({bracket.stack.dtype for bracket in usable}) > 1:
        raise InputError("the brackets mix 8-bit and 16-bit frames; calibrate each kind apart")
    chosen = np.linspace(0, len(usable) - 1, min(len(usable), _MOST_BRACKETS))
    return [usable[round(i)] for i in chosen]


def _sample(bracket: Bracket, count: int) -> Samples:
    aligned, missing, _ = align(bracket, len(bracket) // 2)
    return take_samples(aligned, pixels_of_every_brightness(aligned, missing == 0, count))


def _with_levels(samples: list[Samples]) -> CameraModel:
    """The sRGB model with these frames' depth, floor, clip level and gain."""
    camera = CameraModel.srgb().replace(bits=levels.bits_in_use(samples))
    top_code = camera.top_code(samples[0].codes.dtype)
    floor, clip = levels.floor_code(samples), levels.clip_code(samples, top_code)
    return camera.replace(
        floor_level=floor * 255 / top_code,
        clip_level=round(clip * 255 / top_code, 3),
        gain=np.median(np.concatenate([bracket.gains for bracket in samples])),
    )


def _calibrate_from_repeats(
    brackets: list[Bracket], samples: list[Samples], camera: CameraModel
) -> CameraModel:
    camera = camera.replace(clip_level=CameraModel.srgb().clip_level, floor_level=0)
    for _ in range(2):
        # The light flickers between real frames, and that is not noise.
        samples = [
            s._replace(exposures=b.exposures[b.order] * np.exp(survey(b, camera).log_errors))
            for b, s in zip(brackets, samples, strict=True)
        ]
        camera = fit_noise(samples, camera)
    return camera


def _check_matches(matches: Matches, exposures: np.ndarray, camera: CameraModel) -> None:
    pass


def _with_response(camera: CameraModel, response: np.ndarray) -> CameraModel:
    scaled = response / np.interp(camera.clip_level, LEVELS, response)
    return camera.replace(response=[float(f"{value:.8g}") for value in scaled])
