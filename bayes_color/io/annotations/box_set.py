"""Pairs a data set's box annotations with its images."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.io.annotations import label_studio
from bayes_color.io.annotations.box_files import read_box_files
from bayes_color.io.annotations.class_lists import check_classes, class_names, label_of
from bayes_color.io.annotations.labelme import Drawing
from bayes_color.io.annotations.listing import by_lower_name, fold, some_names
from bayes_color.io.annotations.shapes import ImageShapes
from bayes_color.io.annotations.splits import Split
from bayes_color.io.formats.images import IMAGE_SUFFIXES

_FRAME_SUFFIXES = (*IMAGE_SUFFIXES, ".radiance.npz")

_log = logging.getLogger(__name__)


class BoxSet:
    """The boxed frames of some splits. Where splits share a name, the first has it.

    Args:
        drawings: LabelMe's files that are read already.
        classes: The data set's own list of names, if it has one. Boxes must keep to it.
        painted: If there are pixel labels, whose ids `classes` names, the frames with their own.

    Attributes:
        frames: Each boxed frame's shapes, by its lower-case name.
        images: What the image folders hold, with sub-folders of boxed photos opened.
        photos: The image files, by the lower-case name of their frame.
        classes: The names of ids 1, 2, ...
    """

    def __init__(
        self,
        splits: Sequence[Split],
        drawings: Mapping[Path, Drawing],
        classes: tuple[str, ...],
        painted: Collection[str] | None = None,
    ) -> None:
        self.frames: dict[str, ImageShapes] = {}
        self.images: list[Path] = []
        self.photos: dict[str, Path] = {}
        self._declared: list[str] = []
        self._has_own_list = False
        self._painted, self._is_painted = painted or (), painted is not None
        for split in splits:
            self._add(split, drawings)
        used = {s.name: image.source for image in self.frames.values() for s in image.shapes}
        self.classes = classes
        if self.frames and not self._is_painted and (self._has_own_list or not classes):
            names = class_names([*self._declared, *sorted(used)])
            self.classes = check_classes(names, next(iter(self.frames.values())).source)
        for name, source in used.items():
            label_of(name, self.classes, source)

    def _add(self, split: Split, drawings: Mapping[Path, Drawing]) -> None:
        entries = _entries(split.images)
        exports, name_list = read_box_files(split, drawings, _by_name(entries))
        images = [image for export in exports for image in export.images]
        if split.name:
            images = [i for i in images if i.subset.lower() in ("", split.name.lower())]
        declared = [name for export in exports for name in export.names]
        if not any(image.shapes for image in images) and (self._is_painted or not declared):
            # Tools write such files beside masks, and for photos that were only opened.
            images = []
        if not self._is_painted:
            entries = _opened(entries, {fold(image.stem) for image in images})
        photos = _by_name(_opened(entries, self._painted) if self._is_painted else entries)
        frames = _paired(images, photos)
        if split.shares_files and photos:
            frames = {name: image for name, image in frames.items() if name in photos}
        if split.shares_images:
            photos = {name: path for name, path in photos.items() if name in frames}
            entries = list(photos.values())
        if frames:
            self._declared += declared
            self._has_own_list |= bool(name_list and name_list.name.lower() != "classes.txt")
            if not set(drawings) >= {image.source for image in frames.values()}:
                _account(split, frames, photos, name_list)
        if repeated := [name for name in frames if name in self.frames]:
            self._warn_of_repeats(split, repeated, photos)
        self.frames, self.photos = frames | self.frames, photos | self.photos
        self.images += entries

    def _warn_of_repeats(self, split: Split, names: list[str], photos: Mapping[str, Path]) -> None:
        # Splits often list the very same images.
        others = [n for n in names if n not in photos or photos[n] != self.photos.get(n)]
        if others:
            _log.warning(
                "%d frames of the split %s are named as those of another, whose labels are used, "
                "such as %s. For this split's labels, give its own folder",
                *(len(others), split.name, self.frames[others[0]].source),
            )


def _entries(sources: Iterable[Path]) -> list[Path]:
    listings = (sorted(s.iterdir(), key=str) if s.is_dir() else [s] for s in sources)
    return [path for listing in listings for path in listing if path.name[0] != "."]


def _by_name(entries: Iterable[Path]) -> dict[str, Path]:
    named = ((fold(path.name), path) for path in entries)
    return {
        name.rpartition(".")[0].removesuffix(".radiance"): path
        for name, path in named
        if name.endswith(_FRAME_SUFFIXES)
    }


def _opened(entries: Iterable[Path], boxed: Collection[str]) -> list[Path]:
    """Replace each folder of boxed photos by what it holds. Other folders are brackets."""
    opened = []
    for path in entries:
        inner = []
        if boxed and not path.name.lower().endswith(_FRAME_SUFFIXES):
            inner = _opened(by_lower_name(path).values(), boxed)
        is_frame = fold(path.name) in boxed or path.name.lower() == "previews"
        opened += inner if not is_frame and any(n in boxed for n in _by_name(inner)) else [path]
    return opened


def _paired(images: Iterable[ImageShapes], photos: Collection[str]) -> dict[str, ImageShapes]:
    """Each image's shapes, by its frame's name. Of two files for one frame, the first is used."""
    uploads = {label_studio.as_uploaded(name): name for name in photos}
    frames, repeats = dict[str, ImageShapes](), []
    for image in images:
        name = fold(image.stem)
        if name not in photos:
            original = label_studio.without_prefix(name)
            fallback = original if image.is_upload else name
            name = original if original in photos else uploads.get(original, fallback)
        first = frames.setdefault(name, image)
        if first is not image and first.source == image.source:
            raise InputError(f"{image.source} has two images with the stem {name}; rename one")
        if first is not image:
            repeats.append((image.source, first.source))
    if repeats:
        unread = some_names(source for source, _ in repeats)
        _log.warning(
            "Not used, as other files such as %s box the same frames: %s", repeats[0][1], unread
        )
    return frames


def _account(
    split: Split, frames: dict[str, ImageShapes], photos: Collection[str], name_list: Path | None
) -> None:
    """Decide what the images without annotations are, and log how many there are."""
    bare = [name for name in photos if name not in frames]
    # YOLO's trainers take such an image for background. A folder with only a classes.txt is an
    # annotation tool's, whose work may be unfinished.
    is_trainers = name_list and name_list.name.lower() != "classes.txt"
    if name_list and is_trainers and len(bare) < len(photos):
        frames |= {name: ImageShapes(name_list, name) for name in bare}
        meaning = "taken to show no object"
    else:
        meaning = "left unlabelled"
    kinds = {name: "with boxes" if x.shapes else "with no object" for name, x in frames.items()}
    counts = Counter((kinds | dict.fromkeys(bare, f"with no annotation ({meaning})")).values())
    if set(counts) != {"with boxes"}:
        _log.info(
            "Images in %s: %s",
            f"{split.home} ({split.name})" if split.name else split.home,
            ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())),
        )
