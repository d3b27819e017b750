"""The simulated rig with measured spectra, and frames that one material fills."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from harness import REAL_DATA, print_table
from materials_scores import Scores, percent
from measured_spectra import measured_spectra
from peers import PEERS, best_errors

from bayes_color.evaluation.measures import Confusion
from bayes_color.hdr import fuse
from bayes_color.io.dataset import Dataset
from bayes_color.labels import UNKNOWN, UNLABELLED, LabelledFrame
from bayes_color.materials import MaterialOptions, SceneModel, classify
from bayes_color.materials.training import train
from bayes_color.radiance import Radiance
from bayes_color.sim.layout import MATERIALS
from bayes_color.sim.recording import TEST_MOMENTS, TRAINING_MOMENTS, Moment, take_bracket
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site

SENSOR = Sensor()
CAMERA = SENSOR.camera_model()
FORCED = MaterialOptions(detect_unknown=False)
CROP = 64
MID_GREY = 0.18
BRACKETS, METERED = "Brackets", "One exposure"
STOPS = {METERED: 0, "Two stops over": 2, "Four stops under": -4}


@dataclass(frozen=True, eq=False)
class Shot:
    """A moment as a fused bracket and as single exposures, by the names of `STOPS`."""

    frame: LabelledFrame
    photos: dict[str, np.ndarray]
    cars: np.ndarray
    marks: np.ndarray


@functools.cache
def shots() -> tuple[list[Shot], list[Shot]]:
    """21 training moments with a few labelled patches, and five of other days, fully labelled."""
    site, rng = Site(spectra=measured_spectra()), np.random.default_rng(0)
    empty = site.render(12, overcast=True, cars=False, objects=False).materials
    marks = empty == UNKNOWN
    marks[: len(marks) // 5] = False

    def shoot(moment: Moment, labels: np.ndarray | None = None) -> Shot:
        view = site.render(moment.hour, moment.day, overcast=moment.overcast, objects=False)
        radiance = fuse(take_bracket(view.irradiance, SENSOR, rng), CAMERA)
        truth = (view.materials, view.lights) if labels is None else (labels,)
        seconds = MID_GREY / view.irradiance.mean()
        photos = {
            k: SENSOR.expose(view.irradiance, seconds * 2.0**n, rng=rng) for k, n in STOPS.items()
        }
        return Shot(
            LabelledFrame(moment.name, radiance, *truth), photos, view.materials != empty, marks
        )

    patches = site.training_patches()
    return [shoot(m, patches) for m in TRAINING_MOMENTS], [shoot(m) for m in TEST_MOMENTS]


def without_variance(radiance: Radiance) -> Radiance:
    """As if every value were exact, clipped ones included."""
    return replace(radiance, variance=np.zeros_like(radiance.variance))


def radiance_of(shot: Shot, source: str, has_variance: bool) -> Radiance:
    radiance = CAMERA.linearize(shot.photos[source]) if source in STOPS else shot.frame.radiance
    return radiance if has_variance else without_variance(radiance)


@functools.cache
def rig_scene(source: str, has_variance: bool) -> SceneModel:
    frames = [replace(s.frame, radiance=radiance_of(s, source, has_variance)) for s in shots()[0]]
    return train(frames, MATERIALS, CAMERA)[0]


def rig_row(source: str, has_variance: bool) -> tuple:
    scene, scores, cars, marks = rig_scene(source, has_variance), Scores(), [], []
    for shot in shots()[1]:
        radiance = radiance_of(shot, source, has_variance)
        found, forced = classify(scene, radiance), classify(scene, radiance, FORCED).materials
        scores.add(
            shot.frame, forced, found.materials, found.confidence, found.lights, scene.lights
        )
        cars.append(found.materials[shot.cars] == UNKNOWN)
        marks.append(found.materials[shot.marks] == UNKNOWN)
    flagged = (100 * np.concatenate(pixels).mean() for pixels in (cars, marks))
    return source + ", no variance" * (not has_variance), *scores.row(), *flagged


def rig_table() -> None:
    def rows() -> Iterator[tuple]:
        for source in (BRACKETS, *STOPS):
            yield from (rig_row(source, has_variance) for has_variance in (True, False))
        training, test = ([(s.photos[METERED], s.frame.labels) for s in part] for part in shots())
        for name, kind in PEERS.items():
            errors = vars(best_errors(kind, training, [test])[0]).values()
            yield f"Peer on one exposure: {name}", *map(percent, errors), *[""] * 4

    header = ["Input", *Scores.COLUMNS, "Cars flagged", "Road marks flagged"]
    print_table("Simulated rig: errors and flagged pixels (%)", header, rows())


def crop_errors(scene: SceneModel, frames: Sequence[LabelledFrame]) -> tuple:
    """The same pixels, labelled in the whole frame and in a crop that is a frame of its own."""
    confusions = {(pure, alone): Confusion() for pure in (True, False) for alone in (False, True)}
    for frame in frames:
        whole, radiance = classify(scene, frame.radiance, FORCED).materials, frame.radiance
        for row, column in np.ndindex(*np.array(radiance.shape) // CROP):
            crop = np.s_[row * CROP : (row + 1) * CROP, column * CROP : (column + 1) * CROP]
            shares = np.bincount(frame.labels[crop].ravel(), minlength=256) / CROP**2
            if (known := shares[1:UNLABELLED]).sum() > 0.9:
                alone = classify(
                    scene, Radiance(radiance.mean[crop], radiance.variance[crop]), FORCED
                )
                confusions[known.max() > 0.9, False].add(frame.labels[crop], whole[crop])
                confusions[known.max() > 0.9, True].add(frame.labels[crop], alone.materials)
    return tuple(percent(c.error() if c.class_errors() else np.nan) for c in confusions.values())


def crop_table() -> None:
    def rows() -> Iterator[tuple]:
        yield (
            "Simulated rig",
            *crop_errors(rig_scene(BRACKETS, True), [s.frame for s in shots()[1]]),
        )
        training, test = (Dataset(REAL_DATA / "street" / part) for part in ("train", "test"))
        yield (
            "street/test",
            *crop_errors(train(training, training.classes, training.camera)[0], test),
        )

    header = ["Set", "One material: in its frame", "alone", "Several: in its frame", "alone"]
    print_table(f"Material error on crops of {CROP}x{CROP} pixels (%)", header, rows())
