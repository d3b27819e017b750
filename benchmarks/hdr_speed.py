"""Fusion, with variance and default settings, beside OpenCV's merges, which give no variance."""

from collections.abc import Iterator

import cv2
import numpy as np
from harness import REAL_DATA, has_real_data, median_ms, print_table
from hdr_measures import (
    PEERS,
    peer_merge,
    shoot,
    true_response,
    wide_scene,
    with_moving_objects,
)

from bayes_color.draw.tone_map import tone_map
from bayes_color.hdr import Bracket, CameraModel, calibrate, fuse
from bayes_color.io.brackets import read_bracket
from bayes_color.sim.sensor import Sensor


def fusion_row(name: str, bracket: Bracket, camera: CameraModel) -> tuple:
    frames, response = list(bracket.frames), true_response(camera)
    ours = median_ms(lambda: fuse(Bracket(frames, bracket.exposures), camera), 0.5)
    peers = [median_ms(lambda p=peer: peer_merge(p, bracket, response), 0.5) for peer in PEERS]
    height, width = frames[0].shape[:2]
    return name, f"{len(frames)} of {width}x{height}", ours, *peers, f"{min(peers) / ours:.1f}x"


def shaken(sensor: Sensor) -> Bracket:
    scene, rng = wide_scene((480, 640)), np.random.default_rng(0)
    moves = (np.c_[np.eye(2), rng.uniform(-0.7, 0.7, 2)] for _ in range(14))
    options = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
    return shoot([cv2.warpAffine(scene, move, (640, 480), **options) for move in moves], sensor)


def fusion_rows() -> Iterator[tuple]:
    sensor = Sensor()
    for shape in (240, 320), (480, 640), (720, 1280), (1080, 1920):
        scene = cv2.resize(wide_scene((480, 640)), shape[::-1])
        yield fusion_row("Simulated, steady", shoot(scene, sensor), sensor.camera_model())
    moving = shoot(with_moving_objects(wide_scene((480, 640)), 14), sensor)
    yield fusion_row("Simulated, objects cross 40% of it", moving, sensor.camera_model())
    yield fusion_row("Simulated, 0.7 pixels of shake", shaken(sensor), sensor.camera_model())
    if has_real_data("real brackets"):
        for name in "skyline", "window", "handheld":
            bracket = read_bracket(REAL_DATA / "brackets" / name)
            if name == "window":
                small = [
                    cv2.resize(f, (640, 480), interpolation=cv2.INTER_AREA) for f in bracket.frames
                ]
                bracket = Bracket(small, bracket.exposures)
            yield fusion_row(name, bracket, calibrate(bracket))


def hand_held_rows() -> Iterator[tuple]:
    for name in ("handheld", "people") if has_real_data("hand-held brackets") else ():
        bracket = read_bracket(REAL_DATA / "brackets" / name)
        camera, frames = calibrate(bracket), list(bracket.frames)
        merge = min(fusion_row(name, bracket, camera)[3:5])
        ours = median_ms(lambda b=bracket, c=camera: fuse(b, c), 0.5)
        peer = merge + median_ms(
            lambda f=frames: cv2.createAlignMTB().process(f, [*map(np.copy, f)]), 0.5
        )
        yield name, ours, peer, f"{peer / ours:.1f}x"


def other_rows() -> Iterator[tuple]:
    bracket = shoot(wide_scene((480, 640)), Sensor())
    frames, times = list(bracket.frames), bracket.exposures.astype("float32")
    debevec = cv2.createCalibrateDebevec()
    yield (
        "calibrate, 14 frames",
        median_ms(lambda: calibrate(bracket), 0),
        "CalibrateDebevec (70 pixels, response alone)",
        median_ms(lambda: debevec.process(frames, times), 0),
    )
    camera = CameraModel.srgb()
    table = true_response(camera)
    yield (
        "linearize",
        median_ms(lambda: camera.linearize(frames[7]), 0.3),
        "LUT, twice",
        median_ms(lambda: (cv2.LUT(frames[7], table), cv2.LUT(frames[7], table)), 0.3),
    )
    radiance, drago = fuse(bracket, camera), cv2.createTonemapDrago(2.2)
    yield (
        "tone_map",
        median_ms(lambda: tone_map(radiance), 0.3),
        "TonemapDrago",
        median_ms(lambda: drago.process(radiance.mean), 0.3),
    )


if __name__ == "__main__":
    header = "Bracket", "Frames", "fuse", *PEERS, "Against the faster"
    print_table("Fusion, in ms", header, fusion_rows())
    print_table(
        "Hand-held, in ms", ("Bracket", "fuse", "AlignMTB and a merge", "Ratio"), hand_held_rows()
    )
    print_table("At 640x480, in ms", ("Job", "Ours", "OpenCV's", "Its time"), other_rows())
