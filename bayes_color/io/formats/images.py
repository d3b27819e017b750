"""Photos and label images on disk."""

import io
import re
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from bayes_color.errors import InputError
from bayes_color.io.atomic import atomic_path
from bayes_color.labels import UNLABELLED
from bayes_color.limits import MAX_PIXELS, check_image_size

WRITTEN_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".ppm", ".webp")
IMAGE_SUFFIXES = (*WRITTEN_SUFFIXES, ".jfif", ".jpe", ".heic", ".heif", ".hif", ".avif")
ORIENTATION_TAG = 0x0112
# Some versions of OpenCV cannot read these, or do not turn them upright.
_READ_BY_PILLOW = ("HEIF", "AVIF", "WEBP")
_END_OF_JPEG = b"\xff\xd9"

pillow_heif.register_heif_opener()


def is_image(path: Path) -> bool:
    """Whether the path is a visible file with an image's suffix."""
    return path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "." and path.is_file()


def open_image(file: str | Path | io.BytesIO, source: str = "") -> Image.Image:
    """Read an image's header alone, and refuse it if it is unreadable or too large."""
    source = source or str(file)
    try:
        image = Image.open(file)
    except FileNotFoundError:
        raise InputError(f"{source} does not exist") from None
    except Image.DecompressionBombError:
        raise InputError(
            f"{source} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        ) from None
    except OSError as error:
        raise InputError(
            f"{source} is not a readable image: {error.strerror or 'unknown format'}"
        ) from None
    try:
        check_image_size(image.height, image.width, source)
    except InputError:
        image.close()
        raise
    return image


def read_photo(path: str | Path) -> np.ndarray:
    """Read a colour photo, upright, as (H, W, 3) RGB of uint8 or uint16."""
    open_image(path).close()
    return decode_photo(Path(path).read_bytes(), str(path))


def decode_photo(data: bytes, source: str, colour: bool = True) -> np.ndarray:
    """Decode an image file. Unless `colour` is required, a grey one comes back as (H, W)."""
    with open_image(io.BytesIO(data), source) as header:
        if colour and Image.getmodebase(header.mode) == "L":
            raise InputError(f"{source} has no colour; colour images are needed")
        if header.format in _READ_BY_PILLOW:
            return np.array(load_image(io.BytesIO(data), source).convert("RGB"))
        if header.format == "JPEG" and not data.rstrip(b"\0").endswith(_END_OF_JPEG):
            # OpenCV 4.5 would fill the missing part with grey.
            load_image(io.BytesIO(data), source)
        # OpenCV 4.5 does not turn a PNG upright.
        turn = Image.Image.getexif(header).get(ORIENTATION_TAG) if header.format == "PNG" else None
    # Pillow would cut 16-bit colour to 8 bits.
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION * bool(turn)
    photo = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if photo is None:
        raise InputError(f"{source} is damaged or cut short")
    photo = turned_upright(photo, turn)
    return cv2.cvtColor(photo, cv2.COLOR_BGR2RGB) if photo.ndim == 3 else photo


def turned_upright(pixels: np.ndarray, turn: int | None) -> np.ndarray:
    """Stored pixels as an EXIF orientation shows them."""
    pixels = pixels.swapaxes(0, 1) if turn in (5, 6, 7, 8) else pixels
    down, across = (-1 if turn in turns else 1 for turns in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::down, ::across])


def load_image(file: str | Path | io.BytesIO, source: str = "") -> Image.Image:
    """Read an image, upright, in the mode in which it was saved."""
    with open_image(file, source) as image:
        try:
            # Pillow would keep only the upper byte of 16-bit colour, where ids are in the lower.
            is_deep = re.search("RGBA?;16", str(getattr(image, "tile", "")))
            upright = (is_deep and _from_low_bytes(file)) or ImageOps.exif_transpose(image)
        except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
            raise InputError(f"{source or file} is damaged or cut short: {error}") from None
    assert upright is not None
    return upright


def _from_low_bytes(file: str | Path | io.BytesIO) -> Image.Image | None:
    """A 16-bit colour image whose values all fit into 8 bits."""
    data = file.getvalue() if isinstance(file, io.BytesIO) else Path(file).read_bytes()
    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values[..., :3].max() > 255:
        return None
    return Image.fromarray(np.dstack([values[..., 2::-1], values[..., 3:] >> 8]).astype(np.uint8))


def orientation(path: Path) -> int | None:
    """An image's EXIF orientation, if it states one."""
    with open_image(path) as image:
        return Image.Image.getexif(image).get(ORIENTATION_TAG)


def is_in_colour(image: Image.Image) -> bool:
    """Whether an image has colour channels that differ where it is not transparent."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    rgba = np.asarray(image.convert("RGBA"))
    return bool(((rgba[..., 1:3] != rgba[..., :1]) & (rgba[..., 3:] > 0)).any())


def label_ids(image: Image.Image, source: str | Path) -> np.ndarray:
    """An image's grey values or palette indices as ids. Transparent pixels are unlabelled."""
    if is_in_colour(image):
        raise InputError(f"{source} is in colour; save class ids as a grey or palette PNG")
    values = np.array(image)
    if values.ndim == 3:
        if image.mode.endswith("A"):
            values[values[..., -1] == 0] = UNLABELLED
        values = values[..., 0]
    if values.max() > UNLABELLED:
        raise InputError(f"{source} holds the value {values.max()}; ids run from 0 to 255")
    return np.ascontiguousarray(values, np.uint8)


def read_labels(path: str | Path) -> np.ndarray:
    """Read a label image as (H, W) uint8 ids."""
    return label_ids(load_image(path), path)


def read_mask(path: str | Path) -> np.ndarray:
    """Read an image as (H, W) bool: true where it is white, or 1 among zeros."""
    image = load_image(path)
    grey = np.asarray(image if image.mode.startswith("I") else image.convert("L"))
    # Half way, so that JPEG's ripples around an edge do not count.
    return grey > grey.max() // 2


def write_image(path: str | Path, image: np.ndarray) -> None:
    """Write an (H, W) label image or an (H, W, 3) RGB picture, making its folder."""
    path = Path(path)
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise InputError(f"{path} needs an image's suffix, such as .png")
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    # A full disk must not leave half of a picture, nor spoil an earlier one.
    with atomic_path(path, sync=False) as temporary:
        temporary.write_bytes(cv2.imencode(path.suffix, pixels)[1])
