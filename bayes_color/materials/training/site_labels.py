"""Giving each cell of a site map its material, once, so that frames need no backbone."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.materials.appearance import Appearance, AppearanceScores, FeatureMaps, join
from bayes_color.materials.features import COLOUR, PLANES, TEXTURE
from bayes_color.materials.illumination import REFERENCE_LIGHT, posterior
from bayes_color.materials.model import SiteMap
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.materials.training.reflectances import CellSamples, fit_reflectances

# The map's colours are free of light and noise, so they count for more than appearance does.
_WEIGHTS = np.array([0.5, 1.0])
# The median of this many frames is steady.
_MOST_FRAMES = 24
# An edge is a step in colour this many times what is high for the material's own patches.
_EDGE = 2.0


def label_site(
    site: SiteMap,
    frames: Sequence[TrainingFrame],
    samples: CellSamples,
    appearance: Appearance | None,
    seen: Sequence[FeatureMaps],
) -> SiteMap:
    """Classify the map's reflectance, joined with the median appearance of the frames `seen`.

    The materials are learned anew from the map's own cells, so they are tighter than a frame's.
    """
    cells = np.zeros((PLANES, *site.hidden.shape), np.float32)
    cells[COLOUR] = site.colour
    cells[TEXTURE] = np.mean([frame.cells[TEXTURE] for frame in frames], axis=0)
    may_stay = ~samples.transient()
    may_stay[UNKNOWN] = True
    samples = samples.select(~samples.changed | ~may_stay[samples.label])
    mapped = cells.reshape(PLANES, -1).T[samples.cell]
    samples = replace(
        samples,
        colour=mapped[:, COLOUR].astype(float),
        spectral=samples.spectral[:, :0],
        texture=mapped[:, TEXTURE].astype(float),
    )
    modes = fit_reflectances(samples, len(may_stay))
    priors = np.repeat(may_stay[:, None], len(site.hidden), axis=1)
    materials = posterior(modes, REFERENCE_LIGHT, cells, priors)[0]
    if appearance is not None:
        each = [appearance.scores(maps) for maps in seen[:: -(-len(seen) // _MOST_FRAMES)]]
        scores = AppearanceScores(
            *(np.median(planes, axis=0) for planes in zip(*each, strict=True))
        )
        calibration = replace(appearance.calibration, weights=_WEIGHTS)
        joint = join(scores, materials, calibration, may_stay.astype(float))
        # Appearance was taught on a few patches of one view, too few to overrule colour's unknown.
        unknown = np.maximum(joint[0], materials[0])
        joint *= (1 - unknown) / (joint[1:].sum(axis=0) + np.float32(1e-30))
        joint[0] = unknown
        materials = np.where(_continues_a_patch(site, materials, samples), materials, joint)
    return replace(site, materials=materials)


def _continues_a_patch(site: SiteMap, materials: np.ndarray, samples: CellSamples) -> np.ndarray:
    """The cells that a painted patch reaches over its own material, without crossing an edge.

    The asphalt between bay marks is the asphalt that was painted, however new the marks look.
    """
    square = np.ones((3, 3), np.uint8)
    steps = (cv2.morphologyEx(cv2.blur(c, (3, 3)), cv2.MORPH_GRADIENT, square) for c in site.colour)
    step = np.max([*steps], axis=0)
    is_reached = np.zeros(step.shape, bool)
    for label in np.unique(samples.label[samples.label != UNKNOWN]):
        painted = samples.cell[samples.label == label]
        is_even = step <= _EDGE * np.quantile(step.flat[painted], 0.9)
        _, areas = cv2.connectedComponents(
            (is_even & (materials[label] > 0.5)).view(np.uint8), connectivity=4
        )
        inside = np.isin(areas, areas.flat[painted]) & (areas > 0)
        # The edge test leaves out the cells that lead up to an edge.
        grown = cv2.dilate(inside.view(np.uint8), square, iterations=3).view(bool)
        is_reached |= grown & (materials[label] > 0.5)
    return is_reached
