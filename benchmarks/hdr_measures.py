"""Scenes, peers and measures for the HDR benchmarks and tests."""

import cv2
import numpy as np
from scipy.special import ndtr

from bayes_color.hdr import Bracket, CameraModel, calibrate, fuse
from bayes_color.hdr.camera_model import LEVELS
from bayes_color.radiance import Radiance
from bayes_color.sim.sensor import Sensor

# 14 shutter speeds over 7 stops, as on the rig.
TIMES = np.geomspace(1 / 8000, 1 / 60, 14)


def wide_scene(shape: tuple[int, int] = (240, 320), seed: int = 0, stops: float = 11) -> np.ndarray:
    """Coloured, textured irradiance, from just under clipping in the shortest exposure down."""
    rng = np.random.default_rng(seed)

    def blobs(size: int, channels: int) -> np.ndarray:
        coarse = rng.standard_normal((shape[0] // size + 2, shape[1] // size + 2, channels))
        fine = cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
        return fine.reshape(*shape, channels)

    field = blobs(60, 1) + 0.1 * np.sign(blobs(12, 1)) + 0.03 * blobs(3, 1) + 0.1 * blobs(20, 3)
    ranks = field.argsort(axis=None).argsort().reshape(field.shape) / field.size
    return (0.85 / TIMES[0] * 2 ** (stops * (ranks - 1))).astype(np.float32)


def shoot(
    scenes: np.ndarray | list[np.ndarray],
    sensor: Sensor,
    times: np.ndarray = TIMES,
    seed: int = 1,
    gain: float = 1.0,
) -> Bracket:
    """A bracket of one scene, or of a list with a scene for each exposure."""
    rng = np.random.default_rng(seed)
    scenes = scenes if isinstance(scenes, list) else [scenes] * len(times)
    frames = [sensor.expose(s, t, gain, rng=rng) for s, t in zip(scenes, times, strict=True)]
    return Bracket(frames, times, gain)


def with_moving_objects(scene: np.ndarray, count: int) -> list[np.ndarray]:
    """The scene as a bright, a dark and a coloured block cross it."""
    height, width = scene.shape[:2]
    middle = np.median(scene)
    colours = middle * np.array([[8, 8, 8], [0.1, 0.1, 0.1], [2, 0.3, 0.5]])
    scenes = [scene.copy() for _ in range(count)]
    for k, frame in enumerate(scenes):
        for row, colour in enumerate(colours):
            y, x = (1 + 3 * row) * height // 10, k * (width - width // 8) // count
            frame[y : y + height // 6, x : x + width // 8] = colour
    return scenes


def cramer_rao_deviation(
    sensor: Sensor, irradiance: np.ndarray, times: np.ndarray = TIMES
) -> np.ndarray:
    """The least deviation of an unbiased estimate from a bracket's rounded and clipped codes.

    It is the Fisher information of each frame's exact distribution of codes, summed. Nothing
    here uses the camera model or the fusion.
    """
    top = 2**sensor.bits - 1
    edges = np.concatenate([[-np.inf], (np.arange(top) + 0.5) * 255 / top, [np.inf]])
    deviates = np.linspace(-5, 5, 201)
    chances = np.exp(-(deviates**2) / 2) / np.exp(-(deviates**2) / 2).sum()

    def code_chances(signal: float) -> np.ndarray:
        electrons = np.sqrt(signal * sensor.full_well + sensor.read_noise**2)
        levels = sensor.level(signal + deviates * electrons / sensor.full_well)
        return chances @ np.diff(ndtr((edges - levels[:, None]) / sensor.code_noise))

    # The information falls to nothing within a few percent of clipping.
    signals = np.append(np.geomspace(1e-6, 0.8, 280, endpoint=False), np.arange(0.8, 1.3, 0.004))
    information = []
    for signal in signals:
        below, above = code_chances(signal * 0.999), code_chances(signal * 1.001)
        slope = (above - below) / (0.002 * signal)
        information.append(np.sum(slope**2 / ((above + below) / 2 + 1e-300)))
    total = sum(t**2 * np.interp(irradiance * t, signals, information, right=0) for t in times)
    return 1 / np.sqrt(total)


def bands(values: np.ndarray, count: int) -> list[np.ndarray]:
    """Masks of equally populous bands of brightness, darkest first."""
    edges = np.quantile(values, np.linspace(0, 1, count + 1)[1:-1])
    numbers = np.searchsorted(edges, values)
    return [numbers == band for band in range(count)]


def robust_spread(values: np.ndarray) -> float:
    """The median absolute value, scaled to a Gaussian's deviation. Bias counts against it."""
    return float(1.4826 * np.median(np.abs(values)))


def relative_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    """RMS of estimate / truth - 1, in percent, after the best scale for each channel."""
    ratio = np.nan_to_num(estimate / truth, posinf=0)
    ratio = ratio / np.median(ratio, axis=(0, 1))
    return float(100 * np.sqrt(np.mean((ratio - 1) ** 2)))


def bound_ratios(
    estimate: np.ndarray, truth: np.ndarray, bound: np.ndarray, count: int = 11
) -> list[float]:
    """RMS error over the RMS of a bound on it, in each band of brightness."""
    return [
        np.sqrt(np.mean((estimate - truth)[b] ** 2) / np.mean(bound[b] ** 2))
        for b in bands(truth, count)
    ]


def error_spreads(radiance: Radiance, truth: np.ndarray, count: int = 11) -> list[float]:
    """The robust spread of error over predicted deviation, in each band of brightness."""
    errors = (radiance.mean - truth) / np.sqrt(radiance.variance)
    return [
        robust_spread(errors[band & np.isfinite(radiance.variance)]) for band in bands(truth, count)
    ]


def split_spreads(first: Radiance, second: Radiance, count: int = 6) -> list[float]:
    """The same for the difference of two independent results."""
    known = np.isfinite(first.variance + second.variance)
    errors = (first.mean - second.mean)[known] / np.sqrt((first.variance + second.variance)[known])
    return [robust_spread(errors[band]) for band in bands((first.mean + second.mean)[known], count)]


def odd_even_spreads(bracket: Bracket) -> list[float]:
    """`split_spreads` of a bracket's odd and even exposures, each fused with its stated times."""
    camera = calibrate(bracket)
    return split_spreads(*(fuse(bracket.select(bracket.order[i::2]), camera) for i in (0, 1)))


def left_out_repeat_spreads(repeats: Bracket) -> np.ndarray:
    """`split_spreads` of every fourth frame against the others, which also give the noise."""
    left_out = range(0, len(repeats), 4)
    rest = repeats.select([i for i in range(len(repeats)) if i not in left_out])
    camera = calibrate(rest)
    fused = fuse(rest, camera)
    return np.mean(
        [split_spreads(fused, camera.linearize(repeats.frames[i])) for i in left_out], axis=0
    )


def doubled_edges(codes: np.ndarray, frame: np.ndarray) -> float:
    """Per 1,000 pixels, the edges in predicted codes that lie where the real frame is smooth."""
    greys = [np.float32(image.mean(axis=2)) for image in (codes, frame)]
    ours, real = (np.hypot(cv2.Sobel(g, -1, 1, 0), cv2.Sobel(g, -1, 0, 1)) / 8 for g in greys)
    return float(1000 * np.mean((ours > 5) & (ours > 3 * cv2.dilate(real, np.ones((3, 3))))))


PEERS = {
    "Debevec": (cv2.createCalibrateDebevec, cv2.createMergeDebevec),
    "Robertson": (cv2.createCalibrateRobertson, cv2.createMergeRobertson),
}


def peer_response(name: str, bracket: Bracket) -> np.ndarray:
    """OpenCV's (256, 1, 3) response. Robertson's gaps, which it leaves as NaN, are filled."""
    frames = list(bracket.frames)
    if name == "Robertson":
        # It takes minutes on whole frames.
        step = max(1, round(np.sqrt(frames[0].size / 3 / 20000)))
        frames = [np.ascontiguousarray(frame[::step, ::step]) for frame in frames]
    response = PEERS[name][0]().process(frames, bracket.exposures.astype(np.float32))
    for channel in response[:, 0].T:
        known = np.isfinite(channel)
        channel[:] = np.interp(LEVELS, LEVELS[known], channel[known]) if known.any() else LEVELS
    return response


def true_response(camera: CameraModel, lowest: float = 1e-5) -> np.ndarray:
    """A camera model's response as OpenCV takes it. Debevec needs it positive."""
    signals = camera.channel_signals(LEVELS)
    return np.ascontiguousarray(np.maximum(signals, lowest).T[:, None], np.float32)


def peer_merge(name: str, bracket: Bracket, response: np.ndarray) -> np.ndarray:
    """OpenCV's radiance."""
    times = bracket.exposures.astype(np.float32)
    return PEERS[name][1]().process(list(bracket.frames), times, response)


def predicted_codes(radiance: np.ndarray, exposure: float, response: np.ndarray) -> np.ndarray:
    """The frame that a radiance and a (256, 1, 3) response predict."""
    curves = np.maximum.accumulate(response[:, 0], axis=0).T
    signal = np.nan_to_num(radiance) * exposure
    return np.dstack([np.interp(signal[..., c], curves[c], LEVELS) for c in range(3)])


def left_out_error(bracket: Bracket, left_out: int, peer: str = "") -> tuple[float, float]:
    """The mean absolute and the RMS error in codes: ours, or a peer's.

    It calibrates and fuses without one frame, then predicts that from its stated exposure.
    """
    rest = bracket.select([i for i in range(len(bracket)) if i != left_out])
    if peer:
        response, white = peer_response(peer, rest), 255
        radiance = peer_merge(peer, rest, response)
    else:
        # OpenCV's curves hold the plateau; our model has it apart.
        camera = calibrate(rest)
        radiance, response, white = (
            fuse(rest, camera).mean,
            true_response(camera, -1),
            camera.white_level,
        )
    codes = predicted_codes(radiance, bracket.exposures[left_out], response)
    miss = np.minimum(codes, white) - bracket.frames[left_out]
    return np.abs(miss).mean(), np.sqrt(np.mean(miss**2))


def left_out_errors(bracket: Bracket, left_out: int) -> np.ndarray:
    """(methods, 2) `left_out_error`: ours, then each peer's."""
    return np.array([left_out_error(bracket, left_out, peer) for peer in ("", *PEERS)])
