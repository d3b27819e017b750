"""Which of a folder's files and sub-folders are frames."""

import contextlib
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import ImageStat

from bayes_color.errors import InputError
from bayes_color.io.annotations.folder import EXPORTED_NAMES
from bayes_color.io.annotations.listing import by_lower_name, some_names
from bayes_color.io.formats.exif import read_exif_exposure
from bayes_color.io.formats.exposure_list import LIST_SUFFIXES, read_exposure_list
from bayes_color.io.formats.images import is_image, open_image
from bayes_color.limits import MAX_EXPOSURES

RADIANCE_SUFFIX = ".radiance.npz"
# The pictures in these are labels, or our own output.
_NOT_PHOTOS = re.compile(
    r"labels|lights|objects|previews|annotations|taught|segmentation\w*|.*_overlays", re.I
)
# What tools and systems keep beside photos, and we read elsewhere or have no use for.
_SIDECARS = re.compile(r".*\.(txt|csv|tsv|json|xml|ya?ml|md|names)|thumbs\.db|desktop\.ini", re.I)
# A bracket's longest exposure is this many times its shortest, and this much brighter. Under
# automatic exposure the times differ too, but the brightness does not follow them.
_LEAST_RANGE, _LEAST_RISE = 1.5, 1.15

_log = logging.getLogger(__name__)


def images_folder(root: Path) -> Path | None:
    """A data set's folder of frames. LabelMe's VOC export calls it ``JPEGImages``."""
    entries = by_lower_name(root)
    return entries.get("images") or entries.get("jpegimages")


def has_frames(folder: Path) -> bool:
    """Whether `list_frames` would find any."""
    return any(frames_among(by_lower_name(folder).values()))


def list_frames(source: str | Path) -> dict[str, Path]:
    """Name a photo, or the photos, bracket folders and radiance files in or below a folder.

    A frame's name is its stem. Where two in different folders share one, the folders are added.
    """
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source} does not exist")
    if source.is_file():
        return {frame_name(source): source}
    paths = list(frames_among(sorted(source.iterdir())))
    counts = Counter(map(frame_name, paths))

    def name_of(path: Path) -> str:
        folders = path.parent.relative_to(source).parts if counts[frame_name(path)] > 1 else ()
        return "__".join([*folders, frame_name(path)])

    return by_name(((name_of(path), path) for path in paths), source)


def frame_name(path: Path) -> str:
    """The name of a photo, a bracket folder or a radiance file."""
    return path.name if path.is_dir() else path.stem.removesuffix(".radiance")


def by_name(named: Iterable[tuple[str, Path]], source: Path) -> dict[str, Path]:
    """Refuse two frames of one name, or none at all."""
    frames: dict[str, Path] = {}
    for name, path in named:
        if name in frames:
            raise InputError(f"{frames[name]} and {path} have the same stem; rename one")
        frames[name] = path
    if not frames:
        raise InputError(f"{source} holds no photos and no bracket folders")
    return frames


def frames_among(entries: Iterable[Path]) -> Iterator[Path]:
    """The photos, radiance files and brackets, with those in the other sub-folders."""
    return (path for path in files_among(entries) if is_frame(path))


def is_frame(path: Path) -> bool:
    """Whether one of `files_among` is a frame."""
    return is_image(path) or path.name.endswith(RADIANCE_SUFFIX) or path.is_dir()


def files_among(entries: Iterable[Path], seen: set[Path] | None = None) -> Iterator[Path]:
    """The visible files and the bracket folders, with those in the other sub-folders."""
    seen = set() if seen is None else seen
    for path in entries:
        if path.name[0] == ".":
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen and not _holds_no_photos(path):
            seen.add(path.resolve())
            inner = sorted(path.iterdir())
            yield from [path] if is_bracket(inner) else files_among(inner, seen)


def warn_of_unread(paths: Iterable[Path], source: Path) -> None:
    """Count and name the files that are neither frames nor notes on them."""
    if unread := [path for path in paths if not (_SIDECARS.fullmatch(path.name) or is_frame(path))]:
        _log.warning(
            "Not read, as they are in no known format: %d in %s (%s)",
            *(len(unread), source, some_names(unread)),
        )


def is_bracket(entries: list[Path]) -> bool:
    """Whether a folder's entries are exposures of one scene, by their list or their EXIF tags."""
    images = list(filter(is_image, entries))
    lists = (p for p in entries if p.suffix.lower() in LIST_SUFFIXES and p.name[0] != ".")
    if not images:
        return False
    try:
        if any(path.is_file() and read_exposure_list(path, images) for path in lists):
            return True
    except InputError:
        # Reading the bracket will name the fault in its list.
        return True
    with contextlib.suppress(InputError, OSError):
        return len(images) <= MAX_EXPOSURES and _brightens_with_exposure(images)
    return False


def _holds_no_photos(folder: Path) -> bool:
    marks = EXPORTED_NAMES, "detections.jsonl"
    try:
        return bool(_NOT_PHOTOS.fullmatch(folder.name)) or any((folder / m).exists() for m in marks)
    except PermissionError:
        # The search for recordings names such a folder.
        return True


def _brightens_with_exposure(images: list[Path]) -> bool:
    exposures = []
    for image in images:
        seconds, gain, f_number = read_exif_exposure(image)
        if not seconds:
            return False
        exposures.append((seconds * (gain or 1) / (f_number or 1) ** 2, image))
    exposures.sort()
    if exposures[-1][0] < _LEAST_RANGE * exposures[0][0]:
        return False
    sizes, levels = zip(*(_size_and_level(image) for _, image in exposures), strict=True)
    never_falls = all(level > 0.9 * max(levels[: n + 1]) for n, level in enumerate(levels))
    # A tone curve takes about the square root of the light.
    rise = min(math.sqrt(math.sqrt(exposures[-1][0] / exposures[0][0])), 2)
    return len(set(sizes)) == 1 and never_falls and levels[-1] > max(rise, _LEAST_RISE) * levels[0]


def _size_and_level(path: Path) -> tuple[tuple[int, int], float]:
    with open_image(path) as image:
        size = image.size
        image.draft("L", (64, 64))
        return size, ImageStat.Stat(image.convert("L")).mean[0] + 1
