"""Sharing work between threads, which pays for kernels and whatever else frees the GIL.

Numba's own `prange` optimises everything that the loop calls twice more, which would treble the
time that the fusion kernels take to compile.
"""

import contextlib
import functools
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

import cv2
import numba
import threadpoolctl

from bayes_color.progress import Progress

Item = TypeVar("Item")
Value = TypeVar("Value")

# Each thread of `map_threads` may hold a frame in memory.
_MOST_MAPPED = 4
_fits, _fits_lock, _fit_settings = list[None](), threading.Lock(), contextlib.ExitStack()


class Errand(Generic[Value]):
    """A job that a spare thread takes up, if one is free before its result is asked for."""

    def __init__(self, job: Callable[[], Value]) -> None:
        spare = thread_count() - 1
        self._job, self._future = job, _standing_pool(spare).submit(job) if spare > 0 else None

    def result(self) -> Value:
        """Wait for the job, or do it. Ask only once."""
        if self._future is None or self._future.cancel():
            return self._job()
        return self._future.result()


class SharedJob:
    """job(start, stop) over slices of `least` or more of a range.

    Any spare threads start at once, and `finish` joins in. Leaving a ``with`` block before that
    drops the slices that have not begun.
    """

    def __init__(self, job: Callable[[int, int], object], size: int, least: int) -> None:
        threads = max(min(thread_count(), size // least), 1)
        # More slices than threads, since some parts of a picture take longer.
        count = min(8, size // least // threads) * threads if threads > 1 else 1
        self._slices = iter([(size * i // count, size * (i + 1) // count) for i in range(count)])
        self._work = functools.partial(_work, job, self._slices)
        self._helpers = [Errand(self._work) for _ in range(threads - 1)]

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        deque(self._slices, maxlen=0)
        while self._helpers:
            self._helpers.pop().result()

    def finish(self) -> None:
        """Work until every slice is done."""
        with self:
            self._work()


def map_threads(
    job: Callable[[Item], Value], items: Sequence[Item], progress: Progress, title: str
) -> list[Value]:
    """Run a job on each item, on several threads, and show the progress."""
    pool = ThreadPoolExecutor(min(thread_count(), _MOST_MAPPED))
    try:
        futures = [pool.submit(job, item) for item in items]
        return [future.result() for future in progress(futures, title)]
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def fitting() -> Iterator[None]:
    """The setting for teaching, whose fits share the cores and take a fixed number of steps."""
    # Imported first, so that the limit reaches the libraries that it loads.
    from sklearn.exceptions import ConvergenceWarning

    # Both settings belong to the process, so fits in several threads share them.
    with _fits_lock:
        if not _fits:
            _fit_settings.enter_context(threadpoolctl.threadpool_limits(1))
            _fit_settings.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "One of the clusters is empty")
        _fits.append(None)
    try:
        yield
    finally:
        with _fits_lock:
            _fits.pop()
            if not _fits:
                _fit_settings.close()


def thread_count() -> int:
    """How many threads a job may use."""
    # `limit_threads` sets the first, and the environment the second.
    return min(cv2.getNumThreads(), numba.config.NUMBA_NUM_THREADS)


def _work(job: Callable[[int, int], object], slices: Iterator[tuple[int, int]]) -> None:
    for start, stop in slices:
        job(start, stop)


@functools.cache
def _standing_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


# A forked process has none of the pool's threads.
os.register_at_fork(after_in_child=_standing_pool.cache_clear)
