"""Objects taught from boxes, on drawn frames whose truth is exact."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pytest

from bayes_color.boxes import Boxes, corners_of, match_boxes
from bayes_color.errors import InputError
from bayes_color.io import load_objects, save_objects
from bayes_color.objects import ObjectFinder, Search
from bayes_color.objects.acquisition import acquire, acquire_object
from bayes_color.objects.acquisition.frames import MAX_FRAMES
from bayes_color.objects.colour.chroma import chromaticity
from bayes_color.radiance import Radiance


@pytest.fixture(scope="module")
def finder(taught_yard):
    return ObjectFinder(taught_yard[0])


def matches(found, frame):
    boxes = corners_of([detection.box for detection in found.detections])
    return match_boxes(boxes, [d.label for d in found.detections], frame.boxes, 0)


def f1(finder, frames):
    found = np.concatenate([matches(finder.find(frame.radiance), frame) for frame in frames])
    return 2 * (found >= 0).sum() / (len(found) + sum(len(frame.boxes) for frame in frames))


def test_new_frames_are_as_good_as_the_report_says(yard, taught_yard, finder):
    total = taught_yard[1].total
    assert total.found + total.missed == 48 and total.f1 > 0.85
    assert f1(finder, yard.frames(range(100, 115))) > 0.9


def test_with_the_backbone_a_saved_file_needs_nothing_else(yard, backbone, tmp_path):
    database, _ = acquire(yard.frames(range(6)), yard.classes, yard.camera, backbone)
    save_objects(tmp_path / "objects.yaml", database)
    finder = ObjectFinder(load_objects(tmp_path / "objects.yaml"))
    assert finder.database == database and finder.model.backbone.digest == backbone.digest
    assert f1(finder, yard.frames(range(100, 115))) > 0.9


def test_the_ground_in_a_box_is_no_patch_and_frames_are_no_lights(studio, taught_yard):
    database = taught_yard[0]
    assert len(database.illuminants) <= 5 and not {*database.illuminants} & {"0000", "0001"}
    (ball,) = database.objects[1].patches
    lit = np.multiply(studio.paints["green"], [*studio.lights.values()])
    seen = np.array([vertex[:2] for vertex in ball.vertices.values()])
    assert seen.mean(axis=0) == pytest.approx(chromaticity(lit).mean(axis=0), abs=0.04)


@pytest.mark.parametrize("height", [12, 20, 100])
def test_small_and_large(yard, finder, height):
    frame = yard.frame(50, [(1, 80, 120, height), (2, 220, 110, height)])[1]
    assert sorted(matches(finder.find(frame.radiance), frame)) == [0, 1]


def test_copies_that_overlap_are_found_apart_once_taught_so(yard):
    def pairs(seed):
        rng = np.random.default_rng(seed)
        height = rng.uniform(25, 50)
        dx, dy = rng.choice([-1, 1]) * height, rng.uniform(-0.25, 0.25) * height
        cones = [(1, 80, 110, height), (1, 80 + 0.45 * dx, 110 + dy, height)]
        balls = [(2, 220, 110, height), (2, 220 + 0.75 * dx, 110 + dy, height)]
        return yard.frame(seed, cones + balls)[1]

    taught = [*yard.frames(range(6)), *map(pairs, range(6, 12))]
    finder = ObjectFinder(acquire(taught, yard.classes, yard.camera, "none")[0])
    # One box for each pair would give 0.67 at most.
    assert f1(finder, [pairs(seed) for seed in range(50, 60)]) > 0.85


def test_a_crowd_larger_than_any_that_was_taught(yard, finder):
    things = [(1 + i % 2, 25 + 45 * (i % 14), 30 + 45 * (i // 14), 26) for i in range(140)]
    assert f1(finder, [yard.frame(52, things, (480, 640))[1]]) > 0.95


def test_a_small_object_before_a_large_one(yard):
    things = [[(2, 140 + 9 * i, 120, 150), (1, 120 + 14 * i, 110, 36)] for i in range(7)]
    *taught, frame = (yard.frame(seed, own)[1] for seed, own in enumerate(things))
    found = ObjectFinder(acquire(taught, yard.classes, yard.camera, "none")[0]).find(frame.radiance)
    assert sorted(matches(found, frame)) == [0, 1]
    assert all(d.area == (found.labels == d.label).sum() > 100 for d in found.detections)


def test_all_bad_frames_are_named_at_once(yard):
    frames = yard.frames(range(3))
    frames[0] = replace(frames[0], boxes=Boxes([[400, 0, 420, 20]], [1]))
    frames[2] = replace(frames[2], boxes=Boxes([[0, 0, 20, 20]], [7]))
    with pytest.raises(InputError, match=r"0000 has a box outside.*0002 has the label 7"):
        acquire(frames, yard.classes, yard.camera, "none")


def test_masks_are_the_objects_pixels(yard, finder):
    found = finder.find(yard.frame(53, [(2, 100, 100, 50)])[1].radiance)
    (ball,) = found.detections
    y, x = np.indices(found.labels.shape) + 0.5
    truth, mask = np.hypot(x - 100, y - 100) < 25, found.labels == ball.label
    assert (truth & mask).sum() / (truth | mask).sum() > 0.85
    left, top, width, height = ball.box
    assert (mask[top : top + height, left : left + width] == ball.mask).all()
    assert ball.area == mask.sum() and mask[ball.attention_point[::-1]]


def test_where_and_the_best_judge_fewer_candidates(yard, finder):
    radiance = yard.frame(100)[1].radiance
    everything, best = finder.find(radiance), finder.find(radiance, Search(n_best=1))
    assert best.detections == everything.detections[:1] and best.candidates_classified == 1
    balls = finder.find(radiance, Search(where="ball"))
    assert {d.box for d in balls.detections} == {
        d.box for d in everything.detections if d.name == "ball"
    }
    assert balls.candidates_classified < everything.candidates_classified


def test_the_environment_the_mask_and_the_floor(yard, finder):
    radiance = yard.frame(54, [(1, 80, 120, 40), (2, 220, 110, 40)])[1].radiance
    left = np.indices(radiance.shape)[1] < 160

    def names(**options):
        return sorted(d.name for d in finder.find(radiance, Search(**options)).detections)

    assert names(illuminants="light_1") == ["ball", "cone"]
    assert names(objects="ball") == ["ball"] and names(mask=left) == ["cone"]
    assert names(mask=left & False) == [] == names(min_probability=1)
    rejected = finder.find(radiance, Search(min_probability=1)).rejected
    assert {d.name for d in rejected if d.probability > 0.5} == {"ball", "cone"}


def test_an_edited_file_renames_reorders_and_deletes(yard, taught_yard, tmp_path):
    database, path = taught_yard[0], tmp_path / "objects.yaml"
    radiance = yard.frame(54, [(1, 80, 120, 40), (2, 220, 110, 40)])[1].radiance
    cone, ball = database.objects
    for objects, expected in (
        ((ball, cone), {("sphere", 1, True), ("cone", 2, False)}),
        ((ball.model_copy(update={"patches": ()}),), {("sphere", 1, True)}),
        ((cone.model_copy(update={"threshold": 1.0}), ball), {("sphere", 2, True)}),
    ):
        save_objects(path, database.model_copy(update={"objects": objects}))
        edited = path.read_text().replace("name: ball", "name: sphere").replace("\n", "\r\n")
        path.write_bytes(edited.encode())
        found = ObjectFinder(load_objects(path)).find(radiance).detections
        assert {(d.name, d.label, d.centroid[0] > 160) for d in found} == expected


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("learned_as: 2", "learned_as: 1"), "the same learned_as"),
        (lambda text: text.replace("learned_as: 2", "learned_as: 3"), "at most 2"),
        (lambda text: text.partition("learned: |")[0] + "# end", "no entry 'learned'"),
        (lambda text: text[:-9000] + text[-9000:-8000].swapcase() + text[-8000:], "damaged"),
        (lambda text: text[: len(text) // 2], "cut short"),
    ],
)
def test_a_damaged_file_is_named(taught_yard, tmp_path, edit, message):
    path = tmp_path / "objects.yaml"
    save_objects(path, taught_yard[0])
    path.write_text(edit(path.read_text()))
    with pytest.raises(InputError, match=f"objects.yaml.*{message}"):
        load_objects(path)


def test_an_object_from_a_backdrop_shot_joins_those_from_boxes(yard, studio, taught_yard):
    shot, empty = (studio.shoot(things) for things in ([("flag", (100, 80, 90, 60))], []))
    database, _ = acquire_object(taught_yard[0], shot, empty, "flag", "noon")
    mean = shot.mean.copy()
    mean[:, 220:] = yard.frame(55, [(1, 270, 120, 40)])[1].radiance.mean[:, 220:]
    found = ObjectFinder(database).find(Radiance(mean, shot.variance))
    assert sorted(detection.name for detection in found.detections) == ["cone", "flag"]
    with pytest.raises(InputError, match="taught from boxes"):
        acquire_object(database, shot, empty, "cone", "noon")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (2, 500), (500, 1), (13, 9), (50, 70)])
@pytest.mark.parametrize("value", [0, 1, -1, np.nan, np.inf])
def test_frames_with_nothing_to_see(finder, shape, value):
    radiance = Radiance(np.full((*shape, 3), value), np.ones((*shape, 3)))
    assert not finder.find(radiance).detections
    assert finder.find(radiance, Search(force=True)).labels.shape == shape


def test_one_frame_among_empty_and_unlabelled_ones(yard):
    first, second = yard.frames(range(2))
    frames = [first, replace(second, boxes=None), yard.frame(2, [])[1]]
    database, report = acquire(frames, [*yard.classes, "ghost"], yard.camera, "none")
    assert not report.held_out and [k.learned_as for k in database.objects] == [1, 2, None]
    for words in ("1 of the 3 frames", "'ghost'", "nothing was checked"):
        assert words in " ".join(report.notes)
    assert f1(ObjectFinder(database), [first]) > 0.8


def test_what_is_marked_to_be_ignored_is_not_counted(yard):
    frames = [
        replace(f, boxes=Boxes(f.boxes.corners, [1, 2, 255, 255])) for f in yard.frames(range(6))
    ]
    total = acquire(frames, yard.classes, yard.camera, "none")[1].total
    assert total.found + total.missed == 12 and total.invented <= 2


@pytest.mark.slow
def test_two_thousand_frames_with_a_rare_class(yard):
    common = [yard.frame(seed, [(1, 40, 30, 16 + seed)], (60, 80))[1] for seed in range(20)]
    rare = [yard.frame(seed, [(2, 40, 30, 24)], (60, 80))[1] for seed in range(4)]

    class Frames(Sequence):
        def __len__(self):
            return 2000

        def __getitem__(self, index):
            return rare[index - 1001] if 1000 < index < 1005 else common[index % 20]

    database, report = acquire(Frames(), yard.classes, yard.camera, "none")
    assert len(report.held_out) <= MAX_FRAMES and "of the 2000" in report.notes[0]
    assert f1(ObjectFinder(database), rare) == 1
