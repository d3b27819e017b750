"""Priors as users type them."""

from collections.abc import Iterable

from bayes_color.errors import InputError


def parse_weights(entries: Iterable[str]) -> dict[str, float]:
    """Read ``["pavement=3", "sun@19-6=0"]``."""
    weights = {}
    for entry in filter(None, entries):
        name, _, number = entry.rpartition("=")
        try:
            weights[name.strip()] = float(number)
        except ValueError:
            raise InputError(f"a prior reads NAME=WEIGHT, not {entry!r}") from None
    return weights
