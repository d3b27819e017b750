"""The spectra that scenes are rendered from, all sampled at `WAVELENGTHS`."""

import functools
import warnings
from dataclasses import dataclass

import numpy as np

# Importing colour changes NumPy's printing, and warns of optional packages that we don't use.
with np.printoptions(), warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import colour

WAVELENGTHS = np.arange(400, 701, 10)
"""Nanometres."""


def resample(wavelengths: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Spectra (..., N) at `WAVELENGTHS`. Outside their range they keep their end values."""
    return np.apply_along_axis(lambda row: np.interp(WAVELENGTHS, wavelengths, row), -1, values)


def cie_daylight(kelvin: float) -> np.ndarray:
    """CIE daylight of 4,000 to 25,000 K, with a mean of 1."""
    daylight = colour.sd_CIE_illuminant_D_series(colour.temperature.CCT_to_xy_CIE_D(kelvin))
    return _unit_mean(resample(daylight.wavelengths, daylight.values))


def lamp(name: str) -> np.ndarray:
    """A CIE illuminant such as A (tungsten), FL2, FL11, HP1 or LED-B3, with a mean of 1."""
    illuminant = colour.SDS_ILLUMINANTS[name]
    return _unit_mean(resample(illuminant.wavelengths, illuminant.values))


@functools.cache
def paints() -> dict[str, np.ndarray]:
    """The measured reflectances of the 24 ColorChecker patches, by name."""
    chart = colour.SDS_COLOURCHECKERS["BabelColor Average"]
    return {name.split(" (")[0]: resample(sd.wavelengths, sd.values) for name, sd in chart.items()}


@dataclass(frozen=True, eq=False)
class Spectra:
    """What a site is made of. Each attribute holds one spectrum a row.

    Attributes:
        sensitivities: The camera's red, green and blue channels.
        daylights: Phases of daylight, at any scale.
        vegetation: Reflectances of plants.
        pavement: Reflectances of roads.
    """

    sensitivities: np.ndarray
    daylights: np.ndarray
    vegetation: np.ndarray
    pavement: np.ndarray

    @classmethod
    def built_in(cls) -> "Spectra":
        """A measured camera, CIE daylights, and plants and roads made from smooth curves."""
        camera = colour.MSDS_CAMERA_SENSITIVITIES["Nikon 5100 (NPL)"]
        rng = np.random.default_rng(0)
        return cls(
            sensitivities=resample(camera.wavelengths, camera.values.T),
            daylights=np.array([cie_daylight(1e6 / m) for m in np.linspace(41, 249, 53)]),
            vegetation=np.array([_leaf(rng) for _ in range(24)]),
            pavement=np.array([_road(rng) for _ in range(12)]),
        )

    @functools.cached_property
    def responses(self) -> np.ndarray:
        """The sensitivities, balanced so that white under 5,800 K daylight is (1, 1, 1)."""
        return self.sensitivities / (self.sensitivities @ cie_daylight(5800))[:, None]

    def daylight(self, kelvin: float) -> np.ndarray:
        """The one of `daylights` that is nearest to a colour temperature, with a mean of 1."""
        daylights = _unit_mean(self.daylights)
        return daylights[np.argmin(np.square(daylights - cie_daylight(kelvin)).sum(axis=1))]


def _unit_mean(spectra: np.ndarray) -> np.ndarray:
    return spectra / spectra.mean(axis=-1, keepdims=True)


def _leaf(rng: np.random.Generator) -> np.ndarray:
    """Chlorophyll's green peak and red edge, and more yellow as the plant dries."""
    peak = np.exp(-0.5 * ((WAVELENGTHS - rng.normal(552, 4)) / rng.uniform(26, 38)) ** 2)
    red_edge = 1 / (1 + np.exp(-(WAVELENGTHS - 712) / 9))
    dry = rng.beta(1.2, 3) / (1 + np.exp(-(WAVELENGTHS - 545) / 30))
    return rng.uniform(0.025, 0.05) + rng.uniform(0.05, 0.11) * peak + 0.4 * red_edge + 0.1 * dry


def _road(rng: np.random.Generator) -> np.ndarray:
    """Grey, and a little brighter towards the red as the binder wears off the stone."""
    return rng.uniform(0.11, 0.2) * (1 + rng.uniform(0.03, 0.25) * (WAVELENGTHS - 550) / 150)
