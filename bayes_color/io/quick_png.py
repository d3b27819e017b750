"""PNG at video rate. libpng takes as long over one overlay as the recogniser over its frame."""

import struct
import zlib
from pathlib import Path

import numpy as np

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2
_DIFFERENCE_FROM_ABOVE = 2


def write_quick_png(path: Path, image: np.ndarray, is_flat: bool) -> None:
    """Write (H, W) or (H, W, 3) uint8. A flat image is run-length coded, others not packed."""
    pixels = image.reshape(len(image), -1)
    rows = np.empty((len(pixels), 1 + pixels.shape[1]), np.uint8)
    rows[:, 0], rows[:, 1:] = _DIFFERENCE_FROM_ABOVE * is_flat, pixels
    if is_flat:
        rows[1:, 1:] -= pixels[:-1]
    packer = zlib.compressobj(int(is_flat), strategy=zlib.Z_RLE)
    kind = _RGB if image.ndim == 3 else _GREY
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", image.shape[1], image.shape[0], 8, kind, 0, 0, 0),
        b"IDAT": packer.compress(rows.data) + packer.flush(),
        b"IEND": b"",
    }
    with path.open("wb") as file:
        file.write(_SIGNATURE)
        for name, data in chunks.items():
            checksum = zlib.crc32(data, zlib.crc32(name))
            file.writelines([struct.pack(">I", len(data)), name, data, struct.pack(">I", checksum)])
