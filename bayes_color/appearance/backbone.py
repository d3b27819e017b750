"""A frozen convolutional network, run by ONNX Runtime."""

import hashlib
import os
import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayes_color._native.threads import thread_count
from bayes_color.appearance.graph_check import check_graph
from bayes_color.errors import InputError

INPUT = "images"
OUTPUTS = {f"stride{stride}": stride for stride in (4, 8, 16, 32)}

# Crops run a fifth faster in batches that fit the processor's cache, and need less memory.
_BATCH_PIXELS = 32 * 64 * 64
# An arena saves two fifths of the time but never shrinks, so larger images go without one.
_ARENA_PIXELS = 1280 * 720
# The layers of a crop are too small to share between threads.
_CROP_PIXELS = 128 * 128


@dataclass(frozen=True)
class Backbone:
    """A feature extractor. It pickles, and several threads may call it at once.

    Attributes:
        name: Where its weights came from.
        onnx: The whole ONNX model, weights included. It is all that is needed to run it.
        strides: Those of the maps that `features` gives.
    """

    name: str
    onnx: bytes = field(repr=False)
    strides: tuple[int, ...] = field(init=False)
    _sessions: dict[tuple, Any] = field(init=False, repr=False, compare=False, default_factory=dict)
    _lock: Any = field(init=False, repr=False, compare=False, default_factory=threading.Lock)

    def __post_init__(self) -> None:
        try:
            outputs = check_graph(self.onnx)
            if not outputs or outputs != list(OUTPUTS)[: len(outputs)]:
                raise InputError("its outputs are not feature maps")
        except InputError as error:
            raise self._damaged(error) from error
        object.__setattr__(self, "strides", tuple(OUTPUTS[name] for name in outputs))

    def __reduce__(self) -> tuple:
        return Backbone, (self.name, self.onnx)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of `onnx`, in hexadecimal."""
        return hashlib.sha256(self.onnx).hexdigest()

    def features(self, images: np.ndarray, threads: int = 0) -> dict[int, np.ndarray]:
        """Feature maps by stride, from (n, 3, H, W) gamma-coded RGB in 0..1.

        Each is (n, C, ceil(H / stride), ceil(W / stride)) float32. n may be 0. `threads` limits
        the threads that share a large image; 0 for `thread_count`.
        """
        images = np.ascontiguousarray(images, np.float32)
        if images.ndim != 4 or images.shape[1] != 3 or 0 in images.shape[2:]:
            raise InputError(f"a backbone takes images of (n, 3, H, W), not {images.shape}")
        if not len(images):
            blank = np.zeros((1, *images.shape[1:]), np.float32)
            return {stride: maps[:0] for stride, maps in self.features(blank).items()}
        step = max(_BATCH_PIXELS // images[0, 0].size, 1)
        batches = [
            self._run(images[start : start + step], threads)
            for start in range(0, len(images), step)
        ]
        maps = batches[0] if len(batches) == 1 else map(np.concatenate, zip(*batches, strict=True))
        return dict(zip(self.strides, maps, strict=True))

    def _run(self, images: np.ndarray, threads: int) -> list[np.ndarray]:
        session = self._session(images[0, 0].size, threads)
        try:
            maps = session.run(None, {INPUT: images})
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(f"the backbone {self.name} cannot be run: {error}") from error
        # The maps lie in the session's arena, which would grow by all that a caller keeps.
        return [values.copy() for values in maps]

    def _session(self, pixels: int, threads: int = 0) -> Any:
        threads = (threads or thread_count()) if pixels > _CROP_PIXELS else 1
        settings = threads, pixels <= _ARENA_PIXELS
        with self._lock:
            if settings not in self._sessions:
                self._sessions[settings] = self._open_session(*settings)
            return self._sessions[settings]

    def _open_session(self, threads: int, arena: bool) -> Any:
        # Unless this is set before the import, ONNX Runtime reports its use over the network.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # Its errors are raised as well.
        # Workers that went on spinning after a run would take the cores from what runs next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Otherwise it guesses, and might read the bytes in a format that was not checked.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.enable_cpu_mem_arena = arena
        # It would keep a plan for each shape of input.
        options.enable_mem_pattern = False
        try:
            return onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"the backbone {self.name} is damaged: {error}")
