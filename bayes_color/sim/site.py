"""An outdoor site rendered wavelength by wavelength, with its ground truth.

Each pixel mixes sun and sky by its own slope, shadow and view of the sky. The recogniser's model
(one light a pixel, Gaussian reflectances) plays no part.
"""

import copy
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.labels import CAST_SHADOW, LIT, UNLABELLED
from bayes_color.limits import check_image_size
from bayes_color.sim import layout as layouts
from bayes_color.sim.daylight import daylight
from bayes_color.sim.layout import DEPTH, LAMPS, MATERIALS, OBJECTS, WIDTH
from bayes_color.sim.spectra import Spectra, lamp

_LENS_BLUR_PIXELS = 0.5
_PENUMBRA_METRES = 0.05
_STEEPEST_SLOPE = 2.0
# About 40 lux below a lamp, where the noon sun gives 100,000.
_LAMP_INTENSITY = 1250.0


@dataclass(frozen=True, eq=False)
class SiteView:
    """The site at one moment.

    Attributes:
        irradiance: (H, W, 3) float32 linear RGB. Sunlit white at noon is about 64,000.
        materials: Ids of `Site.materials`; 0 for road marks, cars, objects and the building.
        lights: `LIT` with over half of the sun that level ground gets, or when there is no sun;
            `CAST_SHADOW` with under a tenth of it; `UNLABELLED` in between.
        objects: Ids of `Site.objects`, else 0.
    """

    irradiance: np.ndarray
    materials: np.ndarray
    lights: np.ndarray
    objects: np.ndarray


class Site:
    """A car park under a fixed camera. The same arguments always give the same view."""

    materials = MATERIALS
    objects = OBJECTS

    def __init__(
        self, shape: tuple[int, int] = (480, 640), seed: int = 0, spectra: Spectra | None = None
    ) -> None:
        check_image_size(*shape, "the simulated image")
        self.shape, self.seed = shape, seed
        self.spectra = spectra or Spectra.built_in()
        self._layout = layouts.fixed_layout(shape, self.spectra, np.random.default_rng(seed))
        self._pixels_per_metre = np.array([shape[1] / WIDTH, shape[0] / DEPTH])

    def training_patches(self) -> np.ndarray:
        """A label image of a few rectangles of each material, valid in every view."""
        return layouts.training_patches(self._layout)

    def render(
        self,
        hour: float,
        day: int = 0,
        *,
        overcast: bool = False,
        cars: bool = True,
        objects: bool = True,
    ) -> SiteView:
        """Render a solar hour. The air and the objects change each day, the cars each hour.

        Street lamps light the night. They cast no shadows.
        """
        layout = copy.deepcopy(self._layout)
        if cars:
            layouts.park_cars(layout, np.random.default_rng([self.seed, 1, day, int(hour)]))
        if objects:
            layouts.place_objects(layout, np.random.default_rng([self.seed, 2, day]))
        light = daylight(self.spectra, hour, overcast, np.random.default_rng([self.seed, 3, day]))

        def colours_under(spectrum: np.ndarray) -> np.ndarray:
            return layout.reflectance @ (self.spectra.responses * spectrum).T.astype(np.float32)

        normals = self._normals(layout.height)
        sky_share = (1 + normals[..., 2]) / 2 * self._openness(layout.height)
        irradiance = sky_share[..., None] * colours_under(light.sky)
        lights = np.full(self.shape, LIT, np.uint8)
        if light.sun.any():
            facing = np.maximum(normals @ light.direction, 0)
            sun_share = facing * self._sun_visibility(layout.height, light.direction)
            irradiance += sun_share[..., None] * colours_under(light.sun)
            lights[sun_share < 0.5 * light.direction[2]] = UNLABELLED
            lights[sun_share < 0.1 * light.direction[2]] = CAST_SHADOW
        if light.is_night:
            for place, kind in LAMPS:
                share = _lamp_share(layout, normals, place)
                irradiance += share[..., None] * colours_under(_LAMP_INTENSITY * lamp(kind))
        blurred = cv2.GaussianBlur(irradiance.astype(np.float32), (0, 0), _LENS_BLUR_PIXELS)
        return SiteView(blurred, layout.materials, lights, layout.objects)

    def _normals(self, height: np.ndarray) -> np.ndarray:
        slopes = np.stack(np.gradient(height)[::-1], axis=-1) * self._pixels_per_metre
        # A step in height is a wall, which a camera above does not see.
        slopes[np.abs(slopes).max(axis=-1) > _STEEPEST_SLOPE] = 0
        normals = np.dstack([-slopes, np.ones_like(height)])
        return normals / np.linalg.norm(normals, axis=-1, keepdims=True)

    def _openness(self, height: np.ndarray) -> np.ndarray:
        """The share of the sky that taller things nearby leave."""
        return 1 / (1 + 0.25 * np.maximum(self._blur(height, 1.0) - height, 0))

    def _sun_visibility(self, height: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """March each pixel's ray towards the sun, over the height map."""
        across = np.hypot(*direction[:2])
        climb = direction[2] / across
        step = 1.5 / self._pixels_per_metre.max()
        shadow_top = np.zeros_like(height)
        for distance in np.arange(2 * step, min(height.max() / climb, WIDTH), step):
            dx, dy = distance * direction[:2] / across * self._pixels_per_metre
            shift = np.array([[1, 0, -dx], [0, 1, -dy]])
            ahead = cv2.warpAffine(height, shift, self.shape[::-1], flags=cv2.INTER_NEAREST)
            np.maximum(shadow_top, ahead - np.float32(distance * climb), out=shadow_top)
        return self._blur((shadow_top < height + 0.06).astype(np.float32), _PENUMBRA_METRES)

    def _blur(self, image: np.ndarray, metres: float) -> np.ndarray:
        sigma_x, sigma_y = metres * self._pixels_per_metre
        return cv2.GaussianBlur(image, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)


def _lamp_share(
    layout: layouts.Layout, normals: np.ndarray, place: tuple[float, float, float]
) -> np.ndarray:
    """What each pixel gets of a lamp that shines downwards as a flat emitter does."""
    towards = np.subtract(place, np.dstack([layout.x, layout.y, layout.height]))
    facing = np.maximum((normals * towards).sum(axis=-1), 0) * np.maximum(towards[..., 2], 0)
    return facing / np.square(towards).sum(axis=-1) ** 2
