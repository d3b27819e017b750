"""Scene models on disk: an .npz archive of plain arrays, with a JSON header."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from bayes_color.appearance.storage import from_arrays, to_arrays
from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.io.formats.archive import read_archive, write_archive
from bayes_color.io.formats.yaml_file import check_format, validate
from bayes_color.limits import MAX_CLASSES
from bayes_color.materials.appearance import Appearance
from bayes_color.materials.model import (
    LIGHT_NAMES,
    LightClasses,
    Reflectances,
    SceneModel,
    SiteMap,
    TrainingSamples,
)

_VERSION = 2
_MOST_BYTES = 1 << 30
_PARTS = {
    "reflectances": Reflectances,
    "light_classes": LightClasses,
    "site_map": SiteMap,
    "evidence": TrainingSamples,
}
# Each array's type and axes. Axes with one name have one length.
_ARRAYS: dict[str, tuple[type, tuple[int | str, ...]]] = {
    "reflectances.label": (int, ("modes",)),
    "reflectances.weight": (float, ("modes",)),
    "reflectances.mean": (float, ("modes", "basis", 3)),
    "reflectances.covariance": (float, ("modes", "basis", 3, "basis", 3)),
    "reflectances.texture": (float, ("modes", 2, 2)),
    "reflectances.shaded": (bool, ("modes",)),
    "light_classes.weight": (float, ("lights",)),
    "light_classes.mean": (float, ("lights", "vector")),
    "light_classes.covariance": (float, ("lights", "vector", "vector")),
    "site_map.colour": (np.float32, (3, "rows", "columns")),
    "site_map.variation": (np.float32, (2, 3, "rows", "columns")),
    "site_map.materials": (np.float32, ("labels", "rows", "columns")),
    "site_map.hidden": (np.float32, ("rows", "columns")),
    "evidence.fitting_errors": (float, ("errors",)),
    "evidence.reflectances": (float, ("cells", 4)),
    "evidence.lights": (float, ("windows", 4)),
    "layout": (float, ("labels", "bands")),
    "calibration": (float, (2, "classes", 256)),
}


class _Header(pydantic.BaseModel):
    classes: tuple[str, ...] = pydantic.Field(min_length=1, max_length=MAX_CLASSES)
    camera: dict[str, Any]
    shape: tuple[pydantic.PositiveInt, pydantic.PositiveInt]
    unknown_threshold: float = pydantic.Field(gt=0, lt=1)
    optional: tuple[str, ...]
    trained_on: tuple[str, ...] = ()
    mapped_by: str = ""


def save_scene(path: str | Path, scene: SceneModel) -> None:
    """Write a scene model, atomically."""
    arrays = {"layout": scene.layout, "calibration": scene.calibration}
    for part in _PARTS:
        for key in _keys(part):
            arrays[key] = getattr(getattr(scene, part), key.split(".")[1], None)
    header = _Header(
        classes=scene.classes,
        camera=scene.camera.to_dict(),
        shape=scene.shape,
        unknown_threshold=scene.unknown_threshold,
        optional=tuple(name for name in ("layout", "site_map") if getattr(scene, name) is not None),
        trained_on=scene.trained_on,
        mapped_by=scene.mapped_by,
    )
    arrays |= to_arrays(scene.appearance, "appearance")
    arrays |= to_arrays(scene.site_appearance, "site_appearance")
    # Release 0.1.0 would misread only a scene with `appearance`, so all others are version 1.
    version = _VERSION if scene.appearance else 1
    text = json.dumps({"format": "bayes_color/scene", "version": version} | header.model_dump())
    present: dict[str, Any] = {key: array for key, array in arrays.items() if array is not None}
    write_archive(path, header=text, **present)


def load_scene(path: str | Path) -> SceneModel:
    """Read a scene model.

    Raises:
        InputError: The file is missing, damaged, of another kind or from a newer version.
    """
    stored = read_archive(path, "bayes_color scene", _MOST_BYTES, "1 GiB, unpacked")
    try:
        content = json.loads(str(stored.pop("header", "null")))
    except ValueError:
        content = None
    check_format(path, content, "scene", _VERSION)
    header = validate(path, content, _Header)
    absent = {"layout", "site_map"} - set(header.optional)
    sizes = {"classes": len(header.classes), "labels": len(header.classes) + 1}
    try:
        arrays = {
            key: _checked(key, stored, sizes) for key in _ARRAYS if key.split(".")[0] not in absent
        }
        parts: dict[str, Any] = {
            part: None if part in absent else kind(*(arrays[key] for key in _keys(part)))
            for part, kind in _PARTS.items()
        }
        _check_values(parts["reflectances"], parts["light_classes"], sizes)
        if (site := parts["site_map"]) and site.variation[:, :2].min() < -1e-5:
            raise ValueError("a variance of its site map is out of range")
        camera = CameraModel.from_dict(header.camera)
        appearance = None
        if str(content["version"]) != "1":
            appearance = from_arrays(Appearance, stored, "appearance")
            if len(appearance.calibration.biases) != len(header.classes):
                raise ValueError("its appearance does not match its classes")
        site_appearance = from_arrays(Appearance | None, stored, "site_appearance")
    except (ValueError, KeyError, np.linalg.LinAlgError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return SceneModel(
        header.classes,
        camera,
        header.shape,
        layout=arrays.get("layout"),
        unknown_threshold=header.unknown_threshold,
        calibration=arrays["calibration"],
        trained_on=header.trained_on,
        appearance=appearance,
        mapped_by=header.mapped_by,
        site_appearance=site_appearance,
        **parts,
    )


def _keys(part: str) -> list[str]:
    return [key for key in _ARRAYS if key.startswith(f"{part}.")]


def _checked(key: str, stored: dict[str, np.ndarray], sizes: dict[str, int]) -> np.ndarray:
    kind, axes = _ARRAYS[key]
    array = stored.get(key)
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
        raise ValueError(f"{key} is missing")
    expected = tuple(
        sizes.setdefault(axis, size) if isinstance(axis, str) else axis
        for axis, size in zip(axes, array.shape, strict=False)
    )
    if array.ndim != len(axes) or array.shape != expected or not np.isfinite(array).all():
        raise ValueError(f"{key} has the wrong shape or values that are not finite")
    if not (array.size or key.startswith("evidence")):
        raise ValueError(f"{key} is empty")
    return np.ascontiguousarray(array, kind)


def _check_values(modes: Reflectances, lights: LightClasses, sizes: dict[str, int]) -> None:
    """The kernels index by label without checking, and take logs and roots of the rest."""
    steps = np.diff(modes.label, prepend=-1)
    if modes.label[0] or not np.isin(steps, (0, 1)).all() or modes.label_count != sizes["labels"]:
        raise ValueError("its modes do not match its classes")
    if sizes["vector"] != sizes["basis"] + 2 or not 3 <= sizes["lights"] <= len(LIGHT_NAMES):
        raise ValueError("its lights do not match its reflectances")
    positive = (
        modes.weight,
        modes.mean[:, 0],
        modes.texture[..., 1],
        lights.weight,
        1 - lights.weight,
    )
    if min(values.min() for values in positive) <= 0:
        raise ValueError("a weight, a reflectance or a spread is out of range")
    np.linalg.cholesky(lights.covariance)
    np.linalg.cholesky(modes.covariance[:, 0, :, 0])
