"""Fitting a camera's noise to the differences between neighbouring exposures."""

from collections.abc import Callable, Sequence

import numpy as np

from bayes_color.hdr.calibration.matches import compare_frames
from bayes_color.hdr.camera_model import LEVELS, CameraModel, factor_levels
from bayes_color.hdr.samples import PixelSamples

# The knots of each channel's noise factors, and the bands of level in which noise is measured.
_FACTORS, _BINS = 12, 32
# Fewer values give no usable variance.
_FEWEST_IN_BIN = 20
# The weight of a band that fusion never relies on, since `linearize` still does.
_LEAST_RELIANCE = 0.08


def robust_variances(residuals: np.ndarray, groups: np.ndarray, rounds: int) -> np.ndarray:
    """The variance of each group of residuals, numbered below 256. It should be near 1.

    Under a Gaussian window, Gaussian residuals stay Gaussian with a known, smaller variance, and
    outliers count for nothing. Each round fits the window to the last estimate.
    """
    # Sums over runs are far quicker than sums by index.
    squares = np.square(residuals, dtype=np.float32)[groups.astype(np.uint8).argsort(kind="stable")]
    counts = np.bincount(groups)
    variances, used = np.ones(len(counts)), np.flatnonzero(counts)
    starts = (np.cumsum(counts) - counts)[used]
    for _ in range(rounds):
        slopes = np.repeat((-0.5 / variances).astype(np.float32), counts)
        window = np.exp(np.maximum(slopes * squares, -40))
        inside = np.add.reduceat(window * squares, starts) / np.add.reduceat(window, starts)
        variances[used] = np.maximum(inside / np.maximum(1 - inside / variances[used], 0.1), 0.01)
    return variances


def informative_pairs(ratios: np.ndarray) -> np.ndarray:
    """Which pairs of frames, given their exposure ratios, show the errors that fusion meets.

    Two frames at one exposure hide the errors of the response. They serve if little else is there.
    """
    differ = np.abs(np.log(ratios)) > 0.2
    return differ | (differ.mean() < 0.2)


def fit_noise(samples: Sequence[PixelSamples], camera: CameraModel) -> CameraModel:
    """The camera with its noise measured. Its present noise is the first guess."""
    cells = np.concatenate([_measure_cells(bracket, camera) for bracket in samples], axis=1)
    if not cells.size:
        return camera
    measured, counts, channel, ratio, low, high, low_gain, high_gain, reliance = cells
    step = 255 / camera.top_code(samples[0].codes.dtype)
    hats, terms, rounding = [], [], np.zeros(len(measured))
    for levels, gain, share in ((low, low_gain, ratio**2), (high, high_gain, 1)):
        slope = camera.slope(levels)
        terms.append(share * np.array([gain * camera.signal(levels).clip(0), gain**2, slope**2]))
        rounding += share * (slope * step) ** 2 / 12
        hat = [np.interp(levels, factor_levels(_FACTORS), row) for row in np.eye(_FACTORS)]
        hats.append(np.vstack([np.array(hat) * (channel == c) for c in range(3)]))

    # One gain can hardly tell the three sources apart, so each starts with an equal part.
    shares = sum(terms) / measured
    start = -np.log(3 * np.percentile(shares, 80, axis=1).clip(1e-12))
    # Real noise is not quite the same in every frame. It must be right where fusion relies on it.
    precision = (_LEAST_RELIANCE + reliance) / (4 / counts + 0.1**2)
    precision[~informative_pairs(ratio)] *= 0.02

    def misfit(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sources, factors = np.exp(unknowns[:3, None]), np.exp(unknowns[3:, None])
        parts = [(sources * t, factors * h) for t, h in zip(terms, hats, strict=True)]
        slopes = np.add(*(np.vstack([t * h.sum(axis=0), h * t.sum(axis=0)]) for t, h in parts))
        modelled = np.sum(slopes[:3], axis=0) + rounding
        return np.log(measured / modelled), slopes / modelled

    unknowns = _minimise(misfit, precision, np.concatenate([start, np.zeros(3 * _FACTORS)]))
    values = [float(f"{value:.4g}") for value in np.exp(unknowns).clip(0, 1e4)]
    return camera.replace(
        shot_noise=values[0],
        read_noise=values[1],
        code_noise=values[2],
        noise_factors=np.reshape(values[3:], (3, -1)).clip(1e-4).tolist(),
    )


def _minimise(
    misfit: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    precision: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """Levenberg-Marquardt under a Cauchy loss, with the prior centred on the start."""
    prior, damping, least = _prior(), 1.0, np.inf
    unknowns = trial = start
    for _ in range(30):
        errors, slopes = misfit(trial)
        cost = precision @ np.log1p(errors**2) + (trial - start) @ prior @ (trial - start)
        if abs(least - cost) < 0.01:
            break
        damping *= 0.5 if cost < least else 8
        if cost < least:
            unknowns, least, weighted = trial, cost, slopes * precision / (1 + errors**2)
            curvature = weighted @ slopes.T + prior
            gradient = weighted @ errors - prior @ (unknowns - start)
        change = np.linalg.solve(curvature + damping * np.eye(len(start)), gradient)
        trial = unknowns + change / max(1, np.abs(change).max())
    return unknowns


def _prior() -> np.ndarray:
    """The precision of the unknowns: factors are near 1, smooth, and alike in the channels."""
    # The darkest factors lie closer together than noise can tell apart.
    stiffness = np.hypot(2, 40 / np.diff(factor_levels(_FACTORS)))
    steps = np.diff(np.eye(_FACTORS), axis=0) * stiffness[:, None]
    along = np.eye(_FACTORS) / 2 + steps.T @ steps
    precision = np.eye(3 + 3 * _FACTORS) / 2
    precision[3:, 3:] = np.kron(np.eye(3) + 2 * (np.eye(3) - 1 / 3), along)
    return precision


def _measure_cells(samples: PixelSamples, camera: CameraModel) -> np.ndarray:
    """For each pair of frames, channel and band of level, the variance of their difference.

    Returns (9, cells): that variance, the count, the channel, the exposure ratio, then the two
    levels, the two gains, and the pair's share of the precision of such a pixel.
    """
    cells = [np.empty((9, 0))]
    for a, b in samples.pairs():
        pair = compare_frames(samples, a, b, camera)
        # Bands start just above whole levels, or the darkest would hold little but equal codes.
        roots = np.sqrt(np.maximum(pair.high - 0.02, 0) / 256)
        bins = (roots * _BINS).astype(int) + _BINS * np.arange(3)[:, None]
        groups = bins[pair.unclipped]
        counts = np.bincount(groups)
        # The floor cuts the noise off, and the model is of the noise before that.
        floor_code = camera.floor_level * camera.top_code(samples.codes.dtype) / 255
        cut_off = np.bincount(groups, samples.codes[a][pair.unclipped] < floor_code + 0.5)
        good = np.flatnonzero((counts >= _FEWEST_IN_BIN) & (cut_off < 0.25 * counts))
        if not len(good):
            continue
        difference = pair.difference[pair.unclipped]
        low, high, size = (
            np.bincount(groups, values) / np.maximum(counts, 1)
            for values in (pair.low[pair.unclipped], pair.high[pair.unclipped], np.abs(difference))
        )
        size = np.maximum(size, 1e-9)
        variance = size**2 * robust_variances(difference / size[groups], groups, rounds=5)
        columns = (variance[good], counts[good], good // _BINS, pair.ratio, low[good], high[good])
        shares = _shares_of_precision(samples.exposures / samples.exposures[b], high[good], camera)
        more = samples.gains[a], samples.gains[b], shares[a] + shares[b]
        cells.append(np.array(np.broadcast_arrays(*columns, *more)))
    return np.concatenate(cells, axis=1)


def _shares_of_precision(ratios: np.ndarray, levels: np.ndarray, camera: CameraModel) -> np.ndarray:
    """(frames, n) what each frame adds to pixels that reach n levels at an exposure ratio of 1."""
    reached = np.interp(np.outer(ratios, camera.signal(levels)), camera.response, LEVELS)
    variances = camera.variance(reached, camera.gain, 255).mean(axis=0)
    precisions = (reached < camera.clip_level) * ratios[:, None] ** 2 / variances
    return precisions / (precisions.sum(axis=0) + 1e-30)
