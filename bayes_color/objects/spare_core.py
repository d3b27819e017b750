"""Running two jobs at once, when they are too short to start a thread for."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from bayes_color.hdr.threads import thread_count

First = TypeVar("First")
Second = TypeVar("Second")


def together(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """Both jobs' results. A spare thread takes the second, which pays if either frees the GIL."""
    if thread_count() < 2:
        return first(), second()
    helper = _standing_pool().submit(second)
    try:
        result = first()
    finally:
        never_began = helper.cancel()
    return result, second() if never_began else helper.result()


@functools.cache
def _standing_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)


# A forked process has none of the pool's threads.
os.register_at_fork(after_in_child=_standing_pool.cache_clear)
