"""A VISCA camera as a `CameraControl`."""

import contextlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from bayes_color.camera.errors import CameraError, RefusedError
from bayes_color.camera.profile import TABLES, Profile, Table
from bayes_color.camera.settings import CameraSettings
from bayes_color.camera.visca import registers as r
from bayes_color.camera.visca.client import REPLY_SECONDS, ViscaClient, ViscaError
from bayes_color.camera.visca.packets import VERSION_INQUIRY, Error, from_nibbles
from bayes_color.camera.visca.registers import Register

_ATTEMPTS = 3
_MOST_READINGS = 5  # Autofocus may never rest.
_LONGEST_COMMAND_SECONDS = 12.0
_NOT_UNDERSTOOD = (Error.SYNTAX, Error.MESSAGE_LENGTH)
# Each of these would bend the response, or carry one exposure's picture into the next.
_PROCESSING_OFF = {
    r.BACKLIGHT: r.OFF,
    r.EXPOSURE_COMPENSATION: r.OFF,
    r.SLOW_SHUTTER: r.MANUAL,
    r.NOISE_REDUCTION: 0,
    r.SHARPENING: 0,
}


class _Held(NamedTuple):
    value: int
    since: float


class ViscaControl:
    """Locks a camera, sets its exposure and puts it back. Each setting is read back."""

    def __init__(self, settings: CameraSettings, profile: Profile) -> None:
        self._settings, self._profile = settings, profile
        # A camera reads one packet a field, and a slow shutter stretches the field.
        timeout = REPLY_SECONDS + settings.longest_exposure
        self._client = ViscaClient(settings.port, settings.address, settings.baud_rate, timeout)
        # None where the camera does not answer the inquiry.
        self._found: dict[Register, int | None] = {}
        self._held: dict[Register, _Held] = {}
        self._codes: dict[Table, int] = {}
        self._knows_what_it_lacks = False
        self._lacking: set[Register] = set()
        self._version = b""
        self._turn = 0

    @property
    def model_id(self) -> int | None:
        """The model in the camera's version, if it gives one."""
        return int.from_bytes(self._version[2:4], "big") if self._version else None

    @property
    def details(self) -> dict[str, str]:
        """The camera's version, what it lacks, and the state of the line."""
        vendor, model, rom = (self._version[start : start + 2].hex() for start in (0, 2, 4))
        unread = {register for register, value in self._found.items() if value is None}
        return {
            "camera": f"vendor {vendor}, model {model}, ROM {rom}"
            if vendor
            else "gives no version",
            "lacks": ", ".join(sorted(register.name for register in self._lacking)),
            "not read back": ", ".join(
                sorted(register.name for register in unread - self._lacking)
            ),
            "serial retries": str(self._client.retries),
        }

    def connect(self) -> Profile:
        """Lock exposure, white balance, zoom and focus, to the same values each time."""
        self._client.open()
        self._held.clear()
        retries = self._client.retries
        if not self._knows_what_it_lacks:
            self._found = {key: value for key, value in self._found.items() if value is not None}
            self._lacking.clear()
            self._version = self._ask_version()
        self._lock(r.POWER, r.ON)
        # Before any mode changes, since a change of mode can move them.
        for register in (r.ZOOM, r.FOCUS, *r.BY_TABLE.values()):
            self._remember(register)
        with self._lens_moving():
            self._lock_modes()
            for table, code in self._codes.items():
                self.set(table, code)
        missing = [table for table in TABLES[1:] if not self._has(table)]
        # Noise can pass for a refusal, and then a control would stay unlocked for good.
        is_doubtful = self._client.retries > retries and None in self._found.values()
        if is_doubtful and not self._knows_what_it_lacks:
            raise CameraError("the serial line is too noisy to learn which commands the camera has")
        self._knows_what_it_lacks = True
        return self._profile.model_copy(update={table: {} for table in missing})

    def set(self, table: Table, code: int) -> float:
        """Set a code and read it back. Returns the time of its completion."""
        held = self._held.get(r.BY_TABLE[table])
        if held and held.value == code:
            return held.since
        try:
            completed = self._hold(r.BY_TABLE[table], code)
        except ViscaError as error:
            if error.code not in _NOT_UNDERSTOOD:
                raise
            raise RefusedError(
                f"the camera refuses {table} code {code:#04x}, so the profile {self._profile.name} "
                "does not fit it; run `bayes-color probe`"
            ) from None
        self._codes[table] = code
        return completed

    def verify(self, quickly: bool = False) -> None:
        """Read back what is held, since a power cycle can pass unannounced.

        A quick check reads the exposure mode, and one other register in turn.
        """
        registers = list(self._held)
        self._turn += 1
        if quickly:
            registers = [r.EXPOSURE_MODE, registers[self._turn % len(registers)]]
        for register in registers:
            # Twice, since noise may have hit the answer.
            if not any(self._reads(register, self._held[register].value) for _ in range(2)):
                raise CameraError(f"the camera's {register.name} changed; did it lose power?")

    def restore(self) -> None:
        """Put back each value, and then each mode: values can be set only in manual modes."""
        if not self._found:
            return
        self._client.open()
        refusal = None
        for register in sorted(self._found, key=lambda each: (each.size == 1, each is r.POWER)):
            value = self._found[register]
            try:
                if value is not None and not self._reads(register, value):
                    self._hold(register, value)
            except RefusedError as error:
                # A value that an automatic mode had chosen need not be one that can be set.
                refusal = error if register.size == 1 else refusal
        if refusal:
            raise refusal

    def close(self) -> None:
        """Close the port."""
        self._client.close()

    def _lock_modes(self) -> None:
        self._lock(r.EXPOSURE_MODE, r.MANUAL_EXPOSURE)
        if r.EXPOSURE_MODE in self._lacking:
            raise RefusedError("the camera has no manual exposure mode, so it cannot bracket")
        self._lock(r.WHITE_BALANCE, r.WHITE_BALANCES[self._settings.white_balance])
        self._lock(r.FOCUS_MODE, r.MANUAL)
        for register, value in _PROCESSING_OFF.items():
            self._lock(register, value)

    @contextlib.contextmanager
    def _lens_moving(self) -> Iterator[None]:
        """Lock zoom and focus. The zoom is slow, so it runs in one socket during the block."""
        zoom = self._settings.zoom if self._settings.zoom >= 0 else self._found[r.ZOOM]
        focus = self._settings.focus if self._settings.focus >= 0 else self._found[r.FOCUS]
        socket = None
        if zoom is not None and not self._reads(r.ZOOM, zoom):
            with contextlib.suppress(ViscaError):
                socket = self._client.start(r.ZOOM.command(zoom))
        yield
        if zoom is not None and socket is not None:
            # Any refusal comes again below, where it is explained.
            with contextlib.suppress(RefusedError):
                if focus is not None:
                    self._lock(r.FOCUS, focus)
            with contextlib.suppress(RefusedError):
                self._finish(r.ZOOM, zoom, socket)
        # Focus last: a lens refocuses as it zooms.
        for register, position in ((r.ZOOM, zoom), (r.FOCUS, focus)):
            if position is not None:
                self._lock(register, position)

    def _ask_version(self) -> bytes:
        try:
            return self._client.inquire(VERSION_INQUIRY, lambda data: len(data) >= 6)
        except ViscaError:
            return b""

    def _has(self, table: Table) -> bool:
        """Whether the iris or gain can be set. A camera that answers no inquiry is tried."""
        register, codes = r.BY_TABLE[table], sorted(getattr(self._profile, table))
        if codes and self._found[register] is None:
            self._lock(register, codes[len(codes) // 2])
        return register not in self._lacking

    def _remember(self, register: Register) -> None:
        if register in self._found:
            return
        readings: list[int] = []
        # Until two agree: there is no checksum, and this value is kept for good.
        with contextlib.suppress(ViscaError):
            while len(set(readings)) == len(readings) < _MOST_READINGS:
                readings.append(self._read(register))
        self._found[register] = readings[-1] if readings else None

    def _lock(self, register: Register, value: int) -> None:
        """Hold a value, unless the camera knows neither the inquiry nor the command."""
        if register in self._lacking:
            return
        self._remember(register)
        answers = self._found[register] is not None
        if answers and self._reads(register, value):
            self._held[register] = _Held(value, time.monotonic())
            return
        try:
            self._hold(register, value)
        except ViscaError as error:
            optional = register in _PROCESSING_OFF
            if not optional and (answers or error.code not in _NOT_UNDERSTOOD):
                raise RefusedError(f"cannot set the {register.name} to {value}: {error}") from None
            self._lacking.add(register)

    def _hold(self, register: Register, value: int) -> float:
        self._held.pop(register, None)
        for _ in range(_ATTEMPTS):
            self._finish(register, value, self._client.start(register.command(value)))
            completed = time.monotonic()
            if self._reads(register, value):
                self._held[register] = _Held(value, completed)
                return completed
        raise RefusedError(f"the camera accepts {register.name} {value:#04x} but does not keep it")

    def _finish(self, register: Register, value: int, socket: int) -> None:
        """Wait for a command. Asking meanwhile tells a slow motor from a lost completion."""
        deadline = time.monotonic() + _LONGEST_COMMAND_SECONDS
        previous = None
        while not self._client.wait(socket):
            if self._found[register] is None:
                is_over = not register.is_slow
            else:
                reading = self._read(register)
                is_over = reading == value or (reading == previous and register is not r.POWER)
                previous = reading
            if is_over or time.monotonic() > deadline:
                with contextlib.suppress(ViscaError):
                    self._client.cancel(socket)
                return

    def _read(self, register: Register) -> int:
        return from_nibbles(self._client.inquire(register.inquiry(), register.is_valid))

    def _reads(self, register: Register, value: int) -> bool:
        """Whether the camera reports this value, or cannot be asked."""
        if self._found[register] is None:
            return True
        return abs(self._read(register) - value) <= register.tolerance
