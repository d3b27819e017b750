"""What MCAP and ROS 1 bags share: chunks of records, each chunk followed by its index."""

import abc
import io
from collections.abc import Callable, Iterator
from typing import BinaryIO, Generic, TypeVar

from bayes_color.io.bags.storage import Counts, DamageError, Message, Topic, Warn, stream_size

Head = TypeVar("Head")


class ChunkedFile(abc.ABC, Generic[Head]):
    """An open file and its topics: from its summary if it has one, and as they come.

    Attributes:
        counts: Those of the summary; None without one.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._topics: dict[int, Topic] = {}
        self.counts: Counts | None = None

    @abc.abstractmethod
    def _read_head(self, stream: BinaryIO) -> tuple[Head, int]:
        """What a record is, and the size of its content."""

    @abc.abstractmethod
    def _take(
        self, stream: BinaryIO, head: Head, size: int, topic: str | None
    ) -> Iterator[Message]:
        """Learn from a record, and yield it if it is a message of the topic."""

    @abc.abstractmethod
    def _indexed_topic(self, head: Head) -> int | None:
        """The key of the topic that an index record lists; None for any other record."""

    def _records(self, stream: BinaryIO) -> Iterator[tuple[Head, int]]:
        """Each record's head and size, with the stream at its content."""
        position, end = stream.tell(), stream_size(stream)
        while position < end:
            stream.seek(position)
            head, size = self._read_head(stream)
            position = stream.tell() + size
            yield head, size

    def _chunk_messages(
        self, size: int, unpack: Callable[[], bytes], topic: str | None, warn: Warn
    ) -> Iterator[Message]:
        """The topic's messages in the chunk at which the file stands."""
        if self._holds_only_others(size, topic):
            return
        try:
            chunk = io.BytesIO(unpack())
            for record in self._records(chunk):
                yield from self._take(chunk, *record, topic)
        except DamageError:
            if self._file.tell() < stream_size(self._file):
                warn("has a damaged chunk, whose messages are left out")

    def _holds_only_others(self, size: int, topic: str | None) -> bool:
        if self.counts is None or topic is None:
            return False
        start, names = self._file.tell(), []
        self._file.seek(start + size)
        for head, _ in self._records(self._file):
            if (key := self._indexed_topic(head)) is None:
                break
            names.append(self._topics[key].name if key in self._topics else topic)
        self._file.seek(start)
        return bool(names) and topic not in names
