"""A VISCA controller on a serial port or any pyserial URL."""

import contextlib
import termios
import time
from collections import deque
from collections.abc import Callable, Iterator

import serial

from bayes_color.camera.errors import CameraError, RefusedError
from bayes_color.camera.visca import packets
from bayes_color.camera.visca.packets import Error, Kind, Reply
from bayes_color.errors import InputError

REPLY_SECONDS = 0.3
_ATTEMPTS = 3
# Fixed, because changing a time-out makes an RFC 2217 port negotiate all its settings again.
_READ_SECONDS = 0.02
_QUIET_SECONDS = 0.06
_MOST_LATE_READS = 256
_REASONS = {
    Error.MESSAGE_LENGTH: "wrong message length",
    Error.SYNTAX: "it lacks the command or the value",
    Error.BUFFER_FULL: "its command buffers are full",
    Error.CANCELLED: "the command was cancelled",
    Error.NO_SOCKET: "no such command is running",
    Error.NOT_EXECUTABLE: "not possible in its present mode",
}


class ViscaError(RefusedError):
    """An error reply.

    Attributes:
        code: Which one.
    """

    def __init__(self, code: Error, message: bytes) -> None:
        super().__init__(f"the camera refused {message.hex(' ')}: {_REASONS[code]}")
        self.code = code


class ViscaClient:
    """Talks to one camera of a chain, from one thread. Messages exclude header and terminator.

    Requests are sent again when their reply is lost, so commands must be safe to repeat.
    """

    def __init__(
        self, url: str, address: int = 1, baud_rate: int = 9600, timeout: float = REPLY_SECONDS
    ) -> None:
        self.url, self.address, self.timeout = url, address, timeout
        self.retries = 0
        try:
            self._port = serial.serial_for_url(
                url, baud_rate, timeout=_READ_SECONDS, exclusive=True, do_not_open=True
            )
        except (ValueError, serial.SerialException) as error:
            raise InputError(f"the port {url} cannot be used: {error}") from None
        self._parser = packets.ReplyParser()
        self._replies: deque[Reply] = deque()
        self._running: dict[int, bytes] = {}
        self._failures: dict[int, ViscaError] = {}
        self._addressed = False
        self._late_reads = 0

    def open(self) -> None:
        """Open the port, number the cameras on it, and empty their command buffers."""
        self.close()
        with self._port_faults():
            self._port.open()
        reply = self._exchange(packets.ADDRESS_SET, lambda reply: reply.kind is Kind.ADDRESSED)
        cameras = reply.data[0] - 1
        if cameras < self.address:
            raise CameraError(
                f"{self.url} has {cameras} cameras, so none at address {self.address}"
            )
        self._exchange(packets.CLEAR_ALL, lambda reply: reply.kind is Kind.CLEARED)
        self._addressed = True

    def close(self) -> None:
        """Close the port, if it is open."""
        self._addressed = False
        self._parser = packets.ReplyParser()
        self._replies.clear()
        self._running.clear()
        with contextlib.suppress(CameraError), self._port_faults():
            self._port.close()

    def inquire(self, message: bytes, is_valid: Callable[[bytes], bool]) -> bytes:
        """The data of an inquiry's answer. Answers that are not valid count as lost."""
        return self._exchange(
            packets.packet(self.address, message),
            lambda reply: reply.kind is Kind.ANSWER and is_valid(reply.data),
        ).data

    def start(self, message: bytes) -> int:
        """Send a command, and return the socket in which the camera runs it."""
        reply = self._exchange(
            packets.packet(self.address, message),
            # Some commands complete at once, in socket 0, with no ACK.
            lambda reply: reply.kind is (Kind.ACK if reply.socket else Kind.COMPLETION),
        )
        self._failures.pop(reply.socket, None)
        if reply.kind is Kind.ACK:
            self._running[reply.socket] = message
        return reply.socket

    def wait(self, socket: int) -> bool:
        """Wait one time-out for a socket's command to end, and say whether it has."""
        deadline = time.monotonic() + self.timeout
        while socket in self._running:
            reply = self._receive(deadline)
            if reply is None:
                return False
            self._ends_a_command(reply)
        if socket in self._failures:
            raise self._failures.pop(socket)
        return True

    def cancel(self, socket: int) -> None:
        """Stop a socket's command, if it is still running."""
        self._running.pop(socket, None)
        confirmations = (bytes([Error.CANCELLED]), bytes([Error.NO_SOCKET]))
        self._exchange(
            packets.packet(self.address, bytes([0x20 | socket])),
            lambda reply: reply.kind is Kind.ERROR and reply.data in confirmations,
        )

    def _exchange(self, request: bytes, is_wanted: Callable[[Reply], bool]) -> Reply:
        """Send a request until it is answered, or refused twice running in the same way."""
        refusal: Error | None = None
        late_reply_possible = False
        for attempt in range(_ATTEMPTS):
            self._skip_replies(0)
            with self._port_faults():
                self._port.write(request)
            reply = self._await(is_wanted)
            if reply is None:
                refusal, late_reply_possible = None, True
                continue
            if late_reply_possible:
                # Answers name no inquiry, so a second one would pass for the next inquiry's.
                self._skip_replies(_QUIET_SECONDS, keep=reply)
            if is_wanted(reply):
                self.retries += attempt
                return reply
            # One refusal may mean only that noise hit the request.
            previous, refusal = refusal, Error(reply.data[0])
            if refusal is Error.BUFFER_FULL:
                self._skip_replies(self.timeout)
            elif refusal is previous:
                raise ViscaError(refusal, request[1:-1])
        self.retries += _ATTEMPTS - 1
        if refusal is not None:
            raise CameraError(f"{self.url} takes no commands ({_REASONS[refusal]}); is it noisy?")
        raise CameraError(
            f"no VISCA reply on {self.url}: check the camera's power, the cable and the baud rate"
        )

    def _await(self, is_wanted: Callable[[Reply], bool]) -> Reply | None:
        """The wanted reply, or the error that came in its place."""
        deadline = time.monotonic() + self.timeout
        while reply := self._receive(deadline):
            if not self._ends_a_command(reply) and (is_wanted(reply) or reply.kind is Kind.ERROR):
                return reply
        return None

    def _skip_replies(self, seconds: float, keep: Reply | None = None) -> None:
        """Drop what no request waits for. The end of the command that `keep` accepted is kept."""
        deadline = time.monotonic() + seconds
        kept = []
        while reply := self._receive(deadline):
            if not self._ends_a_command(reply) and keep and reply.socket == keep.socket != 0:
                kept.append(reply)
        self._replies.extend(kept)

    def _ends_a_command(self, reply: Reply) -> bool:
        if reply.kind not in (Kind.COMPLETION, Kind.ERROR) or reply.socket not in self._running:
            return False
        message = self._running.pop(reply.socket)
        if reply.kind is Kind.ERROR:
            self._failures[reply.socket] = ViscaError(Error(reply.data[0]), message)
        return True

    def _receive(self, deadline: float) -> Reply | None:
        """The next reply. What has already arrived is read even when this thread is late."""
        while True:
            while self._replies:
                reply = self._replies.popleft()
                if reply.kind is Kind.NETWORK_CHANGE and self._addressed:
                    raise CameraError("the camera restarted, or its chain was changed")
                if reply.sender in (0, self.address):
                    return reply
            with self._port_faults():
                waiting = self._port.in_waiting
                if time.monotonic() >= deadline:
                    # A line that never falls silent must not hold us here.
                    self._late_reads += 1
                    if not waiting or self._late_reads > _MOST_LATE_READS:
                        self._late_reads = 0
                        return None
                self._replies.extend(self._parser.feed(self._port.read(max(waiting, 1))))

    @contextlib.contextmanager
    def _port_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            raise CameraError(f"the serial port {self.url} failed: {error}") from None
