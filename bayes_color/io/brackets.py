"""Brackets on disk: a folder of exposures, with their settings in a list or in EXIF."""

import logging
import statistics
from pathlib import Path

import numpy as np

from bayes_color.errors import InputError
from bayes_color.hdr import Bracket
from bayes_color.hdr.bracket import check_bracket_size, check_exposure_count
from bayes_color.hdr.pairing import estimate_exposures, find_mismatches
from bayes_color.io.formats.exif import read_exif_exposure
from bayes_color.io.formats.exposure_list import (
    LIST_SUFFIXES,
    StatedExposure,
    read_exposure_list,
    write_exposure_list,
)
from bayes_color.io.formats.images import is_image, open_image, orientation, read_photo, write_image
from bayes_color.progress import Progress, silent

LIST_NAME = "exposures.csv"
# How often each EXIF orientation turns the stored pixels to the left.
_QUARTER_TURNS: dict[int | None, int] = {3: 2, 6: 3, 8: 1}

logger = logging.getLogger(__name__)


def read_bracket(folder: str | Path, progress: Progress = silent) -> Bracket:
    """Read a folder of images, with perhaps a text or CSV list of their exposures.

    What no list says comes from EXIF. Equally bright frames that state no time are taken for
    repeats of an exposure of 1 second. Others get estimated times.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; a bracket is a folder of exposures")
    images = sorted(filter(is_image, folder.iterdir()))
    if not images:
        raise InputError(f"{folder} holds no images")
    listed = _read_lists(folder, images)
    if unlisted := [image.name for image in images if listed and image not in listed]:
        logger.warning("%s: left out, since the list does not name them: %s", folder, unlisted)
    images = [image for image in images if image in listed or not listed]
    check_exposure_count(len(images), str(folder))
    for image in images:
        with open_image(image) as header:
            check_bracket_size(len(images), header.height, header.width, str(folder))

    tagged = [read_exif_exposure(image) for image in images]
    times, gains, f_numbers = (
        _setting(field, images, listed, tagged) for field in StatedExposure._fields
    )
    frames = _turned_alike([read_photo(image) for image in progress(images, "Reading")], images)
    try:
        bracket = Bracket(frames, times or 1.0, gains, f_numbers, [image.name for image in images])
        for fault, is_upside_down in find_mismatches(bracket.frames, bracket.names):
            # With stated times it is a bracket, and the frame may show a large moving thing.
            if times is None or is_upside_down:
                raise InputError(fault)
            logger.warning("%s: %s", folder, fault)
        if times is None and not _are_equally_bright(frames):
            bracket = bracket.with_exposures(estimate_exposures(bracket.frames))
            logger.warning(
                "%s has no exposure times, so their ratios are estimated, on no fixed scale. "
                "For true ones add %s, with a row such as '%s,1/250' for each image",
                *(folder, LIST_NAME, images[0].name),
            )
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    return bracket


def write_bracket(folder: str | Path, bracket: Bracket) -> None:
    """Write the frames as PNG files, with the list of their exposures."""
    folder = Path(folder)
    exposures = {}
    for i, frame in enumerate(bracket.frames):
        write_image(folder / f"{i:02}.png", frame)
        settings = bracket.exposure_times[i], bracket.gains[i], bracket.f_numbers[i]
        exposures[f"{i:02}.png"] = StatedExposure(*map(float, settings))
    write_exposure_list(folder / LIST_NAME, exposures)


def _turned_alike(frames: list[np.ndarray], images: list[Path]) -> list[np.ndarray]:
    """The frames in one orientation. A camera that points down may tag each differently."""
    turns = [_QUARTER_TURNS.get(orientation(image), 0) for image in images]
    usual = statistics.mode(turns)
    return [np.rot90(frame, usual - turn) for frame, turn in zip(frames, turns, strict=True)]


def _are_equally_bright(frames: list[np.ndarray]) -> bool:
    means = [frame[::4, ::4].mean() for frame in frames]
    return len(frames) > 1 and max(means) <= 1.05 * min(means)


def _read_lists(folder: Path, images: list[Path]) -> dict[Path, StatedExposure]:
    lists = {
        path.name: exposures
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in LIST_SUFFIXES and path.name[0] != "." and path.is_file()
        if (exposures := read_exposure_list(path, images))
    }
    first = next(iter(lists.values()), {})
    if any(other != first for other in lists.values()):
        raise InputError(f"{folder} has exposure lists that disagree: {', '.join(lists)}; keep one")
    return first


def _setting(
    field: str, images: list[Path], listed: dict[Path, StatedExposure], tagged: list[StatedExposure]
) -> list[float] | None:
    """One setting of every frame; None if no frame states it."""
    values = [
        getattr(listed.get(image, tags), field) or getattr(tags, field)
        for image, tags in zip(images, tagged, strict=True)
    ]
    if any(values) and not all(values):
        raise InputError(
            f"{images[values.index(None)]} does not state its {field}, but other frames do; "
            f"give it in {LIST_NAME}, or move the image away if it is not one of the exposures"
        )
    return values if any(values) else None
