"""Bags here are written by rosbags' own writers, not by ours."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

START = 1_700_000_000 * 10**9
STORES = {1: get_typestore(Stores.ROS1_NOETIC), 2: get_typestore(Stores.ROS2_HUMBLE)}


def image_bytes(photo, nanoseconds, ros):
    """An array as an Image, and a file's bytes as a CompressedImage."""
    store = STORES[ros]
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9))
    header = store.types["std_msgs/msg/Header"](*[0] * (ros == 1), stamp, "camera")
    if isinstance(photo, bytes):
        name, fields = "sensor_msgs/msg/CompressedImage", ("jpeg", np.frombuffer(photo, np.uint8))
    else:
        name, pixels = "sensor_msgs/msg/Image", cv2.cvtColor(photo, cv2.COLOR_RGB2BGR)
        fields = (*photo.shape[:2], "bgr8", 0, pixels[0].nbytes, pixels.ravel())
    serialize = store.serialize_ros1 if ros == 1 else store.serialize_cdr
    return name, serialize(store.types[name](header, *fields), name)


def open_writer(path, kind):
    storage, _, compression = kind.upper().partition("+")
    if storage == "ROS1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
        return writer
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    return writer


@pytest.fixture(scope="session")
def write_bag():
    """`kind` is ros1, mcap or sqlite3, with perhaps +bz2, +lz4, +file, +message or +storage."""

    def write_bag(path, photos, kind="mcap", topics=("/cam/image",), stamps=None, start=START):
        ros = 1 if kind.startswith("ros1") else 2
        path = path.with_name(f"{path.name}.bag") if ros == 1 else path
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_writer(path, kind) as writer:
            connections = {}
            for index, photo in enumerate(photos):
                time = start + index * 10**8
                name, data = image_bytes(photo, stamps[index] if stamps else time, ros)
                for topic in topics:
                    if topic not in connections:
                        store = STORES[ros]
                        connections[topic] = writer.add_connection(topic, name, typestore=store)
                    writer.write(connections[topic], time, data)
        return path

    return write_bag


@pytest.fixture(scope="session")
def day(taught_site):
    """Six photos of the simulated site, their truth, and the options that name its models."""
    views, photos = zip(*map(taught_site.photo, (8, 9.5, 11, 13, 15, 16)), strict=True)
    files = taught_site.files
    scene = ("--scene", files["scene"])
    return SimpleNamespace(
        views=views, photos=photos, scene=scene, models=(*scene, "--objects", files["objects"])
    )
