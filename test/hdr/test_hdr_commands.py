import sys

import numpy as np
import pytest
from hdr_measures import TIMES, relative_error, shoot

from bayes_color.cli.main import main
from bayes_color.draw.tone_map import tone_map
from bayes_color.hdr import Bracket, CameraModel
from bayes_color.io import load_camera
from bayes_color.io.brackets import write_bracket
from bayes_color.io.formats.images import read_photo
from bayes_color.radiance import Radiance
from bayes_color.sim.sensor import Sensor


@pytest.fixture
def run(tmp_path, scene, monkeypatch, capsys):
    """Runs a command beside the folder `bracket`, whose last time is wrong."""
    times = TIMES[0] * 2.0 ** np.arange(7)
    stated = times * [1, 1, 1, 1, 1, 1, 2]
    write_bracket(tmp_path / "bracket", Bracket(shoot(scene, Sensor(), times).frames, stated))
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["bayes-color", *line.split()])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, "".join(capsys.readouterr())

    return run


def test_calibrate_then_fuse(run, scene, caplog):
    status, text = run("calibrate bracket -o new/camera.yaml")
    assert status == 0 and load_camera("new/camera.yaml").id in text
    assert "06.png (-1.0 stops)" in caplog.text
    status, text = run("fuse bracket --camera new/camera.yaml -o out.npz")
    assert status == 0 and "06.png (-1.0 stops)" in text and "7 exposures, steady" in text
    with np.load("out.npz") as saved:
        assert saved["radiance"].dtype == saved["variance"].dtype == np.float32
        assert relative_error(saved["radiance"], scene) < 3


def test_fuse_calibrates_itself_and_draws_a_picture(run, scene):
    assert run("fuse bracket -o out.png")[0] == 0
    picture = read_photo("out.png")
    assert np.corrcoef(picture.ravel(), np.log(scene.ravel()))[0, 1] > 0.95
    assert 80 < np.median(picture) < 160


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fuse bracket -o out.raw", "must end in"),
        ("fuse bracket -o bracket/00.png", "write it elsewhere"),
        ("fuse nowhere -o out.npz", "nowhere is not a folder"),
        ("fuse bracket --camera bracket/exposures.csv -o out.npz", "not a bayes_color camera"),
        ("calibrate bracket -o bracket/exposures.csv", "must end in .yaml"),
    ],
)
def test_mistakes_are_named_and_change_no_file(run, tmp_path, line, words):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    before = files()
    status, text = run(line)
    assert status == 1 and words in text
    assert files() == before


def test_tone_mapping_ignores_the_unit_and_survives_odd_values(scene):
    picture = tone_map(Radiance(scene, scene))
    assert np.abs(tone_map(Radiance(1e3 * scene, scene)) - picture.astype(int)).max() <= 1
    odd = np.array([[[0, 0, 0], [np.nan] * 3, [np.inf] * 3, [-1, -1, -1]]])
    assert tone_map(Radiance(odd, odd))[0, :, 0].tolist() == [0, 0, 255, 0]


def test_an_ordinary_photo_is_shown_as_it_is():
    photo = np.arange(256, dtype=np.uint8).repeat(3).reshape(16, 16, 3)
    assert np.abs(tone_map(CameraModel.srgb().linearize(photo)) - photo.astype(int)).max() <= 2


@pytest.mark.slow
def test_the_manuals_examples_run(run, tutorial, code_blocks, tmp_path):
    assert "7 exposures" in tutorial("docs/hdr.md", tmp_path)
    names = {}
    exec("".join(code_blocks("docs/hdr.md", "python")), names)
    assert names["radiance"].shape == (120, 160)
