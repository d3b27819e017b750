"""The camera's side of VISCA: what each packet does, and what it is answered with.

It is written from the protocol's bytes and shares no code with the client, so that each checks
the other. It has the commands of an EVI-D30 that bear on the picture.
"""

from typing import NamedTuple

from bayes_color.camera.profile import Profile
from bayes_color.sim.emulator.imager import DAYLIGHT_BALANCE, TUNGSTEN_BALANCE, Setting

POWER, BACKLIGHT, WHITE_BALANCE, FOCUS_MODE, EXPOSURE_MODE = 0x00, 0x33, 0x35, 0x38, 0x39
ZOOM, FOCUS, SHUTTER, IRIS, GAIN = 0x47, 0x48, 0x4A, 0x4B, 0x4C
VERSION = 0x02
_MANUAL, _SHUTTER_PRIORITY, _IRIS_PRIORITY = 0x03, 0x0A, 0x0B
_MODES = {
    POWER: (2, 3),
    BACKLIGHT: (2, 3),
    WHITE_BALANCE: (0, 1, 2, 3),
    FOCUS_MODE: (2, 3),
    EXPOSURE_MODE: (0, _MANUAL, _SHUTTER_PRIORITY, _IRIS_PRIORITY, 0x0D),
}
_NEEDS_MODE = {
    SHUTTER: (EXPOSURE_MODE, (_MANUAL, _SHUTTER_PRIORITY)),
    IRIS: (EXPOSURE_MODE, (_MANUAL, _IRIS_PRIORITY)),
    GAIN: (EXPOSURE_MODE, (_MANUAL,)),
    FOCUS: (FOCUS_MODE, (_MANUAL,)),
}
_SECONDS_A_STEP = {ZOOM: 2.0 / 0x3FF, FOCUS: 1.0 / 0x8FFF}
_LENGTH, _SYNTAX, _BUFFER_FULL, _CANCELLED, _NO_SOCKET, _NOT_EXECUTABLE = 1, 2, 3, 4, 5, 0x41


class _Running(NamedTuple):
    opcode: int
    value: int
    start: float
    end: float


class Firmware:
    """One camera, alone on its chain.

    Attributes:
        registers: The value of each setting, by opcode.
        lacks: Opcodes that it treats as unknown, as a simpler model would.
        deaf_to: Opcodes whose inquiries alone it treats as unknown.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._values = {
            **_MODES,
            ZOOM: range(0x400),
            FOCUS: range(0x1000, 0xA000),
            SHUTTER: profile.shutter,
            IRIS: profile.iris,
            GAIN: profile.gain,
        }
        self.lacks = {opcode for opcode in (IRIS, GAIN) if not self._values[opcode]}
        self.deaf_to: set[int] = set()
        self.registers: dict[int, int] = {}
        self._running: dict[int, _Running] = {}
        self._address = 1
        self.reset()

    def reset(self) -> None:
        """Take the factory settings, as at power-up: everything automatic, the lens at wide."""
        self._running.clear()
        self._address = 1
        self.registers |= {POWER: 2, BACKLIGHT: 3, WHITE_BALANCE: 0, FOCUS_MODE: 2}
        self.registers |= {EXPOSURE_MODE: 0, ZOOM: 0, FOCUS: 0x2000}
        for opcode in (SHUTTER, IRIS, GAIN):
            codes = sorted(self._values[opcode]) or [0]
            self.registers[opcode] = codes[len(codes) // 2]

    def setting(self) -> Setting | None:
        """How the registers make it take pictures; None in standby."""
        registers, profile = self.registers, self._profile
        if registers[POWER] != 2:
            return None
        balance = {1: TUNGSTEN_BALANCE, 2: DAYLIGHT_BALANCE}.get(registers[WHITE_BALANCE])
        if registers[EXPOSURE_MODE] != _MANUAL:
            return Setting(balance=balance)
        return Setting(
            1 / profile.shutter[registers[SHUTTER]],
            10 ** (profile.gain.get(registers[GAIN], 0) / 20),
            profile.iris.get(registers[IRIS], 8.0),
            balance,
        )

    def network_change(self) -> bytes:
        """What it sends unasked at power-up."""
        return self._reply(0x38)

    def handle(self, body: bytes, now: float) -> bytes:
        """Act on a packet without its terminator, and return the immediate replies."""
        header, message = body[:1], body[1:]
        if header == b"\x88" and len(message) == 2 and message[0] == 0x30 and 1 <= message[1] <= 7:
            self._address = message[1]
            return bytes([0x88, 0x30, self._address + 1, 0xFF])
        if header == b"\x88" and message == b"\x01\x00\x01":
            self._stop(list(self._running), now)
            return body + b"\xff"
        if header != bytes([0x80 + self._address]):
            return b""
        if not 1 <= len(message) <= 14:
            return self._reply(0x60, _LENGTH)
        if message == b"\x01\x00\x01":
            self._stop(list(self._running), now)
            return self._reply(0x50)
        if message in (b"\x21", b"\x22"):
            socket = message[0] - 0x20
            was_running = self._stop([socket], now)
            return self._reply(0x60 + socket, _CANCELLED if was_running else _NO_SOCKET)
        if message == bytes([0x09, 0x00, VERSION]) and VERSION not in self.deaf_to:
            # An EVI-330's id is not known, so it gives 0.
            model = (*self._profile.model_ids, 0)[0].to_bytes(2, "big")
            return self._reply(0x50, 0x00, 0x20, *model, 0x01, 0x00, 0x02)
        if len(message) >= 3 and message[2] in self._values.keys() - self.lacks:
            if message[:2] == b"\x09\x04" and len(message) == 3 and message[2] not in self.deaf_to:
                return self._answer(message[2], now)
            if message[:2] == b"\x01\x04":
                return self._command(message[2], message[3:], now)
        return self._reply(0x60, _SYNTAX)

    def next_completion(self) -> float:
        """When the next running command ends; infinity if none runs."""
        return min((command.end for command in self._running.values()), default=float("inf"))

    def complete(self, now: float) -> bytes:
        """End the commands whose time has come, and return their completions."""
        ended = [socket for socket, command in self._running.items() if command.end <= now]
        self._stop(ended, now)
        return b"".join(self._reply(0x50 + socket) for socket in ended)

    def _command(self, opcode: int, arguments: bytes, now: float) -> bytes:
        if len(arguments) != (1 if opcode in _MODES else 4) or max(arguments) > 0xF:
            return self._reply(0x60, _SYNTAX)
        value = int(arguments.hex()[1::2], 16)
        if value not in self._values[opcode]:
            return self._reply(0x60, _SYNTAX)
        socket = next((socket for socket in (1, 2) if socket not in self._running), None)
        if socket is None:
            return self._reply(0x60, _BUFFER_FULL)
        mode, allowed = _NEEDS_MODE.get(opcode, (POWER, (2,)))
        if opcode != POWER and (self.registers[mode] not in allowed or self.registers[POWER] != 2):
            return self._reply(0x40 + socket) + self._reply(0x60 + socket, _NOT_EXECUTABLE)
        seconds = abs(value - self.registers[opcode]) * _SECONDS_A_STEP.get(opcode, 0)
        self._running[socket] = _Running(opcode, value, now, now + seconds)
        return self._reply(0x40 + socket)

    def _answer(self, opcode: int, now: float) -> bytes:
        moving = [command for command in self._running.values() if command.opcode == opcode]
        value = self._position(moving[-1], now) if moving else self.registers[opcode]
        digits = f"{value:x}" if opcode in _MODES else f"{value:04x}"
        return self._reply(0x50, *(int(digit, 16) for digit in digits))

    def _stop(self, sockets: list[int], now: float) -> bool:
        """Leave these sockets' motors where they have got to. Says whether any was running."""
        stopped = [self._running.pop(socket) for socket in sockets if socket in self._running]
        for command in stopped:
            self.registers[command.opcode] = self._position(command, now)
        return bool(stopped)

    def _position(self, command: _Running, now: float) -> int:
        if now >= command.end:
            return command.value
        start = self.registers[command.opcode]
        done = max(now - command.start, 0) / (command.end - command.start)
        return round(start + done * (command.value - start))

    def _reply(self, *message: int) -> bytes:
        return bytes([(self._address + 8) << 4, *message, 0xFF])
