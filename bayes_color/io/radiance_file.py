"""Radiance and its variance on disk."""

from pathlib import Path

import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.archive import read_archive
from bayes_color.io.atomic import atomic_path
from bayes_color.limits import MAX_PIXELS
from bayes_color.radiance import Radiance

RADIANCE_SUFFIXES = (".npz", ".exr")
_MOST_BYTES = 25 * MAX_PIXELS


def load_radiance(path: Path) -> Radiance:
    """Read an .npz file that `save_radiance` wrote."""
    stored = read_archive(path, "radiance", _MOST_BYTES, f"{MAX_PIXELS // 10**6} megapixels")
    try:
        return Radiance(stored["radiance"], stored["variance"], str(stored["camera_id"]))
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or not a radiance file: {error}") from None


def save_radiance(path: str | Path, radiance: Radiance) -> None:
    """Write radiance and variance, atomically, in the format that the suffix names.

    An .npz file holds `radiance`, `variance` and `camera_id`. An .exr file has the channels R, G,
    B and variance.R, variance.G, variance.B, and the attribute `cameraId`.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in RADIANCE_SUFFIXES:
        raise InputError(f"{path}: radiance is saved as {' or '.join(RADIANCE_SUFFIXES)}")
    with atomic_path(path) as temporary:
        (_write_npz if suffix == ".npz" else _write_exr)(temporary, radiance)


def _write_npz(path: Path, radiance: Radiance) -> None:
    with path.open("wb") as file:
        np.savez(
            file, radiance=radiance.mean, variance=radiance.variance, camera_id=radiance.camera_id
        )


def _write_exr(path: Path, radiance: Radiance) -> None:
    import OpenEXR

    header = {"compression": OpenEXR.ZIP_COMPRESSION, "cameraId": radiance.camera_id}
    channels = {
        layer + name: np.ascontiguousarray(values[..., i])
        for layer, values in (("", radiance.mean), ("variance.", radiance.variance))
        for i, name in enumerate("RGB")
    }
    with OpenEXR.File(header, channels) as file:
        file.write(str(path))
