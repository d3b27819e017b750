"""What is learned about a site.

A colour is ``g D Sᵀβ + haze``: equation 4 with the camera's channel gains D. The first of the n
coefficients of β is fixed at 1, so a *light vector* has n + 2 entries: three log gains, whose mean
is log g, and the rest of β. With n = 1 this is the diagonal model.
"""

import functools
import re
from dataclasses import dataclass, replace

import cv2
import numpy as np

from bayes_color.hdr import CameraModel
from bayes_color.materials.appearance import SOURCES, Appearance
from bayes_color.materials.features import brightness, typical
from bayes_color.materials.site_map import alignment

LIGHT_NAMES = ("sun", "shadow", "overcast", "low_sun")
SUN, SHADOW, OVERCAST, LOW_SUN = range(4)


def colour_covariance(brightness: float, hue: float) -> np.ndarray:
    """The covariance of a log colour with the given spreads of brightness and of hue."""
    return brightness**2 * np.ones((3, 3)) + hue**2 * np.eye(3)


@dataclass(frozen=True, eq=False)
class Reflectances:
    """p(S|o): M Gaussian modes, a few for each material.

    Attributes:
        label: (M,) the material's id, ascending; 0 for the background.
        weight: (M,) the mode's share of its material.
        mean: (M, n, 3) the reflectance matrix S.
        covariance: (M, n, 3, n, 3). It includes the spread of g within a window.
        texture: (M, 2, 2) the mean and the scale of log roughness, and of straightness.
        shaded: (M,) whether a shadow can fall on it. None falls on the sky.
    """

    label: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray
    texture: np.ndarray
    shaded: np.ndarray

    @property
    def basis_count(self) -> int:
        """The n of the light's basis."""
        return self.mean.shape[1]

    @property
    def label_count(self) -> int:
        """The number of materials, and one for the background."""
        return int(self.label[-1]) + 1

    @functools.cached_property
    def can_be_shaded(self) -> np.ndarray:
        """(labels,) whether a shadow can fall on each."""
        return np.bincount(self.label, self.shaded) > 0

    def arrays(self) -> tuple[np.ndarray, ...]:
        """The attributes, in order."""
        return self.label, self.weight, self.mean, self.covariance, self.texture, self.shaded

    def select(self, chosen: np.ndarray) -> "Reflectances":
        """Some of the modes."""
        return Reflectances(*(values[chosen] for values in self.arrays()))

    def log_colours(self) -> np.ndarray:
        """(labels, 3): each material's mean log colour under the reference light."""
        shares = self.weight * (self.label == np.arange(self.label_count)[:, None])
        return shares @ np.log(self.mean[:, 0])


@dataclass(frozen=True, eq=False)
class LightClasses:
    """p(w) and p(β, g|w) for the first W of `LIGHT_NAMES`.

    Attributes:
        weight: (W,) the share of frames lit by each; for the shadow, its share of a sunny frame.
        mean: (W, n + 2) light vectors. The shadow's is its difference from the frame's sun.
        covariance: (W, n + 2, n + 2) between frames.
    """

    weight: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray

    @functools.cached_property
    def precision(self) -> np.ndarray:
        """The inverses of the covariances."""
        return np.linalg.inv(self.covariance)

    @functools.cached_property
    def log_peaks(self) -> np.ndarray:
        """(W,) each class's log density at its mean, but for a constant."""
        return 0.5 * np.linalg.slogdet(self.precision)[1]

    @functools.cached_property
    def gains_only(self) -> "LightClasses":
        """The same classes in the diagonal model."""
        return LightClasses(self.weight, self.mean[:, :3].copy(), self.covariance[:, :3, :3])


@dataclass(frozen=True, eq=False)
class SiteMap:
    """A fixed camera's view, cell by cell.

    Attributes:
        colour: (3, h, w) log reflectance.
        variation: (2, 3, h, w) how it varied between overcast frames, and between sunny ones:
            the variance of brightness, the variance of hue, and the log roughness of the frame's
            ratio to the map.
        materials: (labels, h, w) p(o|S) of that reflectance.
        hidden: (h, w) for how much of the recent past something has covered the cell.
    """

    colour: np.ndarray
    variation: np.ndarray
    materials: np.ndarray
    hidden: np.ndarray

    @functools.cached_property
    def transient(self) -> np.ndarray:
        """(labels,) the materials that are nowhere in the map, because they come and go."""
        return ~self.materials.any(axis=(1, 2))

    def without(self, labels: np.ndarray) -> "SiteMap":
        """A copy in which the materials of a (labels,) mask are nowhere."""
        if not self.materials[labels].any():
            return self
        materials = self.materials * ~labels[:, None, None]
        return replace(self, materials=materials / np.maximum(materials.sum(axis=0), 1e-30))

    @functools.cached_property
    def tolerances(self) -> np.ndarray:
        """(2, 4, h, w) the `variation`, then the variance of the extra sun that a cell may catch.

        What varies even under cloud is mostly foliage, whose slopes may face a low sun.
        """
        variability = cv2.medianBlur(self.variation[0, 2], 5)
        relief = np.maximum(variability - typical(variability), 0) ** 2
        return np.array([[*planes, relief] for planes in self.variation])

    @functools.cached_property
    def pattern(self) -> np.ndarray:
        """The fine structure of the view, with which frames are aligned."""
        return alignment.pattern(brightness(self.colour))


@dataclass(frozen=True, eq=False)
class TrainingSamples:
    """Samples of what training saw, for figures.

    Attributes:
        fitting_errors: The SVD's median relative error with 1, 2, ... basis functions; empty if
            there were no registered, evenly lit frames.
        reflectances: (N, 4) a label and a log colour under the reference light.
        lights: (N, 4) a light class and the three log gains of a 5x5 window.
    """

    fitting_errors: np.ndarray
    reflectances: np.ndarray
    lights: np.ndarray


@dataclass(frozen=True, eq=False)
class SceneModel:
    """A site's materials and lights.

    Attributes:
        classes: The names of material ids 1, 2, ...
        camera: The model that the training frames were read through.
        shape: The height and width of a training frame.
        layout: (labels, bands) p(row|o) / p(row), from top to bottom; None if the labels do not
            support one.
        unknown_threshold: The calibrated probability above which a cell is unknown.
        calibration: (2, classes, 256), by the best known material and a raw posterior in 255ths:
            the probability that this material is right, and that the cell is unknown.
        trained_on: Fingerprints of the frames that it learned from, if they came from a data set.
        appearance: None if colour decides alone, or with a site map.
        mapped_by: The name of the backbone that labelled the site map, if one did.
        site_appearance: The appearance that labelled it. A stream asks it about new changes.
    """

    classes: tuple[str, ...]
    camera: CameraModel
    shape: tuple[int, int]
    reflectances: Reflectances
    light_classes: LightClasses
    layout: np.ndarray | None
    site_map: SiteMap | None
    unknown_threshold: float
    calibration: np.ndarray
    evidence: TrainingSamples
    trained_on: tuple[str, ...] = ()
    appearance: Appearance | None = None
    mapped_by: str = ""
    site_appearance: Appearance | None = None

    @property
    def lights(self) -> tuple[str, ...]:
        """The names of light ids 1, 2, ..."""
        return LIGHT_NAMES[: len(self.light_classes.weight)]

    @functools.cached_property
    def takes_shadows(self) -> np.ndarray:
        """(256,) uint8 by label: 0 for the sky, known by its name or by being mostly clipped."""
        table = np.ones(256, np.uint8)
        is_sky = [bool(re.search(r"(?<![a-z])sky(?![a-z])", name.lower())) for name in self.classes]
        # A site map measures its shadows, even on ground that the sun clips.
        can_be_shaded = self.reflectances.can_be_shaded[1:] | (self.site_map is not None)
        table[1 : 1 + len(is_sky)] = can_be_shaded & ~np.array(is_sky)
        return table

    def describe_evidence(self) -> str:
        """One line on the sources of evidence, and their weights."""
        if self.appearance is None:
            by_map = f"colour, and a site map that was labelled by the backbone {self.mapped_by}"
            return by_map if self.mapped_by else "no backbone, so colour alone"
        pairs = zip(SOURCES, self.appearance.calibration.weights, strict=True)
        weights = ", ".join(f"{source} {weight:.2f}" for source, weight in pairs)
        return f"backbone {self.appearance.backbone.name}; weights: {weights}"

    def colour_chart(self) -> np.ndarray:
        """The mean colour chart, S̄ᵀμβ: (materials, lights, 3) linear RGB."""
        lights = self.light_classes.mean.copy()
        lights[SHADOW] += lights[SUN]
        return self.colours_under(lights)

    def colours_under(self, lights: np.ndarray) -> np.ndarray:
        """(materials, L, 3): each material's mean linear colour under L light vectors."""
        modes = self.reflectances
        beta = np.column_stack([np.ones(len(lights)), lights[:, 3:]])
        colours = np.maximum(beta @ modes.mean, 0) * np.exp(lights[:, :3])
        shares = modes.weight * (modes.label == np.arange(1, modes.label_count)[:, None])
        return np.tensordot(shares, colours, 1)
