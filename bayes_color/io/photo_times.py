"""When photos were taken, by their names or their EXIF tags."""

import contextlib
import logging
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.io.formats.exif import read_exif_time
from bayes_color.io.formats.images import is_image

_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)(?:[-_T ]+|[ _]at[ _])?"
    r"(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:[._,]?(\d{3}|\d{6}|\d{9}))?)?(?!\d)(Z\b)?"
)
# From 2001 to 2036: seconds with a fraction, or milli-, micro- or nanoseconds.
_UNIX = re.compile(r"(?<!\d)((?:1\d|20)\d{8})(?:\.(\d+)|_?(\d{9}|\d{6}|\d{3}))?(?!\d)")

_log = logging.getLogger(__name__)


def photo_times(files: Mapping[str, Path]) -> dict[str, int]:
    """Each frame's nanoseconds, in order. If none has a time, they count as one a second."""
    names = sorted(files, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    times = {name: _time_in_name(name) for name in names}
    if None in times.values():
        # One source is better than two, whose time zones may differ.
        tagged = {name: _tagged_time(files[name]) for name in names}
        is_tagged = None not in tagged.values()
        times = tagged if is_tagged else {name: times[name] or tagged[name] for name in names}
    known = {name: time for name, time in times.items() if time is not None}
    if not known:
        _log.warning("The photos have no time in name or EXIF: taken by name, one a second")
        return {name: index * 10**9 for index, name in enumerate(names)}
    if missing := [files[name].name for name in names if name not in known]:
        raise InputError(
            f"{len(missing)} of {len(names)} photos have no time in their name or EXIF, such as "
            f"{missing[0]}; name them like 2024-05-31_18-30-00.jpg, or move them away"
        )
    return dict(sorted(known.items(), key=lambda item: item[1]))


def _time_in_name(name: str) -> int | None:
    """A date is local time, unless a Z follows it."""
    if found := _DATE.search(name):
        year, month, day, hour, minute, second, fraction, utc = found.groups("")
        text = f"{year}-{month}-{day}T{hour}:{minute}:{second or '00'}{utc and '+00:00'}"
        with contextlib.suppress(ValueError):
            return _nanoseconds(int(datetime.fromisoformat(text).timestamp()), fraction)
    found = _UNIX.search(name)
    return found and _nanoseconds(int(found[1]), found[2] or found[3] or "")


def _nanoseconds(seconds: int, fraction: str) -> int:
    return seconds * 10**9 + int(fraction[:9].ljust(9, "0"))


def _tagged_time(path: Path) -> int | None:
    photos = filter(is_image, sorted(path.iterdir()) if path.is_dir() else [path])
    # A photo that does not open is named as having no time.
    with contextlib.suppress(InputError, StopIteration):
        taken = read_exif_time(next(photos))
        return round(taken.timestamp() * 1e6) * 1000 if taken else None
    return None
