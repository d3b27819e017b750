import shutil
import tracemalloc

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from bayes_color.errors import InputError
from bayes_color.io.bags import bags_in
from bayes_color.io.recordings import find_recordings

PHOTOS = np.random.default_rng(0).integers(0, 256, (12, 240, 320, 3), np.uint8)
KINDS = [
    *("mcap", "mcap+storage", "mcap+file", "mcap+message"),
    *("sqlite3", "sqlite3+file", "sqlite3+message"),
    *("ros1", pytest.param("ros1+bz2", marks=pytest.mark.slow), "ros1+lz4"),
]


def read(path, *topics):
    (recording,) = find_recordings([path])
    recording.open(topics)
    return recording, list(recording.frames())


def pixels(frames):
    return np.array([frame.content for frame in frames])


def data_file(bag):
    return bag if bag.is_file() else next(p for p in bag.iterdir() if p.suffix != ".yaml")


@pytest.mark.parametrize("kind", KINDS)
def test_every_storage_and_compression_gives_the_frames(tmp_path, write_bag, kind):
    bag = write_bag(tmp_path / "run", PHOTOS, kind, topics=("/a/image", "/b/image"))
    recording, frames = read(bag, "b/image")
    assert np.array_equal(pixels(frames), PHOTOS)
    assert (recording.count, recording.fault_lines()) == (12, [])
    assert frames[3].name == "run__b-image__1700000000_300000000"


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_cut_short_gives_what_it_has(tmp_path, write_bag, kind):
    bag = write_bag(tmp_path / "run", PHOTOS, kind)
    file = data_file(bag)
    if bag.is_dir():
        (bag / "metadata.yaml").unlink()
    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    recording, frames = read(bag)
    # bz2 and lz4 lose the block that was cut.
    assert len(frames) >= (5 if "+" in kind else 8)
    assert np.array_equal(pixels(frames), PHOTOS[: len(frames)])
    assert "cut short" in recording.fault_lines()[0]


@pytest.mark.parametrize("kind", ["mcap", "mcap+storage", "sqlite3", "ros1", "ros1+lz4"])
def test_a_cut_or_a_wrong_byte_anywhere_is_never_a_crash(tmp_path, write_bag, kind):
    small = PHOTOS[:, :8, :8]
    file = data_file(write_bag(tmp_path / "run", small, kind))
    whole, rng = file.read_bytes(), np.random.default_rng(1)
    read_some = 0
    for trial in range(80):
        at, is_cut = rng.integers(len(whole)), trial % 2
        file.write_bytes(whole[:at] + (b"" if is_cut else rng.bytes(1) + whole[at + 1 :]))
        try:
            _, frames = read(file)
            contents = [frame.content for frame in frames]
        except InputError:
            continue
        read_some += bool(frames)
        originals = (small[frame.recorded % 10**10 // 10**8] for frame in frames)
        assert not is_cut or all(map(np.array_equal, contents, originals))
    assert read_some > 20


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path, write_bag):
    file = data_file(write_bag(tmp_path / "run", PHOTOS, "mcap+storage"))
    data, magic = bytearray(file.read_bytes()), b"\x28\xb5\x2f\xfd"
    second = data.index(magic, data.index(magic) + 1)
    data[second : second + 4] = bytes(4)
    file.write_bytes(data)
    recording, frames = read(file)
    assert np.array_equal(pixels(frames), PHOTOS[[0, 1, 2, 3, 4, 10, 11]])
    assert "damaged chunk" in recording.fault_lines()[0]


@pytest.mark.parametrize("kind", ["mcap", "sqlite3+file", "ros1"])
def test_a_split_bag_is_one_recording_in_order(tmp_path, write_bag, kind):
    folder = tmp_path / "run"
    folder.mkdir()
    for part, photo in enumerate(PHOTOS):
        file = data_file(write_bag(tmp_path / "parts" / f"p{part}", [photo], kind, start=part + 1))
        shutil.move(file, folder / f"run_{part}{''.join(file.suffixes)}")
    assert np.array_equal(pixels(read(folder)[1]), PHOTOS)


def test_numbered_bags_of_different_days_stay_apart(tmp_path, write_bag):
    for day in (1, 2):
        write_bag(tmp_path / f"day_{day}", PHOTOS[:1], "ros1", start=day * 86_400 * 10**9)
    assert [recording.name for recording in find_recordings([tmp_path])] == ["day_1", "day_2"]


def test_bags_of_one_name_get_names_of_their_own(tmp_path, write_bag):
    for robot in "ab":
        write_bag(tmp_path / robot / "run", PHOTOS[:1])
    found = find_recordings([tmp_path, tmp_path / "a" / "run"])
    assert [recording.name for recording in found] == ["a-run", "b-run"]


def test_with_several_image_topics_the_error_lists_them(tmp_path, write_bag):
    bag = write_bag(tmp_path / "run", PHOTOS[:2], topics=("/left", "/right"))
    with pytest.raises(InputError, match=r"--topic:\n  /left \(2 x .*\n  /right \(2 x"):
        read(bag)
    with pytest.raises(InputError, match="no images on /rear"):
        read(bag, "/rear")
    assert read(bag, "/rear", "/right")[0].topic == "/right"


def test_repeated_and_empty_stamps_still_give_distinct_names(tmp_path, write_bag):
    _, frames = read(write_bag(tmp_path / "run", PHOTOS[:6], stamps=[5, 6, 5, 6, 0, 0]))
    assert len({frame.name for frame in frames}) == 6


@pytest.mark.parametrize("kind", ["mcap+storage", "sqlite3", "ros1"])
@pytest.mark.slow
def test_memory_does_not_grow_with_the_bag(tmp_path, write_bag, kind):
    peaks = []
    for repeats in (1, 10):
        bag = write_bag(tmp_path / f"run{repeats}", [*PHOTOS] * repeats, kind)
        read(write_bag(tmp_path / f"warm{repeats}", PHOTOS[:1], kind))
        tracemalloc.start()
        (recording,) = find_recordings([bag])
        recording.open()
        assert sum(1 for _ in recording.frames()) == 12 * repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_a_video_is_a_sequence(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "v.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 48))
    for red in (40, 120, 200):
        video.write(np.full((48, 64, 3), (10, 10, red), np.uint8))
    video.release()
    _, frames = read(tmp_path / "v.avi")
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.1, 0.2])
    assert pixels(frames)[:, 0, 0, 0] == pytest.approx([40, 120, 200], abs=4)


@pytest.mark.parametrize("name", ["colour_jpeg.bag", "mono.bag"])
@pytest.mark.slow
def test_other_tools_bags_give_the_bytes_that_rosbags_reads(real_data, name):
    path = real_data / "bags" / name
    (bag,) = bags_in(path)
    with AnyReader([path]) as reader:
        assert {t.name: n for t, n in bag.count_messages().items()} == {
            topic: info.msgcount for topic, info in reader.topics.items()
        }
        for topic, info in reader.topics.items():
            theirs = [(time, bytes(data)) for _, time, data in reader.messages(info.connections)]
            assert sorted((m.time, m.data) for m in bag.messages(topic, pytest.fail)) == theirs


@pytest.mark.slow
def test_other_tools_bags_are_decoded_or_refused_by_name(real_data):
    assert read(real_data / "bags" / "colour_jpeg.bag")[1][0].content.shape[2] == 3
    _, frames = read(real_data / "bags" / "ros1_profile.mcap", "/dvs/image_raw")
    assert len(frames) == 4
    with pytest.raises(InputError, match="no colour"):
        frames[0].in_colour()
