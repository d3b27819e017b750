"""Whether frames can support a calibration, and if not, why."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr.calibration.levels import highest_code
from bayes_color.hdr.calibration.matches import Matches
from bayes_color.hdr.camera_model import LEVELS, CameraModel
from bayes_color.hdr.samples import PixelSamples


class TooLittleEvidence(InputError):
    """The frames may be sound, but they do not show enough of the camera to calibrate it."""


class Coverage(NamedTuple):
    """The levels that frames must reach down and up to, and the tones that one must show."""

    darkest: float
    brightest: float
    tones: int


# A camera file must cover the whole curve; a self-calibrating bracket, only its own part.
FOR_ANY_BRACKET = Coverage(64, 160, 6)
FOR_THESE_FRAMES = Coverage(160, 48, 3)

_FEW_LEVELS = "the frames show too few levels to calibrate from. Use a scene with many tones"
_NOT_ONE_SCENE = (
    "no one response explains the frames. "
    "They must show the same still scene, with the white balance locked"
)


def check_scene(samples: Sequence[PixelSamples], top_code: int, coverage: Coverage) -> None:
    """Refuse frames that are too dark, too bright or blank."""
    scale = 255 / top_code
    if min(bracket.codes.shape[2] for bracket in samples) < 64:
        raise TooLittleEvidence("the frames have too few pixels in common to calibrate from")
    highest = scale * highest_code(samples)
    if highest < coverage.brightest:
        raise TooLittleEvidence(
            f"the frames are too dark to calibrate from: they reach {highest:.0f} of 255. "
            "Add longer exposures"
        )
    lows, highs = scale * np.hstack(
        [np.percentile(bracket.codes, [1, 99], axis=2).reshape(2, -1) for bracket in samples]
    )
    is_blank = (highs - lows).max() < 24
    if lows.min() > (200 if is_blank else coverage.darkest):
        raise TooLittleEvidence(
            f"the frames are too bright to calibrate from: they start at {lows.min():.0f} of 255. "
            "Add shorter exposures"
        )
    if is_blank:
        raise TooLittleEvidence(
            "the frames are blank. Calibrate from a scene with both dark and bright parts"
        )
    if (
        max(_count_tones(frame, scale) for bracket in samples for frame in bracket.codes)
        < coverage.tones
    ):
        raise TooLittleEvidence(_FEW_LEVELS)


def _count_tones(codes: np.ndarray, scale: float) -> int:
    """How many bands of 12 levels hold a fair share of a frame's values."""
    return np.count_nonzero(
        np.bincount((codes.ravel() * scale / 12).astype(int)) > codes.size / 500
    )


def check_exposures_act(samples: Sequence[PixelSamples], top_code: int) -> None:
    """Refuse frames that do not brighten as their stated exposure grows."""
    steps = np.concatenate([np.diff(np.log(bracket.exposures)) for bracket in samples])
    rises = np.concatenate([np.diff(bracket.codes.mean(axis=(1, 2))) for bracket in samples])
    rises = rises[steps > 0.05] * 255 / top_code
    if not (steps < np.log(20)).any():
        raise TooLittleEvidence(
            "the exposures are too far apart; keep to steps of four stops or less"
        )
    if rises.sum() < 4:
        raise TooLittleEvidence(
            "the frames are equally bright although their stated exposures differ. "
            "Turn the camera's automatic exposure and gain off"
        )


def check_repeats_differ(samples: Sequence[PixelSamples]) -> None:
    """Refuse copies of one frame, which show no noise."""
    if all((bracket.codes == bracket.codes[0]).all() for bracket in samples):
        raise TooLittleEvidence("the frames are copies of one another")


def check_matches(matches: Matches) -> None:
    """Refuse brackets whose frames share too few levels to trace a curve."""
    telling = matches.high > 1.05 * matches.low + 0.5
    bands = np.unique(np.concatenate([matches.low[telling], matches.high[telling]]) // 12)
    if telling.sum() < 8 or len(bands) < max(4, 0.7 * np.ptp(bands)):
        raise TooLittleEvidence(_FEW_LEVELS)


def check_response(response: np.ndarray, misfit: float, clip_level: float) -> None:
    """Refuse a curve that misses its own matches by `misfit` levels, or that no camera has."""
    if not misfit < 2.5:
        raise TooLittleEvidence(_NOT_ONE_SCENE)
    black = float(np.interp(0, response, LEVELS))
    middle, top = np.interp([(black + clip_level) / 2, clip_level], LEVELS, response)
    # Half-way up, cameras lie between a linear and a logarithmic curve.
    if not (0.02 * top < middle < 0.65 * top and (np.diff(response) > 1e-9 * top).all()):
        raise TooLittleEvidence(
            "the stated exposures imply a response that no camera has. Check the exposure times"
        )


def check_noise(camera: CameraModel) -> None:
    """Refuse a model that has taken different scenes for noise."""
    levels = np.linspace(camera.black_level, camera.clip_level, 9)[1:-1]
    if np.median(camera.noise_in_levels(levels)) > 20:
        raise TooLittleEvidence(_NOT_ONE_SCENE)
