"""The sun and the sky at a time of day."""

from dataclasses import dataclass

import numpy as np

from bayes_color.sim.spectra import WAVELENGTHS, Spectra

_LATITUDE, _DECLINATION = np.radians(40), np.radians(12)
_SUN_AT_ZENITH = 60_000.0
_SKY_AT_ZENITH = 12_000.0
_LAMPS_ON_BELOW = 100.0
_RAYLEIGH_DEPTH = 0.098 * (WAVELENGTHS / 550) ** -4.0
_AEROSOL_SHAPE = (WAVELENGTHS / 550) ** -1.3


@dataclass(frozen=True, eq=False)
class Daylight:
    """The two lights of an outdoor scene.

    Attributes:
        sun: Its spectrum on a surface that faces it; zero at night and under cloud.
        sky: Its spectrum on open, level ground.
        direction: The unit vector to the sun: east, south, up.
    """

    sun: np.ndarray
    sky: np.ndarray
    direction: np.ndarray

    @property
    def is_night(self) -> bool:
        """Whether a photocell would switch the street lamps on."""
        return bool(self.sky.mean() < _LAMPS_ON_BELOW)


def daylight(spectra: Spectra, hour: float, overcast: bool, rng: np.random.Generator) -> Daylight:
    """The light at a solar hour in spring, at 40 degrees north. `rng` draws the day's air."""
    haze, sky_kelvin, cloud_kelvin = rng.uniform((0.05, 9000, 6000), (0.2, 15000, 7200))
    direction = _sun_direction(hour)
    height = direction[2]
    # Twilight fades by a stop for each degree that the sun sinks.
    sky_level = _SKY_AT_ZENITH * (0.1 + 0.9 * max(height, 0) ** 0.6) * 2 ** (57 * min(height, 0))
    if overcast or height <= 0:
        sky = sky_level * spectra.daylight(cloud_kelvin if overcast else sky_kelvin)
        return Daylight(np.zeros_like(sky), sky, direction)
    extra_air = 1 / (height + 0.025) - 1
    transmitted = np.exp(-extra_air * (_RAYLEIGH_DEPTH + haze * _AEROSOL_SHAPE))
    sun = _SUN_AT_ZENITH * spectra.daylight(5500) * transmitted
    return Daylight(sun, sky_level * spectra.daylight(sky_kelvin), direction)


def _sun_direction(hour: float) -> np.ndarray:
    angle = np.radians(15 * (hour - 12))
    meridian, pole = np.cos(_DECLINATION) * np.cos(angle), np.sin(_DECLINATION)
    return np.array(
        [
            -np.cos(_DECLINATION) * np.sin(angle),
            np.sin(_LATITUDE) * meridian - np.cos(_LATITUDE) * pole,
            np.cos(_LATITUDE) * meridian + np.sin(_LATITUDE) * pole,
        ]
    )
