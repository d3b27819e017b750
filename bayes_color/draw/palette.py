"""The colour of each label: the user's choice, one that suits its name, or a distinct one."""

import colorsys
import functools
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np
from PIL import ImageColor

from bayes_color.draw.colour_words import Colour, fitting_shades
from bayes_color.errors import InputError
from bayes_color.labels import UNKNOWN, UNLABELLED

Colours = Mapping[str, Colour]
"""The user's RGB colours, by class name. "unknown" names label 0."""

UNKNOWN_COLOUR = (230, 40, 200)
_UNKNOWN_NAME = "unknown"
_FIRST_COLOURS = ((60, 190, 70), (60, 120, 240), (250, 210, 60), (70, 220, 220), (240, 130, 40))
_SPARE_COLOURS = np.array(list(itertools.product(range(30, 256, 32), repeat=3)), np.uint8)
# In CIELAB. A tint keeps only part of the difference, so this is far above the least visible one.
_LEAST_DIFFERENCE = 25


def _by_id() -> np.ndarray:
    # Golden-ratio steps keep neighbouring ids apart, and the hues stop short of unknown's.
    colours = 255 * np.array(
        [colorsys.hsv_to_rgb(0.618 * i % 1 * 0.75, 0.7, 0.9) for i in range(256)]
    )
    colours[1 : 1 + len(_FIRST_COLOURS)] = _FIRST_COLOURS
    colours[UNKNOWN], colours[UNLABELLED] = UNKNOWN_COLOUR, (90, 90, 90)
    return colours.astype(np.uint8)


PALETTE = _by_id()
"""(256, 3) RGB for labels that have no names."""


def label_palette(names: Sequence[str], colours: Colours | None = None) -> np.ndarray:
    """A read-only (256, 3) uint8 RGB table for label images whose ids 1, 2, ... have these names.

    `colours` are used as given, and those of other names are ignored. The remaining classes keep
    away from them, from each other, from unknown and from "cannot tell".
    """
    return _palette(tuple(names), tuple((colours or {}).items()))


def parse_colours(entries: Iterable[str], names: Sequence[str]) -> dict[str, Colour]:
    """Read ``["grass=#40c040", "water=navy"]``, for classes with these names in any letter case.

    Raises:
        InputError: An entry is malformed, or names no class or no colour.
    """
    colours: dict[str, Colour] = {}
    choices = list(dict.fromkeys([*names, _UNKNOWN_NAME]))
    for entry in entries:
        name, _, text = (part.strip() for part in entry.rpartition("="))
        if not name or not text:
            raise InputError(f"a colour reads NAME=COLOUR, as in grass=green, not {entry!r}")
        matches = [choice for choice in choices if choice.casefold() == name.casefold()]
        if not matches:
            raise InputError(
                f"there is no material {name!r} to colour; choose among {', '.join(choices)}"
            )
        colours |= dict.fromkeys(matches, _parse_colour(text, name))
    return colours


def _parse_colour(text: str, name: str) -> Colour:
    code = re.fullmatch(r"#?([0-9a-f]{6})|#([0-9a-f]{3})", text.lower())
    if not code and text.lower() not in ImageColor.colormap:
        raise InputError(
            f"{text!r}, given for {name}, is no colour; "
            "use hex such as #40c040, or a CSS name such as forestgreen"
        )
    red, green, blue, *_ = ImageColor.getrgb(f"#{code[1] or code[2]}" if code else text)
    return red, green, blue


@functools.lru_cache(32)
def _palette(names: tuple[str, ...], pairs: tuple[tuple[str, Colour], ...]) -> np.ndarray:
    palette, chosen = PALETTE.copy(), dict(pairs)
    taken, shades = [UNKNOWN, UNLABELLED], {}
    palette[UNKNOWN] = chosen.get(_UNKNOWN_NAME, UNKNOWN_COLOUR)
    for label, name in enumerate(names, start=1):
        if name in chosen:
            palette[label] = chosen[name]
            taken.append(label)
        else:
            shades[label] = fitting_shades(name)
    # Classes whose names ask for a colour choose first.
    for label in sorted(shades, key=lambda label: not shades[label]):
        wanted = np.array(shades[label] or [PALETTE[label]], np.uint8)
        palette[label] = _distinct(wanted, palette[taken])
        taken.append(label)
    palette.flags.writeable = False
    return palette


def _distinct(wanted: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The first wanted colour that is unlike all taken ones, else the nearest such spare one."""
    candidates = np.concatenate([wanted, _SPARE_COLOURS])
    lab = _lab(candidates)
    room = np.linalg.norm(lab[:, None] - _lab(taken), axis=2).min(axis=1)
    is_free = room >= _LEAST_DIFFERENCE
    if not is_free.any():
        return candidates[room.argmax()]
    cost = np.linalg.norm(lab - lab[0], axis=1)
    cost[: len(wanted)] = 0
    return candidates[np.where(is_free, cost, np.inf).argmin()]


def _lab(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0]
