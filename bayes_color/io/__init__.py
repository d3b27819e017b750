"""Files and messages in, files out."""

import importlib
from typing import Any

# Loaded on first use, so that a node imports only the stages that it runs.
_MODULES = {
    "Dataset": "dataset",
    "load_camera": "formats.camera",
    "load_objects": "formats.objects",
    "load_scene": "formats.scene",
    "read_bracket": "brackets",
    "read_labels": "formats.images",
    "read_photo": "formats.images",
    "save_camera": "formats.camera",
    "save_objects": "formats.objects",
    "save_scene": "formats.scene",
    "write_image": "formats.images",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
