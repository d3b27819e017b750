import numpy as np
import pytest
from PIL import Image

from bayes_color.errors import InputError
from bayes_color.io import Dataset, read_labels, read_photo, write_image
from bayes_color.io.annotations import read_classes
from bayes_color.io.atomic import atomic_path

PHOTO = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
LABELS = np.tile(np.array([0, 1, 2, 255], np.uint8), (30, 10))


@pytest.fixture
def folder(tmp_path):
    write_image(tmp_path / "images/a.png", PHOTO)
    write_image(tmp_path / "images/b.JPG", PHOTO)
    write_image(tmp_path / "labels/a.png", LABELS)
    (tmp_path / "classes.txt").write_text("grass\nroad\n")
    return tmp_path


def test_frames_come_with_their_own_labels_or_the_shared_ones(folder):
    first, second = Dataset(folder)
    assert np.array_equal(first.labels, LABELS)
    assert second.labels is None
    write_image(folder / "labels.png", np.ones_like(LABELS))
    assert [frame.labels.max() for frame in Dataset(folder)] == [255, 1]


@pytest.mark.parametrize(
    ("name", "image", "cause"),
    [
        ("labels/a.png", LABELS[:10], "40x10, but its image is 40x30"),
        ("labels/a.png", np.full_like(LABELS, 3), "holds the id 3"),
        ("images/a.jpg", PHOTO, "same stem"),
        ("images/c.png", LABELS, "no colour"),
    ],
)
def test_faults_are_named(folder, name, image, cause):
    write_image(folder / name, image)
    with pytest.raises(InputError, match=cause):
        list(Dataset(folder))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffgrass\r\nroad\r\n",
        "\n grass \n\nroad",
        '# Classes\n"grass";\nroad;\n;\n',
        "grass\rroad",
        "Classes\ngrass\nroad",
        "Our site:\n\ngrass\nroad",
    ],
)
def test_class_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "classes.txt").write_bytes(text.encode())
    assert read_classes(tmp_path / "classes.txt") == ("grass", "road")


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_photo_cut_short_is_refused(tmp_path, suffix):
    path = tmp_path / f"photo{suffix}"
    write_image(path, PHOTO)
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(InputError, match="cut short"):
        read_photo(path)


def test_sixteen_bits_and_palette_ids_survive(tmp_path):
    write_image(tmp_path / "deep.png", PHOTO.astype(np.uint16) * 251)
    assert np.array_equal(read_photo(tmp_path / "deep.png"), PHOTO.astype(np.uint16) * 251)
    palette = Image.fromarray(LABELS)
    palette.putpalette(PHOTO.ravel()[:768].tolist())
    palette.save(tmp_path / "palette.png")
    assert np.array_equal(read_labels(tmp_path / "palette.png"), LABELS)


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "model.yaml"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(path) as temporary:
        temporary.write_text("ne")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
