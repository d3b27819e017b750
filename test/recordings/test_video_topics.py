"""Bags of video packets, whose types are defined here as their packages define them."""

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from bayes_color.io.recordings import find_recordings

FFMPEG, FOXGLOVE = (
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove_msgs/msg/CompressedVideo",
)
COMPRESSED = "sensor_msgs/msg/CompressedImage"
FIELDS = {
    FFMPEG: "std_msgs/Header header,int32 width,int32 height,string encoding,uint64 pts,"
    "uint8 flags,bool is_bigendian,uint8[] data",
    FOXGLOVE: "builtin_interfaces/Time timestamp,string frame_id,uint8[] data,string format",
}
STORE = get_typestore(Stores.ROS2_HUMBLE)
for name, fields in FIELDS.items():
    STORE.register(get_types_from_msg(fields.replace(",", "\n"), name))
PHOTOS = [np.full((64, 96, 3), (60 + 5 * i, 110, 190 - 5 * i), np.uint8) for i in range(12)]


def read_back(folder, kind, codec, packets):
    with Writer(folder / "run", version=8) as writer:
        topic = writer.add_connection("/cam/image/video", kind, typestore=STORE)
        for order, (index, data) in enumerate(packets):
            stamp = STORE.types["builtin_interfaces/msg/Time"](100 + index, 0)
            header, data = (
                STORE.types["std_msgs/msg/Header"](stamp, "cam"),
                np.frombuffer(data, np.uint8),
            )
            values = {
                FFMPEG: (header, 96, 64, codec, index, 0, False, data),
                FOXGLOVE: (stamp, "cam", data, codec),
                COMPRESSED: (header, codec, data),
            }
            writer.write(
                topic, order + 1, STORE.serialize_cdr(STORE.types[kind](*values[kind]), kind)
            )
    (recording,) = find_recordings([folder / "run"])
    recording.open()
    frames = {int(frame.seconds) - 100: frame.pixels for frame in recording.frames()}
    for index, pixels in frames.items():
        assert np.abs(pixels - PHOTOS[index].astype(int)).mean() < 2.5
    return list(frames), "".join(recording.fault_lines())


@pytest.mark.parametrize(
    ("kind", "codec", "encoder", "b_frames"),
    [
        (FFMPEG, "libx264", "libx264", 0),
        (FFMPEG, "h264;yuv420p;bgr8;rgb8", "libx264", 0),
        (FFMPEG, "hevc_nvenc", "libx265", 0),
        (FOXGLOVE, "h264", "libx264", 0),
        (COMPRESSED, "h264", "libx264", 2),
    ],
)
def test_each_frame_comes_with_its_own_stamp(
    tmp_path, encode_video, kind, codec, encoder, b_frames
):
    packets = encode_video(PHOTOS, encoder, b_frames=b_frames)
    assert read_back(tmp_path, kind, codec, packets) == (list(range(12)), "")


@pytest.mark.parametrize("kind", [FFMPEG, FOXGLOVE])
def test_a_bag_that_starts_late_waits_for_a_key_frame_and_says_so(tmp_path, encode_video, kind):
    frames, faults = read_back(tmp_path, kind, "h264", encode_video(PHOTOS)[1:])
    assert frames == list(range(4, 12)) and "3 packets" in faults


def test_no_smeared_frame_follows_a_lost_packet(tmp_path, encode_video):
    packets = encode_video(PHOTOS)
    frames, faults = read_back(tmp_path, FFMPEG, "h264", packets[:5] + packets[6:])
    assert frames == [0, 1, 2, 3, 4, 8, 9, 10, 11] and "2 packets" in faults


def test_another_codec_is_named(tmp_path):
    assert "'theora' is not" in read_back(tmp_path, FOXGLOVE, "theora", [(0, b"data")])[1]
