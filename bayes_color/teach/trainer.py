"""`train` and `acquire` in a process of low priority, so that they never hold up a stroke."""

import contextlib
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_color.errors import InputError
from bayes_color.evaluation.advice import Quality, material_quality, object_quality
from bayes_color.hdr import CameraModel
from bayes_color.io import Dataset, save_objects, save_scene
from bayes_color.io.editable_dataset import Kind
from bayes_color.materials.training import train
from bayes_color.objects.acquisition import acquire

_POLL_SECONDS = 0.1


class Trainer:
    """Runs one job at a time, on the data set as it is on the disk."""

    def __init__(self, root: Path, backbone: str | None) -> None:
        self._context, self._settings = multiprocessing.get_context("spawn"), (root, backbone)
        self._process: Any = None

    def run(
        self, kind: Kind, camera: CameraModel, file: Path, report: Callable[[str, float], None]
    ) -> Quality:
        """Write a model. `report` hears of the progress, and may raise `CancelledError`."""
        if not (self._process and self._process.is_alive()):
            self._pipe, theirs = self._context.Pipe()
            arguments = (theirs, *self._settings)
            self._process = self._context.Process(target=_serve, args=arguments, daemon=True)
            self._process.start()
            theirs.close()
        self._pipe.send((kind, camera, file))
        status, is_cancelled = ("Starting to train", 0.0), False
        while True:
            try:
                answer = self._pipe.recv() if self._pipe.poll(_POLL_SECONDS) else status
            except (EOFError, ConnectionError):
                raise InputError("training was stopped, or ran out of memory") from None
            if isinstance(answer, Quality | Exception):
                break
            try:
                report(*(status := answer))
            except CancelledError:
                if not is_cancelled:
                    self._pipe.send(None)
                is_cancelled = True
        if is_cancelled or isinstance(answer, Exception):
            raise CancelledError() if is_cancelled else answer  # type: ignore[misc]
        return answer

    def close(self) -> None:
        """End the process at once."""
        if self._process:
            self._process.kill()


def _serve(pipe: Any, root: Path, backbone: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(19)
    logging.disable(logging.WARNING)

    def progress(items: Sequence[Any], title: str) -> Iterator[Any]:
        for done, item in enumerate(items):
            if pipe.poll():
                raise CancelledError(title)
            # Only one thread may write to the pipe.
            if threading.current_thread() is threading.main_thread():
                pipe.send((title, done / len(items)))
            yield item

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            # None cancels a job, and may come just after that has ended.
            if job := pipe.recv():
                try:
                    pipe.send(_teach(root, backbone, progress, *job))
                except (InputError, OSError, CancelledError) as error:
                    pipe.send(error)


def _teach(
    root: Path, backbone: str | None, progress: Any, kind: Kind, camera: CameraModel, file: Path
) -> Quality:
    dataset = Dataset(root, camera)
    if kind == "materials":
        scene, report = train(dataset, dataset.classes, camera, progress, backbone=backbone)
        save_scene(file, replace(scene, trained_on=dataset.fingerprints))
        return material_quality(report)
    dataset = dataset.for_objects()
    database, found = acquire(dataset, dataset.classes, camera, backbone, progress)
    save_objects(file, database)
    return object_quality(found.scores if found.held_out else {}, list(found.notes))
