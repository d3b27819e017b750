"""Faults of a camera's view, painted onto real photos.

A fault takes a uint8 RGB photo and a random generator. It returns the spoiled photo, and the mask
of the pixels in which the scene is hidden.
"""

import functools
from collections.abc import Callable

import cv2
import numpy as np

Spoiled = tuple[np.ndarray, np.ndarray]
Fault = Callable[[np.ndarray, np.random.Generator], Spoiled]

_CODES = np.arange(256) / 255
_LINEAR = np.where(_CODES <= 0.04045, _CODES / 12.92, ((_CODES + 0.055) / 1.055) ** 2.4)


def to_linear(photo: np.ndarray) -> np.ndarray:
    """Linear light, 0 to 1, from sRGB codes."""
    return _LINEAR.astype(np.float32)[photo]


def to_photo(linear: np.ndarray) -> np.ndarray:
    """sRGB codes from linear light."""
    linear = linear.clip(0, 1)
    curved = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return _rounded(255 * curved)


def haze(photo: np.ndarray, rng: np.random.Generator, transmission: float) -> Spoiled:
    """An even veil of the frame's mean colour."""
    linear = to_linear(photo)
    veiled = transmission * linear + (1 - transmission) * linear.mean(axis=(0, 1))
    return to_photo(veiled), np.zeros(photo.shape[:2], bool)


def glare(photo: np.ndarray, rng: np.random.Generator) -> Spoiled:
    """A sun in the upper part of the view, whose light scatters over all of it."""
    height, width = photo.shape[:2]
    y, x = np.ogrid[:height, :width]
    distance = np.hypot(x - rng.uniform(0.1, 0.9) * width, y - rng.uniform(0, 0.4) * height)
    radius = distance / (rng.uniform(0.2, 0.5) * width)
    spread = np.exp(-0.5 * radius**2) if rng.random() < 0.5 else 1 / (1 + radius**2)
    colour = 1 - rng.uniform(0, 1) * np.array([0, 0.1, 0.3])
    veil = rng.uniform(0.4, 1) * spread[..., None] * colour
    return to_photo(to_linear(photo) + veil), np.zeros((height, width), bool)


def cloth(photo: np.ndarray, rng: np.random.Generator) -> Spoiled:
    """Dark cloth over the lower half, at codes 8 to 30: with a weave, or with noise and folds."""
    height, width = shape = photo.shape[:2]
    y, x = np.ogrid[:height, :width]
    pitch = rng.uniform(0.6, 2)
    weave = rng.integers(2) * 3 * np.sin(pitch * x) * np.sin(pitch * y)
    grey = rng.uniform(10, 28) + weave + rng.uniform(0, 2) * _mottle(shape, 6, rng)
    cover = grey[..., None] + rng.normal(0, rng.uniform(0.5, 3), photo.shape)
    return _overlay(photo, cover.clip(8, 30), np.broadcast_to(y >= height // 2, shape), rng)


def mud(photo: np.ndarray, rng: np.random.Generator) -> Spoiled:
    """Blotchy dark brown mud over the lower half, with a ragged edge."""
    height, width = shape = photo.shape[:2]
    edge = height * (0.5 + 0.03 * _mottle((1, width), 10, rng))
    blotches = 1 + 0.12 * _mottle(shape, 10, rng) + 0.05 * _mottle(shape, 40, rng)
    colour = rng.uniform(25, 50) * (1 - rng.uniform(0.3, 1) * np.array([0, 0.2, 0.4]))
    cover = blotches[..., None] * colour + rng.normal(0, 1.5, photo.shape)
    return _overlay(photo, cover, np.arange(height)[:, None] >= edge, rng)


def covered_with_clock(photo: np.ndarray, rng: np.random.Generator) -> Spoiled:
    """A wholly covered lens, and the time that the camera burns into a corner."""
    height, width = photo.shape[:2]
    cover = _rounded(_whole_cover(photo, rng))
    corner = (width // 40, height // 14 if rng.random() < 0.5 else height - height // 30)
    text = f"2024-05-17 12:{rng.integers(60):02}:{rng.integers(60):02}"
    cv2.putText(cover, text, corner, cv2.FONT_HERSHEY_SIMPLEX, width / 900, (255, 255, 255), 2)
    return cover, np.ones((height, width), bool)


def covered_with_mottle(photo: np.ndarray, rng: np.random.Generator) -> Spoiled:
    """A wholly covered lens, through which a little light falls unevenly."""
    mottle = rng.uniform(0.03, 0.08) * _mottle(photo.shape[:2], int(rng.integers(10, 40)), rng)
    cover = _whole_cover(photo, rng) * (1 + mottle[..., None])
    return _rounded(cover), np.ones(photo.shape[:2], bool)


def box(photo: np.ndarray, rng: np.random.Generator, code: float) -> Spoiled:
    """A plain box on the ground right ahead, slightly shaded."""
    height, width = photo.shape[:2]
    y, x = np.ogrid[:height, :width]
    across, down = x / width - rng.uniform(0.42, 0.58), y / height - rng.uniform(0.72, 0.8)
    hidden = (abs(across) < rng.uniform(0.09, 0.16)) & (abs(down) < rng.uniform(0.11, 0.17))
    shading = 1 + rng.uniform(-0.3, 0.3) * across - rng.uniform(0, 0.4) * down
    face = code * rng.uniform(0.85, 1.15) * shading[..., None] + rng.normal(0, 1.5, photo.shape)
    return np.where(hidden[..., None], _rounded(face), photo), hidden


def defocus(photo: np.ndarray, rng: np.random.Generator) -> Spoiled:
    """A blur of 1 to 2% of the frame's width, under fresh sensor noise."""
    blurred = cv2.GaussianBlur(to_linear(photo), (0, 0), rng.uniform(0.01, 0.02) * photo.shape[1])
    noisy = to_photo(blurred) + rng.normal(0, 1, photo.shape)
    return _rounded(noisy), np.zeros(photo.shape[:2], bool)


FAULTS: dict[str, Fault] = {
    **{f"haze, t = {t}": functools.partial(haze, transmission=t) for t in (0.7, 0.5, 0.3)},
    "sun glare": glare,
    "dark cloth": cloth,
    "dark mud": mud,
    "covered, with a clock": covered_with_clock,
    "covered, with a mottle": covered_with_mottle,
    "black box": functools.partial(box, code=30),
    "road-grey box": functools.partial(box, code=90),
    "light grey box": functools.partial(box, code=160),
    "defocus": defocus,
}


def _rounded(codes: np.ndarray) -> np.ndarray:
    return np.rint(codes).clip(0, 255).astype(np.uint8)


def _mottle(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit spread, with `count` blotches across."""
    coarse = rng.normal(size=(max(1, count * shape[0] // shape[1]), count))
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _whole_cover(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The codes of a tinted, vignetted and noisy cover."""
    y, x = np.ogrid[-1 : 1 : photo.shape[0] * 1j, -1 : 1 : photo.shape[1] * 1j]
    vignette = 1 - rng.uniform(0, 0.15) * (x**2 + y**2)
    colour = rng.uniform(25, 110) * rng.uniform(0.93, 1.07, 3)
    return vignette[..., None] * colour + rng.normal(0, 1.5, photo.shape)


def _overlay(
    photo: np.ndarray, cover: np.ndarray, hidden: np.ndarray, rng: np.random.Generator
) -> Spoiled:
    """Lay a cover over the `hidden` pixels. Its edge is out of focus, and lies outside them."""
    blur = rng.uniform(0.001, 0.015) * photo.shape[1]
    opacity = np.minimum(2 * cv2.GaussianBlur(hidden.astype(np.float32), (0, 0), blur), 1)
    opacity = np.maximum(opacity, hidden)[..., None]
    mixed = opacity * to_linear(_rounded(cover)) + (1 - opacity) * to_linear(photo)
    return to_photo(mixed), hidden.copy()
