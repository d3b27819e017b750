"""All that is learned from boxes, and its form in a file."""

import dataclasses
import functools
import io
import typing
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_color.appearance import Backbone
from bayes_color.appearance.evidence import Calibration
from bayes_color.errors import InputError
from bayes_color.objects.attention.contrast_table import ContrastTable
from bayes_color.objects.window_evidence import AppearanceEvidence, LayoutEvidence, SizeEvidence

SOURCES = ("appearance", "colour layout", "colour", "size")
"""The sources of evidence, in the order of `Calibration.weights`."""


@dataclass(frozen=True, eq=False)
class WindowModel:
    """Attention, evidence and calibration for classes 1, 2, ...

    Attributes:
        most_boxes: The most objects that a teaching frame held.
        backbone: None if it was taught on colour alone.
    """

    table: ContrastTable
    layout: LayoutEvidence
    appearance: AppearanceEvidence
    size: SizeEvidence
    calibration: Calibration
    most_boxes: int
    backbone: Backbone | None = None

    @property
    def classes(self) -> int:
        """How many classes it knows."""
        return len(self.calibration.biases)

    def to_bytes(self) -> bytes:
        """A NumPy archive of plain arrays, named by their attributes: ``table.objects``."""
        file = io.BytesIO()
        np.savez_compressed(file, **dict(_flatten(self, "")))
        return file.getvalue()

    @classmethod
    @functools.lru_cache(1)
    def from_bytes(cls, content: bytes) -> "WindowModel":
        """The inverse of `to_bytes`. The archive's checksums catch any damage."""
        try:
            with np.load(io.BytesIO(content)) as archive:
                return _rebuild(cls, "", archive)
        except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, KeyError, OSError) as error:
            raise InputError(f"the entry 'learned' is damaged ({error}); acquire again") from None


def _flatten(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if dataclasses.is_dataclass(value):
        for field in filter(lambda field: field.init, dataclasses.fields(value)):
            yield from _flatten(getattr(value, field.name), f"{path}{field.name}.")
    elif value is not None:
        yield path[:-1], np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value


def _rebuild(kind: Any, path: str, arrays: Mapping[str, np.ndarray]) -> Any:
    if optional := typing.get_args(kind):
        is_stored = any(name.startswith(path) for name in arrays)
        return _rebuild(optional[0], path, arrays) if is_stored else None
    if dataclasses.is_dataclass(kind):
        fields = filter(lambda field: field.init, dataclasses.fields(kind))
        return kind(*(_rebuild(f.type, f"{path}{f.name}.", arrays) for f in fields))  # type: ignore[operator]
    return arrays[path[:-1]] if kind is np.ndarray else kind(arrays[path[:-1]])
