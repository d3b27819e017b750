"""Photos and masks as other tools save them: read right, or refused by name."""

import unicodedata

import cv2
import numpy as np
import pytest
from PIL import Image

from bayes_color.errors import InputError
from bayes_color.io import Dataset, read_photo, write_image
from bayes_color.io.frame_files import list_frames
from bayes_color.materials import classify
from bayes_color.materials.training import train

STROKES = np.full((120, 160), 255, np.uint8)
STROKES[26:34, 20:140], STROKES[86:94, 20:140] = 1, 2
ON_ZERO = STROKES * (STROKES < 255)


def lawn(seed=0, horizon=60):
    rng = np.random.default_rng(seed)
    colour = np.where(np.arange(120)[:, None, None] < horizon, (70, 130, 50), (130, 120, 125))
    grain = cv2.GaussianBlur(rng.normal(0, 0.15, (120, 160)), (0, 0), 1)[..., None]
    return np.uint8(colour * (1 + grain) + rng.normal(0, 2, (120, 160, 3)))


def save(path, pixels, tags=()):
    exif = Image.Exif()
    exif.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, exif=exif.tobytes())


@pytest.fixture
def root(tmp_path):
    write_image(tmp_path / "images/a.png", lawn())
    (tmp_path / "labels").mkdir()
    (tmp_path / "classes.txt").write_text("grass\npath\n")
    return tmp_path


@pytest.mark.parametrize("suffix", [".heic", ".avif", ".webp", ".jpg", ".png"])
def test_photos_open_upright(tmp_path, suffix):
    save(tmp_path / f"a{suffix}", np.rot90(lawn()), {0x0112: 6})
    assert np.abs(read_photo(list_frames(tmp_path)["a"]).astype(int) - lawn()).mean() < 5


def test_only_exposures_of_one_scene_are_a_bracket(tmp_path):
    for n in range(3):
        save(tmp_path / f"bracket/{n}.jpg", lawn() >> (2 - n), {0x829A: 4**n / 1000})
        save(tmp_path / f"automatic/{n}.jpg", lawn(n), {0x829A: 4**n / 1000})
    save(tmp_path / "untagged/0.png", lawn())
    assert set(list_frames(tmp_path)) == {"bracket", "automatic__0", "1", "2", "untagged__0"}


def test_masks_in_sub_folders_and_in_another_unicode_form_are_found(root):
    (root / "images/a.png").unlink()
    write_image(root / "images/yard" / unicodedata.normalize("NFD", "café.png"), lawn())
    write_image(root / "labels/yard" / unicodedata.normalize("NFC", "CAFÉ.png"), STROKES)
    assert np.array_equal(Dataset(root)[0].labels, STROKES)


@pytest.mark.parametrize(
    "name", ["masks/a.png", "labels/a.tif", "a_Labels.npy", "images/a_mask.png", "via.json"]
)
def test_labels_that_cannot_be_read_are_an_error(root, name):
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name} looks like labels"):
        Dataset(root)


def test_ids_in_16_bit_colour_or_beside_a_labelmap(root):
    write_image(root / "labels/a.png", np.dstack([STROKES.astype(np.uint16)] * 3))
    assert np.array_equal(Dataset(root)[0].labels, STROKES)
    (root / "labelmap.txt").write_text("grass:0,200,0\npath:200,0,200\n")
    write_image(root / "labels/a.png", np.dstack([STROKES] * 3))
    assert np.array_equal(Dataset(root)[0].labels, STROKES)
    layer = np.uint8([(0, 0, 0, 0), (0, 200, 0, 128), (200, 0, 200, 128)])[ON_ZERO]
    save(root / "labels/a.png", layer)
    assert np.array_equal(Dataset(root)[0].labels, STROKES)


def test_a_black_and_white_mask_is_one_class(root):
    write_image(root / "labels/a.png", np.uint8(255) * (STROKES == 1))
    with pytest.raises(InputError, match="only 0 and 255"):
        Dataset(root)[0]
    (root / "classes.txt").write_text("grass\n")
    assert np.array_equal(Dataset(root)[0].labels, STROKES == 1)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("is_on_stored_pixels", [False, True])
def test_a_mask_is_turned_with_its_photo_if_need_be(root, orientation, turns, is_on_stored_pixels):
    (root / "images/a.png").unlink()
    save(root / "images/a.jpg", np.rot90(lawn(horizon=30), turns), {0x0112: orientation})
    ids = np.repeat(np.uint8([1, 2]), [30 * 160, 90 * 160]).reshape(120, 160)
    save(root / "labels/a.png", np.rot90(ids, turns * is_on_stored_pixels))
    assert np.array_equal(Dataset(root)[0].labels, ids)


def test_a_mask_that_fits_both_ways_is_refused_until_it_says_which(root):
    (root / "images/a.png").unlink()
    save(root / "images/a.jpg", np.rot90(lawn(), 2), {0x0112: 3})
    save(root / "labels/a.png", np.rot90(STROKES, 2))
    with pytest.raises(InputError, match="EXIF orientation 3"):
        Dataset(root)[0]
    save(root / "labels/a.png", np.rot90(STROKES, 2), {0x0112: 3})
    assert np.array_equal(Dataset(root)[0].labels, STROKES)


def test_a_canvas_of_0_is_unlabelled_but_a_true_0_is_unknown(root, caplog):
    def unknown_share(labels, classes):
        write_image(root / "labels/a.png", labels)
        frames = Dataset(root)
        scene, _ = train(frames, classes, frames.camera, backbone="none")
        return np.mean(classify(scene, frames[0].radiance).materials == 0)

    write_image(root / "images/a.png", lawn(horizon=40))
    assert unknown_share(np.uint8(np.indices((120, 160))[0] < 40), ["grass"]) > 0.6
    assert "canvas" not in caplog.text
    assert unknown_share(ON_ZERO, ["grass", "path"]) < 0.05
    assert "canvas of 0" in caplog.text
