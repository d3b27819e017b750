"""Reads MCAP files, of either ROS's messages."""

import contextlib
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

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
        return _Mcap(file).counts


def read_messages(path: Path, topic: str | None, warn: Warn) -> Iterator[Message]:
    """The messages of one topic, or of all, in the order in which they were written."""
    with path.open("rb") as file:
        yield from _Mcap(file).messages(topic, warn)


class _Mcap:
    """An open file. `counts` are those of its summary; None without one."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.counts: Counts | None = None
        self._topics: dict[int, Topic] = {}
        self._types: dict[int, str] = {}
        with contextlib.suppress(DamageError):
            self._read_summary(file)

    def messages(self, topic: str | None, warn: Warn) -> Iterator[Message]:
        self._file.seek(len(MAGIC))
        for kind, size in self._records(self._file):
            if kind == _FOOTER:
                return
            if kind != _CHUNK:
                yield from self._take(self._file, kind, size, topic)
            elif not self._holds_only_others(size, topic):
                try:
                    chunk = io.BytesIO(self._unpack())
                    for record in self._records(chunk):
                        yield from self._take(chunk, *record, topic)
                except DamageError:
                    if self._file.tell() < stream_size(self._file):
                        warn("has a damaged chunk, whose messages are left out")
        raise DamageError

    def _records(self, stream: BinaryIO) -> Iterator[tuple[int, int]]:
        """Each record's kind and size, with the stream at its content."""
        position, end = stream.tell(), stream_size(stream)
        while position < end:
            stream.seek(position)
            kind, size = read_numbers(stream, "BQ")
            if kind == 0 or size >> 48:
                raise DamageError
            position = stream.tell() + size
            yield kind, size

    def _take(self, stream: BinaryIO, kind: int, size: int, topic: str | None) -> Iterator[Message]:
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

    def _holds_only_others(self, size: int, topic: str | None) -> bool:
        """Whether the index after the chunk at which the file stands lists other topics alone."""
        if self.counts is None or topic is None:
            return False
        start, names = self._file.tell(), []
        self._file.seek(start + size)
        for kind, _ in self._records(self._file):
            if kind != _MESSAGE_INDEX:
                break
            (channel,) = read_numbers(self._file, "H")
            names.append(self._topics[channel].name if channel in self._topics else topic)
        self._file.seek(start)
        return bool(names) and topic not in names

    def _unpack(self) -> bytes:
        *_, checksum = read_numbers(self._file, "QQQI")
        compression = _read_text(self._file)
        (size,) = read_numbers(self._file, "Q")
        stored = read_some(self._file, size)
        records = decompress(stored, compression)
        if checksum and len(stored) == size and zlib.crc32(records) != checksum:
            raise DamageError
        return records

    def _read_summary(self, file: BinaryIO) -> None:
        file.seek(max(stream_size(file) - len(MAGIC) - _FOOTER_CONTENT, 0))
        start, _, _ = read_numbers(file, "QQI")
        if file.read() != MAGIC or not 0 < start < file.tell():
            return
        file.seek(start)
        totals: list[tuple[int, ...]] = []
        for kind, size in self._records(file):
            if kind == _FOOTER:
                break
            if kind == _STATISTICS:
                *_, length = read_numbers(file, "QHIIIIQQI")
                totals = [read_numbers(file, "HQ") for _ in range(length // 10)]
            else:
                list(self._take(file, kind, size, ""))
        if totals and self._types and all(channel in self._topics for channel, _ in totals):
            self.counts = Counts()
            for channel, count in totals:
                self.counts[self._topics[channel]] += count


def _read_text(stream: BinaryIO) -> str:
    return read_sized(stream).decode(errors="replace")
