"""Deletes the oldest file of a split bag, but keeps what was sent only once.

rosbag2 writes a latched topic, such as /tf_static, into the first file alone.
"""

import contextlib
import logging
import tempfile
from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.io.bags.messages import deserialize
from bayes_color.io.bags.reader import Bag
from bayes_color.io.bags.storage import Message
from bayes_color.io.bags.writer import BagWriter

_log = logging.getLogger(__name__)


def drop_part(oldest: Path, following: Path, kept: Path | None) -> Path | None:
    """Replace the oldest file by one of its latched messages, or delete it if there are none.

    Args:
        following: The next file. The messages take its first time, so that a replay has no gap.
        kept: What this returned for the file before.

    Returns:
        The small file, if there is one.
    """
    parts = tuple(filter(None, (kept, oldest)))
    try:
        messages, start = _latched(Bag("", oldest, parts), Bag("", following, (following,)))
    except InputError as error:
        _log.warning("Static transforms cannot be kept: %s", error)
        oldest.unlink()
        return kept
    if messages:
        with tempfile.TemporaryDirectory(dir=oldest.parent, prefix=".") as folder:
            storage = "mcap" if oldest.suffix == ".mcap" else "sqlite3"
            with contextlib.closing(BagWriter(Path(folder, "bag"), storage)) as bag:
                for message in messages:
                    bag.write(message.topic.name, deserialize(message), start, latched=True)
            next(Path(folder, "bag").glob(f"*{oldest.suffix}")).replace(oldest)
    for part in parts[: -1 if messages else None]:
        part.unlink()
    return oldest if messages else None


def _latched(old: Bag, following: Bag) -> tuple[list[Message], int]:
    """Static transforms, and the last CameraInfo if no more follow; and when the next starts."""
    later, messages = following.count_messages(), list[Message]()
    for topic in old.count_messages():
        if topic.name.endswith("/tf_static"):
            messages += {m.data: m for m in old.messages(topic.name, _log.warning)}.values()
        elif topic.type == "sensor_msgs/msg/CameraInfo" and topic not in later:
            messages += list(old.messages(topic.name, _log.warning))[-1:]
    return messages, next((first.time for first in following.messages(None, _log.warning)), 0)
