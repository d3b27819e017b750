import json
from dataclasses import replace

import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.io import load_scene, save_scene
from bayes_color.materials import classify
from bayes_color.materials.likelihood import normal_equations, weigh_sample


@pytest.fixture
def path(rig, tmp_path):
    save_scene(tmp_path / "scene.npz", replace(rig.scene, trained_on=("one", "two")))
    return tmp_path / "scene.npz"


def test_a_loaded_scene_gives_the_same_labels_from_the_same_kernels(rig, path):
    loaded, radiance = load_scene(path), rig.frames[3].radiance
    before, after = classify(rig.scene, radiance), classify(loaded, radiance)
    for name in ("materials", "lights", "confidence", "changed"):
        assert np.array_equal(getattr(before, name), getattr(after, name))
    assert loaded.trained_on == ("one", "two")
    assert loaded.camera.id == rig.camera.id
    assert len(weigh_sample.signatures) == len(normal_equations.signatures) == 1


def header(**changes):
    return "header", lambda text: json.dumps(json.loads(str(text)) | changes)


@pytest.mark.parametrize(
    ("key", "damage", "cause"),
    [
        (*header(version=99), "version"),
        (*header(format="other"), "scene"),
        (*header(classes=["one"]), "damaged"),
        (*header(unknown_threshold=7), "unknown_threshold"),
        ("reflectances.label", lambda labels: labels + 200, "do not match"),
        ("reflectances.mean", lambda mean: mean * np.nan, "not finite"),
        ("reflectances.mean", np.negative, "out of range"),
        ("light_classes.covariance", np.negative, "damaged"),
        ("site_map.variation", lambda planes: planes[..., 1:], "wrong shape"),
        ("site_map.variation", lambda planes: planes - 9, "out of range"),
        ("calibration", lambda _: np.array([{}]), "damaged"),
    ],
)
def test_damage_is_refused_by_name(path, key, damage, cause):
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | {key: damage(arrays[key])})
    with pytest.raises(InputError, match=cause) as refusal:
        load_scene(path)
    assert path.name in str(refusal.value)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file_is_refused(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="damaged"):
        load_scene(path)
