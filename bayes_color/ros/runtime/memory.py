"""What a node's process does with the memory that it has freed.

New memory costs a page fault for every 4 kB, which for a small frame takes longer than copying it.
So small blocks are kept for the next frame, and large ones go back to the system.
"""

import ctypes
import mmap
import os
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ament_index_python.packages import get_package_share_directory

LARGE_BYTES = 16_000_000
"""Just above a bracket of 14 exposures at 640x480."""

_LIBC = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# Up to Jazzy, whose rclpy is version 7, and after it.
_PROFILE = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_FROM_XML = "RMW_FASTRTPS_USE_QOS_FROM_XML"
_USERS_OWN = (*_PROFILE, _FROM_XML, "RMW_FASTRTPS_PUBLICATION_MODE")
_FOUND_BY_FAST_DDS = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def set_policy() -> None:
    """Set up the allocator, and Fast DDS unless the user has. Call it before `rclpy.init`."""
    expect_frames(large=False)
    if not any(map(os.environ.get, _USERS_OWN)) and not any(
        map(os.path.exists, _FOUND_BY_FAST_DDS)
    ):
        profile = Path(get_package_share_directory("bayes_color"), "config", "fastdds_memory.xml")
        manifest = ElementTree.parse(Path(get_package_share_directory("rclpy"), "package.xml"))
        is_after_jazzy = int(manifest.findtext("version", "0").partition(".")[0]) > 7
        os.environ.update({_PROFILE[is_after_jazzy]: str(profile), _FROM_XML: "1"})


def expect_frames(large: bool) -> None:
    """Choose between giving freed pictures back at once, and keeping them for the next frame."""
    _LIBC.mallopt(_M_MMAP_THRESHOLD, LARGE_BYTES // 4 if large else LARGE_BYTES)
    _LIBC.mallopt(_M_TRIM_THRESHOLD, 0 if large else 4 * LARGE_BYTES)


def give_back() -> None:
    """Return every free page, wherever in the heaps it lies."""
    _LIBC.malloc_trim(0)


def unmap_compiler() -> None:
    """Let go of LLVM's code, which only loading kernels runs. What is needed again is read back."""
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, permissions = line.split()[:2]
        # Unlike the library's data, these pages are never changed from the file's.
        if permissions == b"r-xp" and line.endswith(b"libllvmlite.so"):
            start, stop = (int(address, 16) for address in addresses.split(b"-"))
            _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(stop - start), mmap.MADV_DONTNEED)


def is_large(images: list[Any]) -> bool:
    """Whether these Image messages are large together."""
    return sum(len(image.data) for image in images) > LARGE_BYTES
