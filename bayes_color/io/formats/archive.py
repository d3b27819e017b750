"""NumPy archives of plain arrays."""

import zipfile
import zlib
from pathlib import Path
from typing import Any, cast

import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.atomic import atomic_path

_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, MemoryError, RuntimeError)


def read_archive(path: str | Path, kind: str, most_bytes: int, limit: str) -> dict[str, np.ndarray]:
    """Every array of an .npz file that unpacks to at most `most_bytes`, which `limit` names."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115 (its errors are told apart from the content's)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with file, np.lib.npyio.NpzFile(cast(Any, file)) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) <= most_bytes:
                return dict(archive)
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or not a {kind} file: {error}") from None
    raise InputError(f"{path} is over the limit of {limit}")


def write_archive(path: str | Path, **arrays: Any) -> None:
    """Write an .npz file, atomically."""
    # On a full disk, NumPy would leave its zip file open, to fail again at exit.
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asanyarray(array), allow_pickle=False)
