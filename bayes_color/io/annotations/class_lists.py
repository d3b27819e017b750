"""Lists of class names: ours, LabelMe's, CVAT's and YOLO's."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.limits import MAX_CLASSES

Colour = tuple[int, int, int]

_LABELME_NAMES = ("_background_", "__ignore__")
_RESERVED = {**dict.fromkeys(_LABELME_NAMES, UNLABELLED), "unknown": UNKNOWN}
# No class is called so. Words such as "objects" and "labels" may well be classes.
_HEADING = re.compile(r"class(es)?|class[ _](names?|labels?)|.*:", re.I)
_COLOUR_LINE = re.compile(r"(?P<name>[^:]+):\s*(\d{1,3})[,;\s]+(\d{1,3})[,;\s]+(\d{1,3})\s*(:.*)?")

_LONGEST_NAME = 60

_log = logging.getLogger(__name__)


def read_classes(path: Path) -> tuple[str, ...]:
    """Read class names, one a line. A heading, blank lines and # comments are skipped."""
    names = tuple(name for name in read_names(path) if name not in _LABELME_NAMES)
    if names[1:] and _HEADING.fullmatch(names[0]):
        names = names[1:]
    for name in names:
        if re.search(r"[,;\t\0]", name):
            raise InputError(f"{path}: {name!r} is not one name; write one class on each line")
    return check_classes(names, path)


def read_numbered_names(path: Path) -> list[str]:
    """The names of YOLO's numbers 0, 1, ...: `read_classes`, with LabelMe's own left in place."""
    classes, names = read_classes(path), read_names(path)
    if names[0] in (*classes, *_LABELME_NAMES):
        return names
    _log.warning("%s: '%s' is taken for a heading, so class 0 is '%s'", path, *names[:2])
    return names[1:]


def check_classes(names: tuple[str, ...], source: str | Path) -> tuple[str, ...]:
    """Refuse too few or too many names, or a repeated one."""
    if not 1 <= len(names) <= MAX_CLASSES:
        raise InputError(f"{source} names {len(names)} classes; it needs 1 to {MAX_CLASSES}")
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{source} names '{name}' {count} times")
    return names


def check_name(name: str, others: Sequence[str]) -> None:
    """Refuse a new class name that a list could not hold, or that is taken."""
    if not name or name != name.strip() or not name.isprintable() or len(name) > _LONGEST_NAME:
        raise InputError(f"a name is one line of 1 to {_LONGEST_NAME} characters")
    if re.search(r'[,;]|^[#"]|[":]$', name):
        raise InputError("a name has no comma or semicolon, starts with no #, and ends in no colon")
    if _folded(name) in _RESERVED or _HEADING.fullmatch(name) or find_class(name, others):
        raise InputError(f"the name '{name}' is taken")
    if len(others) >= MAX_CLASSES:
        raise InputError(f"there can be no more than {MAX_CLASSES} classes")


def write_classes(path: Path, names: Sequence[str]) -> None:
    """Write a list that `read_classes` reads."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(names) + "\n", encoding="utf-8")


def read_names(path: Path) -> list[str]:
    """Every name in a list, the tools' own included."""
    # Spreadsheets pad rows with separators and quote names.
    cells = (line.strip().strip(",;").strip().strip('"') for line in read_lines(path))
    return [name for name in cells if name and not name.startswith("#")]


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file."""
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_colours(path: Path) -> dict[Colour, str]:
    """A ``labelmap.txt``, with lines of ``name:R,G,B``. CVAT's ``background`` is unpainted."""
    colours: dict[Colour, str] = {}
    for line in read_names(path):
        match = _COLOUR_LINE.fullmatch(line)
        if not match or max(colour := (int(match[2]), int(match[3]), int(match[4]))) > 255:
            raise InputError(f"{path}: '{line}' is not NAME:R,G,B, such as grass:0,128,0")
        name = match["name"].strip()
        if colour in colours:
            raise InputError(f"{path} gives {colours[colour]} and {name} the same colour")
        colours[colour] = _LABELME_NAMES[0] if name.casefold() == "background" else name
    if not colours:
        raise InputError(f"{path} names no colour")
    return colours


def class_names(names: Iterable[str]) -> tuple[str, ...]:
    """The names that stand for classes, each once whatever its case."""
    first_spellings: dict[str, str] = {}
    for name in names:
        first_spellings.setdefault(_folded(name), name)
    return tuple(name for key, name in first_spellings.items() if key not in _RESERVED)


def find_class(name: str, classes: Sequence[str]) -> int | None:
    """A name's id among the classes. Case counts only if that tells two of them apart."""
    matches = [i for i, known in enumerate(classes, 1) if _folded(known) == _folded(name)]
    return min(matches, key=lambda i: classes[i - 1] != name, default=None)


def label_of(name: str, classes: Sequence[str], source: Path) -> int:
    """The id that a tool's name stands for."""
    label = find_class(name, classes) or _RESERVED.get(name.casefold())
    if label is None:
        raise InputError(
            f"{source} uses the name '{name}', which is none of {', '.join(classes)}; "
            "correct it, add it to classes.txt, or call it 'unknown'"
        )
    return label


def _folded(name: str) -> str:
    """The same for names that differ in case, or only in how accents and spaces are stored."""
    return unicodedata.normalize("NFKC", name).casefold()
