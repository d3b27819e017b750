import random

import pytest

from bayes_color.camera.visca import registers
from bayes_color.camera.visca.packets import Kind, Reply, ReplyParser, from_nibbles, packet

REPLIES = {
    "90 41 ff": Reply(Kind.ACK, 1, 1),
    "a0 42 ff": Reply(Kind.ACK, 2, 2),
    "90 52 ff": Reply(Kind.COMPLETION, 1, 2),
    "90 50 ff": Reply(Kind.COMPLETION, 1, 0),
    "90 50 00 00 01 0b ff": Reply(Kind.ANSWER, 1, 0, b"\x00\x00\x01\x0b"),
    "90 50 00 20 04 0e 90 41 02 ff": Reply(Kind.ANSWER, 1, 0, bytes.fromhex("0020040e904102")),
    "90 60 02 ff": Reply(Kind.ERROR, 1, 0, b"\x02"),
    "90 60 03 ff": Reply(Kind.ERROR, 1, 0, b"\x03"),
    "90 61 01 ff": Reply(Kind.ERROR, 1, 1, b"\x01"),
    "90 61 04 ff": Reply(Kind.ERROR, 1, 1, b"\x04"),
    "90 62 05 ff": Reply(Kind.ERROR, 1, 2, b"\x05"),
    "f0 62 41 ff": Reply(Kind.ERROR, 7, 2, b"\x41"),
    "90 38 ff": Reply(Kind.NETWORK_CHANGE, 1),
    "88 30 02 ff": Reply(Kind.ADDRESSED, data=b"\x02"),
    "88 01 00 01 ff": Reply(Kind.CLEARED),
}


@pytest.mark.parametrize(("text", "reply"), REPLIES.items())
def test_each_kind_of_reply_is_read(text, reply):
    assert ReplyParser().feed(bytes.fromhex(text)) == [reply]


@pytest.mark.parametrize(
    "text",
    [
        "ff",
        "90 ff",
        "90 07 7d 01 04 00 ff",
        "81 01 04 39 03 ff",
        "91 41 ff",
        "90 43 ff",
        "90 60 77 ff",
    ],
)
def test_remote_control_reports_echoes_and_damage_are_skipped(text):
    assert ReplyParser().feed(bytes.fromhex(text)) == []


@pytest.mark.parametrize(
    ("register", "value", "sent_by_libvisca"),
    [
        (registers.SHUTTER, 0x1B, "81 01 04 4a 00 00 01 0b ff"),
        (registers.IRIS, 0x11, "81 01 04 4b 00 00 01 01 ff"),
        (registers.GAIN, 7, "81 01 04 4c 00 00 00 07 ff"),
        (registers.ZOOM, 0x3A7, "81 01 04 47 00 03 0a 07 ff"),
        (registers.FOCUS, 0x9ABC, "81 01 04 48 09 0a 0b 0c ff"),
        (registers.EXPOSURE_MODE, 3, "81 01 04 39 03 ff"),
        (registers.WHITE_BALANCE, 2, "81 01 04 35 02 ff"),
        (registers.SHARPENING, 0, "81 01 04 42 00 00 00 00 ff"),
    ],
)
def test_commands_have_the_bytes_of_another_library(register, value, sent_by_libvisca):
    assert packet(1, register.command(value)) == bytes.fromhex(sent_by_libvisca)
    assert from_nibbles(register.encode(value)) == value


def noisy_stream(draw):
    """Real replies with bytes changed, lost and added, among runs of garbage."""
    stream = bytearray()
    for _ in range(draw.randrange(1, 8)):
        stream += draw.randbytes(draw.choice([0, 0, 1, 5, 40]))
        stream += bytes.fromhex(draw.choice(list(REPLIES)))
    for _ in range(draw.randrange(4)):
        place = draw.randrange(len(stream) + 1)
        stream[place : place + draw.randrange(2)] = draw.randbytes(draw.randrange(2))
    return bytes(stream)


def spelled(reply):
    """The packet that a reply must have come from."""
    header = 0x88 if reply.sender == 0 else 0x80 + 16 * reply.sender
    message = {
        Kind.ACK: [0x40 + reply.socket],
        Kind.COMPLETION: [0x50 + reply.socket],
        Kind.ANSWER: [0x50],
        Kind.ERROR: [0x60 + reply.socket],
        Kind.NETWORK_CHANGE: [0x38],
        Kind.ADDRESSED: [0x30],
        Kind.CLEARED: [1, 0, 1],
    }[reply.kind]
    return bytes([header, *message, *reply.data, 0xFF])


def check_stream(stream, draw):
    whole = ReplyParser().feed(stream)
    parser, pieces, rest = ReplyParser(), [], stream
    while rest:
        cut = draw.randrange(1, 20)
        pieces += parser.feed(rest[:cut])
        rest = rest[cut:]
    assert pieces == whole
    place = 0
    for reply in whole:
        assert len(spelled(reply)) <= 16
        place = stream.index(spelled(reply), place) + 1
    assert parser.feed(b"\xff\x90\x41\xff")[-1] == Reply(Kind.ACK, 1, 1)


def test_fuzzed_streams_invent_nothing_read_alike_in_any_pieces_and_are_survived():
    draw = random.Random(0)
    for _ in range(5000):
        check_stream(noisy_stream(draw), draw)


def test_a_reply_is_found_behind_any_amount_of_garbage():
    parser = ReplyParser()
    for _ in range(1000):
        assert parser.feed(bytes(1000)) == []
    assert parser.feed(b"\x90\x38\xff") == [Reply(Kind.NETWORK_CHANGE, 1)]
