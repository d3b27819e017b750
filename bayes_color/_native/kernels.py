"""How per-pixel code is compiled.

A kernel may use any kernel or constant that its module imports from the package.
"""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numba
import threadpoolctl

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from bayes_color([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
# Everything but the assumptions of finite values: clipped pixels have infinite variance.
_OPTIONS = {
    "cache": True,
    "nogil": True,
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


def inlined_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that is compiled into its callers, so that their loops can vectorise."""
    return _compile(function, forceinline=True)


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    # Numba notices edits only in the kernel's own file, but keeps a cache for each name.
    function.__qualname__ += "_" + source_digest(Path(function.__code__.co_filename), _PACKAGE)
    return numba.njit(**_OPTIONS, **options)(function)


@functools.cache
def source_digest(module: Path, package: Path) -> str:
    """A short hash of a module, and of all that it imports from the package, however indirectly."""
    seen, waiting = {module}, [module]
    while waiting:
        new = _imports(waiting.pop(), package) - seen
        seen |= new
        waiting += new
    return hashlib.sha256(b"".join(sorted(map(_source, seen)))).hexdigest()[:8]


@functools.cache
def _imports(module: Path, package: Path) -> set[Path]:
    paths = []
    for dotted, names in _IMPORT.findall(_source(module)):
        origin = package.joinpath(*dotted.decode().split("."))
        paths += [origin.with_suffix(".py"), origin / "__init__.py"]
        paths += [origin / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
    return set(filter(Path.is_file, paths))


_source = functools.cache(Path.read_bytes)
