"""Teaching an object's colours from a shot of a backdrop, and one of the object on it."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.limits import MAX_CLASSES
from bayes_color.objects.acquisition.matching import as_patch, with_views
from bayes_color.objects.acquisition.modes import ObjectView, core, find_patches
from bayes_color.objects.database import (
    MAX_BACKGROUND_PATCHES,
    MAX_ILLUMINANTS,
    KnownObject,
    ObjectDatabase,
)
from bayes_color.objects.illumination.prediction import light_gains
from bayes_color.radiance import Radiance

# A change counts when it passes both this distance in root chromaticity and the noise.
_SMALLEST_CHANGE = 0.05
# Noise alone passes this in only a few pixels of a frame.
_NOISE_DEVIATIONS = 4.0
# In log units: no change of exposure that is left between the shots is this large.
_BRIGHTENING = 0.5
# A smaller change is noise, and a larger one a change of light or of view.
_FEWEST_PIXELS, _LARGEST_SHARE = 50, 0.85


def acquire_object(
    database: ObjectDatabase, shot: Radiance, background: Radiance, name: str, illuminant: str
) -> tuple[ObjectDatabase, ObjectView]:
    """Teach an object under one light, from shots of the same view with it and without it.

    Returns the database with that object's colours under that light added or replaced.
    """
    for kind, text in (("name", name), ("illuminant", illuminant)):
        if not text.strip() or len(text) > 200 or not text.isprintable():
            raise InputError(f"the {kind} must be 1 to 200 printable characters, not {text!r}")
    if any(known.learned_as and known.name == name for known in database.objects):
        raise InputError(
            f"'{name}' was taught from boxes, and is found by its look: box it in this shot and "
            "teach its data set again, or give this shot another name"
        )
    check_camera(shot, database.camera)
    check_camera(background, database.camera)
    _check_room(name, database.names, MAX_CLASSES, "objects")
    _check_room(illuminant, database.illuminants, MAX_ILLUMINANTS, "lights")
    mask = chromatic_difference(shot, background)
    unit = _typical_brightness(shot, ~mask)
    view = find_patches(shot, core(mask), unit)

    around = [as_patch(mode, illuminant) for mode in find_patches(shot, core(~mask), unit).modes]
    old = np.array([p.vertices.get(illuminant, (9, 9))[:2] for p in database.background] + [(9, 9)])
    new = [p for p in around if np.abs(old - p.vertices[illuminant][:2]).sum(axis=1).min() > 0.03]
    newcomer = () if name in database.names else (KnownObject(name=name),)
    database = ObjectDatabase(
        illuminants=tuple(dict.fromkeys((*database.illuminants, illuminant))),
        objects=database.objects + newcomer,
        background=(*database.background, *new)[:MAX_BACKGROUND_PATCHES],
        camera=database.camera,
        trained_on=database.trained_on,
        learned=database.learned,
    )
    return with_views(database, {name: view.modes}, illuminant, light_gains(database)), view


def chromatic_difference(shot: Radiance, background: Radiance) -> np.ndarray:
    """The mask of the object: where chromaticity changed. Its shadow changes mainly brightness."""
    if shot.shape != background.shape:
        sizes = [f"{width}x{height}" for height, width in (shot.shape, background.shape)]
        raise InputError(f"the object shot is {sizes[0]}, but the background is {sizes[1]}")
    (after, after_variance), (before, before_variance) = _smoothed(shot), _smoothed(background)
    # Automatic exposure and white balance answer the new object by changing the whole frame.
    gain = np.median((after / before)[::4, ::4].reshape(-1, 3), axis=0)
    before, before_variance = before * gain, before_variance * gain**2
    change, noise = np.zeros_like(after), np.zeros(shot.shape)
    for sign, mean, variance in ((1, after, after_variance), (-1, before, before_variance)):
        total = mean.sum(axis=2, keepdims=True)
        change += sign * np.sqrt(mean / total)
        noise += (variance / (4 * (mean + 0.02 * total) * total)).sum(axis=2)
    distance = np.square(change).sum(axis=2)
    changed = distance > _SMALLEST_CHANGE**2 + _NOISE_DEVIATIONS**2 * noise
    # A shadow takes the colour of whatever light is left, so darkening must change more.
    darkening = np.log(before.sum(axis=2) / after.sum(axis=2))
    changed &= distance > (_SMALLEST_CHANGE + 0.05 * darkening.clip(0, 1)) ** 2
    # No shadow brightens, so a white stripe is found on a grey table.
    changed |= (darkening < -_BRIGHTENING) & (noise < _SMALLEST_CHANGE**2)

    kernel = np.ones((3, 3), np.uint8)
    cleaned = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_OPEN, kernel)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(cleaned)
    areas = stats[:, cv2.CC_STAT_AREA].copy()
    areas[0] = 0
    if areas.max() < _FEWEST_PIXELS:
        raise InputError(
            "no object was found: nothing differs in colour from the background shot. Use a "
            "background of another colour, and let the object fill less than half of the frame"
        )
    mask = (areas >= 0.1 * areas.max())[pieces]
    if binary_fill_holes(mask).mean() > _LARGEST_SHARE or _spans_frame(mask):
        raise InputError(
            "the shots differ in colour all across the frame. Keep the camera and the light "
            "still between them, and leave some background around the object"
        )
    return mask


def _spans_frame(mask: np.ndarray) -> bool:
    return all(edge.any() for edge in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))


def _smoothed(radiance: Radiance) -> tuple[np.ndarray, np.ndarray]:
    mean = np.nan_to_num(radiance.mean, posinf=0).clip(0).astype(float)
    # A clipped channel is only a bound: give it a tenth of its value as its deviation.
    variance = np.where(np.isfinite(radiance.variance), radiance.variance, (0.1 * mean) ** 2)
    floor = 1e-6 * mean.mean() + 1e-30
    return np.maximum(cv2.blur(mean, (3, 3)), floor), cv2.blur(variance, (3, 3)) / 9


def _typical_brightness(radiance: Radiance, mask: np.ndarray) -> float:
    brightness = radiance.mean[mask].mean(axis=1)
    brightness = brightness[np.isfinite(brightness) & (brightness > 0)]
    if not brightness.size:
        raise InputError("the object shot is black")
    return float(np.median(brightness))


def _check_room(name: str, names: Sequence[str], limit: int, kind: str) -> None:
    if name not in names and len(names) >= limit:
        raise InputError(f"a database holds at most {limit} {kind}; '{name}' would be one more")


def check_camera(radiance: Radiance, camera: CameraModel) -> None:
    """Refuse radiance that came through another camera model."""
    if radiance.camera_id not in ("", camera.id):
        raise InputError(
            f"the image came through camera model {radiance.camera_id}, but the database "
            f"through {camera.id}; use the same model for both"
        )
