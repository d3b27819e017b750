"""How long jobs tell their caller how far they are."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

Progress = Callable[[Sequence[Any], str], Iterable[Any]]
"""Wraps a loop: ``for item in progress(items, "Reading frames")``."""


def silent(items: Sequence[Any], description: str) -> Iterable[Any]:
    """The `Progress` that shows nothing."""
    return items
