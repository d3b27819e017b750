"""Frames of video, as a player shows them."""

import contextlib
import functools
import itertools
import logging
import threading
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

from bayes_color.errors import InputError
from bayes_color.limits import check_image_size

# FFmpeg also plays text files and single pictures, and follows playlists to other files and hosts.
_NOT_VIDEO = ("tty", "bin", "xbin", "adf", "idf", "image2", "hls", "dash", "concat", "sdp", "imf")
_HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_WIDE_PRIMARIES = (ColorPrimaries.BT2020, ColorPrimaries.SMPTE432)
_AS_SRGB: Any = {"dst_color_trc": ColorTrc.BT709, "dst_color_primaries": ColorPrimaries.BT709}
_PYAV = int(av.__version__.split(".")[0])
# Before version 19, PyAV refuses a file whose tags are not UTF-8.
_ANY_TAGS: Any = {"metadata_errors": "replace"} if _PYAV < 19 else {}
_FAULTS_TO_GIVE_UP = 100
_LOG_LOCK = threading.Lock()
# A converter builds its colour tables at its first frame.
_own = threading.local()


def picture(frame: av.VideoFrame, pixel_aspect: Fraction | None = None) -> np.ndarray:
    """A decoded frame as (H, W, 3) RGB: upright, with square pixels, and in ordinary colours."""
    is_wide = frame.color_trc in _HDR_TRANSFERS or frame.color_primaries in _WIDE_PRIMARIES
    if is_wide and _PYAV < 18:
        _warn_of_wide_colours()
    converter = _own.__dict__.setdefault("converter", VideoReformatter())
    rgb = converter.reformat(frame, format="rgb24", **(_AS_SRGB if is_wide else {})).to_ndarray()
    size = round(frame.width * (pixel_aspect or 1)), frame.height
    check_image_size(size[1], size[0], "a frame of video")
    # The two fields of an interlaced frame show different moments, so one is used.
    if frame.interlaced_frame or size[0] != frame.width:
        rgb = cv2.resize(rgb[:: 1 + frame.interlaced_frame], size)
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        (a, b), (c, d) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]
        rgb, across, down = (rgb.swapaxes(0, 1), c, b) if abs(b) > abs(a) else (rgb, a, d)
        rgb = rgb[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.ascontiguousarray(rgb)


@functools.cache
def _warn_of_wide_colours() -> None:
    logging.getLogger(__name__).warning(
        "This video's HDR or wide colours will look pale. Converting them needs PyAV 18, and so "
        "Python 3.11"
    )


def is_video(path: Path) -> bool:
    """Whether a file holds video, whatever its suffix."""
    with contextlib.suppress(InputError, OSError), _opened(path):
        return True
    return False


def count_frames(path: Path) -> int:
    """About how many frames a video has; 0 if it does not say."""
    with _opened(path) as (container, stream):
        seconds = (container.duration or 0) / av.time_base
        return stream.frames or round(seconds * float(stream.average_rate or 0))


def read_video(path: Path, lose: Callable[[str], None]) -> Iterator[tuple[int, int, np.ndarray]]:
    """Each frame's index, nanoseconds and `picture`. `lose` hears of damage on the way."""
    with _opened(path) as (container, stream):
        indices, end = itertools.count(), Fraction(0)
        period = 1 / Fraction(stream.guessed_rate or 25)
        for packet in _packets(container, stream, lose):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                lose(f"skipped a damaged frame of {path.name}")
                continue
            for frame, index in zip(frames, indices, strict=False):
                # A bare stream of H.264 has no times.
                start = end
                if frame.pts is not None:
                    start = (frame.pts - (stream.start_time or 0)) * stream.time_base
                end = start + (frame.duration * stream.time_base or period)
                if frame.is_corrupt:
                    lose(f"skipped a damaged frame of {path.name}")
                    continue
                aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio
                yield index, max(round(start * 10**9), 0), picture(frame, aspect)
        # Other containers may only estimate their length. AVI counts its frames.
        is_exact = container.format.name == "avi"
        declared = ((stream.frames if is_exact else stream.duration) or 0) * stream.time_base
        if end < (1 if is_exact else 0.95) * declared - period:
            lose(
                f"{path.name} is damaged: it has {float(end):.1f} of {float(declared):.1f} seconds"
            )


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The container and its main stream of video."""
    fault = InputError(f"{path} is damaged, or not a video that FFmpeg can decode")
    with path.open("rb") as file, contextlib.ExitStack() as stack:
        try:
            options = {"protocol_whitelist": "none"}
            container = av.open(file, "r", container_options=options, **_ANY_TAGS)
        except (av.FFmpegError, OSError):
            raise fault from None
        stack.enter_context(container)
        stream: Any = container.streams.best("video")
        name = container.format.name
        if not (stream and stream.codec_context) or name in _NOT_VIDEO or name.endswith("_pipe"):
            raise fault
        if (
            stream.disposition & av.stream.Disposition.attached_pic
            or not stream.codec_context.width
        ):
            raise fault
        check_image_size(stream.codec_context.height, stream.codec_context.width, str(path))
        yield container, stream


def _packets(container: Any, stream: Any, lose: Callable[[str], None]) -> Iterator[Any]:
    """The stream's packets, and last None, which flushes the decoder."""
    packets, faults = container.demux(stream), 0
    while faults < _FAULTS_TO_GIVE_UP:
        packet: Any = None
        # A demuxer that skips over damage says so only in its log.
        with _LOG_LOCK, av.logging.Capture() as log:
            av.logging.set_level(av.logging.ERROR)
            try:
                packet = next(packets, False)
            except av.FFmpegError:
                packets, faults = container.demux(stream), faults + 1
            finally:
                av.logging.set_level(None)
        if packet is False:
            break
        is_logged = any(source == container.format.name for _, source, _ in log)
        if packet is None or packet.is_corrupt or is_logged:
            lose("a part of the video is damaged or missing")
        if packet is not None and packet.size:
            yield packet
    yield None
