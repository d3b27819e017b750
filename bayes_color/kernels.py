"""How per-pixel code is compiled.

A kernel may use the kernels and constants of its own folder, and `simd`.
"""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numba
import threadpoolctl

# Everything but the assumptions of finite values: clipped pixels have infinite variance.
_OPTIONS = {
    "cache": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
}


def limit_threads(count: int) -> None:
    """Let kernels and OpenCV use at most this many threads each; 0 for one a core."""
    threads = min(count or numba.config.NUMBA_NUM_THREADS, numba.config.NUMBA_NUM_THREADS)
    cv2.setNumThreads(threads)
    # Our products are small, and after each the spare threads of BLAS would spin.
    threadpoolctl.threadpool_limits(1, "blas")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a serial function, callable from Python and from other kernels."""
    return _compile(function)


def borrowing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that makes and returns no array, and so need not count references to its own."""
    return _compile(function, _nrt=False)


def inlined_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `borrowing_kernel` that is compiled into its callers, so that their loops can vectorise."""
    return _compile(function, forceinline=True, _nrt=False)


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    # Numba notices edits only in the kernel's own file, but keeps a cache for each name.
    function.__qualname__ += _digest_of_kernels(Path(function.__code__.co_filename).parent)
    return numba.njit(**_OPTIONS, **options)(function)


@functools.cache
def _digest_of_kernels(folder: Path) -> str:
    paths = sorted(
        [*folder.glob("*.py"), Path(__file__).with_name("simd.py")], key=lambda p: p.name
    )
    sources = (source for source in map(Path.read_bytes, paths) if __name__.encode() in source)
    return "_" + hashlib.sha256(b"".join(sources)).hexdigest()[:8]
