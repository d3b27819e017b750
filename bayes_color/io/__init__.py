"""Files and messages in, files out."""

import importlib
from typing import Any

# Loaded on first use, so that a node imports only the stages that it runs.
_MODULES = {
    "Dataset": "dataset",
    "load_camera": "camera_file",
    "load_objects": "objects_file",
    "load_scene": "scene_file",
    "read_bracket": "brackets",
    "read_labels": "images",
    "read_photo": "images",
    "save_camera": "camera_file",
    "save_objects": "objects_file",
    "save_scene": "scene_file",
    "write_image": "images",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
