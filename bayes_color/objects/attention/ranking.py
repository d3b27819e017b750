"""The order in which windows are classified."""

from collections.abc import Iterator

import numpy as np

from bayes_color.appearance.pyramid import Pyramid
from bayes_color.boxes import centres_and_sides, moved_by, suppress
from bayes_color.objects.attention.contrast_table import salient_windows
from bayes_color.objects.windows.evidence import LayoutEvidence, Windows

SAME_PLACE = 0.45
"""Windows that overlap by a greater IoU are one place."""


def salient_pages(
    pyramid: Pyramid,
    salience: np.ndarray,
    aspects: np.ndarray,
    count: int,
    taken: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """The corners of the `count` most salient windows, then of four times as many, and so on.

    Windows whose centres are not 0 in `taken` are left out. There is always a first page.
    """
    corners, scores = salient_windows(pyramid, salience, aspects)
    if taken is not None and taken.any():
        x, y = centres_and_sides(corners)[0].astype(int).T
        corners, scores = corners[taken[y, x] == 0], scores[taken[y, x] == 0]
    while len(scores) > count:
        yield corners[np.argpartition(-scores, count)[:count]]
        count *= 4
    yield corners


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
    return corners[suppress(corners, SAME_PLACE)]
