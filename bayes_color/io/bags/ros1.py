"""Reads ROS 1 bags, format 2.0."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from bayes_color.errors import InputError
from bayes_color.io.bags.storage import (
    MAX_RECORD_BYTES,
    Counts,
    DamageError,
    Message,
    Topic,
    Warn,
    decompress,
    make_topic,
    read_exactly,
    read_numbers,
    read_sized,
    read_some,
    stream_size,
)

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = 2, 4, 5, 6, 7
# `rosbag record --split` closes one file and opens the next at once.
_GAP_OF_A_SPLIT = 2 * 10**9


def count_messages(path: Path) -> Counts | None:
    """The counts in the file's index, if it has one."""
    with path.open("rb") as file:
        return _Connections(file).counts


def read_messages(path: Path, topic: str | None, warn: Warn) -> Iterator[Message]:
    """The messages of one topic, or of all, in the order in which they were written."""
    with path.open("rb") as file:
        connections = _Connections(file)
        file.seek(len(MAGIC))
        for fields, size in _records(file):
            if fields.number("op") != _CHUNK or connections.can_skip_chunk(file, size, topic):
                continue
            # A recorder that was killed never went back to write its last chunk's size.
            stored = read_some(file, size or MAX_RECORD_BYTES)
            try:
                chunk = io.BytesIO(decompress(stored, fields.text("compression")))
                for record in _records(chunk):
                    yield from connections.take(chunk, *record, topic)
            except DamageError:
                if file.tell() < stream_size(file):
                    warn("has a damaged chunk, whose messages are left out")
            if not size:
                break
    if connections.counts is None:
        raise DamageError


def continues(earlier: Path, later: Path) -> bool:
    """Whether one bag starts where the other ends."""
    with contextlib.suppress(DamageError, InputError, OSError), earlier.open("rb") as file:
        end = _Connections(file).end_time
        for first in read_messages(later, None, lambda _: None):
            return abs(first.time - end) < _GAP_OF_A_SPLIT
    return False


class _Fields(dict[bytes, bytes]):
    """A header: a list of ``name=value``."""

    def __init__(self, data: bytes) -> None:
        stream = io.BytesIO(data)
        while stream.tell() < len(data):
            name, _, value = read_sized(stream).partition(b"=")
            self[name] = value

    def __missing__(self, name: bytes) -> bytes:
        raise DamageError

    def number(self, name: str) -> int:
        return int.from_bytes(self[name.encode()], "little")

    def text(self, name: str) -> str:
        return self[name.encode()].decode(errors="replace")

    def time(self, name: str) -> int:
        nanoseconds, seconds = divmod(self.number(name), 1 << 32)
        return seconds * 10**9 + nanoseconds


class _Connections:
    """The topics of a file: from its index if it has one, and as they come."""

    def __init__(self, file: BinaryIO) -> None:
        self._topics: dict[int, Topic] = {}
        self.counts: Counts | None = None
        self.end_time = 0
        with contextlib.suppress(DamageError, KeyError):
            self._read_index(file)

    def take(
        self, stream: BinaryIO, fields: _Fields, size: int, topic: str | None
    ) -> Iterator[Message]:
        """Learn from a record, and yield it if it is a message of the topic."""
        if fields.number("op") == _CONNECTION:
            type_name = _Fields(read_exactly(stream, size)).text("type")
            self._topics[fields.number("conn")] = make_topic(
                fields.text("topic"), type_name, "ros1"
            )
        elif fields.number("op") == _MESSAGE:
            found = self._topics.get(fields.number("conn"))
            if found and topic in (None, found.name):
                yield Message(found, fields.time("time"), read_exactly(stream, size))

    def can_skip_chunk(self, file: BinaryIO, size: int, topic: str | None) -> bool:
        """Whether the index records behind a chunk show that it holds only other topics."""
        if self.counts is None or topic is None:
            return False
        start, names = file.tell(), []
        file.seek(start + size)
        for fields, _ in _records(file):
            if fields.number("op") != _INDEX:
                break
            found = self._topics.get(fields.number("conn"))
            names.append(found.name if found else topic)
        file.seek(start)
        return bool(names) and topic not in names

    def _read_index(self, file: BinaryIO) -> None:
        file.seek(len(MAGIC))
        header = _Fields(read_sized(file))
        if header.get(b"encryptor"):
            raise InputError("it is encrypted; run `rosbag decrypt` first")
        if not 0 < header.number("index_pos") <= stream_size(file):
            return
        file.seek(header.number("index_pos"))
        counts, chunks = Counts(), 0
        for fields, size in _records(file):
            list(self.take(file, fields, size, ""))
            if fields.number("op") == _CHUNK_INFO:
                chunks += 1
                self.end_time = max(self.end_time, fields.time("end_time"))
                for _ in range(fields.number("count")):
                    connection, count = read_numbers(file, "II")
                    counts[self._topics[connection]] += count
        if chunks == header.number("chunk_count"):
            self.counts = counts


def _records(stream: BinaryIO) -> Iterator[tuple[_Fields, int]]:
    """Each record's header and size, with the stream at its content."""
    position, end = stream.tell(), stream_size(stream)
    while position < end:
        stream.seek(position)
        fields = _Fields(read_sized(stream))
        (size,) = read_numbers(stream, "I")
        position = stream.tell() + size
        yield fields, size
