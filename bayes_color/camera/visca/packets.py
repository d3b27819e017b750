"""The bytes of VISCA. A packet is a header, 1 to 14 message bytes and FF; it has no checksum."""

import enum
from typing import NamedTuple

END = b"\xff"
ADDRESS_SET = bytes.fromhex("88 30 01 ff")
CLEAR_ALL = bytes.fromhex("88 01 00 01 ff")
VERSION_INQUIRY = bytes.fromhex("09 00 02")
_LONGEST_BODY = 15


class Kind(enum.Enum):
    """What a reply says."""

    ACK = enum.auto()
    COMPLETION = enum.auto()
    ANSWER = enum.auto()
    ERROR = enum.auto()
    NETWORK_CHANGE = enum.auto()
    ADDRESSED = enum.auto()
    CLEARED = enum.auto()


class Error(enum.IntEnum):
    """The codes of error replies."""

    MESSAGE_LENGTH = 0x01
    SYNTAX = 0x02
    BUFFER_FULL = 0x03
    CANCELLED = 0x04
    NO_SOCKET = 0x05
    NOT_EXECUTABLE = 0x41


_ERROR_CODES = frozenset(Error)


class Reply(NamedTuple):
    """One packet from a camera.

    Attributes:
        sender: The camera's address; 0 for a broadcast that has come round the chain.
        socket: The command buffer that it concerns; 0 for none.
        data: An answer's bytes, an error's code, or the next free address.
    """

    kind: Kind
    sender: int = 0
    socket: int = 0
    data: bytes = b""


def packet(address: int, message: bytes) -> bytes:
    """A message from the controller to one camera."""
    return bytes([0x80 | address]) + message + END


def to_nibbles(value: int) -> bytes:
    """A 16-bit value as four bytes of one nibble each, most significant first."""
    return bytes(value >> shift & 0xF for shift in (12, 8, 4, 0))


def from_nibbles(data: bytes) -> int:
    """The value of bytes that each hold one nibble."""
    return sum(nibble << 4 * place for place, nibble in enumerate(reversed(data)))


class ReplyParser:
    """Finds the replies in a stream of bytes, however it is cut and whatever else is in it."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, received: bytes) -> list[Reply]:
        """The replies that these bytes complete."""
        *bodies, rest = (self._unfinished + received).split(END)
        self._unfinished = rest[-_LONGEST_BODY:]
        return [reply for body in bodies if (reply := _find_reply(body[-_LONGEST_BODY:]))]


def _find_reply(body: bytes) -> Reply | None:
    # Noise has no terminator of its own, so it arrives stuck to the front of the next packet.
    return next(filter(None, (_parse(body[start:]) for start in range(len(body) - 1))), None)


def _parse(body: bytes) -> Reply | None:
    header, message, data = body[0], body[1], body[2:]
    if body == CLEAR_ALL[:-1]:
        return Reply(Kind.CLEARED)
    if body[:2] == ADDRESS_SET[:2] and len(data) == 1 and 1 <= data[0] <= 8:
        return Reply(Kind.ADDRESSED, data=data)
    if header < 0x90 or header & 0xF:
        return None
    sender, group, socket = (header >> 4) - 8, message >> 4, message & 0xF
    if message == 0x38 and not data:
        return Reply(Kind.NETWORK_CHANGE, sender)
    if message == 0x50 and data:
        return Reply(Kind.ANSWER, sender, data=data)
    if socket > 2:
        return None
    if group in (4, 5) and not data:
        return Reply(Kind.ACK if group == 4 else Kind.COMPLETION, sender, socket)
    if group == 6 and len(data) == 1 and data[0] in _ERROR_CODES:
        return Reply(Kind.ERROR, sender, socket, data)
    return None
