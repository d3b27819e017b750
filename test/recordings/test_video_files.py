"""A video's frames are what a player shows."""

from fractions import Fraction

import av
import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.io import write_image
from bayes_color.io.recordings import find_recordings

QUARTERS = np.uint8([[(200, 40, 40), (40, 170, 60)], [(40, 60, 200), (128, 128, 128)]])
PICTURE = QUARTERS.repeat(24, axis=0).repeat(32, axis=1)


def film(path, times=range(5), codec="libx264", noise=0, form=None, prepare=None, **tags):
    """Times are in 25ths of a second."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", form) as container:
        stream = container.add_stream(codec, 25, options={"g": "10"})
        for name, value in ({"width": 64, "height": 48, "pix_fmt": "yuv420p"} | tags).items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        for time in times:
            rgb = PICTURE + rng.integers(0, noise + 1, PICTURE.shape, np.uint8)
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(
                format="yuv420p",
                dst_colorspace="ITU709" if tags.get("colorspace") == 1 else "ITU601",
                dst_color_range=tags.get("color_range", 1),
            )
            frame.pts, frame.time_base = time, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def watch(path):
    (recording,) = find_recordings([path])
    recording.open()
    return list(recording.frames()), recording


def quarters(frame):
    height, width, _ = frame.pixels.shape
    return frame.pixels[height // 4 :: height // 2, width // 4 :: width // 2].astype(int)


@pytest.mark.parametrize(
    ("name", "form"), [("a.ts", None), ("a.flv", None), ("a.h264", None), ("clip", "mp4")]
)
def test_the_content_decides_and_times_start_at_zero(tmp_path, name, form):
    frames, recording = watch(film(tmp_path / name, form=form).parent)
    assert [frame.nanoseconds for frame in frames] == [n * 40_000_000 for n in range(5)]
    assert not recording.faults


@pytest.mark.parametrize(
    "tags", [{}, {"colorspace": 1}, {"color_range": 2}, {"colorspace": 1, "color_range": 2}]
)
def test_the_matrix_and_the_range_are_honoured(tmp_path, tags):
    frames, _ = watch(film(tmp_path / "a.mp4", **tags))
    assert np.abs(quarters(frames[0]) - QUARTERS).max() <= 5


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_the_display_matrix_is_honoured(tmp_path, turns, is_mirrored):
    data = bytearray(film(tmp_path / "a.mp4").read_bytes())
    # ISO 14496-12: the point (x, y) is shown at (a x + c y, b x + d y).
    matrix = np.linalg.matrix_power([[0, 1], [-1, 0]], turns) * [-1 if is_mirrored else 1, 1]
    whole, at = np.diag([0, 0, 1 << 30]), data.rindex(b"tkhd") + 44
    whole[:2, :2] = matrix << 16
    data[at : at + 36] = whole.astype(">i4").tobytes()
    (tmp_path / "a.mp4").write_bytes(data)
    expected = np.rot90(QUARTERS, -turns)[:, :: -1 if is_mirrored else 1]
    assert np.abs(quarters(watch(tmp_path / "a.mp4")[0][0]) - expected).max() <= 5


def test_pixels_are_made_square(tmp_path):
    frames, _ = watch(film(tmp_path / "a.mp4", sample_aspect_ratio=Fraction(3, 2)))
    assert frames[0].pixels.shape == (48, 96, 3)


def test_wide_colours_become_ordinary_ones(tmp_path, caplog):
    frames, _ = watch(film(tmp_path / "a.mp4", range(2), color_primaries=9, color_trc=1))
    red, grey = quarters(frames[0])[[0, 1], [0, 1]]
    # BT.2020's red lies outside sRGB, and grey is grey in both.
    assert "look pale" in caplog.text if av.__version__.startswith("17.") else red[1] < 30
    assert np.abs(grey - 128).max() <= 6


def test_a_variable_rate_is_no_fault(tmp_path):
    times = [0, 1, 2, 50, 51, 200]
    frames, recording = watch(film(tmp_path / "a.mkv", times))
    assert [frame.nanoseconds for frame in frames] == [time * 40_000_000 for time in times]
    assert not recording.faults


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_reading_goes_on_past_damage_and_says_so(tmp_path, name):
    data = bytearray(film(tmp_path / name, range(200), noise=50).read_bytes())
    data[len(data) // 3 : len(data) // 3 + 3000] = np.random.default_rng(0).bytes(3000)
    (tmp_path / name).write_bytes(data)
    frames, recording = watch(tmp_path / name)
    assert len(frames) > 140 and frames[-1].seconds > 7.5
    assert recording.skipped and "damaged" in recording.fault_lines()[0]


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_file_that_was_cut_short_is_named(tmp_path, name):
    data = film(tmp_path / name, range(100), noise=50).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) // 2])
    frames, recording = watch(tmp_path / name)
    assert 20 < len(frames) < 70 and recording.faults


def test_a_playlist_is_not_followed_and_unread_files_are_named(tmp_path, caplog):
    film(tmp_path / "a.ts")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.ts\n")
    with pytest.raises(InputError, match="not a video"):
        watch(tmp_path / "list.mp4")
    (tmp_path / "list.mp4").rename(tmp_path / "IMG_1.CR2")
    write_image(tmp_path / "day/b.png", PICTURE)
    assert [type(found).__name__ for found in find_recordings([tmp_path])] == ["Photos", "Video"]
    assert f"1 in {tmp_path} (IMG_1.CR2)" in caplog.text
