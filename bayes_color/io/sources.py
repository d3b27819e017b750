"""Frames from one source: photos, a video, or a topic of a bag."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bayes_color.errors import InputError
from bayes_color.io.bags import Bag
from bayes_color.io.bags.messages import Package, deserialize
from bayes_color.io.brackets import LIST_NAME
from bayes_color.io.formats.images import is_image
from bayes_color.io.frame_files import has_frames, images_folder, list_frames
from bayes_color.io.frames import Frame
from bayes_color.io.messages.video import PACKET_TYPES, PacketDecoder, is_packet
from bayes_color.io.photo_times import photo_times
from bayes_color.topics import camera_info_topic

FRAME_TYPES = (
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/CompressedImage",
    "bayes_color/msg/ExposureBracket",
    "bayes_color/msg/RadianceImage",
    *PACKET_TYPES,
)
_MOST_KINDS_OF_FAULT = 20
# When this many frames of a sequence have failed and none has worked, none will.
_FAILURES_TO_GIVE_UP = 30
# Leaves room for the stamp and a suffix in a file name of 255 bytes.
_LONGEST_NAME = 90


class Recording:
    """Frames from one source. `open` it first; it reads nothing before.

    Attributes:
        name: Unique among the inputs.
        is_sequence: Whether its frames follow each other, or are independent.
        is_ordered: Whether it is recognised as a stream: a sequence, or photos taken as one.
        topic: That of a bag.
        count: How many frames to expect; 0 if that is not known.
        faults: What could not be read, and how often.
        skipped: How many frames could not be used.
        failure: What stopped it from being read; empty if nothing did.
    """

    is_sequence = is_ordered = True

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.topic, self.count, self.skipped = "", 0, 0
        self.faults, self.failure = Counter[str](), ""

    def open(self, topics: Sequence[str] = ()) -> None:
        """See what it holds. Of a bag, take the first of `topics` that it has, or its only one."""
        raise NotImplementedError

    def frames(self) -> Iterator[Frame]:
        """The frames, one in memory at a time."""
        raise NotImplementedError

    def may_hold(self, frame: str) -> bool:
        """Whether a frame of this name could be one of its own."""
        return not self.is_sequence or frame.startswith(f"{file_stem(self.name)}__")

    def warn(self, fault: str) -> None:
        """Note a fault."""
        is_kept = fault in self.faults or len(self.faults) < _MOST_KINDS_OF_FAULT
        self.faults[fault if is_kept else "other faults"] += 1

    def skip(self, frame: Frame, error: InputError, usable: int) -> None:
        """Note a frame that cannot be used, after `usable` that could. Gives up if all fail."""
        self.skipped += 1
        self.warn(f"skipped {'a frame' if self.is_sequence else frame.name}: {error}")
        if self.is_sequence and not usable and self.skipped >= _FAILURES_TO_GIVE_UP:
            raise InputError(f"gave up after {self.skipped} frames: {error}")

    def fault_lines(self) -> list[str]:
        """The faults, for the user."""
        return [text + f" ({n} times)" * (n > 1) for text, n in self.faults.items()]


class Photos(Recording):
    """A photo, a folder of independent frames, or one bracket with its list of exposures."""

    is_sequence = is_ordered = False

    def open(self, topics: Sequence[str] = ()) -> None:
        if self.path.is_dir() and not images_folder(self.path) and not has_frames(self.path):
            raise InputError(f"{self.path} holds no bags, videos, photos or bracket folders")
        if (self.path / LIST_NAME).is_file() and any(map(is_image, self.path.iterdir())):
            self._files = {self.path.resolve().name: self.path}
        else:
            self._files = list_frames(images_folder(self.path) or self.path)
        self.count = len(self._files)
        self._times = {name: index * 10**9 for index, name in enumerate(self._files)}
        if self.is_ordered:
            self._times = photo_times(self._files)

    def frames(self) -> Iterator[Frame]:
        for name, nanoseconds in self._times.items():
            yield Frame(name, nanoseconds, self._files[name])


class Video(Recording):
    """A video file. Its frames are named ``<video>__<index>``."""

    def open(self, topics: Sequence[str] = ()) -> None:
        from bayes_color.io.formats.video import count_frames

        self.count = count_frames(self.path)

    def frames(self) -> Iterator[Frame]:
        from bayes_color.io.formats.video import read_video

        for index, nanoseconds, pixels in read_video(self.path, self._lose):
            yield Frame(f"{file_stem(self.name)}__{index:06d}", nanoseconds, pixels)

    def _lose(self, fault: str) -> None:
        self.skipped += 1
        self.warn(fault)


class BagTopic(Recording):
    """One topic of a bag. Its frames are named ``<bag>__<topic>__<seconds>_<nanoseconds>``."""

    def __init__(self, bag: Bag) -> None:
        super().__init__(bag.path, bag.name)
        self._bag, self.type = bag, ""

    def open(self, topics: Sequence[str] = ()) -> None:
        counts = self._bag.count_messages()
        usable = Counter[str]()
        for topic, count in counts.items():
            if topic.type in FRAME_TYPES:
                usable[topic.name] += count
        if not usable:
            others = ", ".join(sorted({topic.name for topic in counts}))
            fault = f"no images, only {others}" if others else "no readable messages"
            raise InputError(f"{self.path} holds {fault}")
        named = (name for want in topics for name in usable if name.strip("/") == want.strip("/"))
        chosen = list(named)[:1] if topics else list(usable)
        if len(chosen) != 1:
            fault = f"no images on {' or '.join(topics)}" if topics else "several image topics"
            rows = sorted(
                f"\n  {topic.name} ({count} x {topic.type})"
                for topic, count in counts.items()
                if topic.type in FRAME_TYPES
            )
            raise InputError(f"{self.path} has {fault}; choose with --topic:{''.join(rows)}")
        self.topic, self.count = chosen[0], usable[chosen[0]]
        self.type = next(topic.type for topic in counts if topic.name == self.topic)

    def frames(self) -> Iterator[Frame]:
        latest = -1
        for index, message, recorded in self._messages():
            stamp = message.header.stamp
            # Some drivers leave the stamp empty.
            nanoseconds = max(stamp.sec * 10**9 + stamp.nanosec, 0) or recorded
            name = frame_name(self.name, self.topic, nanoseconds)
            # A stamp that is not the latest so far may have come before, as in a looping bag.
            name += f"__{index}" * (nanoseconds <= latest)
            latest = max(latest, nanoseconds)
            yield Frame(name, nanoseconds, message, recorded)

    def camera_info(self) -> Any:
        """The first CameraInfo beside the images, or None."""
        for stored in self._bag.messages(camera_info_topic(self.topic), self.warn):
            info = deserialize(stored)
            # ROS 1 spells the matrices in capitals.
            return SimpleNamespace(**{key.lower(): value for key, value in vars(info).items()})
        return None

    def _messages(self) -> Iterator[tuple[int, Any, int]]:
        """Each frame's index, its message, and when that was recorded. Video is decoded."""
        decoder, index, recorded = PacketDecoder(Package("std_msgs").Header), -1, 0
        packets = frames = 0

        def warn(fault: str) -> None:
            decoder.lose()
            self.warn(fault)

        for index, stored in enumerate(self._bag.messages(self.topic, warn)):
            if stored.topic.type not in FRAME_TYPES:
                continue
            try:
                messages, recorded = [deserialize(stored)], stored.time
                if is_packet(messages[0]):
                    messages = decoder.decode(messages[0])
                    packets, frames = packets + 1, frames + len(messages)
            except InputError as error:
                self.skipped += 1
                warn(f"skipped a frame: {error}")
                continue
            yield from ((index, message, recorded) for message in messages)
        for late, message in enumerate(decoder.flush(), start=1):
            frames += 1
            yield index + late, message, recorded
        if frames < packets:
            self.warn(f"{packets - frames} packets of video follow no whole key frame")


def frame_name(bag: str, topic: str, nanoseconds: int) -> str:
    """The name by which a label finds its message again."""
    seconds, rest = divmod(nanoseconds, 10**9)
    return f"{file_stem(bag)}__{file_stem(topic.strip('/'))}__{seconds:010d}_{rest:09d}"


def file_stem(name: str) -> str:
    """A name as part of a file's. No ROS name holds a hyphen, so a topic can be read back."""
    return re.sub(r"[^\w.]", "-", name).encode()[:_LONGEST_NAME].decode(errors="ignore")
