"""Opens whichever model files the user named."""

import zipfile
from pathlib import Path

from bayes_color import io
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.io.formats.yaml_file import parse_yaml
from bayes_color.recognition import Recognizer

OptionalPath = str | Path | None


def load_recognizer(
    scene: OptionalPath = None,
    objects: OptionalPath = None,
    camera: OptionalPath = None,
    **settings: object,
) -> Recognizer:
    """A `Recognizer` with its `settings`. A camera file must be the one that the models record."""
    recognizer = Recognizer(
        io.load_scene(scene) if scene else None,
        io.load_objects(objects) if objects else None,
        **settings,  # type: ignore[arg-type]
    )
    if camera:
        recognizer.check_camera(recorded_camera(camera).id)
    return recognizer


def model_kind(path: str | Path) -> str:
    """Whether a file is meant as a ``scene``, ``objects`` or ``camera`` file."""
    if Path(path).suffix.lower() == ".npz" or zipfile.is_zipfile(path):
        return "scene"
    content = parse_yaml(path)
    found = content.get("format") if isinstance(content, dict) else None
    if found not in ("bayes_color/objects", "bayes_color/camera"):
        actual = f" (its format is {found})" if found else ""
        raise InputError(f"{path} is not a bayes_color camera, scene or object file{actual}")
    return found.removeprefix("bayes_color/")


def recorded_camera(path: str | Path) -> CameraModel:
    """The camera model in a camera file, or the one that a scene or object file records."""
    kind = model_kind(path)
    model = getattr(io, f"load_{kind}")(path)
    return model if kind == "camera" else model.camera
