"""Error and honesty of fusion, in simulation and on real brackets, beside OpenCV's."""

import functools
import logging
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from harness import REAL_DATA, has_real_data, print_table
from hdr_measures import (
    PEERS,
    TIMES,
    bound_ratios,
    cramer_rao_deviation,
    doubled_edges,
    error_spreads,
    left_out_errors,
    left_out_repeat_spreads,
    odd_even_spreads,
    peer_merge,
    peer_response,
    predicted_codes,
    relative_error,
    shoot,
    true_response,
    wide_scene,
    with_moving_objects,
)

from bayes_color.hdr import Bracket, calibrate, fuse, fuse_with_report
from bayes_color.io.brackets import read_bracket
from bayes_color.sim.sensor import Sensor

SCENE = wide_scene()
SENSORS = {
    "1 code of noise": Sensor(),
    "3 codes of noise": Sensor(code_noise=3),
    "black cut off at 0, 2 codes": Sensor(black=0, code_noise=2),
    "limited range": Sensor(black=16, white=235),
    "1,500 electrons": Sensor(full_well=1500, read_noise=4),
}


def span(values: Sequence[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


def bound_rows() -> Iterator[tuple]:
    for name, sensor in SENSORS.items():
        bracket, camera = shoot(SCENE, sensor), sensor.camera_model()
        bound = cramer_rao_deviation(sensor, SCENE)
        peers = [peer_merge(peer, bracket, true_response(camera)) for peer in PEERS]
        estimates = [fuse(bracket, camera).mean, *peers]
        yield name, *(span(bound_ratios(estimate, SCENE, bound)) for estimate in estimates)


def near_clipping_rows() -> Iterator[tuple]:
    """The hardest brightnesses: where the second exposure, the last but one, is about to clip."""
    levels = np.arange(0.8, 1.15, 0.01) / TIMES[1]
    scene = np.repeat(levels, 3 * 6000).reshape(len(levels), -1, 3).astype(np.float32)
    for name, sensor in SENSORS.items():
        errors = fuse(shoot(scene, sensor), sensor.camera_model()).mean - scene
        yield (
            name,
            span(np.sqrt(np.mean(errors**2, axis=(1, 2))) / cramer_rao_deviation(sensor, levels)),
        )


def self_calibrated_rows() -> Iterator[tuple]:
    brackets = {name: shoot(SCENE, sensor) for name, sensor in SENSORS.items()}
    brackets["moving objects"] = shoot(with_moving_objects(SCENE, 14), Sensor())
    for name, bracket in brackets.items():
        ours = fuse(bracket)
        peers = [peer_merge(peer, bracket, peer_response(peer, bracket)) for peer in PEERS]
        errors = [relative_error(estimate, SCENE) for estimate in (ours.mean, *peers)]
        yield name, *errors, span(error_spreads(ours, SCENE * np.median(ours.mean / SCENE)))
    camera, moving = Sensor().camera_model(), brackets["moving objects"]
    ours = fuse(moving, camera)
    peers = [peer_merge(peer, moving, true_response(camera)) for peer in PEERS]
    errors = [relative_error(estimate, SCENE) for estimate in (ours.mean, *peers)]
    yield "moving objects, all given the true response", *errors, span(error_spreads(ours, SCENE))


def spread_rows() -> Iterator[tuple]:
    for name, sensor in SENSORS.items():
        radiance = fuse(shoot(SCENE, sensor), sensor.camera_model())
        yield f"Simulated, known camera, {name}", span(error_spreads(radiance, SCENE))
    if has_real_data("real variances"):
        yield (
            "repeats, left-out frames",
            listed(left_out_repeat_spreads(read_bracket(REAL_DATA / "repeats"))),
        )
        for name in "skyline", "window", "wrong_times", "memorial":
            yield f"{name}, odd against even", listed(odd_even_spreads(real_bracket(name)))


def listed(values: Iterable[float]) -> str:
    return ", ".join(f"{value:.2f}" for value in values)


@functools.cache
def real_bracket(name: str) -> Bracket:
    bracket = read_bracket(REAL_DATA / "brackets" / name)
    return bracket.select(bracket.order)


def left_out_rows() -> Iterator[tuple]:
    # wrong_times has true times for its six shortest exposures only, so no other is left out.
    for label, name, count, last, step in (
        ("skyline", "skyline", 10, 8, 1),
        ("window", "window", 12, 10, 3),
        ("wrong_times, the six true times", "wrong_times", 6, 4, 2),
        ("wrong_times, all eleven as stated", "wrong_times", 11, 5, 2),
        ("memorial", "memorial", 16, 14, 2),
        ("handheld", "handheld", 3, 1, 1),
        ("people", "people", 3, 1, 1),
    ):
        whole = real_bracket(name)
        bracket = Bracket(whole.stack[:count, ::step, ::step], whole.exposures[:count])
        errors = np.array([left_out_errors(bracket, k) for k in range(1, last + 1)])
        means = (f"{absolute:.2f} / {rms:.2f}" for absolute, rms in errors.mean(axis=0))
        wins = (errors[:, 0] <= errors[:, 1:].min(axis=1)).sum(axis=0)
        yield label, *means, f"{wins[0]} / {wins[1]} of {len(errors)}"


def double_edge_rows() -> Iterator[tuple]:
    for name in "handheld", "people":
        bracket = real_bracket(name)
        camera = calibrate(bracket)
        response = true_response(camera)
        shifted = [frame.copy() for frame in bracket.frames]
        aligner = cv2.createAlignMTB()
        for i in 0, 2:
            greys = [cv2.cvtColor(shifted[k], cv2.COLOR_RGB2GRAY) for k in (1, i)]
            shifted[i] = aligner.shiftMat(shifted[i], aligner.calculateShift(*greys))
        aligned = Bracket(shifted, bracket.exposures)
        estimates = [fuse(bracket, camera).mean, *(peer_merge(p, aligned, response) for p in PEERS)]
        predicted = [predicted_codes(e, bracket.exposures[1], response) for e in estimates]
        yield name, *(doubled_edges(codes, bracket.frames[1]) for codes in predicted)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print_table(
        "Simulated, known camera: RMS error over the Cramer-Rao bound, in 11 bands of one stop",
        ("Camera", "Ours", *PEERS),
        bound_rows(),
    )
    print_table(
        "The same at single brightnesses, 1% apart, around the point at which a frame clips",
        ("Camera", "Ours"),
        near_clipping_rows(),
    )
    print_table(
        "Simulated, self-calibrated: RMS relative error in percent",
        ("Bracket", "Ours", *PEERS, "Our robust spread"),
        self_calibrated_rows(),
    )
    print_table(
        "Robust spread of error over predicted deviation, by band from dark to bright",
        ("Data", "Ours (OpenCV gives no variance)"),
        spread_rows(),
    )
    if has_real_data("real brackets"):
        print_table(
            "Each inner exposure left out in turn: mean absolute / RMS error in codes",
            ("Bracket", "Ours", *PEERS, "Frames on which ours is best"),
            left_out_rows(),
        )
        print_table(
            "Edges that the middle exposure lacks, per 1,000 pixels",
            ("Bracket", "Ours", *(f"AlignMTB, {peer}" for peer in PEERS)),
            double_edge_rows(),
        )
        print(f"\nwrong_times: {fuse_with_report(real_bracket('wrong_times')).warnings[0]}")
