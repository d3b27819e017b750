"""Keeps a bag that is being recorded within a bound on disk use."""

import contextlib
import itertools
import shutil
from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.io.bags.latched import drop_part
from bayes_color.io.bags.reader import bags_in

CACHE_BYTES = 32 * 10**6
"""The size of each of the recorder's two buffers, which it writes out when it stops."""
_SMALLEST_LIMIT = 250 * 10**6
_LEFT_FREE = 500 * 10**6
_PARTS = 10
# What may still arrive before the next look, and while the recorder stops.
_LOOKS_AHEAD = 4


class Quota:
    """Watches a new bag's folder. Call `has_room` a few times a second.

    Attributes:
        part_bytes: The size at which the recorder should start a new file.
    """

    def __init__(self, folder: Path, limit: float, overwrite: bool) -> None:
        """With `overwrite`, the bag's oldest files make room for new ones."""
        if folder.exists():
            raise InputError(f"{folder} exists; a recording needs a new folder")
        if not _SMALLEST_LIMIT <= limit < float("inf"):
            raise InputError(f"the bound on disk use must be {_SMALLEST_LIMIT / 1e9} GB or more")
        self._folder, self._limit, self._overwrite = folder, limit, overwrite
        self.part_bytes = int(limit // _PARTS)
        self._size = self._growth = 0
        self._latched: Path | None = None

    def has_room(self) -> bool:
        """Whether the recording may go on, within the limit and without filling the disk."""
        if not self._folder.is_dir():
            return True
        size = self._measure()
        # Brackets come in bursts, so the fastest growth counts.
        self._growth = max(self._growth, size - self._size)
        coming = 2 * CACHE_BYTES + _LOOKS_AHEAD * self._growth
        limit = min(self._limit, size + shutil.disk_usage(self._folder).free - _LEFT_FREE)
        parts = [file for bag in bags_in(self._folder) for file in bag.files]
        # The last is being written, and the one before may not be closed yet.
        parts = [part for part in parts if part != self._latched]
        for oldest, following in itertools.pairwise(parts[:-1]):
            if self._overwrite and size + coming > limit:
                self._latched = drop_part(oldest, following, self._latched)
                size = self._measure()
        self._size = size
        return size + coming <= limit

    def _measure(self) -> int:
        size = 0
        for file in self._folder.iterdir():
            # SQLite's journal comes and goes.
            with contextlib.suppress(FileNotFoundError):
                size += file.stat().st_size
        return size
