"""Reconciling stated exposures with those that the pixels show."""

from collections.abc import Sequence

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
    shares = (errors[:, None] == errors) @ weights / weights.sum()
    if shares.max() > 0.7:
        return log_errors - errors[shares.argmax()]
    return log_errors - np.average(errors, weights=weights)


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
