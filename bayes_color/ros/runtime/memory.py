"""What a node's process does with the memory that it has freed.

New memory costs a page fault for every 4 kB, which for a small frame takes longer than copying it.
So small blocks are kept for the next frame, and large ones go back to the system.
"""

import ctypes
from typing import Any

LARGE_BYTES = 16_000_000
"""Just above a bracket of 14 exposures at 640x480."""

_LIBC = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def expect_frames(large: bool) -> None:
    """Choose between giving freed pictures back at once, and keeping them for the next frame."""
    _LIBC.mallopt(_M_MMAP_THRESHOLD, LARGE_BYTES // 4 if large else LARGE_BYTES)
    _LIBC.mallopt(_M_TRIM_THRESHOLD, 0 if large else 4 * LARGE_BYTES)


def give_back() -> None:
    """Return every free page, wherever in the heaps it lies."""
    _LIBC.malloc_trim(0)


def is_large(images: list[Any]) -> bool:
    """Whether these Image messages are large together."""
    return sum(len(image.data) for image in images) > LARGE_BYTES
