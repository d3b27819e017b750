from dataclasses import replace

import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.labels import UNLABELLED, LabelledFrame, lit_or_shadow
from bayes_color.materials import MaterialOptions, classify
from bayes_color.materials.model import SHADOW, SUN
from bayes_color.materials.training import train
from bayes_color.materials.training.clustering import cluster_materials
from bayes_color.radiance import Radiance

FORCED = MaterialOptions(detect_unknown=False)
CLASSES = ("vegetation", "pavement")


@pytest.fixture(scope="module")
def new_day_error(rig, error):
    def new_day_error(scene):
        views = rig.view(7.5), rig.view(13.0), rig.view(11.0, 8, True)
        found = (classify(scene, rig.shoot(view.irradiance), FORCED) for view in views)
        return max(error(v.materials, f.materials) for v, f in zip(views, found, strict=True))

    return new_day_error


@pytest.fixture(scope="module")
def photos(rig):
    """What a camera that moves and balances its own white would take, labelled all over."""
    rng, frames = np.random.default_rng(0), []
    for number, view in enumerate(rig.views[::2]):
        top, left = rng.integers(0, 40), rng.integers(0, 80)
        crop = np.s_[top : top + 200, left : left + 240]
        light = view.irradiance[crop] / view.irradiance[crop].mean(axis=(0, 1))
        light *= view.irradiance[crop].mean(axis=(0, 1)) ** 0.5
        frames.append(LabelledFrame(str(number), rig.shoot(light), view.materials[crop]))
    return frames


def test_a_fixed_camera_is_noticed_and_its_even_frames_are_picked(rig):
    assert rig.scene.site_map is not None
    assert rig.scene.layout is None
    assert rig.report.held_out == "places"
    assert rig.report.error < 0.01
    overcast = {frame.name for frame in rig.frames if "overcast" in frame.name}
    assert overcast <= set(rig.report.even_frames) < {frame.name for frame in rig.frames}
    assert (np.diff(rig.scene.evidence.fitting_errors) < 0).all()


def test_lights_get_their_names_without_labels(rig):
    assert rig.scene.lights[:3] == ("sun", "shadow", "overcast")
    red, _, blue = rig.scene.light_classes.mean[SHADOW, :3]
    assert red < blue < -0.5
    chart = rig.scene.colour_chart()
    assert (chart[:, SHADOW] < chart[:, SUN]).all()
    assert chart[0, SUN].argmax() == 1


@pytest.mark.parametrize("count", [1, 10])
def test_the_basis_count_can_be_set(rig, new_day_error, count):
    cloudy = [rig.shoot(rig.view(12.0, day, True).irradiance) for day in range(10, 14)]
    frames = rig.frames[8:] + [replace(rig.frames[0], radiance=one) for one in cloudy]
    scene, _ = train(frames, CLASSES, rig.camera, basis_count=count, use_site_map=False)
    assert scene.reflectances.basis_count == count
    assert scene.site_map is None
    assert new_day_error(scene) < 0.01


@pytest.mark.parametrize("index", [2, 17])
def test_one_labelled_photo_is_enough(rig, new_day_error, index):
    scene, report = train([rig.frames[index]], CLASSES, rig.camera)
    assert report.frames == 1
    assert new_day_error(scene) < 0.02


def test_one_labelled_frame_among_others_gives_a_site_map(rig, new_day_error):
    frames = [replace(frame, labels=None) for frame in rig.frames[1::3]] + [rig.frames[5]]
    scene, _ = train(frames, CLASSES, rig.camera)
    assert scene.site_map is not None
    assert new_day_error(scene) < 0.01


def test_a_moving_camera_gives_the_same_model_with_a_layout(rig, photos, new_day_error, error):
    scene, report = train(photos, CLASSES, rig.camera)
    assert scene.site_map is None
    assert scene.layout[2, 12] > 5 * scene.layout[2, 0]
    assert report.held_out == "frames"
    assert report.unknown_error < 0.1
    assert new_day_error(scene) < 0.02
    view = rig.view(10.0)
    found = classify(scene, rig.shoot(view.irradiance))
    assert error(view.lights, lit_or_shadow(found.lights, scene.lights)) < 0.05
    # The layout steps aside for a frame that contradicts it.
    turned = classify(scene, rig.shoot(view.irradiance.transpose(1, 0, 2)), FORCED)
    assert error(view.materials.T, turned.materials) < 0.02


def test_a_material_may_have_several_colours(rig):
    colours = np.array([(0.4, 0.05, 0.05), (0.05, 0.05, 0.4), (0.2, 0.05, 0.2)])
    tiles = np.random.default_rng(0).integers(0, 3, (2, 6, 8)).repeat(16, 1).repeat(16, 2)
    taught, other = (rig.shoot(colours[ids]) for ids in tiles)
    labels = (1 + (tiles == 2)).astype(np.uint8)
    scene, _ = train([LabelledFrame("a", taught, labels[0])], ("red or blue", "purple"), rig.camera)
    assert (classify(scene, other, FORCED).materials == labels[1]).mean() > 0.97


def test_classes_that_colour_cannot_separate_are_named(rig):
    labels = rig.patches.copy()
    labels[(labels == 2) & (np.arange(320) // 8 % 2 == 0)] = 3
    _, report = train([replace(rig.frames[17], labels=labels)], (*CLASSES, "lane"), rig.camera)
    assert [pair[:2] for pair in report.inseparable] == [("pavement", "lane")]
    assert "Cannot separate pavement from lane" in str(report)


def test_without_labels_the_clusters_are_the_materials(rig, new_day_error):
    found = cluster_materials([replace(frame, labels=None) for frame in rig.frames[::3]], 4)
    clusters, truth = found[0].labels, rig.view(13.0).materials
    names = [("-", *CLASSES)[np.bincount(truth[clusters == k]).argmax()] for k in range(1, 5)]
    named = found.named(names)
    scene, _ = train(named, named.classes, rig.camera)
    given = np.array(scene.classes)[classify(scene, rig.frames[17].radiance, FORCED).materials - 1]
    assert (given == np.array(["", *CLASSES])[truth])[truth > 0].mean() > 0.98
    with pytest.raises(InputError, match="4 clusters"):
        found.named(["one"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", [0, 128, 255])
def test_a_featureless_photo_still_trains(rig, code):
    radiance = rig.camera.linearize(np.full((40, 60, 3), code, np.uint8))
    frames = [LabelledFrame(str(k), radiance, np.ones((40, 60), np.uint8)) for k in range(4)]
    scene, _ = train(frames, ["plain"], rig.camera)
    assert (classify(scene, radiance).materials == 1).all()


def test_a_class_that_is_never_drawn_is_left_out_with_a_note(rig):
    scene, report = train(rig.frames[:1], (*CLASSES, "water"), rig.camera, backbone=None)
    assert scene.classes == tuple(CLASSES) and "labelled water" in "".join(report.notes)


def test_bad_training_input_is_named(rig, photos):
    frame = rig.frames[0]
    small = Radiance(frame.radiance.mean[:50], frame.radiance.variance[:50])
    nothing = replace(frame, labels=np.full_like(rig.patches, UNLABELLED))
    for frames, classes, count, cause in (
        ([], CLASSES, None, "no frames"),
        ([frame], (), None, "0 classes"),
        ([frame], CLASSES[:1], None, "the id 2"),
        ([nothing], CLASSES, None, "labelled vegetation, pavement"),
        ([replace(frame, radiance=small)], CLASSES, None, "not the size"),
        ([frame], CLASSES, 11, "from 1 to 10"),
        (photos, CLASSES, 3, "fixed camera"),
        (rig.frames[-3:], CLASSES, 5, "evenly lit"),
    ):
        with pytest.raises(InputError, match=cause):
            train(frames, classes, rig.camera, basis_count=count)
