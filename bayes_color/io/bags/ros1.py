"""Reads ROS 1 bags, format 2.0."""

import contextlib
import functools
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from bayes_color.errors import InputError
from bayes_color.io.bags.chunks import ChunkedFile
from bayes_color.io.bags.storage import (
    MAX_RECORD_BYTES,
    Counts,
    DamageError,
    Message,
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
        return _Ros1Bag(file).counts


def read_messages(path: Path, topic: str | None, warn: Warn) -> Iterator[Message]:
    """The messages of one topic, or of all, in the order in which they were written."""
    with path.open("rb") as file:
        yield from _Ros1Bag(file).messages(topic, warn)


def continues(earlier: Path, later: Path) -> bool:
    """Whether one bag starts where the other ends."""
    with contextlib.suppress(DamageError, InputError, OSError), earlier.open("rb") as file:
        end = _Ros1Bag(file).end_time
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


class _Ros1Bag(ChunkedFile[_Fields]):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.end_time = 0
        with contextlib.suppress(DamageError, KeyError):
            self._read_index(file)

    def messages(self, topic: str | None, warn: Warn) -> Iterator[Message]:
        self._file.seek(len(MAGIC))
        for fields, size in self._records(self._file):
            if fields.number("op") == _CHUNK:
                unpack = functools.partial(self._unpack, fields, size)
                yield from self._chunk_messages(size, unpack, topic, warn)
                if not size:
                    break
        if self.counts is None:
            raise DamageError

    def _read_head(self, stream: BinaryIO) -> tuple[_Fields, int]:
        return _Fields(read_sized(stream)), read_numbers(stream, "I")[0]

    def _take(
        self, stream: BinaryIO, fields: _Fields, size: int, topic: str | None
    ) -> Iterator[Message]:
        if fields.number("op") == _CONNECTION:
            type_name = _Fields(read_exactly(stream, size)).text("type")
            self._topics[fields.number("conn")] = make_topic(
                fields.text("topic"), type_name, "ros1"
            )
        elif fields.number("op") == _MESSAGE:
            found = self._topics.get(fields.number("conn"))
            if found and topic in (None, found.name):
                yield Message(found, fields.time("time"), read_exactly(stream, size))

    def _indexed_topic(self, fields: _Fields) -> int | None:
        return fields.number("conn") if fields.number("op") == _INDEX else None

    def _unpack(self, fields: _Fields, size: int) -> bytes:
        # A recorder that was killed never went back to write its last chunk's size.
        stored = read_some(self._file, size or MAX_RECORD_BYTES)
        return decompress(stored, fields.text("compression"))

    def _read_index(self, file: BinaryIO) -> None:
        file.seek(len(MAGIC))
        header = _Fields(read_sized(file))
        if header.get(b"encryptor"):
            raise InputError("it is encrypted; run `rosbag decrypt` first")
        if not 0 < header.number("index_pos") <= stream_size(file):
            return
        file.seek(header.number("index_pos"))
        counts, chunks = Counts(), 0
        for fields, size in self._records(file):
            list(self._take(file, fields, size, ""))
            if fields.number("op") == _CHUNK_INFO:
                chunks += 1
                self.end_time = max(self.end_time, fields.time("end_time"))
                for _ in range(fields.number("count")):
                    connection, count = read_numbers(file, "II")
                    counts[self._topics[connection]] += count
        if chunks == header.number("chunk_count"):
            self.counts = counts
