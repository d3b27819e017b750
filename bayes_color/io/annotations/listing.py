"""Listings of folders, and of files in messages."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path


def fold(name: str) -> str:
    """The same for file names that differ in case, or in how a Mac stores their accents."""
    return unicodedata.normalize("NFC", name).lower()


def by_lower_name(folder: Path | None) -> dict[str, Path]:
    """A folder's visible entries."""
    if not (folder and folder.is_dir()):
        return {}
    # Sorting names is ten times faster than sorting paths.
    names = sorted(os.listdir(folder))  # noqa: PTH208
    return {fold(name): folder / name for name in names if name[0] != "."}


def some_names(paths: Iterable[Path]) -> str:
    """The first five file names, and how many more there are."""
    names = sorted({path.name for path in paths})
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
