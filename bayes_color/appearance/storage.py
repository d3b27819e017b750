"""Learned models as plain arrays, named by their attributes: ``table.objects``."""

import dataclasses
import typing
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


def to_arrays(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays, numbers, text and bytes of nested dataclasses, each with its name."""
    if dataclasses.is_dataclass(value):
        for field in _fields(value):
            yield from to_arrays(getattr(value, field.name), _within(name, field))
    elif value is not None:
        yield name, np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value


def from_arrays(kind: Any, arrays: Mapping[str, np.ndarray], name: str = "") -> Any:
    """The inverse of `to_arrays`, for a value of this type. A missing array is a `KeyError`."""
    if optional := typing.get_args(kind):
        is_stored = any(key.startswith(f"{name}.") for key in arrays)
        return from_arrays(optional[0], arrays, name) if is_stored else None
    if kind is np.ndarray:
        return arrays[name]
    if kind in (int, float, str, bytes):
        return kind(arrays[name])
    return kind(*(from_arrays(f.type, arrays, _within(name, f)) for f in _fields(kind)))


def _fields(kind: Any) -> list[dataclasses.Field]:
    return [field for field in dataclasses.fields(kind) if field.init]


def _within(name: str, field: dataclasses.Field) -> str:
    return f"{name}.{field.name}" if name else field.name
