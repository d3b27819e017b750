"""Lets large messages into a node one at a time."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from bayes_color.ros.runtime import memory

# A camera in the same process could keep failing stages busy for good.
_LONGEST_WAIT_SECONDS = 5.0


class Backpressure(CallbackGroup):
    """After a large message, leaves the next in DDS until every stage has finished.

    Taking a message needs twice its size, and there is no room for that beside a frame in work.

    Attributes:
        is_large: Whether the latest frame was.
        before_large: Called before a large message is taken, to drop what it will replace.
    """

    def __init__(self, node: Node) -> None:
        super().__init__()
        self.before_large: list[Callable[[], object]] = []
        self._node = node
        self._frames = 0
        self._changed = threading.Condition()
        self.is_large = False
        self._held_since = self._counted_at = 0.0

    def count(self, change: int) -> None:
        """Add to the number of frames that are waiting or in work, in any stage."""
        with self._changed:
            self._counted_at = time.monotonic()
            self._frames += change
            self._changed.notify_all()
        if not self._frames and self._held_since and self._node.executor:
            self._node.executor.wake()

    def wait_for(self, condition: Callable[[], object]) -> None:
        """After `make_room`, wait until the frame is done or has made the condition true."""
        with self._changed:
            self._changed.wait_for(lambda: condition() or not self._is_full, _LONGEST_WAIT_SECONDS)

    def admit(self, images: list[Any]) -> float:
        """A message with these images has been taken. Returns when it began to wait."""
        waited = max(self._counted_at - self._held_since, 0) if self._held_since else 0
        arrival, self._held_since = time.monotonic() - waited, 0.0
        self.is_large = memory.is_large(images)
        memory.expect_frames(self.is_large)
        if self.is_large:
            memory.give_back()
        return arrival

    def make_room(self) -> None:
        """Free all that can be, since a large frame is about to go through the stages."""
        self.is_large = True
        for drop in self.before_large:
            drop()
        memory.expect_frames(large=True)
        memory.give_back()

    def can_execute(self, entity: Any) -> bool:
        # Until a message is known to wait, the executor must watch for one, to note its time.
        return not (self._held_since and self._is_full)

    def beginning_execution(self, entity: Any) -> bool:
        if self._is_full:
            self._held_since = self._held_since or time.monotonic()
            return False
        if self.is_large:
            self.make_room()
        return True

    def ending_execution(self, entity: Any) -> None:
        pass

    @property
    def _is_full(self) -> bool:
        return self.is_large and self._frames > 0
