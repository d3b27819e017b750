"""Where the teaching page keeps its labels, in a data set that has another tool's."""

import logging
from pathlib import Path

from bayes_color.errors import InputError

FOLDER = "taught"
"""A whole data set within the other, which starts as a copy of it and is read in its place."""
STATE = ".teach"
"""The page's own files."""
PENDING = f"{STATE}/pending"
"""The files of a change that takes several, until all are in place."""
COPIED = f"{STATE}/copied"
"""Its time is that at which the copy was made."""

_LABEL_SUFFIXES = (".json", ".xml", ".txt", ".png")

_log = logging.getLogger(__name__)


def current_labels(root: Path) -> Path:
    """The data set to read: `root`, or its `FOLDER`."""
    if (copied := root / FOLDER / COPIED).exists():
        _log.info("Using the labels from `teach`, in %s", root / FOLDER)
        since = copied.stat().st_mtime
        for path in root.rglob("*"):
            is_other = path.suffix.lower() in _LABEL_SUFFIXES and root / FOLDER not in path.parents
            if is_other and path.stat().st_mtime > since:
                _log.warning("%s is newer than that copy, and is not read", path)
        root /= FOLDER
    if (root / PENDING).exists():
        raise InputError(f"`teach` was stopped while it changed {root}; start it again to finish")
    return root
