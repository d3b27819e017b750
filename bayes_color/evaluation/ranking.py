"""The precision-recall curve and average precision of candidates ranked by probability."""

import math
from collections import Counter

import numpy as np

# Steps in log odds, since a good model's probabilities crowd near 0 and 1.
_LEVELS_A_LOGIT = 100
_LEAST_PROBABILITY = 1e-9
_RECALL_STEPS = 100

Ranking = Counter[tuple[int, bool]]
"""How many candidates there are of each `level_of` probability, right (True) and false."""


def level_of(probability: float) -> int:
    """A probability as one of about 4,000 levels, so that any number of them fit in a `Ranking`."""
    clipped = min(max(float(probability), _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
    return round(_LEVELS_A_LOGIT * math.log(clipped / (1 - clipped)))


def average_precision(ranking: Ranking, labelled: int) -> float | None:
    """The sum of each step in recall times the precision there, with no interpolation.

    Recall is a share of all `labelled` objects, whether or not they have a candidate. None if
    there are none.
    """
    if not labelled:
        return None
    _, right, precision = _sweep(ranking)
    return float(np.diff(right, prepend=0) @ precision / labelled)


def precision_recall_curve(ranking: Ranking, labelled: int) -> dict[str, list[float]] | None:
    """The ``probability``, ``precision`` and ``recall`` of falling thresholds.

    It keeps the first threshold in each hundredth of recall, and the lowest of all. None if
    nothing is `labelled`.
    """
    if not labelled:
        return None
    levels, right, precision = _sweep(ranking)
    is_kept = np.diff(_RECALL_STEPS * right // labelled, prepend=-1) > 0
    is_kept[-1:] = True
    columns = {
        "probability": 1 / (1 + np.exp(-levels / _LEVELS_A_LOGIT)),
        "precision": precision,
        "recall": right / labelled,
    }
    return {key: values[is_kept].round(6).tolist() for key, values in columns.items()}


def _sweep(ranking: Ranking) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each level from the highest, the right candidates at or above it, and their precision."""
    levels = sorted({level for level, _ in ranking}, reverse=True)
    right, false = (
        np.cumsum([ranking[level, is_right] for level in levels], dtype=np.int64)
        for is_right in (True, False)
    )
    return np.array(levels), right, right / (right + false)
