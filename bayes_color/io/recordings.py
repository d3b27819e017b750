"""Finds the recordings in what a command takes as INPUT: files, and folders of them."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.io.bags import bags_in, is_bag
from bayes_color.io.formats.images import IMAGE_SUFFIXES
from bayes_color.io.frame_files import files_among, images_folder, is_frame, warn_of_unread
from bayes_color.io.sources import BagTopic, Photos, Recording, Video, file_stem

# A file with one of these is a video, though perhaps a damaged one. Others are judged by content.
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv")
_OTHER_SUFFIXES = (
    *IMAGE_SUFFIXES,
    ".txt",
    ".csv",
    ".json",
    ".xml",
    ".yaml",
    ".npz",
    ".mcap",
    ".bag",
)


def find_recordings(paths: Sequence[Path], as_sequence: bool = False) -> list[Recording]:
    """Each input, and each bag and video in an input folder or below it, once.

    Args:
        as_sequence: The photos of a folder follow each other, in the order of their times.
    """
    found = {r.path.resolve(): r for path in paths for r in _recordings_at(path)}
    recordings = list(found.values())
    names = Counter(file_stem(recording.name).lower() for recording in recordings)
    taken: set[str] = set()
    for place, recording in found.items():
        recording.is_ordered |= as_sequence
        if names[file_stem(recording.name).lower()] > 1:
            recording.name = f"{place.parent.name}-{recording.name}"
        options = (f"{n}-{recording.name}" for n in itertools.count(2))
        while file_stem(recording.name).lower() in taken:
            recording.name = next(options)
        taken.add(file_stem(recording.name).lower())
    return recordings


def _recordings_at(path: Path) -> list[Recording]:
    if path.name == "metadata.yaml":
        path = path.parent
    if is_bag(path):
        return [BagTopic(bag) for bag in bags_in(path)]
    if _is_video(path):
        return [Video(path, path.stem)]
    if path.is_file() and path.suffix.lower() not in (*IMAGE_SUFFIXES, ".npz"):
        return [_Unusable(path, path.name)]
    photos = Photos(path, path.resolve().name if path.is_dir() else path.stem)
    if not path.is_dir():
        return [photos]
    if images := images_folder(path):
        warn_of_unread(files_among(sorted(images.iterdir())), images)
        return [photos]
    below = sorted(_recordings_below(path, set()), key=lambda recording: recording.path)
    read = {recording.path for recording in below}
    if read == {path}:
        return below
    files = [f for f in files_among(sorted(path.iterdir())) if read.isdisjoint([f, *f.parents])]
    warn_of_unread(files, path)
    return [photos, *below] if any(map(is_frame, files)) or not below else below


def _recordings_below(folder: Path, seen: set[Path]) -> Iterator[Recording]:
    seen.add(folder.resolve())
    try:
        entries, bags = sorted(folder.iterdir()), bags_in(folder)
    except PermissionError:
        # Opening it names the fault, and the other recordings go on.
        yield Photos(folder, folder.name)
        return
    yield from map(BagTopic, bags)
    if [bag.path for bag in bags] == [folder]:
        return
    if (folder / "metadata.yaml").exists():
        yield _Unusable(folder, folder.name)
    for path in entries:
        if _is_video(path):
            yield Video(path, path.stem)
        elif path.is_dir() and path.name[0] != "." and path.resolve() not in seen:
            yield from _recordings_below(path, seen)


class _Unusable(Recording):
    def open(self, topics: Sequence[str] = ()) -> None:
        if self.path.is_dir():
            raise InputError(f"{self.path} has a metadata.yaml, but no .mcap or .db3 file")
        raise InputError(
            f"{self.path} is not a photo, a video or a bag (.mcap, .db3, .bag, or a rosbag2 folder)"
        )


def _is_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in _OTHER_SUFFIXES or path.name[0] == "." or not path.is_file():
        return False
    from bayes_color.io.formats.video import is_video

    return suffix in _VIDEO_SUFFIXES or is_video(path)
