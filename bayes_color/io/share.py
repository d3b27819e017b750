"""The data files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).absolute().parents[1]
_IN_CHECKOUT = {"profiles": "config/profiles", "msg": "msg"}


def share_folder(name: str) -> Path:
    """The folder of camera ``profiles`` or of ``msg`` definitions, installed or in a checkout."""
    installed = _PACKAGE / "share" / name
    return installed if installed.is_dir() else _PACKAGE.parent / _IN_CHECKOUT[name]
