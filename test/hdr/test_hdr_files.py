import numpy as np
import OpenEXR
import pytest
from PIL import Image
from PIL.TiffImagePlugin import IFDRational

from bayes_color.errors import InputError
from bayes_color.hdr import Bracket, CameraModel
from bayes_color.io.brackets import read_bracket, write_bracket
from bayes_color.io.formats.camera import load_camera, save_camera
from bayes_color.io.formats.radiance import save_radiance

TIME, F_NUMBER, ISO, APEX_SHUTTER = 0x829A, 0x829D, 0x8827, 0x9201


def save_frame(path, code=100, tags=None):
    exif = Image.Exif()
    if tags:
        exif[0x8769] = tags
    Image.new("RGB", (8, 6), (code, code, code // 2)).save(path, exif=exif)


@pytest.fixture
def folder(tmp_path):
    save_frame(tmp_path / "a.png", 50)
    save_frame(tmp_path / "b.png", 150)
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        "a.png 0.004\nb.png 2\n",
        "b.png,2\r\na.png,1/250",
        "\ufeffMy bracket\n\nName;Exposure time (s)\nA.PNG;0,004\n;\nB.PNG;2,0\n",
        "a.png\t4 ms\t\nb.png\t2 s\t\n",
        'a 4e-3\rb 2"\r',
        "a.png 0,004\nb.png 2,000\n",
        "# Filename exposure 1/shutter_speed\na.png 0.004 250\nb.png 2 0.5\n",
        "file,1/shutter\na.png,250\nb.png,0.5\n",
        "Exposure (ms),File name\n4,C:\\photos\\a.png\n2000,photos/b.png\n",
        "file,exposure,ISO\n,ms,-\na.png,4,100\nb.png,2000,100\n",
        "| file | seconds |\n|---|---|\n| a.png | 0.004 |\n| b.png | 2 |\n",
        '"name","seconds"\n"a.png","4/1000"\n"b.png","2.000"\n',
    ],
)
def test_lists_as_people_write_them(folder, text):
    (folder / "times.TXT").write_bytes(text.encode())
    (folder / "README.txt").write_text("Taken on 3 May, from the roof.")
    bracket = read_bracket(folder)
    assert bracket.names == ("a.png", "b.png")
    assert bracket.exposures == pytest.approx([0.004, 2])


def test_a_list_may_give_iso_and_aperture(folder):
    rows = 'name,shutter,ISO,aperture\na.png,"1/4,000",100,f/8\nb.png,1/60,"1,600",f/2\n'
    (folder / "list.csv").write_text(rows)
    assert read_bracket(folder).exposures == pytest.approx([1 / 4000 / 64, 16 / 60 / 4])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a.png,0.1\nb.png,\n", "line 2: no exposure time"),
        ("a.png,0.1\nb.png,-1\n", "line 2: '-1'"),
        ("a.png,0.1\nb.png,1/0\n", "not a positive number"),
        ("a.png,0.1\nb.png,1\nc.png,2\n", "line 3: c.png is not in the folder"),
        ("a.png,0.1\nb.png,1\na.png,2\n", "listed twice"),
        ('name,ms\na.png,1.5\nb.png,"2,000"\n', "ambiguous; write 2000 or 2.000"),
        ("name;ms\na.png;1,5\nb.png;2.000\n", "ambiguous; write 2000 or 2,000"),
        ("a.png,0.1\nb.png,1\n".encode("utf-16").decode("latin-1"), "save it as UTF-8"),
    ],
)
def test_a_bad_list_is_refused_with_the_line(folder, text, words):
    (folder / "list.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(InputError, match=words):
        read_bracket(folder)


def test_lists_that_disagree_are_refused(folder):
    (folder / "old.txt").write_text("a.png 1\nb.png 2")
    (folder / "new.txt").write_text("a.png 1\nb.png 4")
    with pytest.raises(InputError, match=r"disagree: new\.txt, old\.txt"):
        read_bracket(folder)


def test_an_unlisted_image_is_left_out_with_a_warning(folder, caplog):
    (folder / "list.txt").write_text("a.png 1\nb.png 2")
    save_frame(folder / "result.png")
    assert len(read_bracket(folder)) == 2
    assert "result.png" in caplog.text


def test_exif_gives_time_iso_and_aperture_and_a_list_overrules_it(tmp_path):
    save_frame(tmp_path / "a.jpg", 50, {TIME: IFDRational(1, 250), ISO: 200, F_NUMBER: 4.0})
    save_frame(tmp_path / "b.JPG", 150, {APEX_SHUTTER: 5.0, ISO: 400, F_NUMBER: 2.0})
    assert read_bracket(tmp_path).exposures == pytest.approx([2 / 250 / 16, 4 / 32 / 4])
    (tmp_path / "list.txt").write_text("a.jpg 1\nb.JPG 2")
    assert read_bracket(tmp_path).exposures == pytest.approx([2 / 16, 2])


def test_a_manual_lens_has_no_aperture_and_a_frame_without_exif_is_named(tmp_path):
    for name, seconds in ("a.jpg", 0.5), ("b.jpg", 2.0):
        save_frame(tmp_path / name, tags={TIME: seconds, F_NUMBER: IFDRational(0, 0)})
    assert read_bracket(tmp_path).exposures == pytest.approx([0.5, 2])
    save_frame(tmp_path / "c.jpg")
    with pytest.raises(InputError, match=r"c\.jpg does not state its seconds"):
        read_bracket(tmp_path)


def test_equally_bright_frames_without_times_are_repeats(tmp_path):
    save_frame(tmp_path / "a.png", 100)
    save_frame(tmp_path / "b.png", 101)
    assert read_bracket(tmp_path).exposures.tolist() == [1, 1]


def test_bad_folders_are_named(folder):
    with pytest.raises(InputError, match="is not a folder"):
        read_bracket(folder / "a.png")
    (folder / "empty").mkdir()
    with pytest.raises(InputError, match="holds no images"):
        read_bracket(folder / "empty")
    (folder / "list.txt").write_text("a.png 1\nb.png 2")
    Image.new("RGB", (9, 9)).save(folder / "b.png")
    with pytest.raises(InputError, match=r"b\.png is 9x9"):
        read_bracket(folder)
    (folder / "b.png").write_bytes((folder / "a.png").read_bytes()[:50])
    with pytest.raises(InputError, match=r"b\.png is"):
        read_bracket(folder)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_bracket_survives_writing(tmp_path, dtype):
    frames = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (3, 5, 7, 3), dtype)
    bracket = Bracket(frames, [1 / 3000, 1 / 60, 2.125], [1, 1.413, 1], [1.8, 11, 1])
    write_bracket(tmp_path / "new", bracket)
    again = read_bracket(tmp_path / "new")
    assert again.stack.dtype == dtype and (again.stack == frames).all()
    assert (again.exposures == bracket.exposures).all()


def test_a_camera_survives_saving_with_its_id(tmp_path, calibrated):
    save_camera(tmp_path / "camera.yaml", calibrated)
    assert load_camera(tmp_path / "camera.yaml").id == calibrated.id != CameraModel.srgb().id


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "not valid YAML"),
        (lambda text: text.replace("version: 1", "version: 2"), "version 2"),
        (lambda text: text.replace("/camera", "/objects"), "not a bayes_color camera"),
        (lambda text: text.replace("response: [0.0,", "response: [0.5,"), "must rise"),
        (lambda text: text.replace("code_noise: 1.0", "code_noise: .nan"), "code_noise"),
        (lambda text: text + "colour: red\n", "colour"),
        (lambda text: "!!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_a_damaged_camera_file_is_refused_by_name(tmp_path, damage, words):
    path = tmp_path / "mine.yaml"
    save_camera(path, CameraModel.srgb())
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=rf"(?s)mine\.yaml.*{words}"):
        load_camera(path)


def test_radiance_files_keep_every_value(tmp_path):
    photo = np.random.default_rng(0).integers(200, 256, (5, 7, 3), np.uint8)
    radiance = CameraModel.srgb().linearize(photo)
    for name in "a.npz", "a.EXR":
        save_radiance(tmp_path / name, radiance)
    with np.load(tmp_path / "a.npz") as saved:
        assert (saved["radiance"] == radiance.mean).all()
        assert (saved["variance"] == radiance.variance).all()
        assert saved["camera_id"] == radiance.camera_id
    with OpenEXR.File(str(tmp_path / "a.EXR"), separate_channels=True) as saved:
        assert (saved.channels()["R"].pixels == radiance.mean[..., 0]).all()
        assert (saved.channels()["variance.B"].pixels == radiance.variance[..., 2]).all()
