"""Brings together messages that have the same stamp."""

import threading
from collections.abc import Callable
from typing import Any

from std_msgs.msg import Header

_MOST_WAITING = 8


class StampJoin:
    """Calls back with one value from each of two sides. Any thread may add."""

    def __init__(self, callback: Callable[[Any, Any], None]) -> None:
        self._callback = callback
        self._waiting: dict[tuple[int, int], dict[int, Any]] = {}
        self._lock = threading.Lock()

    def add(self, side: int, value: Any, header: Header | None = None) -> None:
        """Add a message, or a value with its header, to side 0 or 1."""
        stamp = (header or value.header).stamp
        key = (stamp.sec, stamp.nanosec)
        with self._lock:
            pair = self._waiting.pop(key, {}) | {side: value}
            if len(pair) < 2:
                # The oldest to arrive goes first, so time may jump backwards.
                self._waiting[key] = pair
                if len(self._waiting) > _MOST_WAITING:
                    del self._waiting[next(iter(self._waiting))]
                return
        self._callback(pair[0], pair[1])

    def clear(self) -> None:
        """Forget what waits."""
        with self._lock:
            self._waiting.clear()
