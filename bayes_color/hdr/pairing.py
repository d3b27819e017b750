"""What thumbnails tell of a bracket: whether its frames show one scene, and how far apart."""

import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr.camera_model import CameraModel

# Thumbnails this small ignore noise and a hand's shake.
_SIZE = 64, 48
# Neighbouring exposures of one scene correlate by more, even when hand-held.
_SAME_SCENE = 0.4
# A frame that is nearly all black or white, by this spread of levels, matches nothing.
_LEAST_SPREAD = 24
# The levels that are clear of noise and of the shoulder, and the values that a ratio needs.
_WELL_EXPOSED, _FEWEST = (20, 235), 20


def find_mismatches(
    frames: Sequence[np.ndarray], names: Sequence[str]
) -> Iterator[tuple[str, bool]]:
    """A sentence on each frame that does not match the rest, and whether it is upside down."""
    if min(frames[0].shape[:2]) < 2 * _SIZE[1]:
        return
    greys = sorted(zip(_thumbnails(frames), names, strict=True), key=lambda pair: pair[0].mean())
    greys = [(grey.mean(axis=2), name) for grey, name in greys]
    greys = [
        (grey, name)
        for grey, name in greys
        if np.ptp(np.percentile(grey, (10, 90))) > _LEAST_SPREAD
    ]
    for index, (grey, name) in enumerate(greys):
        near = [other for other, _ in greys[max(index - 2, 0) : index + 3] if other is not grey]
        if near and max(_correlation(grey, other) for other in near) < _SAME_SCENE:
            is_turned = max(_correlation(grey[::-1, ::-1], other) for other in near) > 0.8
            fault = "is upside down beside" if is_turned else "shows another scene than"
            yield f"{name} {fault} the other frames; mend it, or move it away", is_turned


def estimate_exposures(frames: Sequence[np.ndarray]) -> np.ndarray:
    """(N,) exposures on the sRGB curve, with 1 for the middle one."""
    small = _thumbnails(frames)
    order = np.argsort(small.mean(axis=(1, 2, 3)), kind="stable")
    logs = np.zeros(len(frames))
    for short, long in itertools.pairwise(order):
        pair = small[[short, long]]
        pair = pair[:, ((pair > 0) & (pair < _WELL_EXPOSED[1])).all(axis=0)]
        # In a very dark frame, the brightest values must do.
        pair = pair[:, pair[0] >= min([_WELL_EXPOSED[0], *np.sort(pair[0])[-_FEWEST:]])]
        if pair.shape[1] < _FEWEST:
            raise InputError("its frames have too few tones in common to estimate their times")
        low, high = CameraModel.srgb().signal(pair)
        logs[long] = logs[short] + np.median(np.log(high / low))
    return np.exp(logs - logs[order[len(order) // 2]])


def _thumbnails(frames: Sequence[np.ndarray]) -> np.ndarray:
    """(N, h, w, 3) levels."""
    step = max(min(frames[0].shape[:2]) // (4 * _SIZE[1]), 1)
    small = [cv2.resize(f[::step, ::step], _SIZE, interpolation=cv2.INTER_AREA) for f in frames]
    return np.array(small) * (255 / np.iinfo(frames[0].dtype).max)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])
