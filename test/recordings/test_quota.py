import contextlib
import os
import shutil
from types import SimpleNamespace

import pytest

from bayes_color.errors import InputError
from bayes_color.io.bags import BagWriter, bags_in
from bayes_color.io.bags.latched import drop_part
from bayes_color.io.bags.messages import Package, deserialize
from bayes_color.io.bags.quota import CACHE_BYTES, Quota

LIMIT, STEP = 10**9, 13 * 10**6


def record(folder, quota, steps=300):
    """Grows sparse files as a recorder would. Returns the steps taken and the largest size."""
    folder.mkdir()
    part = size = largest = 0
    for step in range(steps):
        part, size = (part + 1, STEP) if size >= quota.part_bytes else (part, size + STEP)
        (file := folder / f"run_{part}.mcap").touch()
        os.truncate(file, size)
        largest = max(largest, sum(file.stat().st_size for file in folder.iterdir()))
        if not quota.has_room():
            return step, largest
    return steps, largest


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    usage = SimpleNamespace(free=10**12)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


def test_recording_stops_with_room_for_the_recorder_s_buffers(tmp_path):
    _, largest = record(tmp_path / "run", Quota(tmp_path / "run", LIMIT, overwrite=False))
    assert 0.8 * LIMIT < largest <= LIMIT - 2 * CACHE_BYTES
    assert (tmp_path / "run/run_0.mcap").exists()


def test_overwriting_keeps_the_newest_files(tmp_path):
    steps, largest = record(tmp_path / "run", Quota(tmp_path / "run", LIMIT, overwrite=True))
    parts = sorted(int(file.stem[4:]) for file in (tmp_path / "run").iterdir())
    assert steps == 300 and largest <= LIMIT
    assert len(parts) >= 7 and parts == list(range(38 - len(parts), 38))


def test_a_nearly_full_disk_stops_it(tmp_path, disk):
    disk.free = 4 * 10**8
    assert record(tmp_path / "run", Quota(tmp_path / "run", LIMIT, overwrite=False))[0] == 0


def test_an_existing_folder_or_a_tiny_bound_is_refused(tmp_path):
    with pytest.raises(InputError, match="exists"):
        Quota(tmp_path, LIMIT, overwrite=True)
    with pytest.raises(InputError, match="GB or more"):
        Quota(tmp_path / "run", 1000, overwrite=False)


@pytest.mark.parametrize(("storage", "suffix"), [("mcap", ".mcap"), ("sqlite3", ".db3")])
def test_static_transforms_outlive_the_first_files(tmp_path, storage, suffix):
    (folder := tmp_path / "run").mkdir()
    parts = [folder / f"run_{index}{suffix}" for index in range(4)]
    mount = Package("geometry_msgs").TransformStamped(child_frame_id="camera")
    for index, part in enumerate(parts):
        with contextlib.closing(BagWriter(tmp_path / str(index), storage)) as bag:
            if not index:
                bag.write(
                    "/r1/tf_static", Package("tf2_msgs").TFMessage(transforms=[mount]), 1, True
                )
            bag.write("/other", Package("std_msgs").Header(), 100 * index + 5)
        next((tmp_path / str(index)).glob(f"*{suffix}")).rename(part)
    drop_part(parts[1], parts[2], drop_part(parts[0], parts[1], None))
    (bag,) = bags_in(folder)
    static, *others = bag.messages(None, pytest.fail)
    assert deserialize(static).transforms[0].child_frame_id == "camera"
    assert [static.time, *(message.time for message in others)] == [205, 205, 305]
