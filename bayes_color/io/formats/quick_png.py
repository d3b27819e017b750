"""PNG at video rate. With libpng, `recognize` takes twice as long over a large frame."""

import struct
from pathlib import Path

import numpy as np
from isal import isal_zlib

from bayes_color.io.atomic import atomic_path

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2
_NO_FILTER, _SUB_FILTER = 0, 1


def write_quick_png(path: Path, image: np.ndarray) -> None:
    """Write (H, W) or (H, W, 3) uint8."""
    pixels, kind = image.reshape(len(image), -1), _RGB if image.ndim == 3 else _GREY
    # Each row starts with its filter. Differences halve a picture, and gain labels nothing.
    rows = np.empty((len(pixels), 1 + pixels.shape[1]), np.uint8)
    if kind == _RGB:
        rows[:, 0], rows[:, 1:4] = _SUB_FILTER, pixels[:, :3]
        np.subtract(pixels[:, 3:], pixels[:, :-3], out=rows[:, 4:])
    else:
        rows[:, 0], rows[:, 1:] = _NO_FILTER, pixels
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", image.shape[1], image.shape[0], 8, kind, 0, 0, 0),
        b"IDAT": isal_zlib.compress(rows.data, 1),
        b"IEND": b"",
    }
    # A full disk must not leave half of a picture, nor spoil an earlier one.
    with atomic_path(path, sync=False) as temporary, temporary.open("wb") as file:
        file.write(_SIGNATURE)
        for name, data in chunks.items():
            checksum = isal_zlib.crc32(data, isal_zlib.crc32(name))
            file.writelines([struct.pack(">I", len(data)), name, data, struct.pack(">I", checksum)])
