"""Opens a command's recordings and settings, and tells the user what was wrong with them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayes_color.cli.console import messages
from bayes_color.errors import InputError

if TYPE_CHECKING:
    from bayes_color.io.sources import Recording
    from bayes_color.settings.recognition import RecognitionSettings


def open_recordings(found: Sequence["Recording"], topics: list[str] | None) -> list["Recording"]:
    """Those that open. One that does not is an error only if there is no other."""
    opened = []
    for recording in found:
        try:
            recording.open(topics or ())
        except (InputError, OSError) as error:
            if len(found) == 1:
                raise
            recording.failure = str(error)
            messages.print(f"Skipped {recording.name}: {error}", style="red")
        else:
            opened.append(recording)
    if not opened:
        raise InputError(f"none of the {len(found)} inputs can be read")
    return opened


def print_faults(recording: "Recording") -> None:
    """Print what could not be read."""
    for line in recording.fault_lines():
        messages.print(f"{recording.name}: {line}", style="red")


def recognition_settings(
    params: Path | None, recordings: Sequence["Recording"], **given: Any
) -> "RecognitionSettings":
    """recognition_node's settings, from its parameter file and the options that were given."""
    from bayes_color.io.formats.parameters import read_settings
    from bayes_color.settings.recognition import RecognitionSettings

    given = {key: str(value) if isinstance(value, Path) else value for key, value in given.items()}
    settings = read_settings(params, RecognitionSettings, "recognition_node", **given)
    if settings.event_rules().zones and not all(recording.is_ordered for recording in recordings):
        messages.print("Independent photos have no zones and no events; add --sequence for them.")
    return settings
