"""One frame of a folder, a video or a bag. Its pixels are decoded only when they are asked for."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayes_color.hdr import Content
from bayes_color.io.brackets import read_bracket
from bayes_color.io.formats.images import read_photo
from bayes_color.io.formats.radiance import load_radiance
from bayes_color.io.messages.images import decode_message
from bayes_color.io.messages.radiance import decode_content, stamp_seconds


def read_content(path: Path) -> Content:
    """Read a photo, a bracket folder or a radiance file."""
    if path.is_dir():
        return read_bracket(path)
    return load_radiance(path) if path.suffix.lower() == ".npz" else read_photo(path)


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame of a recording.

    Attributes:
        name: Unique in its recording, and fit for a file's stem.
        nanoseconds: When it was taken. Independent photos count as one a second.
        source: Its file or folder, the pixels of a frame of video, or a bag's message.
        recorded: When a bag received the message, in nanoseconds.
    """

    name: str
    nanoseconds: int
    source: Any
    recorded: int | None = None

    @property
    def seconds(self) -> float:
        """The time that a `Stream` is given. A message's is its stamp, as in the node."""
        is_message = self.recorded is not None
        return stamp_seconds(self.source.header) if is_message else self.nanoseconds / 1e9

    @property
    def arrival(self) -> float | None:
        """When a bag received it, in seconds."""
        return None if self.recorded is None else self.recorded / 1e9

    @functools.cached_property
    def content(self) -> Content:
        """The frame as it was recorded."""
        if isinstance(self.source, Path):
            return read_content(self.source)
        return self.source if isinstance(self.source, np.ndarray) else decode_content(self.source)

    def in_colour(self) -> Content:
        """Its content, to teach from. Raises `InputError` for a grey message."""
        is_message = self.recorded is not None
        return (
            decode_message(self.source) if is_message and self.pixels is not None else self.content
        )

    @property
    def pixels(self) -> np.ndarray | None:
        """Its RGB, if it is an ordinary camera's image."""
        return self.content if isinstance(self.content, np.ndarray) else None
