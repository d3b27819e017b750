import cv2
import pytest
from typer.testing import CliRunner

from bayes_color.cli.main import app
from bayes_color.errors import InputError
from bayes_color.io import load_scene
from bayes_color.io.formats.images import write_image


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output


@pytest.fixture
def folder(rig, tmp_path):
    for number, view in enumerate(rig.views[2::5]):
        write_image(tmp_path / "set" / "images" / f"{number}.png", rig.photo(view.irradiance))
    return tmp_path / "set"


def test_train_reports_draws_and_can_be_inspected(rig, folder, tmp_path):
    write_image(folder / "labels" / "1.png", rig.patches)
    (folder / "classes.txt").write_text("grass $1\n[pavement]\n")
    said = run("train", folder, "-o", tmp_path / "scene.npz")
    assert "cannot support an estimate" in said
    assert "[pavement]" in said
    scene = load_scene(tmp_path / "scene.npz")
    assert scene.site_map is not None
    assert len(scene.trained_on) == 4
    assert len(list((tmp_path / "scene_overlays").iterdir())) == 4
    assert "Site map: yes" in run("inspect", tmp_path / "scene.npz", "-o", tmp_path / "scene.png")
    assert cv2.imread(str(tmp_path / "scene.png")).std() > 20
    with pytest.raises(InputError, match="without labels"):
        run("train", folder, "--clusters", 2, "-o", tmp_path / "scene.npz")


def test_train_without_labels_clusters_and_takes_names(folder, tmp_path):
    assert "--names material_1," in run("train", folder, "-o", tmp_path / "scene.npz")
    assert (tmp_path / "scene_clusters.png").exists()
    run("train", folder, "--names", "one, two,-", "-o", tmp_path / "scene.npz")
    assert load_scene(tmp_path / "scene.npz").classes == ("one", "two")
