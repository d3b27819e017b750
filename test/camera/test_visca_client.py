"""The client against a scripted camera on a loopback socket, and against the emulator."""

import contextlib
import random
import socket
import threading

import pytest

from bayes_color.camera.errors import CameraError
from bayes_color.camera.visca import registers as r
from bayes_color.camera.visca.client import ViscaClient, ViscaError
from bayes_color.camera.visca.packets import Error
from bayes_color.errors import InputError

GREETING = ["88 30 02 ff", "88 01 00 01 ff"]
SET_SHUTTER = r.SHUTTER.command(0x1B)


@pytest.fixture
def scripted():
    """Opens a client on a camera that gives each packet the next of these replies."""

    def serve(server, replies, heard):
        with contextlib.suppress(OSError), server.accept()[0] as line:
            request, remaining = b"", iter(replies)
            while byte := line.recv(1):
                request += byte
                if byte == b"\xff":
                    heard.append(request.hex(" "))
                    line.sendall(bytes.fromhex(next(remaining, "")))
                    request = b""

    def connect(*replies, greeting=GREETING, address=1, timeout=1.0):
        server, heard = stack.enter_context(socket.create_server(("127.0.0.1", 0))), []
        threading.Thread(target=serve, args=[server, [*greeting, *replies], heard]).start()
        client = ViscaClient(f"socket://127.0.0.1:{server.getsockname()[1]}", address, timeout=20)
        stack.callback(client.close)
        client.open()
        client.timeout = timeout
        return client, heard

    with contextlib.ExitStack() as stack:
        yield connect


def read_shutter(client):
    return client.inquire(r.SHUTTER.inquiry(), r.SHUTTER.is_valid)[-1]


def test_it_addresses_a_chain_and_heeds_only_its_own_camera(scripted):
    both = "90 50 00 00 00 01 ff  a0 50 00 00 00 02 ff"
    client, heard = scripted(both, greeting=["88 30 03 ff", GREETING[1]], address=2)
    assert read_shutter(client) == 2
    assert heard == ["88 30 01 ff", "88 01 00 01 ff", "82 09 04 4a ff"]


def test_a_missing_camera_of_the_chain_is_named(scripted):
    with pytest.raises(CameraError, match="none at address 2"):
        scripted(address=2)


def test_completions_out_of_order_go_to_their_sockets(scripted):
    client, _ = scripted("90 41 ff", "90 42 ff  90 52 ff  90 61 41 ff")
    zoom, shutter = client.start(r.ZOOM.command(9)), client.start(SET_SHUTTER)
    assert client.wait(shutter)
    with pytest.raises(ViscaError, match=r"01 04 47 .* present mode"):
        client.wait(zoom)


def test_a_completion_without_an_ack_ends_the_command(scripted):
    client, _ = scripted("90 50 ff")
    assert client.wait(client.start(SET_SHUTTER))


@pytest.mark.parametrize("code", sorted(set(Error) - {Error.BUFFER_FULL}))
def test_a_repeated_error_is_raised_with_its_code(scripted, code):
    client, _ = scripted(*[f"90 60 {code:02x} ff"] * 2, timeout=20)
    with pytest.raises(ViscaError) as raised:
        client.start(SET_SHUTTER)
    assert raised.value.code is code


@pytest.mark.parametrize("first", ["", "90 60 02 ff", "90 60 03 ff", "90 41 13 ff"])
def test_a_lost_refused_or_damaged_request_is_sent_again(scripted, first):
    client, heard = scripted(first, "90 41 ff 90 51 ff")
    assert client.wait(client.start(SET_SHUTTER))
    assert heard[2:] == ["81 01 04 4a 00 00 01 0b ff"] * 2
    assert client.retries == 1


def test_a_late_answer_is_not_taken_for_the_next_inquirys(scripted):
    one, two = "90 50 00 00 00 01 ff", "90 50 00 00 00 02 ff"
    client, _ = scripted("", one + one, two)
    assert [read_shutter(client), read_shutter(client)] == [1, 2]


def test_silence_names_what_to_check(scripted):
    client, _ = scripted(timeout=0.05)
    with pytest.raises(CameraError, match="power, the cable and the baud rate"):
        read_shutter(client)


def test_a_network_change_is_reported(scripted):
    client, _ = scripted("00 90 38 ff")
    with pytest.raises(CameraError, match="restarted"):
        read_shutter(client)


@pytest.mark.slow
def test_garbage_gives_valid_answers_or_camera_errors(scripted):
    draw = random.Random(1)
    pieces = ["90", "50", "41", "51", "60", "61", "02", "03", "00", "88", "ff", "ff", "00 00 01 0b"]
    babble = [" ".join(draw.choices(pieces, k=60)) for _ in range(400)]
    client, _ = scripted(*babble, timeout=0.002)
    failures = 0
    for _ in range(40):
        try:
            assert read_shutter(client) <= 0xF
            client.wait(client.start(SET_SHUTTER))
        except CameraError:
            failures += 1
    assert failures


def test_a_looped_back_line_has_no_camera():
    with pytest.raises(CameraError, match="has 0 cameras"):
        ViscaClient("loop://").open()


def test_bad_ports_are_named(tmp_path):
    with pytest.raises(InputError, match="nonsense://"):
        ViscaClient("nonsense://x")
    with pytest.raises(CameraError, match="no_such_tty"):
        ViscaClient(str(tmp_path / "no_such_tty")).open()


def test_a_port_cannot_be_shared(evi330):
    with contextlib.closing(ViscaClient(evi330.port, timeout=20)) as first:
        first.open()
        with pytest.raises(CameraError, match="exclusively"):
            ViscaClient(evi330.port).open()
