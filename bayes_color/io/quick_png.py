"""PNG at video rate. libpng takes as long over one overlay as the recogniser over its frame."""

import struct
import zlib
from pathlib import Path

import numpy as np
from isal import isal_zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2


def write_quick_png(path: Path, image: np.ndarray) -> None:
    """Write (H, W) uint8 compressed, or (H, W, 3) as it is: a picture would gain only a fifth."""
    pixels = image.reshape(len(image), -1)
    rows = np.empty((len(pixels), 1 + pixels.shape[1]), np.uint8)
    # Each row starts with its filter: none.
    rows[:, 0], rows[:, 1:] = 0, pixels
    kind = _RGB if image.ndim == 3 else _GREY
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", image.shape[1], image.shape[0], 8, kind, 0, 0, 0),
        b"IDAT": zlib.compress(rows.data, 0) if kind == _RGB else isal_zlib.compress(rows.data, 1),
        b"IEND": b"",
    }
    with path.open("wb") as file:
        file.write(_SIGNATURE)
        for name, data in chunks.items():
            checksum = isal_zlib.crc32(data, isal_zlib.crc32(name))
            file.writelines([struct.pack(">I", len(data)), name, data, struct.pack(">I", checksum)])
