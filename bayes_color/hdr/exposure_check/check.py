"""The exposure check: a sample of a bracket against a camera model, before it is fused.

A few hundred pixels tell the true exposure ratios, whether noise and clipping are as modelled,
whether the camera moved, and which frame is exposed best.
"""

import math
from typing import NamedTuple

import numpy as np

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.calibration.levels import find_plateau
from bayes_color.hdr.calibration.noise import informative_pairs, robust_variances
from bayes_color.hdr.camera_model import CameraModel, factor_levels
from bayes_color.hdr.exposure_check.pairs import (
    FEWEST,
    Signals,
    banded_residuals,
    edges_moved,
    measure_steps,
    sample_signals,
)
from bayes_color.hdr.exposures import CONTRADICTION, anchor
from bayes_color.hdr.samples import spread_pixels
from bayes_color.hdr.tables import AS_MODELLED, NOISE_LEVELS, pack_bracket

# Values are sampled from each frame, up to this many in all.
_VALUES = 20_000
# The share of a step by which dark and bright values may differ before the curve is blamed.
_LEAST_MISFIT = 0.03
# The share of the range that a curve's toe takes.
_TOE = 0.1
_BAND_EDGES = factor_levels(len(NOISE_LEVELS) + 1)[1:-1]


class ExposureCheck(NamedTuple):
    """What a sample of a bracket shows.

    Attributes:
        log_errors: (N,) the log of each frame's true exposure over its stated one.
        noise_scales: the measured variance over the modelled one, at `NOISE_LEVELS`.
        camera: the model, with lower clip and white levels if clipped values show them.
        reference: the frame with the most well-exposed pixels.
        is_shaken: whether edges seem to have moved between frames.
        contradicts_camera: whether the bracket clearly comes from another camera.
        has_other_curve: whether its ratios depend on the level, which no wrong time explains.
    """

    log_errors: np.ndarray
    noise_scales: tuple[float, ...]
    camera: CameraModel
    reference: int
    is_shaken: bool
    contradicts_camera: bool
    has_other_curve: bool = False


def is_calibrated(camera: CameraModel, bracket: Bracket) -> bool:
    """Whether the model was measured, at the bracket's gain. It is then trusted more."""
    return camera != CameraModel.srgb() and np.abs(bracket.gains / camera.gain - 1).max() < 0.01


def explains(camera: CameraModel, bracket: Bracket) -> bool:
    """False if the bracket clearly contradicts the model, as another camera's would. Quick."""
    return (
        camera.has_bits_for(bracket.stack)
        and not check_exposures(bracket, camera).contradicts_camera
    )


def check_exposures(
    bracket: Bracket, camera: CameraModel, missing: np.ndarray | None = None
) -> ExposureCheck:
    """Look at a sample of the pixels, leaving out those that are marked in (H, W) `missing`."""
    if len(bracket) == 1:
        return ExposureCheck(np.zeros(1), AS_MODELLED, camera, 0, False, False)
    height, width = bracket.frames[0].shape[:2]
    pixels = spread_pixels(height, width, max(_VALUES // 3 // len(bracket), 256))
    if missing is not None and not missing.ravel()[pixels].all():
        pixels = pixels[missing.ravel()[pixels] == 0]
    frames = pack_bracket(bracket, camera)
    signals = sample_signals(frames, pixels, width)
    clear_counts = signals.clear.sum(axis=1, dtype=np.int16)

    stated_steps = np.diff(np.log(bracket.exposures[frames.order]))
    step_errors, measured = _step_errors(signals, np.exp(stated_steps, dtype=np.float32))
    is_stretched = _is_stretched(step_errors[measured], stated_steps[measured])
    is_trusted, top_code = is_calibrated(camera, bracket), camera.top_code(bracket.stack.dtype)
    misfit = 0.0
    if not is_trusted:
        step_errors, misfit = _without_curve_errors(signals, stated_steps, step_errors)
    ratios = np.exp(stated_steps + step_errors, dtype=np.float32)
    exposures = np.append(np.float32(1), np.cumprod(ratios))
    log_errors = np.append(0, np.cumsum(step_errors))
    if step_errors.any():
        weights = signals.usable / signals.variance * (exposures[:, None] / exposures.max()) ** 2
        shares = (weights / (weights.sum(axis=0) + 1e-30)).sum(axis=1, dtype=float)
        log_errors = anchor(log_errors, shares * (clear_counts > 0))

    adapted = _with_seen_clipping(signals, ratios, camera, top_code, is_trusted)
    signals = signals._replace(
        usable=signals.codes < math.ceil(adapted.clip_level * top_code / 255)
    )
    # Frames further apart show a slow drift.
    reach = min(4, len(bracket) - 1)
    far_ratios = exposures[reach:] / exposures[:-reach]
    scales = _noise_scales(signals, ratios, camera, is_trusted)
    if misfit:
        variances = camera.variance(NOISE_LEVELS, camera.gain, top_code).mean(axis=0)
        # A curve is off by most in its toe, which is a fixed part of the range.
        errors = misfit * np.sqrt(_TOE * camera.signal(NOISE_LEVELS).clip(0))
        scales = tuple((scales + errors**2 / variances).tolist())
    return ExposureCheck(
        log_errors[np.argsort(frames.order)],
        scales,
        adapted,
        reference=int(frames.order[clear_counts.argmax()]),
        is_shaken=edges_moved(signals, ratios) or edges_moved(signals, far_ratios),
        contradicts_camera=is_stretched or adapted.clip_level < 0.93 * camera.clip_level,
        has_other_curve=misfit > 0,
    )


def _with_seen_clipping(
    signals: Signals, ratios: np.ndarray, camera: CameraModel, top_code: int, is_trusted: bool
) -> CameraModel:
    """The model, with its levels lowered if values that must be clipped stay under them."""
    highest, mean = int(signals.codes.max()), signals.mean
    clipped = signals.codes[1:][mean[:-1] * ratios[:, None] > 1.25 * max(mean.max(), 0)]
    high = clipped[clipped > 0.88 * highest]
    under = np.count_nonzero(high < camera.clip_level * top_code / 255)
    # If most are not high, the brightest value is a lamp that went out, and no plateau.
    if len(high) < len(clipped) / 2 or under <= (0.03 if is_trusted else 0.002) * len(high):
        return camera
    plateau = find_plateau(high, highest, top_code) or (top_code, top_code)
    clip, white = (float(round(code * 255 / top_code)) for code in plateau)
    if not max(camera.black_level, camera.floor_level) + 2 < clip < camera.clip_level:
        return camera
    return camera.model_copy(update={"clip_level": clip, "white_level": white})


def _step_errors(signals: Signals, stated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error in the log of each ratio of neighbours, or 0; and whether it could be measured."""
    counts, ratios, precisions, gradients, preference = measure_steps(signals, stated)
    measured = counts >= FEWEST
    precision = precisions.sum(axis=1) + 1e-9
    change = gradients.sum(axis=1) / precision
    errors = np.log(ratios / stated) + change

    # The channels share one exposure, so what they differ by is the model's own error. And an
    # error well within one pixel's noise does no harm.
    discord = ((gradients - change[:, None] * precisions) ** 2 / (precisions + 1e-9)).sum(axis=1)
    uncertainty = (2 * np.sqrt(discord) + 3) / np.sqrt(precision)
    is_real = measured & (np.abs(errors) > uncertainty + 0.25 * np.sqrt(counts / precision))
    small_errors = np.count_nonzero(is_real & (np.abs(errors) < CONTRADICTION))
    if small_errors:
        # Correcting only one of a frame's two ratios would shift all the frames beyond it.
        is_real = measured & (np.abs(errors) > uncertainty)
    if small_errors > max(len(stated) / 2, 3):
        # The light flickers, so the smaller errors are real too, and would add up along the chain.
        is_real = measured.copy()
    # A bright moving object may be all that is clear, so dim pixels must prefer a large error too.
    is_real &= (np.abs(errors) <= CONTRADICTION) | (preference > 0)
    return np.where(is_real, errors, 0), measured


def _without_curve_errors(
    signals: Signals, steps: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, float]:
    """Tell a wrong curve from wrong times: a wrong time changes a ratio alike at all levels.

    Returns:
        The steps' errors that the curve does not explain, and its misfit in the log of a signal.
    """
    slopes = []
    for short in np.flatnonzero(steps + errors > 0.1):
        low, high = signals.mean[short : short + 2, signals.clear[short : short + 2].all(axis=0)]
        if len(low) >= 4 * FEWEST:
            halves = np.array_split(np.log(high / low)[np.argsort(low * high)], 2)
            slopes.append((np.median(halves[1]) - np.median(halves[0])) / (steps + errors)[short])
    if len(slopes) < 3 or abs(np.sign(slopes).mean()) < 0.75:
        return errors, 0.0
    misfit = abs(float(np.median(slopes)))
    if misfit < _LEAST_MISFIT:
        return errors, 0.0
    return errors * (np.abs(errors) > CONTRADICTION + 2 * misfit * steps), misfit


def _noise_scales(
    signals: Signals, ratios: np.ndarray, camera: CameraModel, is_trusted: bool
) -> tuple[float, ...]:
    edges = camera.signal(_BAND_EDGES).astype(np.float32)
    stride = 3 if is_trusted else 1
    residuals, groups = banded_residuals(signals, ratios, informative_pairs(ratios), edges, stride)
    counts = np.bincount(groups)
    known = np.flatnonzero(counts >= 4 * FEWEST)
    if not len(known):
        return AS_MODELLED
    errors = np.log(robust_variances(residuals, groups, rounds=3)[known])
    # One band may hold little but a moving object, which must not overrule a calibration.
    if is_trusted and counts[known] @ (np.abs(errors) > 0.7) < len(groups) / 3:
        return AS_MODELLED
    errors[np.abs(errors) < 0.1 + 6 / np.sqrt(counts[known])] = 0
    return tuple(np.exp(np.interp(np.arange(len(NOISE_LEVELS)), known, errors)))


def _is_stretched(errors: np.ndarray, steps: np.ndarray) -> bool:
    """Whether nearly all steps are off by one factor, as under a wrong curve."""
    stretches = errors[steps > 0.1] / steps[steps > 0.1]
    stretched = max((stretches > 0.1).sum(), ((stretches < -0.1) & (stretches > -0.8)).sum())
    return bool(stretched >= max(0.75 * len(stretches), 3))
