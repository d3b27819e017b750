"""Decodes topics of H.264 and the like, live or in a bag. Each message is one packet."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayes_color.errors import InputError
from bayes_color.limits import MAX_PIXELS

if TYPE_CHECKING:
    import av

PACKET_TYPES = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header\nint32 width\n"
    "int32 height\nstring encoding\nuint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
    "foxglove_msgs/msg/CompressedVideo": "builtin_interfaces/Time timestamp\nstring frame_id\n"
    "uint8[] data\nstring format",
}
"""The layout of each, since bags may not hold it."""

# By what a message calls its codec, or its encoder, as in libx264 and hevc_nvenc.
_DECODERS = {"264": "h264", "265": "hevc", "hevc": "hevc", "vp9": "vp9", "av1": "libdav1d"}
# A decoder holds back no more than this many frames to put them in order.
_MOST_REORDERED = 32


class DecodedPacket(NamedTuple):
    """A frame of video, with the header of the message that carried it."""

    header: Any
    frame: "av.VideoFrame"

    def rgb(self) -> np.ndarray:
        """Its pixels."""
        from bayes_color.io.formats.video import picture

        return picture(self.frame)


def is_packet(message: Any) -> bool:
    """Whether a message holds video. Some cameras send that as a CompressedImage."""
    if hasattr(message, "pts") or hasattr(message, "timestamp"):
        return True
    return _decoder_name(getattr(message, "format", "")) is not None


class PacketDecoder:
    """Takes every packet of one topic, in order.

    After a fault or a lost packet it waits for a key frame, since those between are smeared.

    Args:
        make_header: Makes a Header of `stamp` and `frame_id`.
    """

    def __init__(self, make_header: Callable[..., Any]) -> None:
        self._make_header, self._numbers = make_header, itertools.count()
        self._codec: Any = None
        self._name, self._is_whole = "", False
        self._headers: dict[int, Any] = {}
        self._last_pts = self._pts_step = 0

    def lose(self) -> None:
        """Note that a packet is missing."""
        self._is_whole = False

    def decode(self, message: Any) -> list[DecodedPacket]:
        """The frames that this packet completes."""
        import av

        described = message.encoding if hasattr(message, "pts") else message.format
        if (name := _decoder_name(described)) is None:
            raise InputError(f"the video codec '{described}' is not H.264, H.265, VP9 or AV1")
        if name != self._name:
            self._codec, self._name = av.CodecContext.create(name, "r"), name
            self._codec.options = {"max_pixels": str(MAX_PIXELS)}
            # Threads that take a frame each would hold frames back.
            self._codec.thread_count = 1
        if hasattr(message, "pts"):
            # ffmpeg_image_transport numbers its packets. Other sources give times.
            step, self._last_pts = message.pts - self._last_pts, message.pts
            self._is_whole &= not (self._pts_step == 1 and step != 1)
            self._pts_step = step
        if not len(message.data):
            return []
        packet = av.Packet(bytes(message.data))
        packet.pts = number = next(self._numbers)
        self._headers[number] = getattr(message, "header", None) or self._make_header(
            stamp=message.timestamp, frame_id=message.frame_id
        )
        self._headers.pop(number - _MOST_REORDERED, None)
        return self._frames(packet)

    def flush(self) -> list[DecodedPacket]:
        """The frames that are still held back, at the end of a bag."""
        return self._frames(None) if self._codec else []

    def _frames(self, packet: "av.Packet | None") -> list[DecodedPacket]:
        import av

        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self._is_whole = False
            return []
        decoded = []
        for frame in frames:
            self._is_whole = (self._is_whole or frame.key_frame) and not frame.is_corrupt
            if self._is_whole and frame.pts in self._headers:
                decoded.append(DecodedPacket(self._headers[frame.pts], frame))
        return decoded


def _decoder_name(described: str) -> str | None:
    # ffmpeg_image_transport adds the pixel formats after a semicolon.
    codec = described.lower().partition(";")[0]
    return next((name for word, name in _DECODERS.items() if word in codec), None)
