"""Reads ROS 1 bags. rosbags parses them, but refuses one whose recorder was killed.

So the chunks are walked here, from front to back.
"""

import contextlib
import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, Reader, ReaderError, RecordType, normalize, read_uint32

from bayes_color.errors import InputError
from bayes_color.io.bags import storage
from bayes_color.io.bags.storage import Counts, DamageError, Message, Topic, Warn, make_topic

MAGIC = b"#ROSBAG V2.0\n"

# `rosbag record --split` closes one file and opens the next at once.
_GAP_OF_A_SPLIT = 2 * 10**9
# What rosbags raises on damaged bytes.
_FAULTS = (DamageError, ReaderError, UnicodeError, KeyError, AssertionError, struct.error)


def count_messages(path: Path) -> Counts | None:
    """The counts in the file's index, if it has one."""
    with contextlib.suppress(*_FAULTS), Reader(path) as bag:
        counts = Counts()
        for own in bag.connections:
            counts[make_topic(own.topic, own.msgtype, "ros1")] += own.msgcount
        return counts
    return None


def continues(earlier: Path, later: Path) -> bool:
    """Whether one bag starts where the other ends."""
    with contextlib.suppress(*_FAULTS, OSError), Reader(earlier) as bag:
        for first in read_messages(later, None, lambda _: None):
            return abs(first.time - bag.end_time) < _GAP_OF_A_SPLIT
    return False


def read_messages(path: Path, topic: str | None, warn: Warn) -> Iterator[Message]:
    """The messages of one topic, or of all, in the order in which they were written."""
    topics: dict[int, Topic] = {}
    with path.open("rb") as file, contextlib.suppress(*_FAULTS):
        file.seek(len(MAGIC))
        while header := Header.read(file):
            data = storage.read_some(file, read_uint32(file))
            if header.get("encryptor"):
                raise InputError("it is encrypted; run `rosbag decrypt` first")
            if header.get_uint8("op") == RecordType.CHUNK_INFO:
                return
            if header.get_uint8("op") == RecordType.CHUNK:
                # A recorder that was killed never went back to write its last chunk's size.
                data = data or file.read(storage.MAX_RECORD_BYTES)
                try:
                    chunk = io.BytesIO(storage.decompress(data, header.get_string("compression")))
                    yield from (
                        m for m in _messages(chunk, topics) if topic in (None, m.topic.name)
                    )
                except _FAULTS:
                    if file.tell() < storage.stream_size(file):
                        warn("has a damaged chunk, whose messages are left out")
    raise DamageError


def _messages(chunk: BinaryIO, topics: dict[int, Topic]) -> Iterator[Message]:
    """A chunk's messages. The topics that it declares are added to `topics`."""
    while chunk.tell() < storage.stream_size(chunk):
        header = Header.read(chunk)
        if header.get_uint8("op") == RecordType.CONNECTION:
            name, kind = (
                normalize(header.get_string("topic")),
                Header.read(chunk).get_string("type"),
            )
            topics[header.get_uint32("conn")] = make_topic(name, kind, "ros1")
            continue
        data = storage.read_sized(chunk)
        if found := topics.get(header.get_uint32("conn")):
            yield Message(found, header.get_time("time"), data)
