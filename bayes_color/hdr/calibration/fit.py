"""Recovering a camera model from ordinary brackets or repeated frames."""

import logging
from collections.abc import Sequence

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr.alignment import align
from bayes_color.hdr.borders import find_borders
from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration import checks, levels
from bayes_color.hdr.calibration.channels import fit_channel_shifts
from bayes_color.hdr.calibration.matches import match_histograms, match_pixels
from bayes_color.hdr.calibration.misfit import allow_for_misfit
from bayes_color.hdr.calibration.noise import fit_noise
from bayes_color.hdr.calibration.outliers import fit_outliers
from bayes_color.hdr.calibration.response import fit_response
from bayes_color.hdr.camera_model import LEVELS, CameraModel
from bayes_color.hdr.exposure_check.check import check_exposures
from bayes_color.hdr.exposures import (
    describe_contradictions,
    errors_as_listed,
    in_order_of_brightness,
)
from bayes_color.hdr.samples import PixelSamples, pixels_of_every_brightness, take_samples
from bayes_color.progress import Progress, silent

# These bound the time. With a quarter of the pixels, some real brackets fail to calibrate.
_MOST_FRAMES, _PIXELS_OVER_ALL_FRAMES = 120, 200_000

logger = logging.getLogger(__name__)


def calibrate(brackets: Bracket | Sequence[Bracket], progress: Progress = silent) -> CameraModel:
    """Recover the response, the black and clip levels and the noise.

    Frames that all share one exposure give the noise alone, on the sRGB curve. Stated times that
    the pixels contradict are corrected, with a logged warning.

    Raises:
        InputError: the brackets cannot support a calibration. The message says why.
    """
    given = [brackets] if isinstance(brackets, Bracket) else brackets
    camera, warnings = fit_camera(given, checks.FOR_ANY_BRACKET, progress)
    for warning in dict.fromkeys(warnings):
        logger.warning("%s", warning)
    return camera


def fit_camera(
    brackets: Sequence[Bracket], coverage: checks.Coverage, progress: Progress = silent
) -> tuple[CameraModel, list[str]]:
    """The model that `calibrate` gives, and its warnings."""
    as_listed = _choose(brackets)
    brackets = list(map(in_order_of_brightness, as_listed))
    count = max(_PIXELS_OVER_ALL_FRAMES // sum(map(len, brackets)), 3000)
    samples = [_sample(bracket, count) for bracket in progress(brackets, "Aligning")]
    camera = CameraModel.srgb().replace(
        bits=levels.bits_in_use(samples),
        gain=np.median(np.concatenate([bracket.gains for bracket in samples])),
    )
    top_code = camera.top_code(samples[0].codes.dtype)
    checks.check_scene(samples, top_code, coverage)
    if all(np.ptp(np.log(bracket.exposures)) < 0.1 for bracket in samples):
        checks.check_repeats_differ(samples)
        camera = _fit_repeats(brackets, samples, camera)
        checks.check_noise(camera)
        return camera, ["The frames share one exposure, which gives the noise; the curve is sRGB's"]

    checks.check_exposures_act(samples, top_code)
    floor_code = max(levels.floor_code(samples), levels.fog_code(samples, top_code))
    clip_code, white_code = levels.clip_and_white(samples, top_code)
    camera = camera.replace(
        floor_level=floor_code * 255 / top_code,
        clip_level=round(clip_code * 255 / top_code, 3),
        white_level=round(white_code * 255 / top_code, 3),
    )
    stated = [bracket.exposures for bracket in samples]
    for match in progress([match_histograms, match_pixels, match_pixels], "Calibrating"):
        matches = match(samples, camera)
        checks.check_matches(matches)
        response, shown, misfit = fit_response(matches, stated, camera)
        # Histograms end below the shoulder, so that part of their curve is only a guess.
        top = matches.high.max() if match is match_histograms else camera.clip_level
        checks.check_response(response, misfit, top)
        camera = _with_response(camera, response)
        samples = [s._replace(exposures=e) for s, e in zip(samples, shown, strict=True)]
        camera = fit_noise(samples, camera)
    if (shifted := fit_channel_shifts(samples, camera)) is not camera:
        camera = fit_noise(samples, shifted)
    checks.check_noise(camera)
    camera = allow_for_misfit(samples, camera)

    camera, warnings = fit_outliers(samples, camera), []
    # Fusion's own test, so that both name the same frames.
    for listed, bracket in zip(as_listed, brackets, strict=True):
        errors = check_exposures(bracket, camera, find_borders(bracket)).log_errors
        warnings += describe_contradictions(listed.names, errors_as_listed(errors, bracket, listed))
    return camera, warnings


def _choose(brackets: Sequence[Bracket]) -> list[Bracket]:
    """Brackets from all through the sequence, but no more than are of use."""
    usable = [bracket for bracket in brackets if len(bracket) > 1]
    if not usable:
        raise checks.TooLittleEvidence("calibration needs a bracket of at least two frames")
    if len({bracket.stack.dtype for bracket in usable}) > 1:
        raise InputError("the brackets mix 8-bit and 16-bit frames; calibrate each kind apart")
    count = min(len(usable), _MOST_FRAMES // max(map(len, usable)))
    return [usable[round(i)] for i in np.linspace(0, len(usable) - 1, count)]


def _sample(bracket: Bracket, count: int) -> PixelSamples:
    aligned, missing, _ = align(bracket, bracket.order[len(bracket) // 2])
    return take_samples(aligned, pixels_of_every_brightness(aligned, missing == 0, count))


def _fit_repeats(
    brackets: list[Bracket], samples: list[PixelSamples], camera: CameraModel
) -> CameraModel:
    """The noise, on the sRGB curve stretched over the range that the frames use."""
    top_code = camera.top_code(samples[0].codes.dtype)
    if levels.is_limited_range(samples, top_code):
        full_range = (LEVELS - levels.VIDEO_BLACK) * 255 / (levels.VIDEO_WHITE - levels.VIDEO_BLACK)
        beyond = full_range - full_range.clip(0, 255)
        response = camera.signal(full_range) + beyond * camera.slope(full_range)
        camera = _with_response(
            camera.replace(clip_level=levels.VIDEO_WHITE - 4, white_level=levels.VIDEO_WHITE),
            response,
        )
        camera = camera.replace(floor_level=levels.floor_code(samples) * 255 / top_code)
    for _ in range(2):
        # Lamps flicker between frames, and that is not noise.
        samples = [
            s._replace(
                exposures=(b.exposures * np.exp(check_exposures(b, camera).log_errors))[b.order]
            )
            for b, s in zip(brackets, samples, strict=True)
        ]
        camera = fit_noise(samples, camera)
    return camera


def _with_response(camera: CameraModel, response: np.ndarray) -> CameraModel:
    scaled = response / np.interp(camera.clip_level, LEVELS, response)
    return camera.replace(response=[float(f"{value:.8g}") for value in scaled])
