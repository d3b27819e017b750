"""Find a backbone's weights: in a folder, in the Hugging Face cache, or on the hub."""

import hashlib
import logging
import threading
from concurrent import futures
from pathlib import Path

import numpy as np

from bayes_color.appearance.backbone import OUTPUTS, Backbone
from bayes_color.errors import InputError

_log = logging.getLogger(__name__)

DEFAULT = "timm/mobilenetv3_large_100.ra_in1k"
_SMALL = "timm/mobilenetv3_small_100.lamb_in1k"
_RESNET = "timm/resnet18.a1_in1k"
SHORT_NAMES = {"mobilenetv3_large": DEFAULT, "mobilenetv3_small": _SMALL, "resnet18": _RESNET}
SHA256 = {
    DEFAULT: "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    _SMALL: "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
    _RESNET: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
}
"""The digest of each hub model's weights file."""

_FILE = "model.safetensors"
# Seconds for the hub's first answer. One who names a backbone would rather wait than go without.
_DEFAULT_TIMEOUT, _NAMED_TIMEOUT = 5.0, 30.0


def load_backbone(choice: str | Path | None = None, max_stride: int = 16) -> Backbone | None:
    """Assemble a backbone from pretrained weights.

    Args:
        choice: A short name, a hub name, a safetensors file or its folder, "none", or None for
            the default.
        max_stride: That of the last feature map: 4, 8, 16 or 32.

    Returns:
        None for "none", and also, with a warning, if the default's weights cannot be had.
        Any other choice that cannot be had is an `InputError`.
    """
    if max_stride not in OUTPUTS.values():
        raise InputError(f"a backbone's last stride is 4, 8, 16 or 32, not {max_stride}")
    if choice is None:
        try:
            return _assemble(_fetch(DEFAULT, _DEFAULT_TIMEOUT), max_stride)
        except InputError as error:
            _log.warning("Teaching on colour alone, since %s", error)
            return None
    if isinstance(choice, str):
        if choice.lower() == "none":
            return None
        if (name := SHORT_NAMES.get(choice, choice)) in SHA256:
            return _assemble(_fetch(name, _NAMED_TIMEOUT), max_stride)
    return _assemble(_find_file(Path(choice).expanduser()), max_stride)


def _find_file(path: Path) -> Path:
    if path.is_file():
        return path
    if not path.is_dir():
        names = ", ".join(SHORT_NAMES)
        raise InputError(f"the backbone {path} is no file or folder, nor one of {names} or none")
    files = list(path.glob(_FILE)) or list(path.glob("*.safetensors"))
    if len(files) != 1:
        raise InputError(f"{path} has no {_FILE}; name the file that holds the backbone's weights")
    return files[0]


def _assemble(path: Path, max_stride: int) -> Backbone:
    # A robot that only runs a taught model never imports these.
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from bayes_color.appearance.graph import build_graph, find_architecture

    try:
        tensors = load_file(path)
        names = {digest: name for name, digest in SHA256.items()}
        name = names.get(_digest(path), f"{find_architecture(tensors).name} from {path.name}")
        backbone = Backbone(name, build_graph(tensors, max_stride))
        maps = backbone.features(np.zeros((1, 3, 32, 32), np.float32))
        if not all(np.isfinite(values).all() for values in (*tensors.values(), *maps.values())):
            raise InputError("its weights are not finite")
    # NumPy lacks some of the format's types, such as bfloat16.
    except (OSError, SafetensorError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be used as a backbone: {error}") from error
    return backbone


def _fetch(name: str, timeout: float) -> Path:
    """The checked weights file of a hub model. The network is used only if the cache lacks it."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, _FILE)
        if isinstance(cached, str) and _digest(Path(cached)) == SHA256[name]:
            return Path(cached)
        _await_hub(name, timeout)
        _log.info("Downloading the backbone %s", name)
        path = Path(hf_hub_download(name, _FILE, force_download=isinstance(cached, str)))
        if _digest(path) != SHA256[name]:
            raise InputError("the file has the wrong SHA-256")
    except (
        Exception
    ) as error:  # Each major version of the client has another HTTP library's errors.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"the backbone {name} cannot be downloaded ({reason}). Copy its {_FILE} from Hugging "
            "Face into a folder, and give that with --backbone FOLDER"
        ) from error
    return path


def _await_hub(name: str, timeout: float) -> None:
    """Raise unless the hub offers the file in time. The download itself would retry for minutes."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    answer: futures.Future = futures.Future()

    def ask() -> None:
        try:
            answer.set_result(get_hf_file_metadata(hf_hub_url(name, _FILE), timeout=timeout))
        except Exception as error:
            answer.set_exception(error)

    # A socket's timeout does not cover the name look-up, and starts anew for each address.
    # An executor's thread would hold up the exit.
    threading.Thread(target=ask, daemon=True).start()
    if not futures.wait([answer], timeout).done:
        raise TimeoutError(f"no answer in {timeout:g} s")
    answer.result()


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
