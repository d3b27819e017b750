"""One frame of a folder, a video or a bag. Its pixels are decoded only when they are asked for."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayes_color.hdr import CameraModel
from bayes_color.io.dataset import Content, read_content, read_radiance
from bayes_color.io.formats.images import is_image, read_photo
from bayes_color.io.messages.images import decode_message
from bayes_color.io.messages.radiance import decode_bracket, decode_radiance, stamp_seconds
from bayes_color.io.messages.video import DecodedPacket
from bayes_color.radiance import Radiance


@dataclass(frozen=True, eq=False)
class Frame:
    """What all frames have.

    Attributes:
        name: Unique in its recording, and fit for a file's stem.
        nanoseconds: When it was taken. Independent photos count as one a second.
    """

    name: str
    nanoseconds: int

    @property
    def seconds(self) -> float:
        """The time that a `Stream` is given."""
        return self.nanoseconds / 1e9

    @property
    def arrival(self) -> float | None:
        """When it was received, in seconds, if that is known."""
        return None

    @functools.cached_property
    def pixels(self) -> np.ndarray | None:
        """Its RGB, if it is an ordinary camera's image."""
        return None

    def content(self) -> Content:
        """The frame as it was recorded."""
        raise NotImplementedError

    def radiance(self, camera: CameraModel) -> Radiance:
        """The frame through a camera model."""
        if self.pixels is None:
            return self._radiance_without_pixels(camera)
        return camera.linearize(self.pixels)

    def _radiance_without_pixels(self, camera: CameraModel) -> Radiance:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class FileFrame(Frame):
    """A photo, a bracket folder or a radiance file."""

    path: Path

    @functools.cached_property
    def pixels(self) -> np.ndarray | None:
        return read_photo(self.path) if is_image(self.path) else None

    def content(self) -> Content:
        return read_content(self.path)

    def _radiance_without_pixels(self, camera: CameraModel) -> Radiance:
        return read_radiance(self.path, camera)


@dataclass(frozen=True, eq=False)
class VideoFrame(Frame):
    """A frame of a video file."""

    rgb: np.ndarray

    @functools.cached_property
    def pixels(self) -> np.ndarray | None:
        return self.rgb

    def content(self) -> Content:
        return self.rgb


@dataclass(frozen=True, eq=False)
class MessageFrame(Frame):
    """A message from a bag, read as the recognition node reads it.

    Attributes:
        recorded: When the bag received it, in nanoseconds.
    """

    message: Any
    recorded: int

    @property
    def seconds(self) -> float:
        return stamp_seconds(self.message.header)

    @property
    def arrival(self) -> float | None:
        return self.recorded / 1e9

    @functools.cached_property
    def pixels(self) -> np.ndarray | None:
        is_image = hasattr(self.message, "data") or isinstance(self.message, DecodedPacket)
        return decode_message(self.message, colour=False) if is_image else None

    def content(self) -> Content:
        if hasattr(self.message, "exposure_times"):
            return decode_bracket(self.message)
        if hasattr(self.message, "variance"):
            return self.radiance(CameraModel.srgb())
        return decode_message(self.message)

    def _radiance_without_pixels(self, camera: CameraModel) -> Radiance:
        return decode_radiance(self.message, camera)
