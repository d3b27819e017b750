"""Radiance and its variance on disk."""

import contextlib
import errno
from pathlib import Path

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.atomic import atomic_path
from bayes_color.io.formats.archive import read_archive, write_archive
from bayes_color.limits import MAX_PIXELS
from bayes_color.radiance import Radiance

RADIANCE_SUFFIXES = (".npz", ".exr", ".hdr")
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
    B and variance.R, variance.G, variance.B, and the attribute `cameraId`. Radiance's .hdr has
    no place for either.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in RADIANCE_SUFFIXES:
        raise InputError(f"{path}: radiance is saved as {' or '.join(RADIANCE_SUFFIXES)}")
    if suffix == ".npz":
        arrays = {"radiance": radiance.mean, "variance": radiance.variance}
        write_archive(path, **arrays, camera_id=radiance.camera_id)
    else:
        with atomic_path(path) as temporary:
            (_write_hdr if suffix == ".hdr" else _write_exr)(temporary, radiance)


def _write_hdr(path: Path, radiance: Radiance) -> None:
    # OpenCV's writer may not notice a full disk, but its reader notices a short file.
    with contextlib.suppress(cv2.error):
        if cv2.imwrite(str(path), radiance.mean[..., ::-1]) and cv2.imread(str(path)) is not None:
            return
    raise OSError(errno.EIO, "cannot write all of it; is the disk full?")


def _write_exr(path: Path, radiance: Radiance) -> None:
    import OpenEXR

    header = {"compression": OpenEXR.ZIP_COMPRESSION, "cameraId": radiance.camera_id}
    channels = {
        layer + name: np.ascontiguousarray(values[..., i])
        for layer, values in (("", radiance.mean), ("variance.", radiance.variance))
        for i, name in enumerate("RGB")
    }
    with OpenEXR.File(header, channels) as file:
        try:
            file.write(str(path))
        except RuntimeError as error:
            raise OSError(str(error)) from None
