import functools
import json
import threading
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pytest

from bayes_color.appearance import load_backbone
from bayes_color.errors import InputError
from bayes_color.evaluation.measures import Confusion
from bayes_color.ground import free_pixels
from bayes_color.io import load_scene, save_scene
from bayes_color.io.dataset import Dataset
from bayes_color.io.formats.images import read_photo
from bayes_color.labels import UNKNOWN
from bayes_color.materials import MaterialOptions, classify
from bayes_color.materials.model import SHADOW
from bayes_color.materials.training import calibrate, fit, prepare, train
from bayes_color.progress import cancellable


@pytest.fixture(scope="module")
def network(backbone):
    return load_backbone(None, 32)


@pytest.fixture(scope="module")
def prepared(rig, network):
    """Two frames, which are too few for a site map."""
    return prepare([rig.frames[3], rig.frames[17]], rig.camera, backbone=network)


@pytest.fixture(scope="module")
def scene(rig, prepared):
    return fit(prepared, rig.site.materials)


@pytest.fixture(scope="module")
def taught(real_data, network):
    @functools.cache
    def taught(folder):
        frames = Dataset(real_data / folder)
        return train(frames, frames.classes, frames.camera, backbone=network)

    return taught


def test_a_refit_follows_new_labels_and_leaves_the_preparation_as_it_was(rig, prepared, scene):
    frame = rig.frames[3]
    swapped = np.choose(np.minimum(frame.labels, 3), [0, 2, 1, 255]).astype(np.uint8)
    labels = dict.fromkeys([frame.name, rig.frames[17].name], swapped)
    other, again = (fit(prepared, scene.classes, given) for given in (labels, None))
    first, second, third = (classify(s, frame.radiance).materials for s in (scene, other, again))
    painted = np.isin(frame.labels, [1, 2])
    assert (first == frame.labels)[painted].mean() > 0.9
    assert (second == swapped)[painted].mean() > 0.9
    assert np.array_equal(first, third)
    with pytest.raises(InputError, match="'stray' is not among"):
        fit(prepared, scene.classes, {"stray": swapped})


def test_each_step_can_be_cancelled(rig, network, prepared):
    event = threading.Event()
    event.set()
    with pytest.raises(CancelledError):
        prepare(rig.frames[:2], rig.camera, cancellable(event), backbone=network)
    for step in (fit, calibrate):
        with pytest.raises(CancelledError):
            step(prepared, rig.site.materials, progress=cancellable(event))


def test_a_scene_is_version_2_only_if_it_needs_the_backbone(rig, scene, tmp_path):
    path, radiance = tmp_path / "scene.npz", rig.frames[5].radiance
    for version, model in ((2, scene), (1, replace(scene, appearance=None)), (1, rig.scene)):
        save_scene(path, model)
        with np.load(path) as archive:
            assert json.loads(str(archive["header"]))["version"] == version
        before, after = classify(model, radiance), classify(load_scene(path), radiance)
        assert np.array_equal(before.materials, after.materials)
        assert np.array_equal(before.confidence, after.confidence)


def test_a_prior_of_zero_overrules_appearance(rig, scene):
    radiance, options = rig.frames[3].radiance, MaterialOptions(True, {scene.classes[0]: 0})
    assert (classify(scene, radiance).materials == 1).any()
    assert not (classify(scene, radiance, options).materials == 1).any()


@pytest.mark.parametrize("shape", [(2, 2), (3, 700), (333, 17)])
def test_a_frame_of_any_shape_is_labelled(rig, scene, shape):
    photo = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert classify(scene, rig.camera.linearize(photo)).materials.shape == shape


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "least"), [("street/train", 0.83), ("water/scribbles", 0.8)], ids=str
)
def test_mean_iou_from_a_moving_camera(real_data, taught, folder, least):
    (scene, report), confusion = taught(folder), Confusion()
    for frame in Dataset((real_data / folder).parent / "test"):
        confusion.add(frame.labels, classify(scene, frame.radiance).materials)
    assert confusion.mean_iou() > least
    if folder.endswith("scribbles"):
        assert "cannot support an estimate" in str(report)
    else:
        assert abs(report.mean_iou - confusion.mean_iou()) < 0.08


@pytest.mark.slow
@pytest.mark.parametrize("code", [30, 160])
def test_a_plain_box_on_the_road_is_not_free(real_data, taught, code):
    scene, frames = taught("street/train")[0], Dataset(real_data / "street" / "test")
    road, shares = scene.classes.index("pavement") + 1, []
    for path in [*frames.paths.values()][::4]:
        photo = read_photo(path).copy()
        height, width, _ = photo.shape
        box = np.s_[height * 5 // 8 : height * 9 // 10, width * 3 // 8 : width * 5 // 8]
        photo[box] = code
        labels = classify(scene, scene.camera.linearize(photo))
        shares.append(free_pixels(labels.materials, labels.confidence, [road])[box].mean())
    assert np.mean(shares) < 0.05


@pytest.mark.slow
def test_the_sky_has_no_cast_shadows(real_data, taught):
    scene = taught("street/train")[0]
    for frame in [*Dataset(real_data / "street" / "test")][::3]:
        labels = classify(scene, frame.radiance)
        is_sky = labels.materials == scene.classes.index("sky") + 1
        assert (labels.materials == UNKNOWN).any()
        assert (labels.lights[is_sky] == SHADOW + 1).sum() <= 0.01 * is_sky.sum()


@pytest.mark.slow
def test_a_dashcam_gets_no_site_map(real_data):
    frames = Dataset(real_data / "cones" / "train")
    assert prepare(frames, frames.camera, backbone="none").site is None
