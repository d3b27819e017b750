"""The sources of evidence on a window: its colour layout, its appearance and its size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_color.appearance import Backbone
from bayes_color.appearance.heads import KernelClassifier, Linear, Perceptron
from bayes_color.appearance.normalisation import backbone_input, colour_layout, log_contrast
from bayes_color.appearance.pyramid import Pyramid
from bayes_color.boxes import areas

LAYOUT_CROP, APPEARANCE_CROP = (8, 2.0), (48, 1.5)
"""The side of a crop in pixels, and in sides of its window."""

# The layout has far fewer values than the backbone, which would otherwise drown it.
_LAYOUT_WEIGHT = np.float32(3)


def layout_features(crops: np.ndarray, light: np.ndarray) -> np.ndarray:
    """The input of `LayoutEvidence`, from crops of `LAYOUT_CROP` and the frame's mean colour."""
    return colour_layout(*log_contrast(crops), light)


def appearance_features(
    crops: np.ndarray, light: np.ndarray, backbone: Backbone | None
) -> np.ndarray:
    """The input of `AppearanceEvidence`: any backbone's features, then the colour layout."""
    (contrast, means), count = log_contrast(crops), len(crops)
    side, step = LAYOUT_CROP[0], crops.shape[2] // LAYOUT_CROP[0]
    pooling = np.repeat(np.eye(side, dtype=np.float32) / step, step, axis=0)
    layout = colour_layout(pooling.T @ contrast @ pooling, means, light)
    if backbone is None:
        return layout
    maps = backbone.features(backbone_input(contrast, means))[16]
    return np.concatenate([maps.reshape(count, np.prod(maps.shape[1:])), layout], axis=1)


@dataclass(frozen=True, eq=False)
class Windows:
    """Boxes in a frame, with the features that have been worked out for them."""

    pyramid: Pyramid
    corners: np.ndarray
    backbone: Backbone | None = None

    @cached_property
    def layout(self) -> np.ndarray:
        """The `layout_features`."""
        crops = self.pyramid.crops(self.corners, *LAYOUT_CROP)
        return layout_features(crops, self.pyramid.mean_colour)

    @cached_property
    def appearance(self) -> np.ndarray:
        """The `appearance_features`."""
        crops = self.pyramid.crops(self.corners, *APPEARANCE_CROP)
        return appearance_features(crops, self.pyramid.mean_colour, self.backbone)


@dataclass(frozen=True, eq=False)
class LayoutEvidence:
    """How colours are laid out in a window. It is cheap enough to rank all that attention finds."""

    classifier: Perceptron
    regressor: Perceptron

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, offsets: np.ndarray, count: int
    ) -> "LayoutEvidence":
        """Fit to windows with labels from 0 to `count`, and the offsets to their true boxes."""
        regressor = Perceptron.fit_regressor(features[labels > 0], offsets[labels > 0])
        return cls(Perceptron.fit_classifier(features, labels, count), regressor)

    def log_likelihoods(self, windows: Windows) -> np.ndarray:
        """See `Evidence`."""
        return self.classifier(windows.layout)

    def offsets(self, windows: Windows) -> np.ndarray:
        """(n, 4) from each window to the box of the object in it."""
        return self.regressor(windows.layout)


@dataclass(frozen=True, eq=False)
class AppearanceEvidence:
    """What a window looks like with the light taken out: to the backbone, and in colour."""

    mean: np.ndarray
    scale: np.ndarray
    classifier: KernelClassifier
    regressor: Linear

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, offsets: np.ndarray, count: int
    ) -> "AppearanceEvidence":
        """As `LayoutEvidence.fit`."""
        mean, scale = features.mean(axis=0), 1 / (features.std(axis=0) + np.float32(1e-3))
        scale[-(3 * LAYOUT_CROP[0] ** 2 + 5) :] = _LAYOUT_WEIGHT
        features = (features - mean) * scale
        regressor = Linear.fit_ridge(features[labels > 0], offsets[labels > 0], 3000)
        return cls(mean, scale, KernelClassifier.fit(features, labels, count), regressor)

    def log_likelihoods(self, windows: Windows) -> np.ndarray:
        """See `Evidence`."""
        return self.classifier((windows.appearance - self.mean) * self.scale)

    def offsets(self, windows: Windows) -> np.ndarray:
        """See `LayoutEvidence.offsets`."""
        return self.regressor((windows.appearance - self.mean) * self.scale)


@dataclass(frozen=True, eq=False)
class SizeEvidence:
    """Whether a window is as large as the taught boxes, in pixels or as a share of the frame.

    Attributes:
        ranges: (2, 2) the least and greatest log side, by each of those measures.
    """

    ranges: np.ndarray

    @classmethod
    def fit(cls, box_areas: np.ndarray, frame_areas: np.ndarray) -> "SizeEvidence":
        """Fit to the areas of the taught boxes, and of the frames that they were in."""
        sides = np.log([box_areas, box_areas / frame_areas]) / 2
        # A few boxes show only a part of the range.
        return cls(
            np.percentile(sides, [10, 100], axis=1).T + np.array([-1.5, 1.5]) / len(box_areas)
        )

    def log_likelihoods(self, windows: Windows) -> np.ndarray:
        """(n, 1), the same for every class: 0 within the range, with heavy tails beyond it."""
        pixels, (height, width) = areas(windows.corners), windows.pyramid.shape
        sides = np.log([pixels, pixels / (height * width)]) / 2
        beyond = np.maximum(self.ranges[:, :1] - sides, sides - self.ranges[:, 1:]).min(axis=0)
        return -2 * np.log1p((beyond.clip(0, 1) / 0.35) ** 2)[:, None]
