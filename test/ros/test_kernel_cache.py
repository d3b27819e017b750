"""A node's own process loads kernels, and leaves compiling them to another."""

import os
import subprocess
import sys

LOAD = """
import sys
from numba.core import event
from bayes_color.draw.tone_map import warm_up
from bayes_color.ros.runtime import kernel_cache

with event.install_recorder("numba:run_pass") as passes:
    kernel_cache.load(warm_up, sys.argv[1])
print("compiled" if passes.buffer else "loaded", end="")
"""


def load(part, cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", LOAD, part]
    run = subprocess.run(command, cwd=cache, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout, run.stderr


def test_an_empty_cache_is_filled_by_another_process_and_only_once(tmp_path):
    assert load("views", tmp_path) == ("loaded", "")
    assert load("nothing", tmp_path) == ("loaded", "")


def test_if_that_process_fails_the_node_compiles(tmp_path):
    answer, errors = load("nothing", tmp_path)
    assert answer == "compiled"
    assert "no part is called 'nothing'" in errors
