"""The camera's end of a serial cable: a pseudo-terminal that can be cut, removed or made noisy."""

import contextlib
import os
import random
import select
import tempfile
import threading
import time
import tty
from pathlib import Path

from bayes_color.sim.emulator.faults import Fault

_NOISY_BYTES = 0.06


class SerialLine:
    """A port whose path stays the same when it is removed and comes back, like a udev link."""

    def __init__(self, faults: set[Fault], seed: int) -> None:
        self._faults, self._random = faults, random.Random(seed)
        self._folder = tempfile.TemporaryDirectory(prefix="visca-")
        self.path = Path(self._folder.name) / "tty"
        self._lock = threading.Lock()
        self._ends: tuple[int, int] | None = None
        self.attach()

    def attach(self) -> None:
        """Create the port."""
        with self._lock:
            # The far end is kept open too: with no one on it, reading ours would fail.
            ours, theirs = self._ends = os.openpty()
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            self.path.symlink_to(os.ttyname(theirs))

    def detach(self) -> None:
        """Remove the port from under whoever has it open."""
        with self._lock:
            self.path.unlink(missing_ok=True)
            for end in self._ends or ():
                os.close(end)
            self._ends = None

    def close(self) -> None:
        """Remove the port for good."""
        self.detach()
        self._folder.cleanup()

    def receive(self, seconds: float) -> bytes:
        """What arrives within this time."""
        if (ends := self._ends) is None:
            time.sleep(seconds)
            return b""
        # The port may be removed during the wait.
        with contextlib.suppress(OSError):
            select.select(ends[:1], [], [], seconds)
        with self._lock, contextlib.suppress(BlockingIOError):
            return self._carry(os.read(self._ends[0], 256)) if self._ends else b""
        return b""

    def send(self, data: bytes) -> None:
        """Send bytes. As on a wire, they are lost if nobody reads them."""
        with self._lock, contextlib.suppress(BlockingIOError):
            if self._ends:
                os.write(self._ends[0], self._carry(data))

    def _carry(self, data: bytes) -> bytes:
        if Fault.SERIAL_CABLE in self._faults or Fault.POWER in self._faults:
            return b""
        if Fault.LINE_NOISE in self._faults:
            return b"".join(map(self._garble, data))
        return data

    def _garble(self, byte: int) -> bytes:
        draw = self._random
        if draw.random() >= _NOISY_BYTES:
            return bytes([byte])
        flipped = [byte ^ 1 << draw.randrange(8)]
        return bytes(draw.choice([flipped, flipped, [], [draw.randrange(256), byte]]))
