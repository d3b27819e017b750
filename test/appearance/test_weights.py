import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache
from safetensors.numpy import load_file, save_file

from bayes_color.appearance import load_backbone
from bayes_color.appearance.weights import DEFAULT
from bayes_color.errors import InputError

# The hub's client reads its settings when it is imported, so each case needs a new process.
LOAD = """
import json, sys
from bayes_color.appearance import weights
from bayes_color.errors import InputError
weights._DEFAULT_TIMEOUT = weights._NAMED_TIMEOUT = float(sys.argv[1])
default = weights.load_backbone()
try:
    named = weights.load_backbone("mobilenetv3_large").digest
except InputError as error:
    named = str(error)
print(json.dumps([default and default.digest, named]))
"""


@pytest.fixture
def weights_file(backbone):
    return Path(try_to_load_from_cache(DEFAULT, "model.safetensors"))


@pytest.fixture
def load_from(tmp_path):
    """Loads the default and then the same by name, from a hub on a loopback port."""

    def load_from(port, timeout=60):
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().endswith(("_PROXY", "_OFFLINE"))
            and not name.startswith(("HF_", "HUGGING"))
        }
        env |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_ETAG_TIMEOUT": "100000",
        }
        command = [sys.executable, "-c", LOAD, str(timeout)]
        run = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        default, named = json.loads(run.stdout)
        return SimpleNamespace(default=default, named=named, log=run.stderr)

    return load_from


class Hub(BaseHTTPRequestHandler):
    """Serves the server's `content` as any file, with a `pause` before each quarter."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        content = self.server.content if "/resolve/" in self.path else b""
        self.send_response(200 if content else 403)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", '"weights"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        if content := self.do_HEAD():
            for quarter in np.array_split(np.frombuffer(content, np.uint8), 4):
                time.sleep(self.server.pause)
                self.wfile.write(quarter.tobytes())


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.pause, server.requests = b"", 0, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def assert_gave_up(outcome):
    assert outcome.default is None
    assert "Teaching on colour alone" in outcome.log
    assert "--backbone FOLDER" in outcome.named


@pytest.mark.parametrize("silent", [False, True], ids=["refused", "silent"])
def test_with_no_network_the_default_gives_up_and_a_name_is_an_error(load_from, silent):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if silent:
            server.listen()
        assert_gave_up(load_from(server.getsockname()[1], timeout=0.5))


def test_a_hub_that_forbids_the_model(load_from, hub):
    outcome = load_from(hub.server_port)
    assert_gave_up(outcome)
    assert "403" in outcome.named


def test_a_download_is_checked(load_from, hub):
    hub.content = b"other weights"
    outcome = load_from(hub.server_port)
    assert_gave_up(outcome)
    assert "SHA-256" in outcome.named


def test_a_slow_download_is_finished_and_cached(load_from, hub, weights_file, backbone, tmp_path):
    hub.content, hub.pause = weights_file.read_bytes(), 1.25
    assert load_from(hub.server_port, timeout=4).default == backbone.digest

    hub.pause, hub.requests = 0, []
    assert load_from(hub.server_port).default == backbone.digest
    assert not hub.requests

    next(tmp_path.rglob("model.safetensors")).write_bytes(b"damaged in the cache")
    assert load_from(hub.server_port).default == backbone.digest


def test_none_is_no_backbone():
    assert load_backbone("none") is None


def test_a_folder_or_a_file_gives_what_the_name_does(weights_file, backbone, tmp_path):
    (tmp_path / "copy.safetensors").symlink_to(weights_file)
    for choice in (DEFAULT, weights_file.parent, str(tmp_path), tmp_path / "copy.safetensors"):
        assert load_backbone(choice) == backbone


def test_other_weights_of_a_known_architecture(weights_file, backbone, tmp_path):
    tensors = {name: t for name, t in load_file(weights_file).items() if "classifier" not in name}
    tensors["bn1.bias"] = tensors["bn1.bias"] + 1
    save_file(tensors, tmp_path / "tuned.safetensors")
    tuned = load_backbone(tmp_path)
    assert tuned.name == "mobilenetv3_large_100 from tuned.safetensors"
    assert tuned.digest != backbone.digest


@pytest.mark.parametrize(
    ("bias", "message"),
    [(None, "no tensor 'bn1.bias'"), ([np.nan] * 16, "not finite"), ([0] * 5, "cannot be used")],
)
def test_damaged_tensors_are_refused(weights_file, tmp_path, bias, message):
    tensors = load_file(weights_file)
    del tensors["bn1.bias"]
    if bias:
        tensors["bn1.bias"] = np.array(bias, np.float32)
    save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=message):
        load_backbone(tmp_path)


def test_unusable_choices_are_explained(tmp_path):
    with pytest.raises(InputError, match="nor one of mobilenetv3_large"):
        load_backbone("mobilenet")
    with pytest.raises(InputError, match="last stride"):
        load_backbone(max_stride=12)
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        load_backbone(tmp_path)
    (tmp_path / "model.safetensors").write_text("<html>")
    with pytest.raises(InputError, match="cannot be used as a backbone"):
        load_backbone(tmp_path)
    save_file({"conv1.weight": np.zeros((4, 3, 3, 3), np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="none of timm's"):
        load_backbone(tmp_path)
