"""What a stage says about itself on /diagnostics."""

import threading
import time
from collections import deque
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
# Long enough for a reader of a 1 Hz topic to see a single bad frame among good ones.
_FAULT_SHOWN_SECONDS = 5.0
_SILENCE_SECONDS = 5.0
_SILENT_PERIODS = 3


def status(
    level: bytes, message: str, values: Mapping[str, object] | None = None
) -> DiagnosticStatus:
    """A status, to be named by the node."""
    pairs = [KeyValue(key=key, value=str(value)) for key, value in (values or {}).items()]
    return DiagnosticStatus(level=level, message=message, values=pairs)


class Health:
    """Counts the frames through a stage, from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._arrivals: deque[float] = deque(maxlen=30)
        self._finishes: deque[float] = deque(maxlen=30)
        self._counts = dict.fromkeys(("received", "processed", "dropped", "refused"), 0)
        self._delay = 0.0
        self._warning = self._fault = ""
        self._fault_time = 0.0
        self._is_failing = False

    def received(self, dropped_another: bool) -> None:
        """A frame has come, perhaps in place of one that was still waiting."""
        with self._lock:
            self._arrivals.append(time.monotonic())
            self._counts["received"] += 1
            self._counts["dropped"] += dropped_another

    def missed(self, count: int) -> None:
        """Frames were replaced by a newer one while they waited in DDS."""
        with self._lock:
            self._counts["received"] += count
            self._counts["dropped"] += count

    def processed(self, delay: float, warning: str) -> bool:
        """A frame is done, `delay` seconds after it came. Returns whether the warning is news."""
        with self._lock:
            self._finishes.append(time.monotonic())
            self._counts["processed"] += 1
            is_news = warning != self._warning
            self._delay, self._warning, self._is_failing = delay, warning, False
            return is_news

    def refused(self, fault: str) -> bool:
        """A frame could not be used. Returns whether the fault is news."""
        with self._lock:
            now = time.monotonic()
            is_news = fault != self._fault or now - self._fault_time > _FAULT_SHOWN_SECONDS
            self._counts["refused"] += 1
            self._fault, self._fault_time, self._is_failing = fault, now, True
            return is_news

    def report(self, source: str) -> DiagnosticStatus:
        """The status of a stage that reads from `source`."""
        with self._lock:
            now = time.monotonic()
            values = {
                "input": source,
                "rate (Hz)": f"{1 / _period(self._finishes):.2f}",
                "delay (ms)": f"{1000 * self._delay:.1f}",
                **self._counts,
            }
            if self._is_failing:
                return status(ERROR, self._fault, values)
            if not self._arrivals:
                return status(WARN, f"no input yet on {source}", values)
            silence = now - self._arrivals[-1]
            period = _period(self._arrivals) if len(self._arrivals) > 1 else 0
            if self._fault and now - self._fault_time < _FAULT_SHOWN_SECONDS:
                return status(ERROR, "; ".join(filter(None, (self._fault, self._warning))), values)
            if silence > max(_SILENCE_SECONDS, _SILENT_PERIODS * period):
                values["rate (Hz)"] = "0.00"
                return status(WARN, f"no input on {source} for {silence:.0f} s", values)
            return status(WARN if self._warning else OK, self._warning or "running", values)


def _period(times: deque[float]) -> float:
    return max((times[-1] - times[0]) / (len(times) - 1), 1e-6) if len(times) > 1 else float("inf")
