"""Loading kernels into a node. Compiled there, they would cost 125 MB for as long as it runs."""

import contextlib
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from numba.core import event

from bayes_color.errors import InputError


class _NotCachedError(Exception):
    pass


class _NoCompiling(event.Listener):
    def on_start(self, _: event.Event) -> None:
        raise _NotCachedError

    def on_end(self, _: event.Event) -> None:
        pass


def load(warm_up: Callable[[], object], *parts: str) -> None:
    """Warm up. If the cache lacks a kernel, another process first compiles these parts."""
    with (
        contextlib.suppress(_NotCachedError),
        event.install_listener("numba:compile", _NoCompiling()),
    ):
        warm_up()
        return
    command = [sys.executable, "-m", "bayes_color.precompile", *parts]
    # From there it finds this very package. Should it fail, the warm-up compiles after all.
    status = subprocess.run(command, cwd=Path(__file__).parents[3], check=False).returncode
    if status in (-signal.SIGINT, -signal.SIGTERM):
        raise InputError("it was stopped while it compiled its kernels")
    warm_up()
