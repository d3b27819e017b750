"""A bag as a whole: its files in order, its topics and its messages."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayes_color.errors import InputError
from bayes_color.io.bags import mcap, ros1, sqlite
from bayes_color.io.bags.storage import Counts, DamageError, Message, Warn, make_topic, zstd
from bayes_color.io.formats.yaml_file import parse_yaml

_FILE = re.compile(
    r"(?P<name>(?P<prefix>[^.].*?)(?:_(?P<part>\d+))?)"
    r"(?P<suffix>\.bag|\.mcap|\.db3)(?:\.active|\.zstd)?",
    re.IGNORECASE,
)
_METADATA = "metadata.yaml"


@dataclass(frozen=True)
class Bag:
    """One recording.

    Attributes:
        path: Its folder, or its first file.
        files: Its parts, in order.
    """

    name: str
    path: Path
    files: tuple[Path, ...]

    def count_messages(self) -> Counts:
        """How many messages each topic holds. A file without an index is read through."""
        if any(file.suffix == ".zstd" for file in self.files):
            # Saves unpacking every part twice.
            with contextlib.suppress(InputError, KeyError, TypeError):
                return _listed_counts(self.path)
        counts = Counts()
        for file in self.files:
            with contextlib.suppress(DamageError), self._open(file) as (storage, plain):
                indexed = storage.count_messages(plain)
                counts.update(indexed)
                if indexed is None:
                    for message in storage.read_messages(plain, None, lambda _: None):
                        counts[message.topic] += 1
        return +counts

    def messages(self, topic: str | None, warn: Warn) -> Iterator[Message]:
        """One topic's messages, or all. `warn` hears of what cannot be read."""
        for name in self._missing_files():
            warn(f"{name} is listed in {_METADATA}, but is missing")
        for file in self.files:
            try:
                with self._open(file) as (storage, plain):
                    yield from storage.read_messages(
                        plain, topic, lambda fault, file=file: warn(f"{file.name} {fault}")
                    )
            except DamageError:
                warn(f"{file.name} is cut short or damaged; it was read as far as it goes")

    def _missing_files(self) -> list[str]:
        with contextlib.suppress(InputError, KeyError, TypeError):
            listed = (Path(file).name for file in _metadata(self.path)["relative_file_paths"])
            present = {file.name.removesuffix(".zstd") for file in self.files}
            return [name for name in listed if name.removesuffix(".zstd") not in present]
        return []

    @contextlib.contextmanager
    def _open(self, file: Path) -> Iterator[tuple[Any, Path]]:
        """The module that reads a file, and the file itself or an unpacked copy."""
        with contextlib.ExitStack() as cleanup:
            plain = file
            if file.suffix == ".zstd":
                plain = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), file.stem)
                _unpack(file, plain)
            with plain.open("rb") as opened:
                start = opened.read(len(sqlite.MAGIC))
            storage = next((s for s in (mcap, ros1, sqlite) if start.startswith(s.MAGIC)), None)
            if storage is None and len(self.files) > 1:
                raise DamageError
            if storage is None:
                fault = "is not an MCAP, SQLite or ROS 1 bag" if start else "is empty"
                raise InputError(f"{file} {fault}")
            try:
                yield storage, plain
            except InputError as error:
                raise InputError(f"cannot read {file}: {error}") from None


def is_bag(path: Path) -> bool:
    """Whether a file is named like a bag."""
    return bool(_FILE.fullmatch(path.name)) and path.is_file()


def bags_in(path: Path) -> list[Bag]:
    """The bag that a file or a rosbag2 folder is, or the bag files in any other folder."""
    if path.is_file():
        return [Bag(_parts(path)["name"], path, (path,))]
    files = sorted(filter(is_bag, path.iterdir()), key=_order)
    # A recorder that is killed while compressing a part leaves it whole beside its .zstd.
    files = [file for file in files if file.suffix != ".zstd" or not file.with_suffix("").exists()]
    name = path.resolve().name
    is_named_as_parts = all(
        _parts(file)["prefix"] == name and _parts(file)["suffix"] != ".bag" for file in files
    )
    if files and ((path / _METADATA).exists() or is_named_as_parts):
        return [Bag(name, path, tuple(files))]
    groups: list[list[Path]] = []
    for file in files:
        if groups and _is_next_part(groups[-1][-1], file):
            groups[-1].append(file)
        else:
            groups.append([file])
    return [
        Bag(_parts(group[0])["prefix" if group[1:] else "name"], group[0], tuple(group))
        for group in groups
    ]


def _parts(file: Path) -> re.Match[str]:
    match = _FILE.fullmatch(file.name)
    assert match
    return match


def _order(file: Path) -> tuple[str, int]:
    return _parts(file)["prefix"], int(_parts(file)["part"] or -1)


def _is_next_part(earlier: Path, later: Path) -> bool:
    """Whether one file continues another, by number and by time."""
    part = _order(earlier)[1]
    return part >= 0 and _order(later)[1] == part + 1 and ros1.continues(earlier, later)


def _metadata(folder: Path) -> Any:
    return parse_yaml(folder / _METADATA)["rosbag2_bagfile_information"]


def _listed_counts(folder: Path) -> Counts:
    counts = Counts()
    for entry in _metadata(folder)["topics_with_message_count"]:
        topic = (str(entry["topic_metadata"][k]) for k in ("name", "type", "serialization_format"))
        counts[make_topic(*topic)] += entry["message_count"]
    return +counts


def _unpack(packed: Path, plain: Path) -> None:
    """Unpack as much as there is. The reader of what comes out notices if it ends early."""
    with (
        zstd.open(packed) as source,
        plain.open("wb") as target,
        contextlib.suppress(EOFError, zstd.ZstdError),
    ):
        while block := source.read1(1 << 20):
            target.write(block)
