"""The exposure settings and the time in a photo's EXIF tags."""

import contextlib
import math
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL.Image import Image

from bayes_color.io.formats.exposure_list import StatedExposure
from bayes_color.io.formats.images import open_image

_EXIF_DIRECTORY = 0x8769
_EXPOSURE_TIME, _F_NUMBER, _ISO = 0x829A, 0x829D, 0x8827
_APEX_SHUTTER, _APEX_APERTURE = 0x9201, 0x9202
_TAKEN, _TAKEN_ZONE, _TAKEN_FRACTION, _SAVED = 0x9003, 0x9011, 0x9291, 0x0132


def read_exif_exposure(path: Path) -> StatedExposure:
    """The settings that the file records. Those that it lacks are None."""
    tags = _tags(path)
    iso = _positive(tags.get(_ISO))
    return StatedExposure(
        seconds=_positive(tags.get(_EXPOSURE_TIME)) or _apex(tags.get(_APEX_SHUTTER), -1),
        gain=iso and iso / 100,
        f_number=_positive(tags.get(_F_NUMBER)) or _apex(tags.get(_APEX_APERTURE), 0.5),
    )


def read_exif_time(path: Path) -> datetime | None:
    """When the photo was taken, if it says. Without a time zone, that is local time."""
    tags = {key: str(value).strip("\0 ") for key, value in _tags(path).items()}
    text = tags.get(_TAKEN) or tags.get(_SAVED, "")
    fraction = tags.get(_TAKEN_FRACTION, "")[:6].ljust(6, "0")
    with contextlib.suppress(ValueError):
        # An unknown zone is written as blanks around a colon.
        zone = tags.get(_TAKEN_ZONE, "").strip(":")
        return datetime.fromisoformat(f"{text.replace(':', '-', 2)}.{fraction}{zone}")
    return None


def _tags(path: Path) -> dict[int, Any]:
    with open_image(path) as image:
        # PNG's own method would decode all the pixels, to look for tags behind them.
        exif = Image.getexif(image)
        # TIFF/EP keeps the same tags in the main directory.
        return {**exif, **exif.get_ifd(_EXIF_DIRECTORY)}


def _number(value: Any) -> float:
    """A tag's first value; NaN if it has none."""
    try:
        return float(value[0] if isinstance(value, tuple) else value)
    except (TypeError, ValueError, IndexError, ZeroDivisionError):
        return math.nan


def _positive(value: Any) -> float | None:
    # A manual lens is recorded as f/0.
    number = _number(value)
    return number if 0 < number < math.inf else None


def _apex(value: Any, power: float) -> float | None:
    """APEX values count stops: the time is 2**-Tv, and the f-number 2**(Av/2)."""
    stops = _number(value)
    return 2 ** (power * stops) if abs(stops) < 32 else None
