"""Sharing work between threads, which pays for kernels and whatever else frees the GIL.

Numba's own `prange` optimises everything that the loop calls twice more, which would treble the
time that the fusion kernels take to compile.
"""

import contextlib
import functools
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import cv2
import numba
import threadpoolctl

from bayes_color.progress import Progress

Item = TypeVar("Item")
Value = TypeVar("Value")

# Each thread of `map_threads` may hold a frame in memory.
_MOST_MAPPED = 4
_fits, _fits_lock, _fit_settings = list[None](), threading.Lock(), contextlib.ExitStack()


def concurrently(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs, and return their results in order.

    The caller runs the first, and any that no spare thread has started by then. So calls may nest.
    """
    spare = thread_count() - 1
    futures = [_standing_pool(spare).submit(job) if spare > 0 else None for job in jobs[1:]]
    try:
        results = [jobs[0]()]
        for job, future in zip(jobs[1:], futures, strict=True):
            results.append(job() if future is None or future.cancel() else future.result())
        return results
    finally:
        # After an error, no job may go on writing into the caller's arrays.
        wait([future for future in futures if future and not future.cancel()])


def parallel_for(job: Callable[[int, int], object], size: int, least: int) -> None:
    """Call job(start, stop) on slices that cover range(size), each of `least` items or more."""
    threads = max(min(thread_count(), size // least), 1)
    # More slices than threads, since some parts of a picture take longer.
    count = min(8, size // least // threads) * threads if threads > 1 else 1
    slices = iter([(size * i // count, size * (i + 1) // count) for i in range(count)])
    concurrently(*[lambda: [job(*bounds) for bounds in slices]] * threads)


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
    """Give each fit one BLAS thread, and silence warnings about its fixed number of steps."""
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


@functools.cache
def _standing_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


# A forked process has none of the pool's threads.
os.register_at_fork(after_in_child=_standing_pool.cache_clear)
