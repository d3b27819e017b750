"""How long jobs tell their caller how far they are."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

Progress = Callable[[Sequence[Any], str], Iterable[Any]]
"""Wraps a loop: ``for item in progress(items, "Reading frames")``."""


def silent(items: Sequence[Any], description: str) -> Iterable[Any]:
    """The `Progress` that shows nothing."""
    return items


def cancellable(event: threading.Event, progress: Progress = silent) -> Progress:
    """A `Progress` that ends its job with a `CancelledError` once the event is set."""

    def checked(items: Sequence[Any], description: str) -> Iterator[Any]:
        for item in progress(items, description):
            if event.is_set():
                raise CancelledError(description)
            yield item

    return checked
