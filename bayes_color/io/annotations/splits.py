"""Finds a data set's splits: the images and the annotation files of each."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from bayes_color.errors import InputError
from bayes_color.io.annotations.class_lists import read_lines
from bayes_color.io.annotations.listing import by_lower_name, fold, some_names
from bayes_color.io.annotations.yolo import find_config
from bayes_color.io.formats.images import IMAGE_SUFFIXES, is_image
from bayes_color.io.formats.yaml_file import parse_yaml

IMAGE_FOLDERS = ("images", "jpegimages")
LABEL_FOLDERS = ("labels", "annotations")
_SPLIT = r"(?:train(?:ing|val)?|val(?:id|idation)?|test(?:ing)?)[-_]?\d*"
_SPLIT_FOLDER = re.compile(rf"({_SPLIT})|obj_(.+)_data", re.I)
_SPLIT_FILE = re.compile(rf"(?:.*[-_.])?({_SPLIT})(?:[-_.].*)?\.(?:json|xml)", re.I)
_ORDER = {"tes": 0, "val": 1, "tra": 3}
_SUFFIXES = (".txt", ".json", ".xml", ".csv", ".jsonl", ".ndjson", ".tfrecord")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    """A part of a data set, such as ``train``, or all of one that has no parts.

    Attributes:
        name: Empty for a whole data set.
        home: The folder of its ``classes.txt``, ``camera.yaml`` and masks.
        images: Folders of images, or the single images that a list names.
        files: Those that may hold its annotations.
        config: The ``data.yaml`` that defines it.
        shares_images: Whether other splits' images lie among its own.
        shares_files: Whether its files annotate other splits too.
    """

    name: str
    home: Path
    images: Sequence[Path]
    files: Sequence[Path]
    config: Path | None = None
    shares_images: bool = False
    shares_files: bool = False


def find_splits(path: Path) -> list[Split]:
    """The splits of a data set's folder or annotation file, or the one that a sub-folder is.

    They come in the order test, validation, others, training.
    """
    splits = _of_file(path) if path.is_file() else _of_folder(path)
    if path.is_dir() and not splits[0].name:
        splits = _containing(path) or splits
    return sorted(splits, key=lambda split: _ORDER.get(split.name.lower()[:3], 2))


def holding(splits: list[Split], inputs: Iterable[Path]) -> list[Split]:
    """The splits whose images are among the inputs, or all of them if none's are."""
    paths = [path.resolve() for path in inputs]
    if len(splits) == 1 or not paths:
        return splits
    chosen = []
    for split in splits:
        folders = {path.parent if _is_photo_name(path) else path for path in split.images}
        pairs = ((folder.resolve(), path) for folder in folders for path in paths)
        if any(one.is_relative_to(other) or other.is_relative_to(one) for one, other in pairs):
            chosen.append(split)
    return chosen or splits


def training_split(splits: Sequence[Split], root: Path) -> Split:
    """The split to teach from."""
    chosen = [split for split in splits if split.name.lower().startswith("train")] or splits
    names = ", ".join(split.name for split in splits)
    if len(chosen) > 1 and chosen is splits:
        raise InputError(f"{root} has the splits {names}, and none is train; give one's folder")
    split = min(chosen, key=lambda split: len(split.name))
    if len(splits) > 1:
        _log.info("%s has the splits %s: using %s", root, names, split.name)
    return split


def whole(folder: Path) -> Split:
    """A folder as one split. Its images lie in ``images/``, else in the folder itself."""
    entries = by_lower_name(folder)
    images = next((entries[name] for name in IMAGE_FOLDERS if name in entries), folder)
    files = _files_in(dict.fromkeys([folder, images, entries.get("previews")]))
    files += _files_under(entries.get(name) for name in LABEL_FOLDERS)
    if images == folder and (darknet := entries.get("obj")):
        images, files = darknet, files + _files_in([darknet])
    return Split("", folder, [images], files)


def _of_file(path: Path) -> list[Split]:
    if path.suffix.lower() in (".yaml", ".yml"):
        splits = _configured(path) or _of_folder(path.parent)
        return [replace(split, config=path) for split in splits]
    if path.suffix.lower() not in (".json", ".xml"):
        raise InputError(f"{path} is not a folder, a data.yaml, or a JSON or XML file of boxes")
    path = path.absolute()
    folder = path.parents[path.parent.name.lower() in LABEL_FOLDERS]
    splits = [split for split in _of_folder(folder) if path in split.files] or [whole(folder)]
    return [replace(split, files=[path]) for split in splits]


def _of_folder(folder: Path) -> list[Split]:
    config, everything = find_config(folder), whole(folder)
    splits = (
        (_configured(config) if config else [])
        or _by_file(everything)
        or _by_folder(everything)
        or _by_list(everything)
        or [everything]
    )
    splits = [_with_shared_files(split, everything) for split in splits]
    used = {path.absolute() for split in splits for path in split.files}
    if unused := [path for path in _shared_files(everything) if path.absolute() not in used]:
        _log.warning("Not read, as they are in no split of %s: %s", folder, some_names(unused))
    return splits


def _with_shared_files(split: Split, everything: Split) -> Split:
    """A split with no files of its own may be annotated in those of the whole data set."""
    if split.files:
        return split
    return replace(split, files=_shared_files(everything), shares_files=True)


def _shared_files(everything: Split) -> list[Path]:
    documents = (path for path in everything.files if path.suffix.lower() in (".json", ".xml"))
    return [
        path
        for path in documents
        if path.name != "notes.json"
        and (path.parent == everything.home or path.parent.name.lower() == "annotations")
    ]


def _containing(path: Path) -> list[Split]:
    """The split that a folder such as ``images/val``, ``val2017`` or ``test/images`` belongs to."""
    if any(name in by_lower_name(path) for name in (*IMAGE_FOLDERS, *LABEL_FOLDERS)):
        return []
    path = path.absolute()
    if path.name.lower() in (*IMAGE_FOLDERS, *LABEL_FOLDERS):
        return _of_folder(path.parent)
    if path.parent.name.lower() in (*IMAGE_FOLDERS, *LABEL_FOLDERS):
        return [_in_subfolders(whole(path.parents[1]), path.name)]
    if _SPLIT_FOLDER.fullmatch(path.name):
        return [split for split in _by_file(whole(path.parent)) if path in split.images]
    return []


def _configured(config: Path) -> list[Split]:
    """The splits that a ``data.yaml`` gives as folders or lists of images."""
    content, splits = parse_yaml(config), []
    if not isinstance(content, dict) or "names" not in content:
        raise InputError(f"{config} is not YOLO's data.yaml: it has no 'names'")
    for name, value in content.items():
        if not (value and re.fullmatch(_SPLIT, str(name), re.I)):
            continue
        images: list[Path] = []
        for entry in map(str, value if isinstance(value, list) else [value]):
            if path := _locate(entry, config.parent, str(content.get("path") or "")):
                images += _read_list(path) if path.is_file() else whole(path).images
            else:
                _log.warning("%s: '%s' is at %s, which does not exist", config, name, entry)
        if images:
            splits.append(replace(_yolo_split(name, config.parent, images), config=config))
    return splits


def _by_file(everything: Split) -> list[Split]:
    """Splits with a COCO or CVAT file each, such as ``annotations/instances_train.json``."""
    home, splits = everything.home, dict[str, Split]()
    for path in everything.files:
        match = _SPLIT_FILE.fullmatch(path.name)
        is_placed = match and (path.parent == home or path.parent.name.lower() == "annotations")
        # The file of one photo such as test_01.jpg is no split.
        if match and is_placed and re.search(b'"categories"|<annotations>', path.read_bytes()):
            name = match[1].lower()
            own = by_lower_name(everything.images[0]).get(name) or by_lower_name(home).get(name)
            images = whole(own).images if own else everything.images
            files = [*(splits[name].files if name in splits else ()), path]
            splits[name] = Split(name, home, images, files, shares_images=not own)
    return list(splits.values())


def _by_folder(everything: Split) -> list[Split]:
    """Splits in ``train/``, in ``obj_train_data/``, or in ``images/train`` and ``labels/train``."""
    home, images = everything.home, everything.images[0]
    photos = (path for path in by_lower_name(images).values() if _is_photo_name(path))
    annotated = {path.stem for path in everything.files}
    # A picture beside the split folders, as for a README, is no frame.
    if any(images != home or photo.stem in annotated for photo in photos):
        return []
    folders = _split_folders(home) if images == home else {}
    splits = [replace(whole(folder), name=name) for name, folder in folders.items()]
    if not splits:
        names = _split_folders(by_lower_name(home).get("labels")) | _split_folders(images)
        splits = [_in_subfolders(everything, name) for name in names]
    # Without annotations, images/train is a bracket.
    return splits if folders or any(split.files for split in splits) else []


def _by_list(everything: Split) -> list[Split]:
    """Splits as lists: Pascal VOC's of stems in ``ImageSets/Main``, and Darknet's of paths."""
    home, entries, splits = everything.home, by_lower_name(everything.home), []
    main = by_lower_name(entries.get("imagesets")).get("main")
    for name, path in (by_lower_name(main) if main else entries).items():
        if not re.fullmatch(rf"{_SPLIT}\.txt", name):
            continue
        if main:
            stems = {fold(line.strip()) for line in read_lines(path)}
            photos = by_lower_name(everything.images[0]).values()
            images = [photo for photo in photos if fold(photo.stem) in stems]
            files = [file for file in everything.files if fold(file.stem) in stems]
            splits += [Split(path.stem, home, images, files)] if files else []
        elif any(name.endswith(".names") for name in entries):
            splits.append(_yolo_split(path.stem, home, _read_list(path)))
    return splits if any(split.files for split in splits) else []


def _split_folders(parent: Path | None) -> dict[str, Path]:
    matches = ((_SPLIT_FOLDER.fullmatch(n), path) for n, path in by_lower_name(parent).items())
    return {match[1] or match[2]: path for match, path in matches if match and path.is_dir()}


def _in_subfolders(everything: Split, name: str) -> Split:
    """The split in ``images/NAME``."""
    home, key = everything.home, fold(name)
    for split in _by_file(everything):
        if split.name == key:
            return split
    images = by_lower_name(everything.images[0]).get(key)
    labels = (by_lower_name(by_lower_name(home).get(part)).get(key) for part in LABEL_FOLDERS)
    files = _files_in([images]) + _files_under(labels)
    return _with_shared_files(Split(name, home, [images] if images else [], files), everything)


def _yolo_split(name: str, home: Path, images: list[Path]) -> Split:
    """YOLO's labels lie beside the images, or at the same path with labels/ for images/."""
    sources = set(images)
    folders = dict.fromkeys(path.parent if _is_photo_name(path) else path for path in images)
    files = _files_in(folders) + _files_under(map(_labels_folder, folders))
    if not sources >= set(folders):
        stems = {fold(path.stem) for path in images}
        files = [file for file in files if fold(file.stem) in stems]
    return Split(name, home, images, list(dict.fromkeys(files)))


def _labels_folder(images: Path) -> Path | None:
    for folder in (images.absolute(), *images.absolute().parents):
        if folder.name.lower() in IMAGE_FOLDERS:
            labels = by_lower_name(folder.parent).get("labels")
            return labels and labels / images.absolute().relative_to(folder)
    return None


def _read_list(path: Path) -> list[Path]:
    """The images that a text file names, one a line."""
    images, missing, folders = [], [], dict[str, Path | None]()
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        folder, _, name = line.replace("\\", "/").rpartition("/")
        if folder not in folders:
            folders[folder] = _locate(folder, path.parent)
        if (found := folders[folder]) and is_image(found / name):
            images.append(found / name)
        elif line:
            missing.append(f"line {number}: {line}")
    if missing:
        _log.warning(
            "%s names %d images that do not exist, from %s", path, len(missing), missing[0]
        )
    return list(dict.fromkeys(images))


def _locate(entry: str, folder: Path, prefix: str = "") -> Path | None:
    """Where a path points that a file in `folder` gives, perhaps as it was on another machine.

    The longest end of it that exists in `folder` comes first, so a copy reads its own files.
    """
    written = PureWindowsPath(entry)
    parts = [part for part in written.parts if part not in ("..", written.anchor)]
    # What is left of ../test/images must still say which split it is.
    named = [i for i, part in enumerate(parts) if i >= len(parts) - 2 and _is_split_name(part)]
    ends = [folder.joinpath(*parts[i:]) for i in range(min(named, default=len(parts) - 1) + 1)]
    stated = folder / PureWindowsPath(prefix).as_posix() / written.as_posix()
    return next((path for path in (*ends, stated) if path.exists()), None)


def _is_split_name(name: str) -> bool:
    return bool(_SPLIT_FOLDER.fullmatch(name))


def _is_photo_name(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _files_in(folders: Iterable[Path | None]) -> list[Path]:
    entries = (entry for folder in folders for entry in by_lower_name(folder).items())
    return [path for name, path in entries if name.endswith(_SUFFIXES) and path.is_file()]


def _files_under(folders: Iterable[Path | None]) -> list[Path]:
    files = []
    for folder in folders:
        for name, path in by_lower_name(folder).items():
            if path.is_dir():
                files += _files_under([path])
            elif name.endswith(_SUFFIXES):
                files.append(path)
    return files
