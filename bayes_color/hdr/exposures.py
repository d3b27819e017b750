"""Reconciling stated exposures with those that the pixels show."""

from collections.abc import Sequence

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.samples import spread_pixels

CONTRADICTION = 0.15
"""The error in log exposure beyond rounded shutter speeds, flicker and passing clouds."""


def in_order_of_brightness(bracket: Bracket) -> Bracket:
    """The bracket, or if frames are listed far out of place, with its exposures reassigned.

    Ratios are measured between neighbours, which must therefore be the right frames.
    """
    pixels = spread_pixels(bracket.stack.shape[1], bracket.stack.shape[2], 256)
    codes = bracket.stack.reshape(len(bracket), -1, 3).take(pixels, axis=1)
    brightness = codes.reshape(len(bracket), -1).mean(axis=1)
    listed = brightness[bracket.order] + 0.02 * brightness.max()
    if (listed >= 0.7 * np.maximum.accumulate(listed)).all():
        return bracket
    rises = np.diff(listed)[np.diff(np.log(bracket.exposures[bracket.order])) > 0.05]
    if (rises < 0).sum() > 4 * (rises > 0).sum():
        raise InputError(
            "the frames get darker as their stated exposure grows. "
            "Times must be in seconds: write 1/250 or 0.004, not 250"
        )
    ranks = np.lexsort((bracket.exposures, brightness)).argsort()
    return bracket.with_exposures(np.sort(bracket.exposures)[ranks])


def anchor(log_errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shift log exposure errors so that the largest group that agrees is at 0.

    The weights say how much each frame shows; one that shows nothing has no vote.
    """
    weights = weights + 1e-9
    agree = np.abs(log_errors[:, None] - log_errors) < CONTRADICTION
    group = agree[(agree @ ((weights > 1e-6) + weights / weights.sum())).argmax()]
    errors, weights = log_errors[group], weights[group]
    # Where most frames need no correction, they keep exactly their stated exposure.
    shares = (errors[:, None] == errors) @ weights / weights.sum()
    if shares.max() > 0.7:
        return log_errors - errors[shares.argmax()]
    return log_errors - np.average(errors, weights=weights)


def errors_as_listed(log_errors: np.ndarray, reordered: Bracket, listed: Bracket) -> np.ndarray:
    """The errors of the listed exposures, from those after `in_order_of_brightness`."""
    if reordered is listed:
        return log_errors
    return anchor(log_errors + np.log(reordered.exposures / listed.exposures), np.ones(len(listed)))


def describe_contradictions(names: Sequence[str], log_errors: np.ndarray) -> list[str]:
    """A warning if any frame's exposure was corrected by much."""
    wrong = [
        f"{name} ({error / np.log(2):+.1f} stops)"
        for name, error in zip(names, log_errors, strict=True)
        if abs(error) > CONTRADICTION
    ]
    if not wrong:
        return []
    return [f"The pixels contradict the stated exposure times. Corrected: {', '.join(wrong)}"]
