"""How the page's threads hear of each other's changes, and say what they are doing."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from bayes_color.errors import InputError
from bayes_color.progress import Progress

_log = logging.getLogger(__name__)


class Changes(threading.Condition):
    """One lock and one counter for all that the page shows.

    Attributes:
        work: By job: what it is doing, and the share of that which is done.
        faults: By job: why it last failed.
    """

    def __init__(self) -> None:
        super().__init__()
        self.revision, self.is_closed = 0, False
        self.work: dict[str, tuple[str, float]] = {}
        self.faults: dict[str, str] = {}
        self._threads: list[threading.Thread] = []

    def announce(self) -> None:
        """Something has changed."""
        with self:
            self.revision += 1
            self.notify_all()

    def close(self) -> None:
        """Stop the jobs, and wait for them."""
        self.is_closed = True
        self.announce()
        for thread in self._threads:
            thread.join()

    def report(self, job: str, title: str, share: float = 0.0) -> None:
        """Show a job's progress, or end the job if the page is closing."""
        if self.is_closed:
            raise CancelledError(title)
        with self:
            if self.work.get(job) != (now := (title, round(share, 1))):
                self.work[job] = now
                self.announce()

    def progress(self, job: str, is_stale: Callable[[], bool] = bool) -> Progress:
        """One that reports, and ends its job once that `is_stale`."""

        def progress(items: Sequence[Any], title: str) -> Iterator[Any]:
            for done, item in enumerate(items):
                if is_stale():
                    raise CancelledError(title)
                self.report(job, title, done / len(items))
                yield item

        return progress

    def follow(self, job: str, wanted: Callable[[], Hashable], run: Callable[[Any], None]) -> None:
        """In a thread, call `run` with what is `wanted` whenever that is true and has changed."""

        def loop() -> None:
            done = None
            while True:
                with self:
                    self.wait_for(lambda done=done: self.is_closed or wanted() not in (done, None))  # type: ignore[misc]
                    if self.is_closed:
                        return
                    done = wanted()
                    self.work[job] = (job, 0.0)
                self._attempt(job, run, done)

        self._threads.append(threading.Thread(target=loop, name=job))
        self._threads[-1].start()

    def _attempt(self, job: str, run: Callable[[Any], None], key: Hashable) -> None:
        fault = ""
        try:
            run(key)
        except CancelledError:
            pass
        except (InputError, OSError) as error:
            fault = str(error)
        except Exception as error:
            _log.exception("%s failed", job)
            fault = repr(error)
        with self:
            self.faults[job] = fault
            del self.work[job]
            self.announce()
