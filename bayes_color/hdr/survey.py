"""A quick look at a bracket through a camera model, before it is fused.

A few hundred pixels tell the true exposure ratios, whether noise and clipping are as modelled,
whether the camera moved, and which frame is exposed best.
"""

from typing import NamedTuple

import numpy as np

from bayes_color.hdr.bracket import Bracket
from bayes_color.hdr.camera_model import CameraModel, factor_levels
from bayes_color.hdr.exposures import CONTRADICTION, anchor
from bayes_color.hdr.levels import find_plateau
from bayes_color.hdr.noise import robust_variances, telling_pairs
from bayes_color.hdr.samples import spread_pixels
from bayes_color.hdr.tables import AS_MODELLED, NOISE_LEVELS, Frames, kernel_frames

# Values are sampled from each frame, up to this many in all.
_VALUES = 20_000
_FEWEST = 24


class Survey(NamedTuple):
    """What a sample of a bracket shows.

    Attributes:
        log_errors: (N,) the log of each frame's true exposure over its stated one.
        noise_scales: the measured variance over the modelled one, at `NOISE_LEVELS`.
        camera: the model, with lower clip and white levels if clipped values show them.
        reference: the frame with the most well-exposed pixels.
        is_shaken: whether edges seem to have moved between frames.
        contradicts_camera: whether the bracket clearly comes from another camera.
    """

    log_errors: np.ndarray
    noise_scales: tuple[float, ...]
    camera: CameraModel
    reference: int
    is_shaken: bool
    contradicts_camera: bool

    def confirms(self, camera: CameraModel) -> bool:
        """Whether the bracket can be merged as it is, through the model as it is."""
        is_modelled = self.camera is camera and self.noise_scales == AS_MODELLED
        return is_modelled and not self.is_shaken and not self.log_errors.any()


class _Signals(NamedTuple):
    """(N, 3 pixels) signals in order of exposure, their variances, and which are unclipped."""

    mean: np.ndarray
    variance: np.ndarray
    usable: np.ndarray


class _Pairs(NamedTuple):
    """Each frame less what a shorter one predicts; its variance; whether both are unclipped."""

    difference: np.ndarray
    variance: np.ndarray
    usable: np.ndarray


def explains(camera: CameraModel, bracket: Bracket) -> bool:
    """False if the bracket clearly contradicts the model, as another camera's would. Quick."""
    return camera.has_bits_for(bracket.stack) and not survey(bracket, camera).contradicts_camera


def survey(bracket: Bracket, camera: CameraModel, missing: np.ndarray | None = None) -> Survey:
    """Look at a sample of the pixels, leaving out those that are marked in (H, W) `missing`."""
    if len(bracket) == 1:
        return Survey(np.zeros(1), AS_MODELLED, camera, 0, False, False)
    height, width = bracket.frames[0].shape[:2]
    pixels = spread_pixels(height, width, max(_VALUES // 3 // len(bracket), 256))
    if missing is not None and not missing.ravel()[pixels].all():
        pixels = pixels[missing.ravel()[pixels] == 0]
    frames = kernel_frames(bracket, camera)
    codes, entries = _sample(frames, pixels)
    mean, weight = frames.signals.take(entries), frames.weights.take(entries)
    beside, under = (
        _sample(frames, np.minimum(pixels + step, height * width - 1))[1] for step in (1, width)
    )
    right, below = frames.signals.take(beside), frames.signals.take(under)
    # The clip level is yet to be checked, so the ratios keep below the brightest value. Choosing
    # values by their own noise would bias the ratios, so the strict tests are of a neighbour.
    top = min(frames.clip, mean.max())
    signals = _Signals(mean, 1 / weight, mean < 0.95 * top)
    is_clear = signals.usable & (mean * np.abs(mean) * weight > 16)
    is_clear &= (right < 0.85 * top) & (right * np.abs(right) * frames.weights.take(beside) > 64)
    clear_counts = np.count_nonzero(is_clear, axis=1)

    stated_steps = np.diff(np.log(bracket.exposures[frames.order]))
    step_errors, measured = _step_errors(signals, is_clear, np.exp(stated_steps, dtype=np.float32))
    ratios = np.exp(stated_steps + step_errors, dtype=np.float32)
    exposures = np.append(np.float32(1), np.cumprod(ratios))
    log_errors = np.append(0, np.cumsum(step_errors))
    if step_errors.any():
        weights = signals.usable * weight * (exposures[:, None] / exposures.max()) ** 2
        shares = (weights / (weights.sum(axis=0) + 1e-30)).sum(axis=1, dtype=float)
        log_errors = anchor(log_errors, shares * (clear_counts > 0))

    # Calibration saw more pixels, and at its own gain only a gross change overrules it.
    is_trusted = (
        camera != CameraModel.srgb() and np.abs(bracket.gains / camera.gain - 1).max() < 0.01
    )
    adapted = _with_seen_clipping(codes, mean, ratios, camera, is_trusted)
    signals = signals._replace(
        usable=codes < adapted.clip_level * camera.top_code(codes.dtype) / 255
    )
    neighbours = _compare(signals, ratios)

    steepness = (right - mean) ** 2 + (below - mean) ** 2
    # Frames further apart show a slow drift.
    reach = min(4, len(bracket) - 1)
    far_ratios = exposures[reach:] / exposures[:-reach]
    return Survey(
        log_errors[np.argsort(frames.order)],
        _noise_scales(signals, neighbours, ratios, camera, is_trusted),
        adapted,
        reference=int(frames.order[clear_counts.argmax()]),
        is_shaken=_edges_moved(neighbours, steepness, ratios)
        or _edges_moved(_compare(signals, far_ratios), steepness, far_ratios),
        contradicts_camera=_has_other_curve(step_errors[measured], stated_steps[measured])
        or adapted.clip_level < 0.93 * camera.clip_level,
    )


def _sample(frames: Frames, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3 pixels) codes, and their flat indices in the tables."""
    count, codes_in_table = len(frames.order), frames.signals.shape[2]
    stack = frames.narrow if frames.narrow.size else frames.wide
    codes = stack.take((3 * pixels + np.arange(3)[:, None]).ravel(), axis=1)[frames.order]
    tables = codes_in_table * (3 * frames.table_numbers[:, None] + np.arange(3))
    return codes, (codes.reshape(count, 3, -1) + tables[..., None]).reshape(count, -1)


def _with_seen_clipping(
    codes: np.ndarray,
    signals: np.ndarray,
    ratios: np.ndarray,
    camera: CameraModel,
    is_trusted: bool,
) -> CameraModel:
    """The model, with its levels lowered if values that must be clipped stay under them."""
    highest, top_code = int(codes.max()), camera.top_code(codes.dtype)
    clipped = codes[1:][signals[:-1] * ratios[:, None] > 1.25 * max(signals.max(), 0)]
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


def _compare(signals: _Signals, ratios: np.ndarray) -> _Pairs:
    """Compare frames that are as far apart as the number of their ratios implies."""
    mean, variance, usable = signals
    reach = len(mean) - len(ratios)
    return _Pairs(
        mean[reach:] - ratios[:, None] * mean[:-reach],
        variance[reach:] + ratios[:, None] ** 2 * variance[:-reach],
        usable[reach:] & usable[:-reach],
    )


def _agreement(pairs: _Pairs) -> np.ndarray:
    """From 1 down to 0 at about five deviations."""
    return pairs.usable * np.maximum(1 - pairs.difference**2 / (25 * pairs.variance), 0) ** 2


def _step_errors(
    signals: _Signals, is_clear: np.ndarray, stated: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The error in the log of each ratio of neighbours, or 0; and whether it could be measured."""
    mean, variance, usable = signals
    steps = len(stated)
    # A clipped channel disturbs the others.
    clear = is_clear & np.tile(usable.reshape(steps + 1, 3, -1).all(axis=1), 3)
    clear = clear[1:] & clear[:-1]
    counts = np.count_nonzero(clear, axis=1)
    measured = counts >= _FEWEST
    ratios = stated.copy()
    for step in np.flatnonzero(measured):
        seen = mean[step + 1][clear[step]] / mean[step][clear[step]]
        ratios[step] = np.partition(seen, len(seen) // 2)[len(seen) // 2]

    # From the median, one robust least-squares step on the best estimate of each signal.
    pairs = _compare(signals, ratios)
    agreement = _agreement(pairs)
    best = ratios[:, None] * (
        mean[:-1] + pairs.difference * ratios[:, None] * variance[:-1] / pairs.variance
    )
    weighted = agreement * clear * best / pairs.variance
    precisions, pulls = (
        (weighted * other).reshape(steps, 3, -1).sum(axis=2) for other in (best, pairs.difference)
    )
    precision = precisions.sum(axis=1) + 1e-9
    change = pulls.sum(axis=1) / precision
    errors = np.log(ratios / stated) + change

    # The channels share one exposure, so what they differ by is the model's own error. And an
    # error well within one pixel's noise does no harm.
    discord = ((pulls - change[:, None] * precisions) ** 2 / (precisions + 1e-9)).sum(axis=1)
    doubt = (2 * np.sqrt(discord) + 3) / np.sqrt(precision)
    is_real = measured & (np.abs(errors) > doubt + 0.25 * np.sqrt(counts / precision))
    small_errors = np.count_nonzero(is_real & (np.abs(errors) < CONTRADICTION))
    if small_errors:
        # Correcting only one of a frame's two ratios would shift all the frames beyond it.
        is_real = measured & (np.abs(errors) > doubt)
    if small_errors > max(steps / 2, 3):
        # The light flickers, so the smaller errors are real too, and would add up along the chain.
        is_real = measured.copy()
    if (is_large := is_real & (np.abs(errors) > CONTRADICTION)).any():
        # A bright moving object may be all that is clear, so dim pixels must prefer it too.
        as_stated = _agreement(_compare(signals, stated))
        is_real &= ~is_large | (agreement.sum(axis=1) > as_stated.sum(axis=1))
    return np.where(is_real, errors, 0), measured


def _noise_scales(
    signals: _Signals, pairs: _Pairs, ratios: np.ndarray, camera: CameraModel, is_trusted: bool
) -> tuple[float, ...]:
    some = np.s_[:, :: 3 if is_trusted else 1]
    mean, variance = signals.mean[1:][some], signals.variance[1:][some]
    difference, joint_variance, usable = (values[some] for values in pairs)
    best = mean - difference * variance / joint_variance
    # Near black the cut-off hides noise, and what is left says little.
    used = usable & (best * np.abs(best) > 9 * variance) & telling_pairs(ratios)[:, None]
    middle = (best / np.sqrt(ratios)[:, None])[used]
    edges = camera.signal(factor_levels(len(NOISE_LEVELS) + 1)[1:-1]).astype(np.float32)
    groups = (middle > edges[:, None]).sum(axis=0)
    counts = np.bincount(groups)
    known = np.flatnonzero(counts >= 4 * _FEWEST)
    if not len(known):
        return AS_MODELLED
    residuals = (difference / np.sqrt(joint_variance))[used]
    errors = np.log(robust_variances(residuals, groups, rounds=3)[known])
    # One band may hold little but a moving object, which must not overrule a calibration.
    if is_trusted and counts[known] @ (np.abs(errors) > 0.7) < len(groups) / 3:
        return AS_MODELLED
    errors[np.abs(errors) < 0.1 + 6 / np.sqrt(counts[known])] = 0
    return tuple(np.exp(np.interp(np.arange(len(NOISE_LEVELS)), known, errors)))


def _edges_moved(pairs: _Pairs, steepness: np.ndarray, ratios: np.ndarray) -> bool:
    """At an edge, the change between frames over the gradient is how far it moved."""
    steepness = steepness[: len(ratios)] * ratios[:, None] ** 2
    edges = pairs.usable & (steepness > 100 * pairs.variance)
    moved = edges & (pairs.difference**2 > 0.35**2 * steepness)
    counts = np.count_nonzero(edges, axis=1)
    return bool(((counts >= _FEWEST) & (np.count_nonzero(moved, axis=1) > 0.4 * counts)).any())


def _has_other_curve(errors: np.ndarray, steps: np.ndarray) -> bool:
    """Wrong times upset some steps, but a wrong curve stretches or shrinks nearly all."""
    stretches = errors[steps > 0.1] / steps[steps > 0.1]
    stretched = max((stretches > 0.1).sum(), ((stretches < -0.1) & (stretches > -0.8)).sum())
    return bool(stretched >= max(0.75 * len(stretches), 3))
