"""Whether frames can support a calibration, and if not, why."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr.camera_model import LEVELS, CameraModel
from bayes_color.hdr.levels import highest_code
from bayes_color.hdr.matches import Matches
from bayes_color.hdr.samples import Samples


class TooLittleEvidence(InputError):
    """The frames may be sound, but they do not show enough of the camera to calibrate it."""


class Coverage(NamedTuple):
    """The levels that frames must reach down and up to."""

    darkest: float
    brightest: float


FOR_ANY_BRACKET = Coverage(64, 160)
FOR_THESE_FRAMES = Coverage(160, 48)

_NOT_ONE_SCENE = (
    "no one response explains the frames. "
    "They must show the same still scene, with the white balance locked"
)


def check_scene(samples: Sequence[Samples], top_code: int, coverage: Coverage) -> None:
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
    if lows.min() > coverage.darkest:
        raise TooLittleEvidence(
            f"the frames are too bright to calibrate from: they start at {lows.min():.0f} of 255. "
            "Add shorter exposures"
        )
    if (highs - lows).max() < 24:
        raise TooLittleEvidence(
            "the frames are blank. Calibrate from a scene with both dark and bright parts"
        )


def check_exposures_act(samples: Sequence[Samples], top_code: int) -> None:
    """Refuse frames that do not brighten as their stated exposure grows."""
    steps = np.concatenate([np.diff(np.log(bracket.exposures)) for bracket in samples])
    rises = np.concatenate([np.diff(bracket.codes.mean(axis=(1, 2))) for bracket in samples])
    rises = rises[steps > 0.05] * 255 / top_code
    if (rises < -1).sum() > (rises > 1).sum():
        raise InputError(
            "the frames get darker as their stated exposure grows. "
            "Times must be in seconds: write 1/250 or 0.004, not 250"
        )
    if rises.sum() < 4:
        raise TooLittleEvidence(
            "the frames are equally bright although their stated exposures differ. "
            "Turn the camera's automatic exposure and gain off"
        )


def check_matches(matches: Matches) -> None:
    """Refuse brackets whose frames share too few levels to trace a curve."""
    telling = matches.high > 1.05 * matches.low + 0.5
    bands = np.unique(np.concatenate([matches.low[telling], matches.high[telling]]) // 12)
    if telling.sum() < 8 or len(bands) < 4:
        raise TooLittleEvidence(
            "the frames share too few levels to calibrate from. Use a scene with many tones, "
            "and exposures at most three stops apart"
        )


def check_response(response: np.ndarray, misfit: float, clip_level: float) -> None:
    """Refuse a curve that misses its own matches by `misfit` levels, or that no camera has."""
    if not misfit < 2.5:
        raise TooLittleEvidence(_NOT_ONE_SCENE)
    black = float(np.interp(0, response, LEVELS))
    middle, top = np.interp([(black + clip_level) / 2, clip_level], LEVELS, response)
    # Half-way up, cameras lie between a linear and a logarithmic curve.
    if not (0.01 * top < middle < 0.65 * top and (np.diff(response) > 1e-9 * top).all()):
        raise TooLittleEvidence(
            "the stated exposures imply a response that no camera has. Check the exposure times"
        )


def check_noise(camera: CameraModel, top_code: int) -> None:
    """Refuse a model that has taken different scenes for noise."""
    levels = np.linspace(camera.black_level, camera.clip_level, 9)[1:-1]
    deviations = np.sqrt(camera.variance(levels, camera.gain, top_code)) / camera.slope(levels)
    if np.median(deviations) > 20:
        raise TooLittleEvidence(_NOT_ONE_SCENE)
