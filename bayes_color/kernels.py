"""How per-pixel code is compiled.

Numba's cache notices edits only in a kernel's own file, so keep its helpers there.
"""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

# OpenMP otherwise spins between frames. It reads this once, when Numba loads it.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import cv2
import numba
import threadpoolctl

# Everything but the assumptions of finite values: clipped pixels have infinite variance.
_OPTIONS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
}
# Numba's fallback threading layer aborts if two threads enter parallel kernels at once.
_PARALLEL_LOCK = threading.Lock()
_threads = numba.config.NUMBA_NUM_THREADS

prange = numba.prange


def limit_threads(count: int) -> None:
    """Let kernels, OpenCV and BLAS use at most this many threads each; 0 for one a core."""
    global _threads
    _threads = min(count or numba.config.NUMBA_NUM_THREADS, numba.config.NUMBA_NUM_THREADS)
    cv2.setNumThreads(_threads)
    threadpoolctl.threadpool_limits(_threads, "blas")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a serial function, callable from Python and from other kernels."""
    return numba.njit(**_OPTIONS)(function)


def called_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `inline_kernel`, but by LLVM: old Numba takes minutes to inline many, or nested ones."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def inline_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper into its callers, so that their loops can still vectorise."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def parallel_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that loops with `prange`, callable from any Python thread."""
    compiled = numba.njit(parallel=True, **_OPTIONS)(function)

    @functools.wraps(function)
    def locked(*arguments: Any) -> Any:
        with _PARALLEL_LOCK:
            # Numba keeps this count for each calling thread.
            numba.set_num_threads(_threads)
            return compiled(*arguments)

    return locked
