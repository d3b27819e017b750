"""Tells which tool wrote each annotation file, and reads it."""

import json
import logging
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from xml.etree import ElementTree

from bayes_color.io.annotations import coco, cvat, label_studio, labelme, voc, yolo
from bayes_color.io.annotations.listing import by_lower_name, fold, some_names
from bayes_color.io.annotations.shapes import Export
from bayes_color.io.annotations.splits import LABEL_FOLDERS, Split
from bayes_color.io.formats.images import IMAGE_SUFFIXES

# What the tools, and we, put among annotations.
_NOT_BOXES = re.compile(
    r"(classes|objects|labelmap|class_names|label_names)\.txt|notes\.json|labels\.json|readme.*",
    re.I,
)
_SAYS_ANNOTATIONS = re.compile(r".*\.(json|xml|tfrecord)|.*(annot|label|box).*", re.I)
_PHOTO_MARK = re.compile(rb'<annotation\b|"shapes"')

_log = logging.getLogger(__name__)


def read_box_files(
    split: Split, drawings: Mapping[Path, labelme.Drawing], stems: Collection[str]
) -> tuple[list[Export], Path | None]:
    """Read a split's files, and warn of those that are not understood.

    Args:
        drawings: LabelMe's files that are read already.
        stems: Those of the split's images, in lower case.

    Returns:
        What the files hold, and the list that names YOLO's classes if there are YOLO files.
    """
    exports, texts, sidecars, unread = [], [], [], []
    for path in split.files:
        name, suffix = path.name, path.suffix.lower()
        if path in drawings:
            exports += [labelme.read_rectangles(path, drawings[path])] * (name != "labels.json")
        elif suffix in (".json", ".xml") and (export := _read_document(path)):
            exports.append(export)
        elif _NOT_BOXES.fullmatch(name):
            continue
        elif suffix == ".txt" and _is_among_labels(path, split.home):
            texts.append(path)
        elif suffix == ".txt" and (fold(path.stem) in stems or yolo.has_rows(path)):
            sidecars.append(path)
        elif _SAYS_ANNOTATIONS.fullmatch(name) or _is_among_labels(path, split.home):
            unread.append(path)
    # Cameras and people leave notes beside photos too.
    is_yolo = any(fold(path.stem) in stems and yolo.has_rows(path) for path in sidecars)
    is_yolo |= not stems and bool(sidecars)
    (texts if is_yolo else unread).extend(sidecars)
    if unread:
        where, names = unread[0].parent, some_names(unread)
        _log.warning("Not read, as they are in no known format of labels: %s in %s", names, where)
    if not texts:
        return exports, None
    name_list = split.config or yolo.find_names(texts[0], split.home)
    return [*exports, yolo.read_yolo(texts, name_list)], name_list


def has_annotated_photos(folder: Path) -> bool:
    """Whether a folder holds photos with their annotation files beside them."""
    entries = by_lower_name(folder)
    stems = {Path(name).stem for name in entries if name.endswith(IMAGE_SUFFIXES)}
    for name, path in entries.items() if stems else ():
        stem, _, suffix = name.rpartition(".")
        if suffix not in ("txt", "xml", "json") or not path.is_file():
            continue
        if stem in stems and (yolo.has_rows(path) or _PHOTO_MARK.search(path.read_bytes())):
            return True
        if "annotations" in stem and suffix != "txt":
            return True
    return False


def _is_among_labels(path: Path, home: Path) -> bool:
    """Whether a file lies in ``labels/`` or ``annotations/`` of the data set, at any depth."""
    folders = path.parts[len(home.parts) : -1] if path.is_relative_to(home) else path.parts[-3:-1]
    return any(folder.lower() in LABEL_FOLDERS for folder in folders)


def _read_document(path: Path) -> Export | None:
    """A JSON or XML file's boxes; None if it is no known tool's."""
    is_xml = path.suffix.lower() == ".xml"
    try:
        content = (ElementTree.fromstring if is_xml else json.loads)(path.read_bytes())
    except (ValueError, LookupError, RecursionError, ElementTree.ParseError) as error:
        _log.warning("%s is not read: it is not valid %s: %s", path, path.suffix[1:].upper(), error)
        return Export((), [])
    readers = (
        (voc.read_voc, cvat.read_cvat)
        if is_xml
        else (coco.read_coco, label_studio.read_label_studio, labelme.read_labelme)
    )
    return next(filter(None, (read(path, content) for read in readers)), None)
