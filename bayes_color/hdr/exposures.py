"""Reconciling stated exposures with those that the pixels show."""

import numpy as np

CONTRADICTION = 0.15
"""The error in log exposure beyond rounded shutter speeds, flicker and passing clouds."""


def anchor(log_errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pixels give only ratios. Shift the errors so that the largest group that agrees has none.

    The weights say how much each frame shows; one that shows nothing has no vote.
    """
    weights = weights + 1e-9
    agree = np.abs(log_errors[:, None] - log_errors) < CONTRADICTION
    group = agree[(agree @ ((weights > 1e-6) + weights / weights.sum())).argmax()]
    errors, weights = log_errors[group], weights[group]
    # Where most frames need no correction, they keep exactly their stated exposure.
    if np.mean(errors == np.median(errors)) > 0.5:
        return log_errors - np.median(errors)
    return log_errors - np.average(errors, weights=weights)


def describe_contradictions(names: list[str], log_errors: np.ndarray) -> str:
    """What to tell the user of frames whose exposure was corrected by much; else nothing."""
    wrong = [
        f"{name} ({error / np.log(2):+.1f} stops)"
        for name, error in zip(names, log_errors, strict=True)
        if abs(error) > CONTRADICTION
    ]
    if not wrong:
        return ""
    return f"The pixels contradict the stated exposure times. Corrected: {', '.join(wrong)}"
