"""Sharing a serial kernel's work between threads.

Numba's own `prange` optimises everything that the loop calls twice more, which would treble the
time that the fusion kernels take to compile.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numba


class SharedJob:
    """job(start, stop), which must free the GIL, over slices of `least` or more of a range.

    Any spare threads start at once, and `finish` joins in. Leaving a ``with`` block before that
    drops the slices that have not begun.
    """

    def __init__(self, job: Callable[[int, int], object], size: int, least: int) -> None:
        threads = max(min(thread_count(), size // least), 1)
        # More slices than threads, since some parts of a picture take longer.
        count = min(6 * threads, size // least) if threads > 1 else 1
        self._slices = iter([(size * i // count, size * (i + 1) // count) for i in range(count)])
        self._job, self._pool = job, ThreadPoolExecutor(threads)
        self._helpers = [self._pool.submit(self._work) for _ in range(threads - 1)]

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        deque(self._slices, maxlen=0)
        self._pool.shutdown()

    def finish(self) -> None:
        """Work until every slice is done."""
        with self:
            self._work()
        for helper in self._helpers:
            helper.result()

    def _work(self) -> None:
        for start, stop in self._slices:
            self._job(start, stop)


def thread_count() -> int:
    """How many threads a job may use."""
    # `limit_threads` sets the first, and the environment the second.
    return min(cv2.getNumThreads(), numba.config.NUMBA_NUM_THREADS)
