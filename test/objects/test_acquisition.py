import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.labels import UNLABELLED, LabelledFrame
from bayes_color.objects import ObjectDatabase, ObjectFinder
from bayes_color.objects.acquisition import acquire, acquire_object
from bayes_color.objects.acquisition.backdrop import chromatic_difference
from bayes_color.objects.acquisition.matching import add_view
from bayes_color.objects.acquisition.modes import Mode
from bayes_color.objects.colour.chroma import chromaticity
from bayes_color.radiance import Radiance


def test_each_paint_is_one_patch_matched_across_the_lights(studio, database):
    assert database.names == tuple(studio.objects)
    for known, bands in zip(database.objects, studio.objects.values(), strict=True):
        assert len(known.patches) == len({*bands})
        for paint in {*bands}:
            expected = chromaticity(np.multiply(studio.paints[paint], [*studio.lights.values()]))
            seen = np.array([[p.vertices[k][:2] for k in studio.lights] for p in known.patches])
            errors = np.abs(seen - expected).max(axis=(1, 2))
            patch = known.patches[errors.argmin()]
            assert errors.min() < 0.01
            assert patch.pieces == bands.count(paint)
            assert patch.share == pytest.approx(bands.count(paint) / len(bands), abs=0.06)


def test_the_difference_ignores_a_shadow_and_a_change_of_exposure_and_balance(studio):
    albedo = studio.albedo([("lime", (100, 80, 60, 50))])
    albedo[130:160, 100:160] *= 0.4
    shot = studio.camera.linearize(studio.photo(albedo, (0.8, 0.7, 0.55)))
    mask = chromatic_difference(shot, studio.shoot([]))
    assert mask[81:129, 101:159].all() and mask.sum() < 64 * 54


def test_teaching_again_replaces_that_light_alone(studio, database):
    repainted = studio.shoot([(("orange",), (100, 80, 60, 50))], "sky")
    again, _ = acquire_object(database, repainted, studio.shoot([], "sky"), "tomato", "sky")
    (before,), (after,) = database.objects[0].patches, again.objects[0].patches
    assert again.objects[1:] == database.objects[1:]
    assert after.vertices["noon"] == before.vertices["noon"]
    assert after.vertices["sky"][1] > before.vertices["sky"][1] + 0.1


def test_bad_shots_are_refused_with_the_cause(studio):
    empty, shot = studio.shoot([]), studio.shoot([("lime", (100, 80, 60, 50))])
    moved = studio.shoot([("flag", (0, 100, 320, 40)), ("lime", (140, 0, 40, 240))])
    cases = [
        (empty, "lime", "no object was found"),
        (moved, "lime", "all across the frame"),
        (studio.shoot([], shape=(24, 32)), "lime", "32x24.*320x240"),
        (Radiance(shot.mean, shot.variance, "other"), "lime", "camera model"),
        (shot, " ", "printable"),
    ]
    for radiance, name, message in cases:
        with pytest.raises(InputError, match=message):
            acquire_object(ObjectDatabase(), radiance, empty, name, "noon")


def test_a_labelled_data_set_with_copies_and_an_absent_class(studio, still_life):
    things = [*still_life.boxes.items(), ("flag", (120, 175, 60, 44))]
    labels = np.zeros((240, 320), np.uint8)
    for name, (x, y, width, height) in things:
        labels[y : y + height, x : x + width] = [*studio.objects].index(name) + 1
    frames = [LabelledFrame(light, studio.shoot(things, light), labels) for light in studio.lights]
    database, report = acquire(frames, [*studio.objects, "ghost"], studio.camera, "none")
    assert database.illuminants == ("light_1", "light_2", "light_3")
    pieces = [[patch.pieces for patch in known.patches] for known in database.objects]
    assert pieces == [[1], [1], [1], [1, 1], [1, 1], [2, 1], []]
    assert "'ghost' is labelled in no frame" in " ".join(report.notes)
    found = ObjectFinder(database).find(still_life.radiance)
    assert sorted(d.name for d in found.detections) == sorted(studio.objects)


@pytest.mark.parametrize(("label", "message"), [(UNLABELLED, "no object"), (9, "label 9")])
def test_a_data_set_with_bad_labels_is_refused(studio, label, message):
    frame = LabelledFrame("noon", studio.shoot([]), np.full((240, 320), label, np.uint8))
    with pytest.raises(InputError, match=message):
        acquire([frame], ["lime"], studio.camera)


@pytest.mark.parametrize("order", [1, -1])
def test_a_small_patch_seen_alone_is_not_joined_to_the_large_one_that_was_missed(order):
    gains = {"warm": np.array([0.5, 0, -0.5]), "cool": np.zeros(3)}
    teal, white = np.array([0.25, 0.65, 0.9]), np.array([2.7, 4.5, 6.0])

    def mode(colour, share):
        return Mode(colour, share, 1, (0.01, 0.01, 0.0), 0.1)

    views = {
        "warm": [mode(teal * np.exp(gains["warm"]), 1.0)],
        "cool": [mode(white, 0.8), mode(teal, 0.2)],
    }
    patches = ()
    for light in list(views)[::order]:
        patches = add_view(patches, views[light], light, gains)
    (both,) = (patch for patch in patches if len(patch.vertices) == 2)
    np.testing.assert_allclose(both.colour("cool"), teal, rtol=0.01)
