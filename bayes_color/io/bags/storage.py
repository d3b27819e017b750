"""What the three file formats share."""

import bz2
import io
import struct
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

import lz4.frame

from bayes_color.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 1 << 30
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
}

Warn = Callable[[str], None]


class Topic(NamedTuple):
    """A topic. `type` is spelled as in ROS 2; `encoding` is ``cdr`` or ``ros1``."""

    name: str
    type: str
    encoding: str


Counts = Counter[Topic]


class Message(NamedTuple):
    """A serialised message, and when it was recorded, in nanoseconds."""

    topic: Topic
    time: int
    data: bytes


class DamageError(Exception):
    """The file cannot be followed past this point."""


def make_topic(name: str, type_name: str, encoding: str) -> Topic:
    """A topic, from either ROS's spelling of its type."""
    parts = type_name.split("/")
    return Topic(name, f"{parts[0]}/msg/{parts[-1]}", encoding)


def read_some(stream: BinaryIO, size: int) -> bytes:
    """`size` bytes, or as many as are left."""
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise DamageError
    return stream.read(size)


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    """`size` bytes."""
    data = read_some(stream, size)
    if len(data) < size:
        raise DamageError
    return data


def read_numbers(stream: BinaryIO, layout: str) -> tuple[int, ...]:
    """Little-endian integers, in `struct`'s notation."""
    return struct.unpack(f"<{layout}", read_exactly(stream, struct.calcsize(f"<{layout}")))


def read_sized(stream: BinaryIO) -> bytes:
    """Bytes that follow their 32-bit length."""
    return read_exactly(stream, *read_numbers(stream, "I"))


def stream_size(stream: BinaryIO) -> int:
    """The length of a stream, which stays where it is."""
    position, size = stream.tell(), stream.seek(0, io.SEEK_END)
    stream.seek(position)
    return size


def decompress(data: bytes, method: str) -> bytes:
    """All that compressed data holds; if it was cut short, its beginning."""
    if method in ("", "none"):
        return data
    if method not in _DECOMPRESSORS:
        raise InputError(f"its compression '{method}' is none of {', '.join(_DECOMPRESSORS)}")
    decompressor, pieces = _DECOMPRESSORS[method](), []
    # In steps, since lz4 allocates the most that it is allowed to return.
    step = 1 << 22
    try:
        for _ in range(MAX_RECORD_BYTES // step):
            pieces.append(decompressor.decompress(data, step))
            if decompressor.eof or not pieces[-1]:
                return b"".join(pieces)
            data = b""
    except (OSError, RuntimeError, zstd.ZstdError):
        raise DamageError from None
    raise DamageError
