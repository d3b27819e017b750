"""How each colour channel departs from the response that the three share."""

from collections.abc import Sequence

import numpy as np

from bayes_color.hdr.calibration.matches import match_pixels
from bayes_color.hdr.camera_model import CameraModel, factor_levels
from bayes_color.hdr.samples import PixelSamples

_KNOTS = factor_levels(10)
# In levels: how far a channel is expected to lie from the others, and to bend from knot to knot.
_TYPICAL_SHIFT, _TYPICAL_BEND = 5.0, 1.0
# A smaller shift is lost in the rounding of the codes.
_SMALLEST_SHIFT = 0.5
# Channels are told apart only if that leaves at most this share of the misfit.
_WORTHWHILE = 0.8


def fit_channel_shifts(samples: Sequence[PixelSamples], camera: CameraModel) -> CameraModel:
    """The camera with the shifts that make each channel's levels match across exposures.

    A channel's scale cannot be seen in a bracket. The channels are taken to agree at the top.
    """
    matches = match_pixels(samples, camera, by_channel=True)
    exposures = np.concatenate([bracket.exposures for bracket in samples])
    ratios = exposures[matches.longer] / exposures[matches.shorter]
    shifts, costs = np.zeros((3, len(_KNOTS))), np.zeros(2)
    for channel in range(3):
        own = matches.channel == channel
        if own.sum() < len(_KNOTS):
            return camera
        points = matches.low[own], matches.high[own], ratios[own], matches.error[own]
        shifts[channel], before, after = _fit_channel(camera, *points)
        costs += before, after
    if costs[1] > _WORTHWHILE * costs[0] or np.ptp(shifts, axis=0).max() < _SMALLEST_SHIFT:
        return camera
    return camera.replace(channel_shifts=shifts.round(2).tolist())


def _fit_channel(
    camera: CameraModel, low: np.ndarray, high: np.ndarray, ratios: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """One channel's shifts by robust Gauss-Newton, and the misfit before and after."""
    identity = np.eye(len(_KNOTS))
    at_low, at_high = (
        np.array([np.interp(levels, _KNOTS, row) for row in identity]).T for levels in (low, high)
    )
    bends = np.diff(identity, 2, axis=0) / _TYPICAL_BEND
    prior = identity / _TYPICAL_SHIFT**2 + bends.T @ bends
    prior[-1, -1] = 1e6
    shifts, costs = np.zeros(len(_KNOTS)), []
    for _ in range(6):
        lower, higher = low + at_low @ shifts, high + at_high @ shifts
        low_slope, high_slope = ratios * camera.slope(lower), camera.slope(higher)
        across = np.hypot(low_slope, high_slope) * errors
        misfit = (camera.signal(higher) - ratios * camera.signal(lower)) / across
        jacobian = (at_high.T * high_slope - at_low.T * low_slope) / across
        costs.append(float(np.abs(misfit).sum()))
        # Neighbouring matches share their errors, so they count for less than their number.
        weighted = jacobian / (4 * max(1.48 * np.median(np.abs(misfit)), 1) ** 2 + misfit**2)
        shifts -= np.linalg.solve(weighted @ jacobian.T + prior, weighted @ misfit + prior @ shifts)
    return shifts.clip(-30, 30), costs[0], costs[-1]
