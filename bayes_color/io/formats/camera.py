"""Camera models on disk."""

from pathlib import Path

from bayes_color.hdr import CameraModel
from bayes_color.io.formats.yaml_file import read_yaml, write_yaml

KIND = "camera"
VERSION = 1


def load_camera(path: str | Path) -> CameraModel:
    """Read a camera file. Damaged, foreign and newer files are refused."""
    return read_yaml(path, KIND, VERSION, CameraModel)


def save_camera(path: str | Path, camera: CameraModel) -> None:
    """Write a camera file, atomically."""
    write_yaml(path, KIND, VERSION, camera)
