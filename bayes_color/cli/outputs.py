"""Checks on the files that a command is about to write, made before it does any work."""

from collections.abc import Sequence
from pathlib import Path

from bayes_color.errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
_ARCHIVE_ENTRIES = {"scene": "header.npy", "radiance": "radiance.npy"}
_FRAME_FOLDERS = {"images", "jpegimages"}
_LABEL_ENTRIES = {"classes.txt", "labelmap.txt", "labels", "labels.png", "segmentationclass"}
_LABEL_ENTRIES |= {"annotations", "annotations.xml", "data.yaml", "obj.names", "result.json"}
_DATASET_PARTS = {*_FRAME_FOLDERS, *_LABEL_ENTRIES, "lights", "objects", "previews"}


def check_output(path: Path, kind: str) -> None:
    """Refuse a name that does not suit a kind of file, or that a file of another kind has."""
    is_archive = kind in _ARCHIVE_ENTRIES
    check_suffix(path, (".npz",) if is_archive else (".yaml", ".yml"))
    if not path.exists() or not path.stat().st_size:
        return
    if not (_is_archive_of if is_archive else _is_yaml_of)(path, kind):
        raise InputError(f"{path} exists and is no {kind} file; choose another name, or delete it")


def check_picture(path: Path, *inputs: Path | None) -> None:
    """Refuse to put a picture over an input, or among a data set's photos and labels."""
    if any(path.resolve() == source.resolve() for source in inputs if source):
        raise InputError(f"the picture would overwrite {path}; choose another name")
    check_outside_datasets(path)


def check_results(folder: Path, source: Path) -> None:
    """Refuse to put results where they would replace their input, or be taken for frames."""
    from bayes_color.io.results import FOLDERS

    root, inputs = folder.resolve(), source.resolve()
    if inputs == root or any(inputs.is_relative_to(root / name) for name in FOLDERS):
        raise InputError(f"the results in {folder} would mix with {source}; write them elsewhere")
    check_outside_datasets(folder)


def check_suffix(path: Path, suffixes: Sequence[str]) -> None:
    """Refuse a name that ends in none of these."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path} must end in {' or '.join(suffixes)}")


def check_outside_datasets(path: Path) -> None:
    """Refuse to write among a data set's photos and labels."""
    from bayes_color.io.annotations.box_files import has_annotated_photos

    target = path.resolve()
    if has_annotated_photos(target) or has_annotated_photos(target.parent):
        raise InputError(f"{path} lies among the files of a data set; write it elsewhere")
    # A bracket's exposures and LabelMe's exports lie one folder deeper than a photo.
    for part in (target, *list(target.parents)[:2]):
        if part.name.lower() not in _DATASET_PARTS or not part.parent.is_dir():
            continue
        beside = {entry.name.lower() for entry in part.parent.iterdir()}
        has_frames, has_labels = bool(beside & _FRAME_FOLDERS), bool(beside & _LABEL_ENTRIES)
        # Photos may await their labels, and labels for scoring need no photos.
        if has_frames + has_labels + target.is_file() >= 2:
            raise InputError(f"{path} lies among the files of a data set; write it elsewhere")


def _is_archive_of(path: Path, kind: str) -> bool:
    import zipfile

    return zipfile.is_zipfile(path) and zipfile.Path(path, _ARCHIVE_ENTRIES[kind]).exists()


def _is_yaml_of(path: Path, kind: str) -> bool:
    from bayes_color.io.formats.yaml_file import parse_yaml

    content = parse_yaml(path)
    return isinstance(content, dict) and content.get("format") == f"bayes_color/{kind}"
