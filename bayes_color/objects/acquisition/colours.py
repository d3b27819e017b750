"""Canonical lights and objects' patches, from the tiles of many frames."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from bayes_color.hdr import CameraModel
from bayes_color.labels import UNKNOWN
from bayes_color.objects.acquisition.instances import Tile
from bayes_color.objects.acquisition.matching import as_patch, with_views
from bayes_color.objects.acquisition.modes import Mode, core, find_patches
from bayes_color.objects.colour.chroma import centred, log_colour
from bayes_color.objects.database import KnownObject, ObjectDatabase, Patch
from bayes_color.objects.illumination.prediction import DAYLIGHT_AXIS, fit_gains, light_gains
from bayes_color.radiance import Radiance

# As many as in the paper. Frames whose lights differ by less than this in log colour share one.
_MOST_LIGHTS, _SAME_LIGHT = 5, 0.05
# This bounds the time for each object and light.
_MOST_TILES = 16


def fit_colours(
    frames: Sequence[Sequence[Tile]], classes: Sequence[str], camera: CameraModel
) -> ObjectDatabase:
    """Cluster the frames by their light, and find each object's patches under each cluster."""
    frames = [tiles for tiles in frames if any(tile.label for tile in tiles)]
    views: dict[str, dict[str, Sequence[Mode]]] = {}
    background: list[Patch] = []
    for number, members in enumerate(_cluster_lights(frames, len(classes)), start=1):
        light, tiles = f"light_{number}", [tile for index in members for tile in frames[index]]
        labels = sorted({tile.label for tile in tiles})
        modes = {k: _modes([tile for tile in tiles if tile.label == k]) for k in labels}
        background += [as_patch(mode, light) for mode in modes.pop(UNKNOWN, ())]
        views[light] = {classes[label - 1]: own for label, own in modes.items()}

    objects = tuple(KnownObject(name=name) for name in classes)
    empty = ObjectDatabase(
        illuminants=tuple(views), objects=objects, background=tuple(background), camera=camera
    )
    # Matching patches needs the lights' colours, which in turn come from matched patches.
    database = empty
    for _ in range(2):
        gains, database = light_gains(database), empty
        for light, seen in views.items():
            database = with_views(database, seen, light, gains)
    return database.model_copy(update={"objects": tuple(map(_without_strays, database.objects))})


def _cluster_lights(frames: Sequence[Sequence[Tile]], classes: int) -> list[np.ndarray]:
    """The frames under each canonical light, from the warmest light to the coolest."""
    colours = np.full((1 + classes, len(frames), 3), np.nan)
    for index, tiles in enumerate(frames):
        for tile in reversed(tiles):
            colours[tile.label, index] = log_colour(tile.pixels[tile.mask].mean(axis=0))
    gains, groups = centred(fit_gains(colours[1:], colours[UNKNOWN])), np.ones(1)
    if len(frames) > 1:
        tree = linkage(gains, "ward")
        cut = tree[-_MOST_LIGHTS, 2] if len(frames) > _MOST_LIGHTS else 0
        groups = fcluster(tree, max(cut, _SAME_LIGHT), "distance")
    clusters = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    return sorted(clusters, key=lambda members: -gains[members].mean(axis=0) @ DAYLIGHT_AXIS)


def _modes(tiles: Sequence[Tile]) -> tuple[Mode, ...]:
    """The patches of some tiles, laid side by side."""
    tiles = tiles[:: -(-len(tiles) // _MOST_TILES)]
    pixels, mask = np.hstack([t.pixels for t in tiles]), np.hstack([t.mask for t in tiles])
    return find_patches(Radiance(pixels, np.zeros_like(pixels)), core(mask), 1.0).modes


def _without_strays(known: KnownObject) -> KnownObject:
    """Drop the patches that most of the lights do not show: highlights, and bits of background."""
    most = max((len(patch.vertices) for patch in known.patches), default=0)
    patches = tuple(patch for patch in known.patches if 2 * len(patch.vertices) > most)
    return known.model_copy(update={"patches": patches})
