"""Reads rosbag2's SQLite files."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from bayes_color.io.bags.storage import Counts, DamageError, Message, Topic, Warn, make_topic

MAGIC = b"SQLite format 3\0"


def count_messages(path: Path) -> Counts | None:
    """The count of each topic, unless the file is damaged."""
    with contextlib.suppress(DamageError), _connect(path) as database:
        topics, counts = _topics(database), Counts()
        for (key,) in database.execute("SELECT topic_id FROM messages"):
            if key in topics:
                counts[topics[key]] += 1
        return counts
    return None


def read_messages(path: Path, topic: str | None, warn: Warn) -> Iterator[Message]:
    """The messages of one topic, or of all, in the order in which they were written."""
    with _connect(path) as database:
        topics = {k: found for k, found in _topics(database).items() if topic in (None, found.name)}
        # One row a query, since a cursor reads ahead and would lose a good row to a bad one.
        query = (
            "SELECT id, topic_id, timestamp, data FROM messages "
            f"WHERE id > ? AND topic_id IN ({','.join('?' * len(topics))}) ORDER BY id LIMIT 1"
        )
        (page_size,) = database.execute("PRAGMA page_size").fetchone()
        # SQLite pads a page that was cut in two with zeros, and says nothing.
        has_half_page = path.stat().st_size % page_size != 0
        position, doubtful = -1, None
        while row := database.execute(query, (position, *topics)).fetchone():
            position, key, time, data = row
            if not isinstance(data, bytes) or not isinstance(time, int):
                raise DamageError
            # A long row is whole if another follows. Short ones fill their page from its end.
            if doubtful and len(doubtful.data) > page_size:
                yield doubtful
            message = Message(topics[key], time, data)
            doubtful = message if has_half_page and data.endswith(b"\0") else None
            if not doubtful:
                yield message
        if has_half_page:
            raise DamageError


@contextlib.contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    # A recorder that was killed may have left its last messages in a write-ahead log.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        # The thread that reads ahead may not be the one that gives up.
        address = f"{path.resolve().as_uri()}?{mode}"
        connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        with contextlib.closing(connection):
            # Without this, SQLite refuses a file that is shorter than its header says.
            connection.execute("PRAGMA writable_schema=ON")
            yield connection
    except sqlite3.DatabaseError:
        raise DamageError from None


def _topics(database: sqlite3.Connection) -> dict[int, Topic]:
    rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
    return {key: make_topic(*map(str, description)) for key, *description in rows}
