"""Listings of folders, and of files in messages."""

import os
from collections.abc import Iterable
from pathlib import Path


def by_lower_name(folder: Path | None) -> dict[str, Path]:
    """A folder's visible entries."""
    if not (folder and folder.is_dir()):
        return {}
    # Sorting names is ten times faster than sorting paths.
    names = sorted(os.listdir(folder))  # noqa: PTH208
    return {name.lower(): folder / name for name in names if name[0] != "."}


def some_names(paths: Iterable[Path]) -> str:
    """The first five file names, and how many more there are."""
    names = sorted({path.name for path in paths})
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
