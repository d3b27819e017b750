"""A camera model that is learned from the brackets as they come, and kept for the next run."""

import logging
from pathlib import Path

from bayes_color.hdr import Bracket, CameraModel, calibrate, explains
from bayes_color.io.formats.camera import load_camera, save_camera

_log = logging.getLogger(__name__)


class SelfCalibration:
    """Keeps a camera model in a file of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._camera = load_camera(path) if path.exists() else None
        self._is_proven = False

    def camera_for(self, bracket: Bracket) -> CameraModel:
        """The saved model, unless this run's first bracket contradicts it; else a new one.

        Raises:
            InputError: There is no model yet, and this bracket cannot give one.
        """
        if self._camera is None or not (self._is_proven or explains(self._camera, bracket)):
            self._camera = calibrate(bracket)
            self._save(self._camera)
        self._is_proven = True
        return self._camera

    def _save(self, camera: CameraModel) -> None:
        try:
            if self._path.exists():
                kept = self._path.with_stem(f"{self._path.stem}_{load_camera(self._path).id}")
                self._path.replace(kept)
                _log.warning("The saved calibration is of another camera; moved it to %s", kept)
            save_camera(self._path, camera)
        except OSError as error:
            _log.error("Calibrated the camera, but cannot save %s: %s", self._path, error)
        else:
            _log.info("Calibrated the camera (model %s) and saved it in %s", camera.id, self._path)
