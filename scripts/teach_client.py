"""Starts `bayes-color teach` and talks to it as its page does, for tests and benchmarks."""

import contextlib
import json
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from typing import Any

# No proxy, so that requests stay on this machine.
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Teacher:
    """One running command, and one tab of its page."""

    def __init__(self, *words: object, **options: Any) -> None:
        command = [sys.executable, "-m", "bayes_color.cli", "teach", "--no-browser", "--port", "0"]
        self.process = subprocess.Popen(
            [*command, *map(str, words)], stdout=subprocess.PIPE, text=True, cwd="/", **options
        )
        self.address, self.tab = self.process.stdout.readline().removeprefix("Open ").strip(), "one"
        if not self.address:
            raise RuntimeError(f"teach ended with status {self.process.wait()}")

    def request(self, url: str, body: Any = None, **headers: str) -> tuple[int, bytes]:
        """The status and the content."""
        data = None if body is None else json.dumps(body).encode()
        try:
            with _OPENER.open(urllib.request.Request(url, data, headers)) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def call(self, name: str, body: Any = None, **query: object) -> Any:
        """The answer to a request. Raises a ValueError if it is refused."""
        url = f"{self.address}{name}?{urllib.parse.urlencode(query)}"
        status, content = self.request(url, body)
        if status != 200:
            raise ValueError(f"{status}: {content.decode()}")
        return json.loads(content)

    def edit(self, kind: str, **fields: Any) -> Any:
        """Send an edit."""
        return self.call("edit", {"kind": kind, "id": uuid.uuid4().hex, "tab": self.tab, **fields})

    def wait(self, condition: Callable[[dict], Any], seconds: float = 600) -> dict:
        """The first state that meets a condition."""
        state, deadline = self.call("state", tab=self.tab), time.monotonic() + seconds
        while not condition(state):
            if time.monotonic() > deadline:
                raise TimeoutError(state)
            state = self.call("state", tab=self.tab, since=state["revision"])
        return state


@contextlib.contextmanager
def teaching(*words: object, **options: Any) -> Iterator[Teacher]:
    """A `Teacher` that is interrupted at the end of the block."""
    teacher = Teacher(*words, **options)
    try:
        yield teacher
    finally:
        teacher.process.send_signal(signal.SIGINT)
        teacher.process.communicate()
