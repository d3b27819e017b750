"""Writes ROS 2 bags."""

import contextlib
import functools
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import apsw
from rosbags import interfaces
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from bayes_color.errors import InputError
from bayes_color.io.bags.messages import typestore
from bayes_color.io.bags.storage import zstd

# Version 9 spells QoS in a way that Humble cannot parse.
_VERSION: Final = 8
_NO_LIMIT = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    1,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _NO_LIMIT,
    _NO_LIMIT,
    interfaces.QosLiveliness.AUTOMATIC,
    _NO_LIMIT,
    False,
)


class BagWriter:
    """A new bag folder, in ``mcap`` (with zstd chunks) or ``sqlite3`` storage."""

    def __init__(self, folder: Path, storage: str = "mcap") -> None:
        folder = folder.resolve()
        if folder.exists():
            if not folder.is_dir() or any(folder.iterdir()):
                raise InputError(f"{folder} exists; a bag needs a new or empty folder")
            folder.rmdir()
        plugin = StoragePlugin[storage.upper()]
        self._writer = Writer(folder, version=_VERSION, storage_plugin=plugin)
        if plugin is StoragePlugin.MCAP:
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._folder = folder
        with self._writing():
            self._writer.open()
        if plugin is StoragePlugin.MCAP:
            # rosbags leaves a chunk's own checksum empty. Every zstd decoder checks this one.
            options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
            self._writer.storage.compressor = functools.partial(zstd.compress, options=options)  # type: ignore[union-attr]
        self._connections: dict[str, interfaces.Connection] = {}

    def write(self, topic: str, message: Any, nanoseconds: int, latched: bool = False) -> None:
        """Add a message. A latched topic reaches subscribers that join a replay late."""
        store, type_name = typestore(), message.__msgtype__
        data = store.serialize_cdr(message, type_name)
        with self._writing():
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(
                    topic, type_name, typestore=store, offered_qos_profiles=[_LATCHED] * latched
                )
            self._writer.write(self._connections[topic], nanoseconds, data)

    def close(self) -> None:
        """Write the index and ``metadata.yaml``."""
        with self._writing():
            self._writer.close()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (apsw.Error, sqlite3.Error) as error:
            raise OSError(f"cannot write {self._folder}: {error}") from None
