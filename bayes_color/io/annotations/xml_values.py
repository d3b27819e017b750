"""Numbers in XML files."""

import math

from bayes_color.errors import InputError


def number(text: str | None, what: str, where: str) -> float:
    """The finite number that an element or attribute holds. An error names `where` and `what`."""
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        fault = "is missing" if text is None else f"is '{text}', which is not a number"
        raise InputError(f"{where}: {what} {fault}")
    return value
