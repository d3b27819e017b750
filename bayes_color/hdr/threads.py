"""Sharing a serial kernel's work between threads.

Numba's own `prange` optimises everything that the loop calls twice more, which would treble the
time that the fusion kernels take to compile.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numba


def in_slices(job: Callable[[int, int], object], size: int, least: int) -> None:
    """Call job(start, stop), which frees the GIL, on slices of `least` or more of a range."""
    threads = min(_thread_count(), size // least)
    if threads < 2:
        job(0, size)
        return
    # More slices than threads, since some parts of a picture take longer.
    count = min(4 * threads, size // least)
    slices = iter([(size * i // count, size * (i + 1) // count) for i in range(count)])

    def work() -> None:
        for start, stop in slices:
            job(start, stop)

    with ThreadPoolExecutor(threads - 1) as pool:
        helpers = [pool.submit(work) for _ in range(threads - 1)]
        work()
    for helper in helpers:
        helper.result()


def _thread_count() -> int:
    # `limit_threads` sets the first, and the environment the second.
    return min(cv2.getNumThreads(), numba.config.NUMBA_NUM_THREADS)
