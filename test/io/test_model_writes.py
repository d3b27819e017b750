"""A write that is cut short leaves the old model file whole."""

import signal
import subprocess
import sys

import pytest

from bayes_color import io

# The file size limit stands in for a full disk. Unless it is ignored, its signal kills.
REWRITE = """
import resource, signal, sys
from bayes_color import io
kind, path, how = sys.argv[1:]
model, save = getattr(io, f"load_{kind}")(path), getattr(io, f"save_{kind}")
signal.signal(signal.SIGXFSZ, getattr(signal, how))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
save(path, model)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "how", "status"),
    [
        ("scene", "SIG_DFL", -signal.SIGXFSZ),
        ("scene", "SIG_IGN", 1),
        ("objects", "SIG_DFL", -signal.SIGXFSZ),
        ("camera", "SIG_IGN", 1),
    ],
)
def test_a_kill_or_a_full_disk(taught_site, tmp_path, kind, how, status):
    path = tmp_path / ("model.npz" if kind == "scene" else "model.yaml")
    getattr(io, f"save_{kind}")(path, getattr(taught_site, kind))
    before = path.read_bytes()
    command = [sys.executable, "-c", REWRITE, kind, path, how]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == status
    assert path.read_bytes() == before
    if status == 1:
        assert "File too large" in run.stderr
        assert list(tmp_path.iterdir()) == [path]
