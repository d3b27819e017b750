"""How per-pixel code is compiled.

Numba's cache notices edits only in a kernel's own file, so keep its helpers there.
"""

from collections.abc import Callable
from typing import Any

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


def limit_threads(count: int) -> None:
    """Let kernels, OpenCV and BLAS use at most this many threads each; 0 for one a core."""
    threads = min(count or numba.config.NUMBA_NUM_THREADS, numba.config.NUMBA_NUM_THREADS)
    cv2.setNumThreads(threads)
    threadpoolctl.threadpool_limits(threads, "blas")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a serial function, callable from Python and from other kernels."""
    return numba.njit(**_OPTIONS)(function)


def called_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `inline_kernel`, but by LLVM: old Numba takes minutes to inline many, or nested ones."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def inline_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper into its callers, so that their loops can still vectorise."""
    return numba.njit(inline="always", **_OPTIONS)(function)
