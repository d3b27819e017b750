"""The order in which windows are judged."""

import numpy as np

from bayes_color.appearance.pyramid import Pyramid
from bayes_color.boxes import centres_and_sides, moved_by, suppress
from bayes_color.objects.attention.contrast_table import salient_windows
from bayes_color.objects.window_evidence import LayoutEvidence, Windows

# Windows that overlap more than this are one place.
_SAME_PLACE = 0.45


def most_salient(
    pyramid: Pyramid,
    salience: np.ndarray,
    aspects: np.ndarray,
    count: int,
    taken: np.ndarray | None = None,
) -> np.ndarray:
    """(n, 4) corners of up to `count` windows, in no order, whose centres are 0 in `taken`."""
    corners, scores = salient_windows(pyramid, salience, aspects)
    if taken is not None:
        x, y = centres_and_sides(corners)[0].astype(int).T
        corners, scores = corners[taken[y, x] == 0], scores[taken[y, x] == 0]
    return corners[np.argpartition(-scores, count)[:count]] if len(scores) > count else corners


def rank_windows(windows: Windows, layout: LayoutEvidence, wanted: np.ndarray) -> np.ndarray:
    """Fit the most promising quarter of the windows to what they show, and rank them.

    Returns:
        (n, 4) corners of distinct places, the likeliest to be a wanted class first.
    """
    odds = layout.log_likelihoods(windows)[:, wanted].max(axis=1)
    best = np.argsort(-odds, kind="stable")[: -(-len(odds) // 4)]
    fitted = moved_by(windows.corners[best], layout.regressor(windows.layout[best]))
    windows = Windows(windows.pyramid, fitted)
    odds = layout.log_likelihoods(windows)[:, wanted].max(axis=1)
    order = np.argsort(-odds, kind="stable")
    corners = moved_by(fitted, layout.offsets(windows))[order]
    return corners[suppress(corners, _SAME_PLACE)]
