"""What else a region may be: the background that was taught, or something unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from bayes_color.objects.colour.chroma import centred
from bayes_color.objects.database import Patch

OBJECT, BACKDROP, DULL, VIVID = range(4)
"""What a colour stands for: a patch of an object or of the taught background, or unknown things."""

# These bound the rows that every region is compared with. Closer backdrops, in log colour, are one.
_MOST_BACKDROPS, _MOST_FAMILIES, _SAME_BACKDROP = 8, 7, 0.15
# Deviations of each log channel and of log brightness, among unknown things.
_DULL_SPREAD, _VIVID_SPREAD, _FAMILY_SPREAD = (0.15, 0.8), (0.6, 0.8), (0.25, 0.4)
# A backdrop is lit unevenly, by this deviation of log brightness.
_BACKDROP_BRIGHTNESS = 0.3
# With this many patches, half of the unknown vivid things are taken to resemble the known ones.
_HALF_FAMILIAR = 20


class BackgroundColour(NamedTuple):
    """One colour of the background. The fields are as in `Palette`."""

    kind: int
    albedo: np.ndarray
    prior: float
    variances: np.ndarray


def model_background(
    patches: Sequence[Patch], albedo: np.ndarray, objects: np.ndarray
) -> list[BackgroundColour]:
    """The taught background, then dull things, then vivid ones. The last is centred on grey.

    Args:
        albedo, objects: (N, 3) log RGB of the background's patches, and of the objects'.
    """
    backdrops = _backdrops(patches, albedo) if patches else []
    # Grey lies near the camera's white and the mean of many objects, and most backdrops are grey.
    centre = centred(objects).sum(axis=0) / (len(objects) + 10)
    greys = centred(np.array([centre, *(other.albedo for other in backdrops)]))
    nearness = np.exp(-0.5 * np.square(greys - centre).sum(axis=1) / 0.4**2)
    grey = np.average(greys, 0, nearness * [0.1, *(other.prior for other in backdrops)])
    grey += objects.mean()

    # Where many known things have a colour, many unknown ones will have it too.
    familiar = len(objects) / (len(objects) + _HALF_FAMILIAR)
    groups = np.ones(1)
    if len(objects) > 1:
        groups = fcluster(linkage(objects, "ward"), _MOST_FAMILIES, "maxclust")
    families = [
        BackgroundColour(
            VIVID,
            members.mean(axis=0),
            familiar * len(members) / len(objects),
            np.maximum(_scatter(members - members.mean(axis=0)), np.square(_FAMILY_SPREAD)),
        )
        for members in (objects[groups == group] for group in np.unique(groups))
    ]
    dull = BackgroundColour(DULL, grey, 1.0, np.square(_DULL_SPREAD))
    return [
        *backdrops,
        dull,
        *families,
        BackgroundColour(VIVID, grey, 1 - familiar, np.square(_VIVID_SPREAD)),
    ]


def _backdrops(patches: Sequence[Patch], albedo: np.ndarray) -> list[BackgroundColour]:
    """The commonest colours among the patches, each of which was seen under one light."""
    weights = np.array([patch.share for patch in patches])
    groups = np.zeros(1, int)
    if len(patches) > 1:
        groups = fcluster(linkage(centred(albedo), "average"), _SAME_BACKDROP, "distance") - 1
    cover = np.bincount(groups, weights)
    ranked = np.argsort(-cover, kind="stable")[:_MOST_BACKDROPS]
    others = []
    for group in ranked:
        members = np.flatnonzero(groups == group)
        centre = np.average(albedo[members], 0, weights[members])
        # A log channel varies four times as far as r or g, and a region half as far as a pixel.
        own = [(4 * np.prod(patches[m].noise[:2]), patches[m].shading ** 2) for m in members]
        variances = np.mean(own, axis=0) + _scatter(albedo[members] - centre)
        variances[1] += _BACKDROP_BRIGHTNESS**2
        others.append(
            BackgroundColour(BACKDROP, centre, cover[group] / cover[ranked].sum(), variances)
        )
    return others


def _scatter(misfit: np.ndarray) -> np.ndarray:
    """The variances of each log channel and of log brightness."""
    return np.array([0.5 * np.square(centred(misfit)).sum(axis=1).mean(), misfit.mean(1).var()])
