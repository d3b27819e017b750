"""Reads MCAP files, of either ROS's messages."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from isal import isal_zlib

from bayes_color.io.bags.storage import (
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

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _MESSAGE_INDEX, _STATISTICS = 2, 3, 4, 5, 6, 7, 11
_FOOTER_CONTENT, _MESSAGE_FIELDS = 20, 22


def count_messages(path: Path) -> Counts | None:
    """The counts in the file's summary, if it has one."""
    with path.open("rb") as file:
        return _Channels(file).counts


def read_messages(path: Path, topic: str | None, warn: Warn) -> Iterator[Message]:
    """The messages of one topic, or of all, in the order in which they were written."""
    with path.open("rb") as file:
        channels = _Channels(file)
        file.seek(len(MAGIC))
        for kind, size in _records(file):
            if kind == _FOOTER:
                return
            if kind != _CHUNK:
                yield from channels.take(file, kind, size, topic)
            elif not channels.can_skip_chunk(file, size, topic):
                try:
                    chunk = _read_chunk(file)
                    for record in _records(chunk):
                        yield from channels.take(chunk, *record, topic)
                except DamageError:
                    if file.tell() < stream_size(file):
                        warn("has a damaged chunk, whose messages are left out")
    raise DamageError


class _Channels:
    """The topics of a file: from its summary if it has one, and as they come."""

    def __init__(self, file: BinaryIO) -> None:
        self._types: dict[int, str] = {}
        self._topics: dict[int, Topic] = {}
        self.counts: Counts | None = None
        try:
            self._read_summary(file)
        except DamageError:
            self.counts = None

    def take(self, stream: BinaryIO, kind: int, size: int, topic: str | None) -> Iterator[Message]:
        """Learn from a record, and yield it if it is a message of the topic."""
        if kind == _SCHEMA:
            (schema,) = read_numbers(stream, "H")
            self._types[schema] = _read_text(stream)
        elif kind == _CHANNEL:
            channel, schema = read_numbers(stream, "HH")
            name, encoding = _read_text(stream), _read_text(stream)
            self._topics[channel] = make_topic(name, self._types.get(schema, ""), encoding)
        elif kind == _MESSAGE:
            channel, _, time, _ = read_numbers(stream, "HIQQ")
            if (found := self._topics.get(channel)) and topic in (None, found.name):
                yield Message(found, time, read_exactly(stream, size - _MESSAGE_FIELDS))

    def can_skip_chunk(self, file: BinaryIO, size: int, topic: str | None) -> bool:
        """Whether the index records behind a chunk show that it holds only other topics."""
        if self.counts is None or topic is None:
            return False
        start, names = file.tell(), []
        file.seek(start + size)
        for kind, _ in _records(file):
            if kind != _MESSAGE_INDEX:
                break
            found = self._topics.get(read_numbers(file, "H")[0])
            names.append(found.name if found else topic)
        file.seek(start)
        return bool(names) and topic not in names

    def _read_summary(self, file: BinaryIO) -> None:
        file.seek(max(stream_size(file) - len(MAGIC) - _FOOTER_CONTENT, 0))
        start, _, _ = read_numbers(file, "QQI")
        if file.read() != MAGIC or not 0 < start < file.tell():
            return
        file.seek(start)
        totals: list[tuple[int, ...]] = []
        for kind, size in _records(file):
            if kind == _FOOTER:
                break
            if kind == _STATISTICS:
                *_, length = read_numbers(file, "QHIIIIQQI")
                totals = [read_numbers(file, "HQ") for _ in range(length // 10)]
            else:
                list(self.take(file, kind, size, ""))
        if totals and self._types and all(channel in self._topics for channel, _ in totals):
            self.counts = Counts()
            for channel, count in totals:
                self.counts[self._topics[channel]] += count


def _records(stream: BinaryIO) -> Iterator[tuple[int, int]]:
    """Each record's kind and size, with the stream at its content."""
    position, end = stream.tell(), stream_size(stream)
    while position < end:
        stream.seek(position)
        kind, size = read_numbers(stream, "BQ")
        if kind == 0 or size >> 48:
            raise DamageError
        position = stream.tell() + size
        yield kind, size


def _read_chunk(file: BinaryIO) -> BinaryIO:
    *_, checksum = read_numbers(file, "QQQI")
    compression = _read_text(file)
    (size,) = read_numbers(file, "Q")
    stored = read_some(file, size)
    records = decompress(stored, compression)
    if checksum and len(stored) == size and isal_zlib.crc32(records) != checksum:
        raise DamageError
    return io.BytesIO(records)


def _read_text(stream: BinaryIO) -> str:
    return read_sized(stream).decode(errors="replace")
