from dataclasses import replace

import cv2
import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.labels import UNKNOWN
from bayes_color.materials import adapt_site_map, classify
from bayes_color.materials.site_map.alignment import drift, pattern, shifted
from bayes_color.materials.training import train

LANE = np.s_[120:140, 100:140]


def with_box(view, colour, place=LANE):
    irradiance = view.irradiance.copy()
    irradiance[place] = irradiance[place].mean(axis=(0, 1)) * colour
    return irradiance


@pytest.mark.parametrize("hour", [6.4, 7.0, 8.6, 11.3, 14.1, 16.6, 17.6, 18.6])
def test_moving_shadows_change_nothing_and_the_training_cars_left_no_ghost(rig, hour):
    found = classify(rig.scene, rig.shoot(rig.view(hour).irradiance))
    assert not found.view_changed
    assert not found.changed.any()


def test_cars_are_changes_whatever_their_grey(rig):
    covered = []
    for hour, overcast in ((9.0, False), (12.0, False), (15.0, False), (10.0, True), (14.0, True)):
        view = rig.view(hour, 9, overcast, True)
        cars = view.materials != rig.view(hour, 9, overcast).materials
        found = classify(rig.scene, rig.shoot(view.irradiance))
        assert (found.materials[found.changed] == UNKNOWN).all()
        assert found.changed[cv2.dilate(cars.view(np.uint8), np.ones((17, 17))) == 0].mean() < 0.002
        covered.append(found.changed[cars])
    assert np.concatenate(covered).mean() > 0.8


@pytest.mark.parametrize("colour", [(1.6, 0.8, 0.6), (0.7, 1, 1.5), (3, 3, 3), (0.25, 0.25, 0.25)])
def test_a_plain_sheet_is_found_to_its_middle(rig, colour):
    place = np.s_[116:176, 100:200]
    found = classify(rig.scene, rig.shoot(with_box(rig.view(11.0, 8, True), colour, place)))
    assert found.changed[place].mean() > 0.9


@pytest.mark.parametrize("overcast", [False, True])
def test_wet_ground_is_no_change(rig, overcast):
    view = rig.view(11.0, 8, overcast)
    wet = cv2.resize(np.random.default_rng(0).random((12, 16), np.float32), (320, 240)) > 0.5
    darkening = 1 - 0.4 * cv2.blur((wet & (view.materials == 2)).astype(np.float32), (5, 5))
    found = classify(rig.scene, rig.shoot(view.irradiance * darkening[..., None]))
    assert not found.changed.any()
    assert (found.materials[view.materials == 2] == 2).mean() > 0.93


@pytest.mark.parametrize(("x", "y", "degrees"), [(3, -2, 0), (-5, 4, 0), (1, 1, 0.5)])
def test_a_few_pixels_of_drift_are_followed(rig, x, y, degrees):
    move = cv2.getRotationMatrix2D((160, 120), degrees, 1) + np.array([[0, 0, x], [0, 0, y]])
    irradiance = with_box(rig.view(10.0), (0.7, 1, 1.5))
    drifted = cv2.warpAffine(irradiance, move, (320, 240), borderMode=cv2.BORDER_REFLECT)
    changed = classify(rig.scene, rig.shoot(drifted)).changed
    assert changed[LANE].mean() > 0.6
    assert changed.sum() < 2 * changed[LANE].size


def test_drift_gives_back_a_known_movement():
    texture = cv2.blur(np.random.default_rng(0).random((240, 320), np.float32), (3, 3))
    truth = np.array([[0.003, -0.004, 0.01], [0.005, 0.002, -0.015]])
    moved = shifted(texture[None], truth, texture.shape)[0]
    assert drift(pattern(texture), pattern(moved)) == pytest.approx(truth, abs=1e-3)


def test_the_map_steps_aside_for_another_view_and_says_so(rig, error):
    view = rig.view(10.0)
    found = classify(rig.scene, rig.shoot(view.irradiance[::-1, ::-1]))
    assert found.view_changed
    assert found.changed is None
    assert "site map is not used" in found.notes[0]
    assert error(view.materials[::-1, ::-1], found.materials) < 0.05
    assert adapt_site_map(rig.scene, rig.shoot(view.irradiance), found, 0.5) is rig.scene


def test_what_stays_enters_the_map_and_what_goes_leaves_no_ghost(rig):
    view, scene, seen = rig.view(11.0, 8, True), rig.scene, []
    empty, covered = rig.shoot(view.irradiance), rig.shoot(with_box(view, (3, 1, 0.5)))
    for step in range(7):
        found = classify(scene, covered)
        seen.append(found.changed.any())
        if step == 3:
            assert not classify(scene, empty).changed.any()
        scene = adapt_site_map(scene, covered, found, 0.2)
    assert seen == [True] * 5 + [False] * 2
    assert (found.materials[LANE] == UNKNOWN).mean() > 0.9
    assert classify(rig.scene, covered).changed.any()
    with pytest.raises(InputError, match="from 0 to 1"):
        adapt_site_map(scene, covered, found, 2)


def test_a_labelled_material_that_comes_and_goes_keeps_its_name(rig):
    frames, colour = rig.frames[::2], (0.6, 1.2, 2.5)
    for index, left in enumerate((30, 130, 230)):
        place, labels = np.s_[118:140, left : left + 40], rig.patches.copy()
        labels[place] = 3
        radiance = rig.shoot(with_box(rig.views[15 + index], colour, place))
        frames.append(replace(frames[0], name=f"sheet{index}", radiance=radiance, labels=labels))
    scene, _ = train(frames, ("vegetation", "pavement", "tarpaulin"), rig.camera)
    view = rig.view(11.0, 8, True)
    assert (classify(scene, rig.shoot(with_box(view, colour))).materials[LANE] == 3).mean() > 0.8
    assert (
        classify(scene, rig.shoot(with_box(view, (3, 1, 0.5)))).materials[LANE] == 0
    ).mean() > 0.9
