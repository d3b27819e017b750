"""A quick look at a bracket through a camera model, before it is fused.

A thousand pixels tell the true exposure ratios, whether the noise is as modelled, whether the
camera moved, and which frame is exposed best.
"""

from typing import NamedTuple

import numpy as np

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.camera_model import CameraModel
from bayes_color.hdr.exposures import CONTRADICTION, anchor
from bayes_color.hdr.matches import signals_and_weights
from bayes_color.hdr.noise import robust_variances, telling_pairs
from bayes_color.hdr.samples import Samples, spread_pixels, take_samples
from bayes_color.hdr.tables import code_tables

NOISE_LEVELS = 255 * ((np.arange(6) + 0.5) / 6) ** 2
"""The middles of the bands in which the noise is checked."""

_PIXELS = 1024
_FEWEST = 30


class Survey(NamedTuple):
    """What a sample of a bracket shows.

    Attributes:
        log_errors: (N,) the log of each frame's true exposure over its stated one.
        noise_scales: the measured variance over the modelled one, at `NOISE_LEVELS`.
        reference: the frame with the most well-exposed pixels.
        is_shaken: whether edges seem to have moved between frames.
        is_out_of_range: whether codes use more bits than the camera model has.
        contradicts_camera: whether the bracket clearly comes from another camera.
    """

    log_errors: np.ndarray
    noise_scales: np.ndarray
    reference: int
    is_shaken: bool
    is_out_of_range: bool
    contradicts_camera: bool


class _Signals(NamedTuple):
    """(N, values) signals, their variances, and whether they are unclipped."""

    mean: np.ndarray
    variance: np.ndarray
    usable: np.ndarray


def explains(camera: CameraModel, bracket: Bracket) -> bool:
    """False if the bracket clearly contradicts the model, as another camera's would. Quick."""
    found = survey(bracket, camera)
    return not (found.is_out_of_range or (found.contradicts_camera and not found.is_shaken))


def survey(bracket: Bracket, camera: CameraModel, allowed: np.ndarray | None = None) -> Survey:
    """Look at a sample of the bracket's pixels, within the (H, W) mask if there is one."""
    height, width = bracket.frames[0].shape[:2]
    pixels = spread_pixels(height, width, _PIXELS)
    if allowed is not None and allowed.ravel()[pixels].any():
        pixels = pixels[allowed.ravel()[pixels]]
    samples = take_samples(bracket, pixels)
    signals = _signals(samples, camera)
    levels = samples.codes.reshape(len(bracket), -1) * np.float32(
        255 / camera.top_code(samples.codes.dtype)
    )
    is_out_of_range = bool(levels.max() > 255.5)
    if len(bracket) == 1:
        return Survey(np.zeros(1), np.ones(len(NOISE_LEVELS)), 0, False, is_out_of_range, False)

    stated = (samples.exposures[1:] / samples.exposures[:-1]).astype(np.float32)
    step_errors, measured = _step_errors(signals, stated)
    log_errors = np.append(0, np.cumsum(step_errors))
    exposures = samples.exposures * np.exp(log_errors)
    exposures = (exposures / exposures.max()).astype(np.float32)
    ratios = exposures[1:] / exposures[:-1]
    well_exposed = (signals.usable & (signals.mean**2 > 100 * signals.variance)).sum(axis=1)
    weights = signals.usable * exposures[:, None] ** 2 / signals.variance
    shares = (weights / (weights.sum(axis=0) + 1e-30)).sum(axis=1) * (well_exposed > 0)

    scales = _noise_scales(signals, ratios, levels)
    # Calibration saw more pixels, and at its own gain only a gross change overrules it.
    is_calibrated = camera is not CameraModel.srgb() and np.allclose(samples.gains, camera.gain)
    scales[np.abs(np.log(scales)) < (0.7 if is_calibrated else 0)] = 1

    right, below = (
        _signals(take_samples(bracket, np.minimum(pixels + step, height * width - 1)), camera).mean
        for step in (1, width)
    )
    gradient = np.sqrt((right - signals.mean) ** 2 + (below - signals.mean) ** 2)
    return Survey(
        anchor(log_errors, shares)[np.argsort(bracket.order)],
        scales,
        int(bracket.order[well_exposed.argmax()]),
        _edges_moved(signals, gradient, exposures),
        is_out_of_range,
        _has_other_curve(step_errors[measured], np.log(stated[measured]))
        or _clips_early(signals, ratios, float(camera.signal(camera.clip_level))),
    )


def _signals(samples: Samples, camera: CameraModel) -> _Signals:
    count = len(samples.codes)
    looked_up = np.array([signals_and_weights(samples, k, camera) for k in range(count)])
    mean, weight = looked_up.reshape(count, 2, -1).transpose(1, 0, 2)
    clip_code = code_tables(camera, samples.codes.dtype, samples.gains[0]).clip_code
    return _Signals(mean, 1 / weight, samples.codes.reshape(count, -1) < clip_code)


def _residuals(signals: _Signals, ratios: np.ndarray, reach: int = 1) -> tuple[np.ndarray, ...]:
    """Each frame less what a shorter one predicts, its variance, and whether both are usable."""
    mean, variance, usable = signals
    return (
        mean[reach:] - ratios[:, None] * mean[:-reach],
        variance[reach:] + ratios[:, None] ** 2 * variance[:-reach],
        usable[reach:] & usable[:-reach],
    )


def _step_errors(signals: _Signals, stated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error in the log of each ratio of neighbours, or 0; and whether it could be measured."""
    mean, variance, usable = signals
    clear = usable & (mean > 0) & (mean**2 > 64 * variance)
    # A clipped channel disturbs the others.
    clear &= np.tile(usable.reshape(len(usable), 3, -1).all(axis=1), 3)
    clear = clear[1:] & clear[:-1]
    counts = clear.sum(axis=1)
    measured = counts >= _FEWEST
    ratios = stated.copy()
    for step in np.flatnonzero(measured):
        ratios[step] = np.median(mean[step + 1][clear[step]] / mean[step][clear[step]])
    # From the median, one robust least-squares step on the best estimate of each signal.
    difference, spread, both = _residuals(signals, ratios)
    agreement = both * np.exp(-(difference**2) / (8 * spread))
    best = mean[:-1] + difference * ratios[:, None] * variance[:-1] / spread
    weights = agreement * clear / spread
    precisions, pulls = (
        (weights * best * other).reshape(len(ratios), 3, -1).sum(axis=2)
        for other in (best, difference)
    )
    precision = precisions.sum(axis=1) + 1e-9
    change = pulls.sum(axis=1) / precision
    # The channels share one exposure, so what they differ by is the model's own error.
    discord = np.sqrt(
        ((pulls - change[:, None] * precisions) ** 2 / (precisions + 1e-9)).sum(axis=1) / precision
    )
    ratios += change
    errors = np.log(ratios.clip(1e-9) / stated)

    # A bright moving object may be all that is clear, so the dim pixels must prefer the change too.
    difference, spread, _ = _residuals(signals, stated)
    as_stated = (both * np.exp(-(difference**2) / (8 * spread))).sum(axis=1)
    is_better = (np.abs(errors) < CONTRADICTION) | (agreement.sum(axis=1) > as_stated)
    # An error well within one pixel's noise does no harm, and may be the response's own.
    noise = np.sqrt(counts / precision) / ratios.clip(1e-9)
    is_significant = np.abs(errors) > noise * (
        0.25 + 3 / np.sqrt(counts + 1)
    ) + 2 * discord / ratios.clip(1e-9)
    return np.where(measured & is_significant & is_better, errors, 0), measured


def _noise_scales(signals: _Signals, ratios: np.ndarray, levels: np.ndarray) -> np.ndarray:
    difference, spread, both = _residuals(signals, ratios)
    # Near black the cut-off hides noise, and what is left says little.
    best = signals.mean[1:] - difference * signals.variance[1:] / spread
    both &= best > 3 * np.sqrt(signals.variance[1:])
    both &= telling_pairs(ratios)[:, None]
    bands = len(NOISE_LEVELS)
    if not both.any():
        return np.ones(bands)
    middle = (levels[1:] + levels[:-1])[both] / 2
    groups = np.minimum((np.sqrt(middle / 256) * bands).astype(int), bands - 1)
    scales = robust_variances(difference[both] / np.sqrt(spread[both]), groups, rounds=3)
    counts = np.bincount(groups)
    known = np.flatnonzero(counts >= 3 * _FEWEST)
    if not len(known):
        return np.ones(bands)
    errors = np.log(scales[known])
    errors[np.abs(errors) < 0.1 + 6 / np.sqrt(counts[known])] = 0
    return np.exp(np.interp(np.arange(bands), known, errors))


def _edges_moved(signals: _Signals, gradient: np.ndarray, exposures: np.ndarray) -> bool:
    """At an edge, the change between frames over the gradient is how far it moved."""
    # Frames further apart show a slow drift.
    for reach in {1, min(4, len(exposures) - 1)}:
        ratios = exposures[reach:] / exposures[:-reach]
        difference, spread, both = _residuals(signals, ratios, reach)
        steepness = (gradient[:-reach] * ratios[:, None]) ** 2
        edges = both & (steepness > 100 * spread)
        moved = edges & (difference**2 > 0.2**2 * steepness)
        counts = edges.sum(axis=1)
        if ((counts >= _FEWEST) & (moved.sum(axis=1) > 0.4 * counts)).any():
            return True
    return False


def _has_other_curve(errors: np.ndarray, steps: np.ndarray) -> bool:
    """Wrong times upset some steps, but a wrong curve stretches or shrinks nearly all."""
    stretches = errors[steps > 0.1] / steps[steps > 0.1]
    is_stretched = max((stretches > 0.1).sum(), ((stretches < -0.1) & (stretches > -0.8)).sum())
    return bool(is_stretched >= max(0.75 * len(stretches), 3))


def _clips_early(signals: _Signals, ratios: np.ndarray, clip: float) -> bool:
    """Whether values stay under the clip level where shorter exposures put them far above."""
    mean, _, usable = signals
    beyond = mean[:-1] * ratios[:, None] > 1.15 * clip
    return bool(beyond.sum() > 10 * _FEWEST and usable[1:][beyond].mean() > 0.8)
