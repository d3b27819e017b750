"""What commands show while they work."""

from collections.abc import Iterable, Sequence
from typing import Any

import rich.progress
from rich.console import Console

# Markup is off so that users' names and paths stay text.
output = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(items: Sequence[Any], description: str) -> Iterable[Any]:
    """The `Progress` of commands: a bar on standard error."""
    return rich.progress.track(items, description, console=messages)
