"""Files as people type them, and pictures that would land on their labels."""

import unicodedata

import numpy as np
import pytest

from bayes_color.cli.outputs import check_picture
from bayes_color.errors import InputError
from bayes_color.io import load_objects, read_bracket, save_objects, write_image
from bayes_color.io.annotations.class_lists import find_class
from bayes_color.io.formats.camera_info import load_camera_info
from bayes_color.io.profile_file import load_profile

HEAD = "format: bayes_color/objects\nversion: 1\n"


@pytest.fixture
def file(tmp_path):
    def file(text):
        (tmp_path / "edited.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "edited.yaml"

    return file


def test_names_stay_as_typed(file):
    names = ("010", "12:30", "1.10", "off", "2024-05-01", "2024-13-45", "7")
    rows = "".join(f"- name: {name}\n" for name in names)
    assert load_objects(file(f"{HEAD}objects:\n{rows}")).names == names


def test_a_padded_code_is_not_read_as_octal(file):
    head = "format: bayes_color/profile\nversion: 1\nname: mine\n"
    assert load_profile(file(head + "shutter: {0x10: 60, 10: 1e3}")).shutter == {16: 60, 10: 1000}
    with pytest.raises(InputError, match=r"shutter\.010.*hexadecimal"):
        load_profile(file(head + "shutter: {000: 60, 010: 1000}"))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (HEAD + "objects:\n\t- name: mug\n", "line 4 holds a tab"),
        (HEAD.replace(" ", "\xa0", 1), "line 1 holds a no-break space"),
        (HEAD + "objects: ]\n", "line 3, column 10"),
        (HEAD.encode() + b"objects: [{name: b\xe9ton}]\n", "not UTF-8"),
        (HEAD + "objects: [mug]\n", "'key: value'"),
    ],
)
def test_a_slip_is_named_in_one_line(file, text, fault):
    with pytest.raises(InputError, match=fault) as refusal:
        load_objects(file(text))
    assert "\n" not in str(refusal.value)


def test_a_file_that_is_cut_between_two_objects_is_refused(file):
    path = file(HEAD + "objects: [{name: mug}, {name: jug}]")
    save_objects(path, load_objects(path))
    text = path.read_text()
    assert load_objects(file(text.replace("\n", " \r\n"))).names == ("mug", "jug")
    with pytest.raises(InputError, match="cut short"):
        load_objects(file(text[: text.index("- name: jug")]))


def test_a_small_first_frame_does_not_hide_a_huge_bracket(tmp_path):
    write_image(tmp_path / "0.png", np.zeros((8, 8, 3), np.uint8))
    for number in range(1, 10):
        (tmp_path / f"{number}.ppm").write_bytes(b"P6 7000 7000 255\n")
    with pytest.raises(InputError, match="400 megapixels"):
        read_bracket(tmp_path)


def test_a_huge_file_is_not_read(file):
    path = file(HEAD)
    with path.open("ab") as opened:
        opened.truncate(1 << 30)
    with pytest.raises(InputError, match="16 MiB"):
        load_objects(path)


def test_a_lens_must_be_finite(file):
    lens = "image_width: 4\nimage_height: 3\ndistortion_coefficients: {data: [nan]}"
    with pytest.raises(InputError, match=r"distortion_coefficients.*finite"):
        load_camera_info(file(lens))


def test_a_class_matches_however_its_accents_and_spaces_are_stored():
    typed = unicodedata.normalize("NFD", "Béton\xa0lisse")
    assert find_class(typed, ["grass", "béton lisse"]) == 2


@pytest.mark.parametrize(
    ("beside", "label"),
    [
        ("classes.txt", "labels/noon.png"),
        ("classes.txt", "labels.png"),
        ("Labels", "lights/noon.png"),
        ("labelmap.txt", "SegmentationClass/noon.png"),
        ("images", "previews/noon_json/label.png"),
    ],
)
def test_no_picture_replaces_labels_that_have_no_photos_beside_them(tmp_path, beside, label):
    (tmp_path / beside).touch()
    (tmp_path / label).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / label).touch()
    with pytest.raises(InputError, match="data set"):
        check_picture(tmp_path / label)
    check_picture(tmp_path / "figure.png")
